//! Runs a small set of simulation seeds. The `simulate` binary runs any number.

use std::ops::Range;
use wend_tests::simulation::{CoverageCounts, SEEDS_PER_CASE, Simulation, StoreBug};

fn assert_seeds_pass(simulation: &Simulation, seeds: Range<u64>, coverage: &mut CoverageCounts) {
    if let Err(failure) = simulation.run_seeds(seeds, coverage) {
        panic!("{}", simulation.shrink_failure(failure));
    }
}

fn assert_min_coverage(coverage: &CoverageCounts, situation: &str, min_count: u64) {
    assert!(
        coverage.get_count(situation) >= min_count,
        "`{situation}` occurred fewer than {min_count} times: {coverage:?}"
    );
}

#[test]
fn crashed_runs_match_reference_runs() {
    let simulation = Simulation::new().unwrap();
    let mut coverage = CoverageCounts::default();
    // For the same running time, two seeds of many cases cover more than all the seeds of a few cases.
    for first_seed in (0..250).map(|case| case * SEEDS_PER_CASE) {
        assert_seeds_pass(&simulation, first_seed..first_seed + 2, &mut coverage);
    }
    for situation in [
        "crashes",
        "clean-ups",
        "message",
        "parked",
        "retry",
        "skip",
        "resume",
        "migrate",
    ] {
        assert_min_coverage(&coverage, situation, 5);
    }
    for status in ["completed", "failed", "cancelled", "terminated"] {
        assert_min_coverage(&coverage, &format!("roots {status}"), 5);
    }
}

#[test]
fn regression_seeds_satisfy_invariants() {
    let simulation = Simulation::new().unwrap();
    for seed in [
        5_442, 7_800, 23_568, 35_680, 40_893, 87_509, 113_756, 144_688, 809_480, 911_128, 989_456,
    ] {
        assert_seeds_pass(&simulation, seed..seed + 1, &mut CoverageCounts::default());
    }
}

#[test]
fn simulation_detects_and_shrinks_injected_store_bugs() {
    let mut simulation = Simulation::new().unwrap();
    for bug in [StoreBug::LostCommit, StoreBug::TornCommit, StoreBug::LostDelete] {
        simulation.store_bug = Some(bug);
        let Err(failure) = simulation.run_seeds(0..200, &mut CoverageCounts::default()) else {
            panic!("no seed detected {bug:?}");
        };
        let failure = simulation.shrink_failure(failure);
        assert!(
            failure.events.len() <= 8 && failure.events[0].len() < 400,
            "{bug:?}: {failure}"
        );
    }
}

#[test]
fn payments_are_executed_exactly_once_or_refunded() {
    let simulation = Simulation::new().unwrap();
    let mut coverage = CoverageCounts::default();
    // In the listed seeds, a callee completes while its caller is being cancelled.
    for seed in (0..400).chain([1_084, 2_633, 4_003, 4_457]) {
        if let Err(failure) = simulation.run_payments(seed, &mut coverage) {
            panic!("{failure}");
        }
    }
    for end in ["Final(Completed)", "Final(Failed)", "Final(Cancelled)", "KeyConflict"] {
        assert_min_coverage(&coverage, &format!("payment cases: {end}"), 3);
    }
}
