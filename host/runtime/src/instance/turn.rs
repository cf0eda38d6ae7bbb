//! The sequence of a turn, from its inputs to its transaction.

use super::entry::{InstanceEntry, LoadState, LoadedInstance};
use super::input::{Command, Input, Reply};
use super::permits::restore_overlap_semaphore;
use super::turn_context::{RowChange, TurnBudget, TurnContext, TurnMode, TurnOutcome};
use crate::context::RuntimeContext;
use crate::model::{InternalError, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use wend_engine::Effects;

impl InstanceEntry {
    /// Applies `inputs`, runs the instance as far as `mode` and `budget` allow, and adds the result to the open group
    /// commit.
    ///
    /// # Errors
    /// Only an outage. Any other error faults the instance, and is the reply to the commands among `inputs`.
    pub fn run_turn(
        &mut self,
        runtime: &RuntimeContext,
        inputs: Vec<Input>,
        mode: TurnMode,
        budget: TurnBudget,
    ) -> Result<TurnOutcome> {
        runtime.counters.turns.increment_count();
        let message_keys = list_message_keys(&inputs);
        let mut turn = TurnContext::new(runtime, self.id.clone(), inputs);
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.advance_instance_and_commit(&mut turn, mode, budget)
        }));
        let result = result.unwrap_or_else(|_| {
            runtime.counters.panics.increment_count();
            Err(InternalError::TurnPanicked {
                id: self.id.to_string(),
            }
            .into())
        });
        match result {
            Ok(()) => {}
            Err(error) if error.is_outage() => return Err(error),
            Err(error) => turn = self.mark_instance_unreadable(turn, message_keys, error)?,
        }
        Ok(self.create_outcome(turn))
    }

    fn advance_instance_and_commit(
        &mut self,
        turn: &mut TurnContext,
        mode: TurnMode,
        budget: TurnBudget,
    ) -> Result<()> {
        self.load_instance(turn.runtime)?;
        let workflow_input = self.create_instance_if_requested(turn)?;
        if let LoadState::Loaded(loaded) = &mut self.state {
            let was_unreadable = loaded.metadata.is_marked_unreadable();
            if was_unreadable {
                loaded.resume_unreadable_instance(turn)?;
            }
            let Some(effects) = loaded.migrate_or_execute_instance(turn, workflow_input, mode, budget)? else {
                turn.outcome.has_more_work = mode != TurnMode::InputsOnly;
                return Ok(());
            };
            loaded.apply_effects(turn, effects)?;
            // A migration takes the whole turn, even one in which the interrupted tasks were allowed to restart.
            let may_restart_tasks = loaded.has_interrupted_tasks && mode == TurnMode::Execute;
            turn.outcome.has_more_work = may_restart_tasks || (loaded.has_work && mode != TurnMode::InputsOnly);
            if was_unreadable {
                turn.requeue_deferred_messages();
            }
        } else if turn.outcome.is_created {
            turn.apply_start_input(None)?;
        } else {
            while !turn.inputs.is_empty() && turn.row_change != RowChange::Delete {
                turn.apply_input_to_ended_instance(self.get_metadata())?;
            }
        }
        self.commit_turn(turn)
    }

    fn create_outcome(&self, turn: TurnContext) -> TurnOutcome {
        let mut outcome = turn.outcome;
        for (sender, result) in turn.command_results {
            let reply = result.and_then(|command_outcome| {
                let info = match &turn.purged_info {
                    Some(info) => info.clone(),
                    None => self.describe_instance(turn.runtime)?,
                };
                Ok(Reply {
                    info,
                    outcome: command_outcome,
                })
            });
            outcome.replies.push((sender, reply));
        }
        outcome.unapplied_inputs = turn.inputs;
        outcome
    }
}

impl LoadedInstance {
    /// Migrates or executes the instance. Returns `None` if a migration left it unchanged.
    fn migrate_or_execute_instance(
        &mut self,
        turn: &mut TurnContext,
        workflow_input: Option<Arc<str>>,
        mode: TurnMode,
        budget: TurnBudget,
    ) -> Result<Option<Effects>> {
        if let Some(start_context) = &mut self.metadata.start_context {
            restore_overlap_semaphore(start_context, turn)?;
        }
        match turn.inputs.pop_front_if(|input| input.is_migration()) {
            Some(Input::Command(Command::Migrate(command), sender)) => self.apply_migration(turn, command, sender),
            _ => self.execute_steps(turn, workflow_input, mode, budget).map(Some),
        }
    }
}

fn list_message_keys(inputs: &[Input]) -> Vec<Vec<u8>> {
    inputs
        .iter()
        .filter_map(|input| match input {
            Input::Message(key, _) => Some(key.clone()),
            _ => None,
        })
        .collect()
}
