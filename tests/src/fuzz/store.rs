//! The commit log and the blocks of the embedded store, through [`SledStore::open`].

use super::choices::Choices;
use super::corruption::Corruption;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use wend_store::{Batch, Error, KEY_LENGTH, Scan, SledStore, Store};

/// The rows that a store must contain.
pub type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

/// Value lengths around the largest inline value (2,048 bytes) and the size of a chunk (4,096 bytes).
const VALUE_LENGTHS: [usize; 10] = [0, 1, 30, 300, 1_500, 2_048, 2_049, 4_096, 4_097, 9_000];

/// Checks that a store whose commits are all in its log:
/// - returns the committed rows after it is reopened;
/// - returns those rows or [`Error::Damaged`] after one of its files is corrupted;
/// - applies a frame that has a valid checksum if its payload is well formed, and otherwise returns [`Error::Damaged`].
pub fn check_commit_log(input: &[u8]) {
    let mut choices = Choices::new(input);
    let corrupt_file = choices.choose_item(&["log-0", "log-0", "log-0", "commits", "format"]);
    let corruptions = Corruption::generate_list(&mut choices);
    check_frame_payload(choices.choose_bytes(40));

    let directory = tempfile::tempdir().unwrap();
    let mut expected_rows = Rows::new();
    for _ in 0..2 {
        let store = SledStore::open(&directory).unwrap();
        assert_eq!(read_rows(&store).unwrap(), expected_rows);
        for _ in 0..choices.choose_integer(1..=3) {
            commit_batch(&store, &mut expected_rows, generate_batch(&mut choices));
        }
    }
    assert_corruption_is_detected(directory.path(), corrupt_file, &corruptions, &expected_rows);
}

/// Checks that a store with checkpoints:
/// - returns the committed rows from `get` and from scans of any range, direction and limit;
/// - returns those rows or [`Error::Damaged`] after one of its files is corrupted.
pub fn check_blocks(input: &[u8]) {
    let mut choices = Choices::new(input);
    let corrupt_file = choices.choose_item(&["sled/db", "sled/db", "sled/db", "sled/conf", "log-0", "log-1"]);
    let corruptions = Corruption::generate_list(&mut choices);

    let directory = tempfile::tempdir().unwrap();
    let mut expected_rows = Rows::new();
    let store = SledStore::open(&directory).unwrap();
    for commit_index in 0..choices.choose_integer(1..=6) {
        commit_batch(&store, &mut expected_rows, generate_batch(&mut choices));
        if commit_index == 0 || !choices.choose_boolean() {
            store.checkpoint().unwrap();
        }
        assert_reads_match(&store, &expected_rows, &mut choices);
    }
    store.verify().unwrap();
    drop(store);

    // sled's threads can still use its files after the store is dropped, so the corruption is applied to a copy.
    let copy = tempfile::tempdir().unwrap();
    copy_directory(directory.path(), copy.path());
    assert_corruption_is_detected(copy.path(), corrupt_file, &corruptions, &expected_rows);
}

/// Returns a batch that is not empty. Its keys are from a small set, so that batches overwrite and delete rows.
pub fn generate_batch(choices: &mut Choices) -> Batch {
    let mut batch = Batch::new();
    for _ in 0..choices.choose_integer(1..=12) {
        let key = generate_key(choices);
        let is_deletion = choices.choose_integer(0..=3) == 3;
        batch.insert(key, (!is_deletion).then(|| generate_value(choices)));
    }
    batch
}

fn generate_key(choices: &mut Choices) -> Vec<u8> {
    let byte = *choices.choose_item(&[0, 1, 2, 3, 0x7f, 0x80, 0xfe, 0xff]);
    vec![byte; *choices.choose_item(&[1, 2, 3, KEY_LENGTH])]
}

fn generate_value(choices: &mut Choices) -> Vec<u8> {
    let seed: u8 = choices.choose_integer(0..=u8::MAX);
    let mut value = vec![seed; *choices.choose_item(&VALUE_LENGTHS)];
    let is_compressible = seed.is_multiple_of(2);
    if !is_compressible {
        fastrand::Rng::with_seed(seed.into()).fill(&mut value);
    }
    value
}

fn commit_batch(store: &dyn Store, expected_rows: &mut Rows, batch: Batch) {
    store.commit(&batch).unwrap();
    for (key, value) in batch {
        match value {
            Some(value) => expected_rows.insert(key, value),
            None => expected_rows.remove(&key),
        };
    }
}

pub fn read_rows(store: &dyn Store) -> Result<Rows, Error> {
    Ok(store.scan(&Scan::prefix(&[]))?.into_iter().collect())
}

fn assert_reads_match(store: &dyn Store, expected_rows: &Rows, choices: &mut Choices) {
    assert!(
        read_rows(store).unwrap() == *expected_rows,
        "a full scan returned incorrect rows"
    );
    let scan = Scan {
        from: generate_key(choices),
        to: generate_key(choices),
        reverse: choices.choose_boolean(),
        limit: choices.choose_integer(1..=16),
    };
    let value = store.get(&scan.from).unwrap();
    assert!(
        value.as_ref() == expected_rows.get(&scan.from),
        "`get` returned an incorrect value"
    );

    let mut expected: Vec<_> = expected_rows.clone().into_iter().collect();
    expected.retain(|(key, _)| scan.from <= *key && *key < scan.to);
    if scan.reverse {
        expected.reverse();
    }
    expected.truncate(scan.limit);
    assert!(
        store.scan(&scan).unwrap() == expected,
        "{scan:?} returned incorrect rows"
    );
}

/// Corrupts the file `file_name` of the store in `directory`, and asserts that the store returns no incorrect row.
fn assert_corruption_is_detected(directory: &Path, file_name: &str, corruptions: &[Corruption], expected_rows: &Rows) {
    let path = directory.join("store").join(file_name);
    let original_content = fs::read(&path).unwrap();
    let mut content = original_content.clone();
    for corruption in corruptions {
        corruption.apply_to_content(&mut content);
    }
    fs::write(&path, &content).unwrap();
    match SledStore::open(directory).and_then(|store| read_rows(&store)) {
        Ok(rows) => assert!(
            rows == *expected_rows,
            "incorrect rows after {corruptions:?} in {file_name}"
        ),
        Err(Error::Damaged(_) | Error::Newer(_)) if content != original_content => {}
        Err(error) => panic!("{error}, after {corruptions:?} in {file_name}"),
    }
}

fn copy_directory(source: &Path, destination: &Path) {
    fs::create_dir_all(destination).unwrap();
    for entry in fs::read_dir(source).unwrap() {
        let entry = entry.unwrap();
        let entry_destination = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &entry_destination);
        } else {
            fs::copy(entry.path(), entry_destination).unwrap();
        }
    }
}

/// Writes `payload` as the first frame of a new log. Corruption alone never reaches the decoder behind the checksum.
fn check_frame_payload(payload: &[u8]) {
    let directory = tempfile::tempdir().unwrap();
    drop(SledStore::open(&directory).unwrap());
    let format = fs::read_to_string(directory.path().join("store/format")).unwrap();
    let salt = format.split(' ').nth(1).unwrap().parse().unwrap();
    let commit_number = 1_u64;
    let body = [
        &(payload.len() as u64).to_le_bytes(),
        &commit_number.to_le_bytes(),
        payload,
    ]
    .concat();
    let mut hasher = crc32fast::Hasher::new_with_initial(salt);
    hasher.update(&body);
    let frame = [&hasher.finalize().to_le_bytes(), &body[..]].concat();
    fs::write(directory.path().join("store/log-0"), frame).unwrap();

    match (SledStore::open(&directory), decode_payload(payload)) {
        (Ok(store), Some(batch)) => {
            for (key, value) in batch {
                assert_eq!(store.get(&key).unwrap(), value);
            }
        }
        (Err(Error::Damaged(_)), None) => {}
        (Ok(_), None) => panic!("the malformed payload {payload:?} was accepted"),
        (Err(error), _) => panic!("{error}, for the payload {payload:?}"),
    }
}

/// The oracle for a frame's payload: a sequence of key length, key, value length plus 1 (or 0 to delete) and value.
fn decode_payload(mut payload: &[u8]) -> Option<Batch> {
    let mut batch = Batch::new();
    while let Some(&key_length) = payload.split_off_first() {
        let key = payload.split_off(..usize::from(key_length))?;
        let value = match u32::from_le_bytes(payload.split_off(..4)?.try_into().ok()?) {
            0 => None,
            length_plus_one => Some(payload.split_off(..length_plus_one as usize - 1)?.to_vec()),
        };
        batch.insert(key.to_vec(), value);
    }
    Some(batch)
}
