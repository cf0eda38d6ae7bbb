//! After any corruption of its files, the embedded store returns either the correct rows or an error.

use super::support::{get_iteration_factor, read_files, write_to_temporary_directory};
use crate::store::{Model, commit_batch, generate_batch};
use fastrand::Rng;
use std::path::PathBuf;
use wend_store::{Error, Scan, SledStore, Store};

const SLED_SEGMENT_BYTES: usize = 512 << 10;
const SLED_SEGMENT_HEADER_BYTES: usize = 20;

/// A copy of a store's files, and the rows that were committed to it.
#[derive(Clone)]
struct StoreImage {
    files: Vec<(PathBuf, Vec<u8>)>,
    model: Model,
}

#[derive(Debug, PartialEq)]
enum ReadOutcome {
    AllRowsCorrect,
    CorruptionReported,
}

#[derive(Clone, Copy, Debug)]
enum Mutation {
    FlipBit,
    Truncate,
    ZeroPage,
}

impl Mutation {
    const ALL: [Self; 3] = [Self::FlipBit, Self::Truncate, Self::ZeroPage];

    fn apply_at_offset(self, contents: &mut Vec<u8>, offset: usize, rng: &mut Rng) {
        match self {
            Self::FlipBit => contents[offset] ^= 1 << rng.u8(..8),
            Self::Truncate => contents.truncate(offset),
            Self::ZeroPage => {
                let end = contents.len().min(offset + 4096);
                contents[offset..end].fill(0);
            }
        }
    }
}

impl StoreImage {
    /// Creates a store with rows in the log, and rows that were checkpointed before and after sled's last recovery.
    fn create_populated_store() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut rng = Rng::with_seed(4);
        let mut model = Model::new();
        for checkpoint_count in [3, 9] {
            let store = SledStore::open(&directory).unwrap();
            for commit_index in 0..checkpoint_count * 3 + 2 {
                let batch = generate_batch(&mut rng, &model);
                commit_batch(&store, &mut model, &batch);
                if commit_index % 3 == 2 {
                    store.checkpoint().unwrap();
                }
            }
        }
        let mut files = read_files(directory.path());
        files.retain(|(path, _)| path.starts_with("store"));
        Self { files, model }
    }

    fn get_contents_mut(&mut self, path: &str) -> &mut Vec<u8> {
        let (_, contents) = self.files.iter_mut().find(|(candidate, _)| candidate == path).unwrap();
        contents
    }

    /// Opens and reads the image. Panics, naming `scenario`, if a read returns data that differs from the model.
    fn check_reads(&self, scenario: &str) -> ReadOutcome {
        let directory = write_to_temporary_directory(&self.files);
        let scan_result = SledStore::open(&directory).and_then(|store| {
            for (key, expected) in self.model.iter().step_by(37) {
                if let Ok(actual) = store.get(key) {
                    assert!(
                        actual.as_ref() == Some(expected),
                        "{scenario}: `get` returned an incorrect value"
                    );
                }
            }
            let scan_result = store.scan(&Scan::prefix(&[]));
            if scan_result.is_err() {
                assert!(
                    store.verify().is_err(),
                    "{scenario}: `scan` failed, but `verify` succeeded"
                );
            }
            scan_result
        });
        match scan_result {
            Ok(rows) => {
                assert!(
                    Model::from_iter(rows) == self.model,
                    "{scenario}: `scan` returned incorrect rows"
                );
                ReadOutcome::AllRowsCorrect
            }
            Err(Error::Damaged(_) | Error::Newer(_)) => ReadOutcome::CorruptionReported,
            Err(error) => panic!("{scenario}: unexpected error: {error}"),
        }
    }
}

#[test]
fn mutated_or_deleted_file_is_harmless_or_reported() {
    let intact_image = StoreImage::create_populated_store();
    assert_eq!(intact_image.check_reads("no corruption"), ReadOutcome::AllRowsCorrect);
    let mut rng = Rng::with_seed(5);
    let mut outcomes = Vec::new();
    for (file_index, (path, contents)) in intact_image.files.iter().enumerate() {
        let last_nonzero_offset = contents.iter().rposition(|&byte| byte != 0);
        let used_length = last_nonzero_offset.map_or(contents.len(), |offset| offset + 1);
        let base_case_count = if path.ends_with("db") { 90 } else { 12 };
        for case_index in 0..base_case_count * get_iteration_factor() {
            let mut offset = rng.usize(..used_length);
            // A quarter of the cases target the header of a sled segment.
            if case_index % 12 >= 9 {
                let segment_start = offset - offset % SLED_SEGMENT_BYTES;
                offset = offset.min(segment_start + offset % SLED_SEGMENT_HEADER_BYTES);
            }
            let mutation = Mutation::ALL[case_index % Mutation::ALL.len()];
            let mut image = intact_image.clone();
            let (_, mutated_contents) = &mut image.files[file_index];
            mutation.apply_at_offset(mutated_contents, offset, &mut rng);
            outcomes.push(image.check_reads(&format!("{mutation:?} at offset {offset} of {}", path.display())));
        }
        let mut image = intact_image.clone();
        image.files.remove(file_index);
        outcomes.push(image.check_reads(&format!("deletion of {}", path.display())));
    }
    let reported_count = outcomes
        .iter()
        .filter(|&outcome| *outcome == ReadOutcome::CorruptionReported)
        .count();
    assert!(
        reported_count > 50,
        "only {reported_count} of {} cases were reported",
        outcomes.len()
    );
}

#[test]
fn deleted_sled_directory_is_reported() {
    let mut image = StoreImage::create_populated_store();
    image.files.retain(|(path, _)| !path.starts_with("store/sled"));
    assert_eq!(image.check_reads("deletion of sled"), ReadOutcome::CorruptionReported);
}

#[test]
fn torn_commit_is_discarded_entirely() {
    const LOG_PATH: &str = "store/log-0";
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(&directory).unwrap();
    let mut rng = Rng::with_seed(6);
    let mut model = Model::new();
    commit_batch(&store, &mut model, &generate_batch(&mut rng, &Model::new()));
    let read_log = || std::fs::read(directory.path().join(LOG_PATH)).unwrap();
    let old_log = read_log();
    let old_image = StoreImage {
        files: read_files(directory.path()),
        model,
    };
    store.commit(&generate_batch(&mut rng, &old_image.model)).unwrap();
    let new_log = read_log();

    let changed_offsets: Vec<_> = (0..new_log.len())
        .filter(|&offset| old_log[offset] != new_log[offset])
        .collect();
    for &torn_offset in changed_offsets.iter().step_by(changed_offsets.len() / 20) {
        let mut image = old_image.clone();
        image.get_contents_mut(LOG_PATH)[..torn_offset].copy_from_slice(&new_log[..torn_offset]);
        let scenario = format!("a write torn at offset {torn_offset}");
        assert_eq!(image.check_reads(&scenario), ReadOutcome::AllRowsCorrect, "{scenario}");
    }
}
