//! Running the engine on a live instance, with the turn's inputs applied in order.

use super::entry::LoadedInstance;
use super::environment::RuntimeEnvironment;
use super::input::{FinishedTask, Input};
use super::turn_context::{TurnBudget, TurnContext, TurnMode};
use crate::model::{InstanceMetadata, Result};
use std::sync::Arc;
use wend_engine::{Effects, Turn};
use wend_sdk::{Outcome, Value};

impl LoadedInstance {
    /// Applies the inputs up to the first migration, and runs steps. `workflow_input` is `Some` for a new instance.
    pub(super) fn execute_steps(
        &mut self,
        turn: &mut TurnContext,
        workflow_input: Option<Arc<str>>,
        mode: TurnMode,
        budget: TurnBudget,
    ) -> Result<Effects> {
        let id = turn.id.clone();
        let mut environment = RuntimeEnvironment::new(turn.runtime, &turn.runtime.transactions, &id, &self.metadata);
        if budget == TurnBudget::CallsOrTime {
            environment.start_time_slice();
        }
        let restarts_tasks = self.has_interrupted_tasks
            && match mode {
                TurnMode::InputsOnly => false,
                TurnMode::ExecuteWithoutSuspects => !self.instance.needs_isolation(),
                TurnMode::Execute => true,
            };
        let may_run_steps =
            |metadata: &InstanceMetadata| mode != TurnMode::InputsOnly && metadata.get_pending_semaphore().is_none();

        let mut engine = Turn::new(&self.workflow.definition, &mut self.instance, &environment, turn.now);
        if let Some(workflow_input) = workflow_input {
            engine.begin_instance(workflow_input);
            turn.apply_start_input(Some(&mut engine))?;
        }
        if restarts_tasks {
            self.has_interrupted_tasks = false;
            engine.recover_tasks();
        }
        while let Some(input) = turn.inputs.front() {
            if engine.has_ended() || input.is_migration() {
                break;
            }
            // A signal applies after the steps that the earlier inputs have made runnable.
            if input.is_signal() && !turn.outcome.is_created && may_run_steps(&self.metadata) {
                engine.process_work_until_blocked();
                if engine.has_ended() {
                    break;
                }
            }
            match turn.inputs.pop_front() {
                Some(Input::Command(command, sender)) => {
                    let result = turn.apply_command(&mut engine, &mut self.metadata, command);
                    turn.record_result(sender, result)?;
                }
                Some(Input::Message(key, message)) => {
                    turn.delete_row(key);
                    turn.apply_message(&mut engine, &mut self.metadata, message);
                }
                Some(Input::TaskFinished(task)) => apply_task_output(&mut engine, task),
                Some(Input::TasksAborted) if !self.has_interrupted_tasks => engine.reset_crash_counts(),
                // This host has started none of the interrupted tasks, so it has aborted none.
                Some(Input::TasksAborted) | None => {}
            }
        }
        if may_run_steps(&self.metadata) {
            engine.process_work_until_blocked();
            turn.is_first_execution = !self.metadata.has_started;
            self.metadata.has_started = true;
        }
        if self.metadata.get_pending_semaphore().is_some() {
            engine.postpone_tasks();
        }
        Ok(engine.finish_turn()?)
    }
}

fn apply_task_output(engine: &mut Turn, task: FinishedTask) {
    for (level, line) in &task.output.log_lines {
        engine.record_task_log(task.ticket, *level, line);
    }
    let outcome = match task.output.result {
        Ok(json) => Outcome::Completed(Value::Inline(json.into())),
        Err(fault) => Outcome::Faulted(fault),
    };
    engine.accept_response(task.ticket, outcome, task.finished_at);
}
