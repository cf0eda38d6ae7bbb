//! The embedded store: conformance, locking, format versions and recovery from an interrupted start.

use super::conformance::assert_store_conforms;
use super::model::{Model, commit_batch, generate_bytes, read_all_rows};
use crate::sandbox_support::write_file;
use fastrand::Rng;
use std::assert_matches;
use std::path::Path;
use wend_store::{Batch, Error, KEY_LENGTH, SledStore};

/// Returns the number of sled's blob files, which sled never syncs.
fn count_blob_files(data_directory: &Path) -> usize {
    std::fs::read_dir(data_directory.join("store/sled/blobs"))
        .unwrap()
        .count()
}

#[test]
fn embedded_store_conforms_without_explicit_checkpoints() {
    let directory = tempfile::tempdir().unwrap();
    assert_store_conforms(|| SledStore::open(&directory).unwrap(), |_| ());
}

#[test]
fn embedded_store_conforms_across_checkpoints() {
    let directory = tempfile::tempdir().unwrap();
    assert_store_conforms(
        || SledStore::open(&directory).unwrap(),
        |store| store.checkpoint().unwrap(),
    );
    assert_eq!(count_blob_files(directory.path()), 0);
}

#[test]
fn largest_keys_and_values_create_no_blob_files() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(&directory).unwrap();
    let mut rng = Rng::with_seed(3);
    let mut model = Model::new();
    for _ in 0..12 {
        let mut batch = Batch::new();
        for value_length in [1770, 1770, 1770, 40_000].repeat(20) {
            batch.insert(
                generate_bytes(&mut rng, KEY_LENGTH),
                Some(generate_bytes(&mut rng, value_length)),
            );
        }
        commit_batch(&store, &mut model, &batch);
        store.checkpoint().unwrap();
        assert_eq!(count_blob_files(directory.path()), 0);
    }
    assert!(read_all_rows(&store) == model, "the rows differ from the model");
}

#[test]
fn second_open_fails_and_names_the_lock_owner() {
    let directory = tempfile::tempdir().unwrap();
    let first_handle = SledStore::open(&directory).unwrap();
    let expected_prefix = format!("process {} ", std::process::id());
    assert_matches!(
        SledStore::open(&directory).err(),
        Some(Error::Locked { holder, .. }) if holder.starts_with(&expected_prefix)
    );
    drop(first_handle);
    SledStore::open(&directory).unwrap();
}

#[test]
fn open_rejects_a_newer_format() {
    let directory = tempfile::tempdir().unwrap();
    drop(SledStore::open(&directory).unwrap());
    std::fs::write(directory.path().join("store/format"), "2 unknown fields\n").unwrap();
    assert_matches!(SledStore::open(&directory).err(), Some(Error::Newer(2)));
}

#[test]
fn partial_files_of_an_interrupted_start_are_removed() {
    let directory = tempfile::tempdir().unwrap();
    let write_partial_file = |relative_path: &str| write_file(&directory.path().join(relative_path), b"partial");
    write_partial_file("store.new/format");
    let store = SledStore::open(&directory).unwrap();
    write_partial_file("store/sled.new/conf");
    let mut model = Model::new();
    commit_batch(
        &store,
        &mut model,
        &Batch::from([(b"key".into(), Some(b"value".into()))]),
    );
    store.checkpoint().unwrap();
    drop(store);
    write_partial_file("store/sled/snap.0000000000FFFFFF.generating");
    assert_eq!(read_all_rows(&SledStore::open(&directory).unwrap()), model);
}
