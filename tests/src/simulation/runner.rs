//! Runs seeds: a reference run without crashes, and then runs on a failing store that must match it.

use super::case::{Case, CaseChoices};
use super::choices::ChoiceSequence;
use super::coverage::CoverageCounts;
use super::failure::Failure;
use super::faulty_store::{Outage, StoreBug};
use super::final_state::FinalState;
use super::harness::{ROOT_ID, SimulationHarness, with_work_task};
use super::program::{CLEANUP_LOG_MESSAGE, Program};
use super::shrink::shrink_sequences;
use super::{cleanup_invariants, delivery_invariants, payments};
use anyhow::{Result, anyhow};
use fastrand::Rng;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use wend_host::{Host, Library};

/// The number of consecutive seeds that share their workflows and events, and differ only in their store outages.
pub const SEEDS_PER_CASE: u64 = 8;

/// Runs seeds. Several threads can share one simulation.
pub struct Simulation {
    library: Arc<Library>,
    /// The bug to inject into the store of each run that crashes.
    pub store_bug: Option<StoreBug>,
}

impl Simulation {
    /// Creates a simulation with the example plugins and the simulated tasks.
    pub fn new() -> Result<Self> {
        let builder = Host::builder().plugins(crate::build_example_plugins());
        let library = payments::add_tasks(with_work_task(builder)).library()?;
        Ok(Self {
            library: library.into(),
            store_bug: None,
        })
    }

    /// Runs one seed of the payment simulation.
    pub fn run_payments(&self, seed: u64, coverage: &mut CoverageCounts) -> Result<()> {
        payments::run_seed(&self.library, seed, coverage)
    }

    /// Runs `seeds` in order, and stops at the first that violates an invariant.
    pub fn run_seeds(&self, seeds: Range<u64>, coverage: &mut CoverageCounts) -> Result<(), Box<Failure>> {
        let mut case = Case::default();
        for seed in seeds.clone() {
            if seed == seeds.start || seed.is_multiple_of(SEEDS_PER_CASE) {
                let mut random = Rng::with_seed(!(seed / SEEDS_PER_CASE));
                let program_choices = ChoiceSequence::from_random(random.fork());
                let event_choices = ChoiceSequence::from_random(random.fork());
                case = self.run_reference(seed, program_choices, event_choices, coverage)?;
            }
            let outage_choices = ChoiceSequence::from_random(Rng::with_seed(seed));
            self.run_with_outages(seed, &case, outage_choices, coverage)?;
        }
        Ok(())
    }

    /// Returns the smallest case found that violates the same invariant as `failure`.
    pub fn shrink_failure(&self, failure: Box<Failure>) -> Box<Failure> {
        let replay_case = |sequences: [Vec<u32>; 3]| {
            let [program_choices, event_choices, outage_choices] = sequences.map(ChoiceSequence::from_recorded);
            let mut coverage = CoverageCounts::default();
            let case = self.run_reference(failure.seed, program_choices, event_choices, &mut coverage)?;
            self.run_with_outages(failure.seed, &case, outage_choices, &mut coverage)
        };
        let violates_same_invariant = |sequences: &[Vec<u32>; 3]| {
            replay_case(sequences.clone()).is_err_and(|other| other.get_invariant() == failure.get_invariant())
        };
        let smallest = shrink_sequences(failure.choice_sequences.clone(), violates_same_invariant);
        replay_case(smallest).err().unwrap_or(failure)
    }

    /// Generates a case and runs it without crashes, checking the invariants after every event.
    fn run_reference(
        &self,
        seed: u64,
        mut program_choices: ChoiceSequence,
        mut event_choices: ChoiceSequence,
        coverage: &mut CoverageCounts,
    ) -> Result<Case, Box<Failure>> {
        let mut case = Case::default();
        let program = Program::generate_program(&mut program_choices);
        let execution_counts = Arc::default();
        let result = catch_panic(|| {
            let mut harness = SimulationHarness::new(self.library.clone());
            harness.execution_counts = Some(Arc::clone(&execution_counts));
            case.generate_events(&mut harness, &program, &mut event_choices)?;
            case.final_state = FinalState::from_harness(&harness)?;
            case.commit_count = harness.get_commit_count();
            delivery_invariants::check_deliveries(&program, &case.final_state, &case.accepted_events)?;
            cleanup_invariants::check_cleanup(&program, &case.final_state, &execution_counts.lock())
        });
        case.choices = CaseChoices {
            program: program_choices.recorded,
            events: event_choices.recorded,
        };
        result.map_err(|cause| Failure::new(seed, &case, cause, Vec::new(), Vec::new()))?;
        record_coverage(&case.final_state, coverage);
        Ok(case)
    }

    /// Replays the events of `case` on a store that fails, and compares the final state with that of the reference run.
    fn run_with_outages(
        &self,
        seed: u64,
        case: &Case,
        mut choices: ChoiceSequence,
        coverage: &mut CoverageCounts,
    ) -> Result<(), Box<Failure>> {
        let outages = Outage::generate_schedule(&mut choices, case.commit_count);
        let reloads_between_calls = choices.choose_bool(1, 16);
        let result = catch_panic(|| {
            let mut harness = SimulationHarness::new(self.library.clone());
            harness.reloads_between_calls = reloads_between_calls;
            harness.store.schedule_outages(outages.clone(), self.store_bug);
            let replay_result = case
                .events
                .iter()
                .try_for_each(|event| harness.apply_event(event).map(drop));
            let unused_outage_count = harness.store.clear_outages();
            coverage.add_count("crashes", outages.len() - unused_outage_count);
            let comparison =
                replay_result.and_then(|()| case.final_state.check_equal_state(&FinalState::from_harness(&harness)?));
            if comparison.is_err() && harness.has_unknown_outcome.get() {
                coverage.add_count("runs that a crash made differ by an unknown outcome", 1);
                return Ok(());
            }
            comparison
        });
        result.map_err(|cause| Failure::new(seed, case, cause, outages, choices.recorded))
    }
}

fn record_coverage(final_state: &FinalState, coverage: &mut CoverageCounts) {
    coverage.add_count("cases", 1);
    coverage.add_count(&format!("roots {}", final_state.instances[ROOT_ID].status), 1);
    for entry in final_state.instances.values().flat_map(|instance| &instance.history) {
        let is_cleanup = entry.detail == CLEANUP_LOG_MESSAGE;
        coverage.add_count(if is_cleanup { "clean-ups" } else { &entry.kind }, 1);
    }
}

fn catch_panic(check: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err(anyhow!("the host or the harness panicked")))
}
