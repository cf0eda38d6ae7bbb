//! Warns of a racing slot that consumes a message and then waits again. If it is cancelled, the message is lost.

use crate::definition::compile::Compiler;
use crate::definition::{Definition, Problem, StepId};
use std::collections::HashMap;
use wend_sdk::descriptor::{Kind, Look};

/// Bounds the time that the check of one slot takes.
const MAX_CONSUMERS_PER_SLOT: usize = 20;

impl Compiler<'_> {
    pub fn check_races(&mut self) {
        let definition = &self.definition;
        let mut unsafe_consumers = Vec::new();
        for (slot, waiting_steps) in group_waiting_steps(definition) {
            let is_consumer = |&step: &StepId| definition.find_info(step).is_some_and(|info| info.consumes);
            let consumers = waiting_steps.iter().copied().filter(is_consumer);
            for consumer in consumers.take(MAX_CONSUMERS_PER_SLOT) {
                if may_wait_after_consumer(definition, consumer, slot, &waiting_steps) {
                    unsafe_consumers.push(consumer);
                }
            }
        }
        for consumer in unsafe_consumers {
            let message = "this step could take a message and then lose its race, and the message with it";
            let help = "end the `wait` with this step, and move what follows into the branch's `do`".to_owned();
            let problem = Problem::warning(&self.definition[consumer].span, message).help(help);
            self.report_step_problem(Some(consumer), problem);
        }
    }
}

/// Returns the steps that can suspend, by each racing slot that contains them.
fn group_waiting_steps(definition: &Definition) -> HashMap<StepId, Vec<StepId>> {
    let mut steps_by_slot: HashMap<StepId, Vec<StepId>> = HashMap::new();
    for step in definition.iter_step_ids() {
        let Some(info) = definition.find_info(step) else {
            continue;
        };
        if !(info.consumes || info.waits || info.task) {
            continue;
        }
        for slot in definition.lineage(step).filter(|&ancestor| definition[ancestor].races) {
            steps_by_slot.entry(slot).or_default().push(step);
        }
    }
    steps_by_slot
}

/// Whether `slot` may still wait for one of `waiting_steps` after `consumer` has completed.
fn may_wait_after_consumer(definition: &Definition, consumer: StepId, slot: StepId, waiting_steps: &[StepId]) -> bool {
    let ancestors: Vec<StepId> = definition.lineage(consumer).take_while(|&step| step != slot).collect();
    let get_shape = |step: StepId| definition.find_info(step).map(|info| info.shape);
    if ancestors
        .iter()
        .any(|&ancestor| get_shape(ancestor) == Some(Look::Loop))
    {
        return true;
    }
    // In a nested race, the other branches are cancelled when the consumer's branch completes.
    let is_in_nested_race = ancestors.iter().any(|&ancestor| definition[ancestor].races);
    let outlasts_consumer = |other: StepId| {
        let common_ancestor = definition.lineage(other).find(|step| ancestors.contains(step));
        match common_ancestor {
            Some(ancestor) if is_exclusive_choice(definition, ancestor) => false,
            Some(ancestor) if get_shape(ancestor) == Some(Look::Branches) => !is_in_nested_race,
            _ => other > consumer,
        }
    };
    waiting_steps
        .iter()
        .any(|&other| other != consumer && outlasts_consumer(other))
}

/// Whether `step` runs only one of its slots, as any activity with an `else` property does.
fn is_exclusive_choice(definition: &Definition, step: StepId) -> bool {
    let properties = definition.find_info(step).map(|info| &info.properties);
    matches!(properties, Some(Kind::Record { fields }) if fields.iter().any(|field| field.name == "else"))
}
