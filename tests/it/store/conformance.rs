//! The conformance suite of the [`Store`] trait.

use super::model::{Model, commit_batch, generate_batch, generate_bytes, generate_key, read_all_rows};
use fastrand::Rng;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use wend_store::{Batch, MemoryStore, Row, Scan, Store};

/// Checks a store against the contract of [`Store`].
///
/// `open_store` opens the same, initially empty, store each time. The previous handle is dropped before each call.
/// `run_maintenance` may do anything that does not change the rows, such as a checkpoint.
pub fn assert_store_conforms<S: Store>(mut open_store: impl FnMut() -> S, run_maintenance: impl Fn(&S) + Sync) {
    let mut rng = Rng::with_seed(1);
    let mut model = Model::new();
    for reopen_count in 0..6 {
        let store = open_store();
        assert!(
            read_all_rows(&store) == model,
            "the rows differ from the model after reopening {reopen_count} times"
        );
        for _ in 0..25 {
            let batch = generate_batch(&mut rng, &model);
            commit_batch(&store, &mut model, &batch);
            if rng.u8(..4) == 0 {
                run_maintenance(&store);
            }
            assert_random_reads_match(&store, &model, &mut rng);
        }
        store.verify().unwrap();
    }
    let store = open_store();
    assert_large_values_round_trip(&store, &mut model, &run_maintenance);
    assert_concurrent_reads_are_current(&store, &run_maintenance);
    drop(store);

    let store = open_store();
    assert!(
        read_all_rows(&store) == model,
        "the large values differ from the model after reopening"
    );
    let delete_all: Batch = model.into_keys().map(|key| (key, None)).collect();
    store.commit(&delete_all).unwrap();
    store.commit(&Batch::new()).unwrap();
    run_maintenance(&store);
    drop(store);
    assert_eq!(read_all_rows(&open_store()), Model::new());
}

fn assert_random_reads_match(store: &impl Store, model: &Model, rng: &mut Rng) {
    const SCAN_LIMITS: [usize; 6] = [0, 1, 2, 7, 100, usize::MAX];
    for _ in 0..8 {
        let key = generate_key(rng);
        assert_eq!(store.get(&key).unwrap().as_ref(), model.get(&key), "get {key:?}");

        let prefix_length = rng.usize(..=key.len().min(2));
        let mut scan = Scan::prefix(&key[..prefix_length]);
        if rng.bool() {
            scan.from = key;
            scan.to = generate_key(rng);
        }
        scan.reverse = rng.bool();
        scan.limit = SCAN_LIMITS[rng.usize(..SCAN_LIMITS.len())];
        let rows_in_range = model.iter().filter(|(key, _)| **key >= scan.from && **key < scan.to);
        let mut expected: Vec<Row> = rows_in_range.map(|(key, value)| (key.clone(), value.clone())).collect();
        if scan.reverse {
            expected.reverse();
        }
        expected.truncate(scan.limit);
        assert!(
            store.scan(&scan).unwrap() == expected,
            "{scan:?} differs from the model"
        );
    }
}

fn assert_large_values_round_trip<S: Store>(store: &S, model: &mut Model, run_maintenance: impl Fn(&S)) {
    let mut rng = Rng::with_seed(2);
    for length in [5 << 20, 100_000, 10, 1 << 20] {
        let value = generate_bytes(&mut rng, length);
        commit_batch(store, model, &Batch::from([(b"large".into(), Some(value.clone()))]));
        run_maintenance(store);
        assert!(
            store.get(b"large").unwrap() == Some(value),
            "a value of {length} bytes differs when it is read"
        );
    }
}

/// Asserts that a concurrent reader sees no torn value, and none older than the last commit that has returned.
fn assert_concurrent_reads_are_current<S: Store>(store: &S, run_maintenance: impl Fn(&S) + Sync) {
    const KEY: &[u8] = b"version";
    const LAST_VERSION: u64 = 60;
    let committed_version = AtomicU64::new(0);
    let write_version = |version: u64| {
        let word_count = if version.is_multiple_of(3) { 2000 } else { 2 };
        let value = version.to_le_bytes().repeat(word_count);
        store.commit(&Batch::from([(KEY.into(), Some(value))])).unwrap();
    };
    write_version(0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for version in 1..=LAST_VERSION {
                write_version(version);
                committed_version.store(version, SeqCst);
                run_maintenance(store);
            }
        });
        while !writer.is_finished() {
            let min_version = committed_version.load(SeqCst);
            let (_, scanned_value) = store.scan(&Scan::prefix(KEY)).unwrap().remove(0);
            for value in [scanned_value, store.get(KEY).unwrap().unwrap()] {
                let (words, _) = value.as_chunks();
                let version = u64::from_le_bytes(words[0]);
                assert!(
                    version >= min_version,
                    "read version {version} after {min_version} was committed"
                );
                assert!(
                    words.iter().all(|word| *word == words[0]),
                    "the value of version {version} is torn"
                );
            }
            std::thread::yield_now();
        }
    });
    store.commit(&Batch::from([(KEY.into(), None)])).unwrap();
}

#[test]
fn memory_store_conforms() {
    let store = std::sync::Arc::new(MemoryStore::default());
    assert_store_conforms(|| store.clone(), |_| ());
}
