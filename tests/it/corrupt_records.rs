//! Randomly mutated records and backups cause errors, and never a panic or a hang.

use crate::disk::get_iteration_factor;
use crate::store::{Model, read_all_rows};
use fastrand::Rng;
use std::assert_matches;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use wend_host::{Conflict, Duration, Error, Filter, Host, Library, Signal, SledStore, VirtualClock, json};
use wend_store::{Batch, MemoryStore, Store};
use wend_tests::fixture::{self, SAVED_AT};

/// `u64::MAX` in bincode's variable-length encoding.
const ENCODED_MAX_INTEGER: [u8; 9] = [253, 255, 255, 255, 255, 255, 255, 255, 255];
/// The first bytes of the keys of the rows to mutate. A repeated prefix is chosen more often.
const MUTATED_KEY_PREFIXES: &[u8] = b"iiiiiiiiiixxxxhmfwSTLlcrPts";
/// The first bytes of the keys of components and uploads, whose rows would dominate a backup.
const PLUGIN_KEY_PREFIXES: &[u8] = b"pP";

/// Applies one random truncation, deletion, replacement or insertion to `bytes`.
fn mutate_bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let offset = rng.usize(..=bytes.len());
    match (rng.u8(..8), bytes.get_mut(offset)) {
        (0, _) => bytes.truncate(offset),
        (1, Some(_)) => _ = bytes.remove(offset),
        (2, _) => {
            let end = bytes.len().min(offset + 1);
            bytes.splice(offset..end, ENCODED_MAX_INTEGER);
        }
        (3, Some(byte)) => *byte = byte.wrapping_add(1),
        (4, Some(byte)) => *byte = rng.u8(..4),
        (5 | 6, Some(byte)) => *byte ^= 1 << rng.u8(..8),
        _ => bytes.insert(offset, rng.u8(..)),
    }
}

/// Mutates the key or the value of one of `rows` in `store`, and returns its original key.
fn mutate_random_row<'a>(rng: &mut Rng, rows: &'a Model, store: &MemoryStore) -> &'a [u8] {
    let prefix = rng.choice(MUTATED_KEY_PREFIXES).unwrap();
    let candidates: Vec<_> = rows.iter().filter(|(key, _)| key[0] == *prefix).collect();
    let (key, value) = rng.choice(candidates).unwrap();
    let mut mutated_key = key.clone();
    let mut mutated_value = value.clone();
    for _ in 0..rng.usize(1..3) {
        if mutated_value.is_empty() || rng.u8(..10) == 0 {
            mutate_bytes(rng, &mut mutated_key);
        } else {
            mutate_bytes(rng, &mut mutated_value);
        }
    }
    let batch = Batch::from_iter([(key.clone(), None), (mutated_key, Some(mutated_value))]);
    store.commit(&batch).unwrap();
    key
}

fn create_store_with_rows(rows: &Model) -> Arc<MemoryStore> {
    let store = Arc::new(MemoryStore::default());
    let batch = rows
        .iter()
        .map(|(key, value)| (key.clone(), Some(value.clone())))
        .collect();
    store.commit(&batch).unwrap();
    store
}

fn read_fixture_rows() -> Model {
    let data_directory = crate::fixture::copy_data_directory();
    read_all_rows(&SledStore::open(&data_directory).unwrap())
}

/// What [`run_store_operations`] has observed.
#[derive(Debug, Default)]
struct Observations {
    errors: Vec<Error>,
    /// The value of `Stats::panics`: the panics that the host has caught.
    panic_count: u64,
    has_verification_problems: bool,
}

impl Observations {
    fn record_result<T>(&mut self, result: wend_host::Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    fn has_corruption_error(&self) -> bool {
        self.errors
            .iter()
            .any(|error| matches!(error, Error::Store(wend_store::Error::Damaged(_))))
    }
}

/// Verifies `store`, calls each kind of query, runs the instance `id` and collects garbage.
fn run_store_operations(library: &Arc<Library>, store: Arc<MemoryStore>, id: &str) -> Observations {
    let mut observations = Observations::default();
    let verified = observations.record_result(wend_host::verify(&store));
    observations.has_verification_problems = verified.is_none_or(|verified| !verified.problems.is_empty());

    let clock = VirtualClock::at(SAVED_AT);
    let builder = Host::builder().with_library(library.clone()).clock(clock.clone());
    let Some(host) = observations.record_result(builder.manual(store)) else {
        return observations;
    };
    observations.record_result(host.list(&Filter::default(), None, 100));
    observations.record_result(host.inspect(id));
    observations.record_result(host.history(id, 0, 1_000));
    observations.record_result(host.schedules(None, 9));
    observations.record_result(host.triggers(None, 9));
    observations.record_result(host.trigger_log("paid", 9));
    observations.record_result(host.records("notes", None, 9));
    for signal in [Signal::Resume, Signal::Retry, Signal::Cancel] {
        observations.record_result(host.send(id, "go", &json!(1), None));
        observations.record_result(host.signal(id, signal));
        observations.record_result(host.run(id));
        clock.advance(Duration::from_secs(7_200));
    }
    observations.record_result(host.with(async |host| host.gc().await));
    observations.panic_count = host.with(async |host| Ok(host.stats().panics)).unwrap();
    observations
}

#[test]
fn mutated_records_cause_no_panic_or_outage() {
    let rows = read_fixture_rows();
    let library = Arc::new(fixture::with_work_task(Host::builder(), true).library().unwrap());
    // The library caches the fixture's compiled plugins while a host uses them.
    let _plugin_owner = Host::builder()
        .with_library(library.clone())
        .manual(create_store_with_rows(&rows))
        .unwrap();
    let ids: Vec<&str> = rows
        .keys()
        .filter_map(|key| str::from_utf8(key.strip_prefix(b"i")?).ok())
        .collect();
    let baseline = run_store_operations(&library, create_store_with_rows(&rows), ids[0]);
    assert!(
        !baseline.has_verification_problems && !baseline.has_corruption_error(),
        "{baseline:?}"
    );

    let case_count = 200 * get_iteration_factor();
    let mut failed_verification_count = 0;
    let mut corruption_error_count = 0;
    for seed in 0..case_count {
        let mut rng = Rng::with_seed(seed as u64);
        let store = create_store_with_rows(&rows);
        let key = mutate_random_row(&mut rng, &rows, &store);
        let owner_id = ids.iter().rfind(|id| key[1..].starts_with(id.as_bytes()));
        let id = owner_id.or(rng.choice(&ids)).unwrap();
        let case = format!("seed {seed}, key \"{}\"", key.escape_ascii());

        let result = catch_unwind(AssertUnwindSafe(|| run_store_operations(&library, store, id)));
        let observations = result.unwrap_or_else(|_| panic!("{case}: a host method panicked"));
        assert_eq!(observations.panic_count, 0, "{case}: a turn panicked");
        for error in &observations.errors {
            let is_host_failure = matches!(
                error,
                Error::Internal(_) | Error::Stopped | Error::Store(wend_store::Error::Unavailable(_))
            );
            assert!(!is_host_failure, "{case}: {error}");
        }
        failed_verification_count += usize::from(observations.has_verification_problems);
        corruption_error_count += usize::from(observations.has_corruption_error());
    }
    // Some mutations yield another valid record, which only the embedded store's checksums would detect.
    for detection_count in [failed_verification_count, corruption_error_count] {
        assert!(
            detection_count > case_count / 4,
            "{detection_count} of {case_count} mutations were detected"
        );
    }
}

#[test]
fn restore_rejects_mutated_backup_and_leaves_no_usable_store() {
    let library = Arc::new(Host::builder().library().unwrap());
    let start_host = |store| Host::builder().with_library(library.clone()).manual(store);
    let mut rows = read_fixture_rows();
    rows.retain(|key, _| !PLUGIN_KEY_PREFIXES.contains(&key[0]));
    let original_store = create_store_with_rows(&rows);
    let original_host = start_host(original_store.clone()).unwrap();
    // Pending work would change the store after the backup.
    original_host.run_ready().unwrap();
    let backup = original_host.with(async |host| host.backup(Vec::new()).await).unwrap();

    let store = Arc::new(MemoryStore::default());
    for seed in 0..300 {
        let mut mutated_backup = backup.clone();
        mutate_bytes(&mut Rng::with_seed(seed), &mut mutated_backup);
        if mutated_backup.starts_with(&backup) {
            continue;
        }
        let result = wend_host::restore(&store, mutated_backup.as_slice());
        assert_matches!(result, Err(Error::Invalid(_)), "seed {seed}");
        assert!(
            read_all_rows(&store).is_empty() || start_host(store.clone()).is_err(),
            "seed {seed}"
        );
    }

    wend_host::restore(&store, backup.as_slice()).unwrap();
    let restored_rows = read_all_rows(&store);
    let original_rows = read_all_rows(&original_store);
    for key in restored_rows.keys().chain(original_rows.keys()) {
        assert_eq!(
            restored_rows.get(key),
            original_rows.get(key),
            "key \"{}\"",
            key.escape_ascii()
        );
    }
    assert_matches!(
        wend_host::restore(&store, backup.as_slice()),
        Err(Error::Conflict(Conflict::StoreNotEmpty))
    );
}
