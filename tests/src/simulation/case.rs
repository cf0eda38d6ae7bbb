//! Generates the events of one case by driving a host that does not crash.

use super::choices::ChoiceSequence;
use super::event_generator::{choose_arbitrary_event, choose_awaited_event, choose_closing_event};
use super::final_state::FinalState;
use super::harness::{Event, SimulationHarness};
use super::idle_state::IdleState;
use super::program::Program;
use anyhow::{Context, Result, ensure};
use wend_host::Signal;

/// The number of events after which a case that has not ended counts as stuck.
const MAX_EVENT_COUNT: usize = 5_000;

/// Workflows and events, with the result of their reference run.
#[derive(Default)]
pub struct Case {
    pub events: Vec<Event>,
    /// The events that the host did not reject.
    pub accepted_events: Vec<Event>,
    pub final_state: FinalState,
    pub commit_count: usize,
    pub choices: CaseChoices,
}

/// The recorded choices that generated a case.
#[derive(Default)]
pub struct CaseChoices {
    pub program: Vec<u32>,
    pub events: Vec<u32>,
}

impl Case {
    /// Chooses events and applies them to `harness`, until every instance of `program` has ended.
    pub fn generate_events(
        &mut self,
        harness: &mut SimulationHarness,
        program: &Program,
        choices: &mut ChoiceSequence,
    ) -> Result<()> {
        let has_schedule = choices.choose_bool(1, 16);
        for event in Event::list_initial_events(program, has_schedule) {
            self.apply_event(harness, event)?;
        }
        let mut state = IdleState::default();
        loop {
            while choices.choose_bool(1, 4) {
                let event = choose_arbitrary_event(choices, program, &state, harness.get_time(), self.events.len());
                self.apply_event(harness, event)?;
            }
            state = self.run_host_until_idle(harness)?;
            if state.is_finished() || !choices.choose_bool(11, 12) {
                break;
            }
            if let Some(event) = choose_awaited_event(choices, &state, self.events.len()) {
                self.apply_event(harness, event)?;
            }
        }
        self.end_instances(harness, state)
    }

    /// Cancels the top-level instances in `state`, and then satisfies their waits until they have ended.
    fn end_instances(&mut self, harness: &mut SimulationHarness, mut state: IdleState) -> Result<()> {
        let top_level = state
            .iter_generated_instances()
            .filter(|instance| instance.caller.is_none());
        let ids: Vec<_> = top_level.map(|instance| instance.id.clone()).collect();
        for id in ids {
            self.apply_event(harness, Event::Signal(id, Signal::Cancel))?;
            state = self.run_host_until_idle(harness)?;
        }
        while !state.is_finished() {
            let instances = &state.live_instances;
            ensure!(
                self.events.len() < MAX_EVENT_COUNT,
                "an instance has not ended after {MAX_EVENT_COUNT} events: {instances:?}"
            );
            let event = choose_closing_event(&state, self.events.len())
                .with_context(|| format!("instances are deadlocked: {instances:?}"))?;
            self.apply_event(harness, event)?;
            state = self.run_host_until_idle(harness)?;
        }
        Ok(())
    }

    fn apply_event(&mut self, harness: &mut SimulationHarness, event: Event) -> Result<()> {
        self.events.push(event.clone());
        let is_accepted = harness.apply_event(&event)?;
        if is_accepted {
            self.accepted_events.push(event);
        }
        Ok(())
    }

    fn run_host_until_idle(&mut self, harness: &mut SimulationHarness) -> Result<IdleState> {
        self.apply_event(harness, Event::RunReady)?;
        IdleState::from_harness(harness)
    }
}
