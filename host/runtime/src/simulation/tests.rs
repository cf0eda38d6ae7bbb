use super::cluster::SimulatedCluster;
use super::coverage::{Coverage, Situation};
use super::database::StoreBug;
use std::ops::Range;

const DEFAULT_SEEDS: Range<u64> = 0..150;

/// The seeds in `WEND_CLUSTER_SEEDS`, which has the form `FIRST..END`.
fn get_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("WEND_CLUSTER_SEEDS") else {
        return DEFAULT_SEEDS;
    };
    let (first, end) = text
        .split_once("..")
        .expect("WEND_CLUSTER_SEEDS has the form FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn cluster_keeps_its_invariants_under_faults() {
    let mut coverage = Coverage::default();
    for seed in get_seeds() {
        let mut cluster = SimulatedCluster::new(seed, None);
        if let Err(violation) = cluster.run_workload() {
            panic!("seed {seed}: {violation}");
        }
        coverage.merge_counts(&cluster.database.lock().coverage);
    }
    println!("{coverage:?}");
    for situation in Situation::ALL {
        assert!(coverage.0.contains_key(&situation), "no seed reached {situation:?}");
    }
}

#[test]
fn equal_seeds_produce_equal_stores() {
    let run_seed = |seed| {
        let mut cluster = SimulatedCluster::new(seed, None);
        cluster.run_workload().unwrap();
        cluster.read_all_rows()
    };
    for seed in 0..5 {
        assert!(run_seed(seed) == run_seed(seed), "seed {seed} is not deterministic");
    }
}

#[test]
fn invariants_detect_each_store_bug() {
    for (bug, expected_violation) in [
        (StoreBug::NoFencing, "without owning its shard"),
        (
            StoreBug::ReversedDelivery,
            "expected Array [Number(1), Number(2), Number(3), Number(4)]",
        ),
        (StoreBug::LostRecovery, "did not finish"),
    ] {
        let violation = DEFAULT_SEEDS
            .into_iter()
            .find_map(|seed| SimulatedCluster::new(seed, Some(bug)).run_workload().err());
        let violation = violation.unwrap_or_else(|| panic!("no seed detected {bug:?}"));
        assert!(violation.contains(expected_violation), "{bug:?}: {violation}");
    }
}
