//! Tests of the checksum chain and of recovery. They modify entries through sled, so that sled's own checksums stay
//! valid, as they do when sled silently loses a page or returns a stale one.

use super::block_index::{encode_block_key, encode_chunk_key, encode_index_key};
use super::database::Database;
use super::error::Corruption;
use super::store::SledStore;
use crate::error::{Error, Result};
use crate::store::{Batch, Store};
use std::path::Path;

const KEY: &[u8] = b"key";

fn commit_value(store: &SledStore, key: &[u8], value: &[u8]) {
    store.commit(&Batch::from([(key.into(), Some(value.into()))])).unwrap();
}

fn open_database(data_directory: &Path) -> Database {
    Database::open(&data_directory.join("store/sled")).unwrap()
}

/// Checkpoints two values of `value_length` bytes under `KEY`, and then reverts the sled entry `entry_key` to its
/// contents after the first checkpoint.
fn create_store_with_stale_entry(entry_key: &[u8], value_length: usize) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let checkpoint_value = |byte| {
        let store = SledStore::open(&directory).unwrap();
        commit_value(&store, KEY, &vec![byte; value_length]);
        store.checkpoint().unwrap();
    };
    checkpoint_value(1);
    let stale_contents = open_database(directory.path()).get_value(entry_key).unwrap().unwrap();
    checkpoint_value(2);
    let mut batch = sled::Batch::default();
    batch.insert(entry_key, stale_contents);
    let database = open_database(directory.path());
    database.apply_batch(batch).unwrap();
    database.sync_data().unwrap();
    directory
}

#[track_caller]
fn assert_corruption<T>(result: Result<T>, expected: &Corruption) {
    match result {
        Err(Error::Damaged(cause)) => assert_eq!(cause, expected.to_string()),
        Err(error) => panic!("expected \"{expected}\", but the error is \"{error}\""),
        Ok(_) => panic!("expected \"{expected}\", but the operation succeeded"),
    }
}

#[test]
fn stale_block_fails_get_and_verify() {
    let directory = create_store_with_stale_entry(&encode_block_key(KEY), 10);
    let store = SledStore::open(&directory).unwrap();
    let expected = Corruption::BlockChecksum { first_key: KEY.into() };
    assert_corruption(store.get(KEY), &expected);
    assert_corruption(store.verify(), &expected);
}

#[test]
fn stale_chunk_fails_get_and_verify() {
    let directory = create_store_with_stale_entry(&encode_chunk_key(KEY, 1), 10_000);
    let store = SledStore::open(&directory).unwrap();
    let expected = Corruption::ValueChecksum { key: KEY.into() };
    assert_corruption(store.get(KEY), &expected);
    assert_corruption(store.verify(), &expected);
}

#[test]
fn stale_index_entry_fails_open() {
    let directory = create_store_with_stale_entry(&encode_index_key(KEY), 10);
    assert_corruption(SledStore::open(&directory), &Corruption::IndexChecksum);
}

#[test]
fn open_repeats_an_unfinished_checkpoint() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(&directory).unwrap();
    commit_value(&store, b"inactive segment", b"1");
    store.checkpoint().unwrap();
    commit_value(&store, b"active segment", b"2");
    drop(store);
    // This is the state after a crash between the rotation of the log and the first write of the checkpoint.
    std::fs::rename(directory.path().join("store/sled"), directory.path().join("discarded")).unwrap();

    let store = SledStore::open(&directory).unwrap();
    store.checkpoint().unwrap();
    assert_eq!(store.get(b"inactive segment").unwrap().unwrap(), b"1");
    assert_eq!(store.get(b"active segment").unwrap().unwrap(), b"2");
}
