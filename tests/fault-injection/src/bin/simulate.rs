//! Runs a range of simulation seeds, and shrinks the first failure of each invariant.
//!
//! Usage: `simulate FIRST COUNT [THREADS]`

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;
use wend_tests::simulation::{CoverageCounts, SEEDS_PER_CASE, Simulation};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: simulate FIRST COUNT [THREADS]";
const MAX_REPORTED_SEEDS: usize = 10;

/// The state that the worker threads share.
struct SimulationRun {
    simulation: Simulation,
    remaining_seeds: Mutex<Range<u64>>,
    total_coverage: Mutex<CoverageCounts>,
    failed_seeds_by_invariant: Mutex<BTreeMap<String, Vec<u64>>>,
}

impl SimulationRun {
    fn run_worker(&self) {
        let mut coverage = CoverageCounts::default();
        while let Some(seeds) = self.take_case_seeds() {
            self.run_payment_case(seeds.start, &mut coverage);
            self.run_generated_case(seeds, &mut coverage);
        }
        let mut total_coverage = self.total_coverage.lock();
        for (name, count) in &coverage.0 {
            total_coverage.add_count(name, *count as usize);
        }
    }

    /// Removes the seeds of one case from `remaining_seeds`. Returns `None` when none remain.
    fn take_case_seeds(&self) -> Option<Range<u64>> {
        let mut remaining_seeds = self.remaining_seeds.lock();
        let case_end = remaining_seeds
            .end
            .min(remaining_seeds.start.saturating_add(SEEDS_PER_CASE));
        let seeds = remaining_seeds.start..case_end;
        remaining_seeds.start = case_end;
        (!seeds.is_empty()).then_some(seeds)
    }

    fn run_payment_case(&self, first_seed: u64, coverage: &mut CoverageCounts) {
        let Err(failure) = self.simulation.run_payments(first_seed / SEEDS_PER_CASE, coverage) else {
            return;
        };
        let description = failure.to_string();
        let invariant = description.split(':').next().unwrap_or_default();
        let failure_count = self.record_failure(invariant, first_seed);
        if failure_count == 1 {
            println!("{description}");
        }
    }

    fn run_generated_case(&self, seeds: Range<u64>, coverage: &mut CoverageCounts) {
        let Err(failure) = self.simulation.run_seeds(seeds, coverage) else {
            return;
        };
        let failure_count = self.record_failure(failure.get_invariant(), failure.seed);
        if failure_count == 1 {
            println!("seed {} violates {}; shrinking", failure.seed, failure.get_invariant());
            println!("{}", self.simulation.shrink_failure(failure));
        }
    }

    /// Records that `seed` violates `invariant`, and returns the number of seeds that do.
    fn record_failure(&self, invariant: &str, seed: u64) -> usize {
        let mut failures = self.failed_seeds_by_invariant.lock();
        let seeds = failures.entry(invariant.into()).or_default();
        seeds.push(seed);
        seeds.len()
    }
}

fn main() -> Result<()> {
    let arguments = std::env::args().skip(1).map(|argument| argument.parse());
    let numbers: Vec<u64> = arguments.collect::<Result<_, _>>().context(USAGE)?;
    let &[first_seed, seed_count] = numbers.first_chunk().context(USAGE)?;
    let thread_count = match numbers.get(2) {
        Some(&count) => count.max(1) as usize,
        None => std::thread::available_parallelism()?.get(),
    };

    let run = SimulationRun {
        simulation: Simulation::new()?,
        remaining_seeds: Mutex::new(first_seed..first_seed.saturating_add(seed_count)),
        total_coverage: Mutex::default(),
        failed_seeds_by_invariant: Mutex::default(),
    };
    let started_at = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..thread_count {
            scope.spawn(|| run.run_worker());
        }
    });

    let coverage = run.total_coverage.into_inner();
    println!("{seed_count} seeds in {:.1?}: {:?}", started_at.elapsed(), coverage.0);
    let failures = run.failed_seeds_by_invariant.into_inner();
    for (invariant, seeds) in &failures {
        let reported_seeds = &seeds[..seeds.len().min(MAX_REPORTED_SEEDS)];
        println!("{invariant}: {} seeds, such as {reported_seeds:?}", seeds.len());
    }
    ensure!(failures.is_empty(), "{} invariants were violated", failures.len());
    Ok(())
}
