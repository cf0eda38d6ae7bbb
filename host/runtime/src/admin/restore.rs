//! Restoring a backup into any store.

use super::backup::{FORMAT_HEADER, MAX_FRAME_BYTES};
use crate::model::{Conflict, Error, InvalidRequest, Result};
use crate::storage::StoreKey;
use std::io::Read;
use wend_engine::codec;
use wend_store::Store;
use wend_store::{Batch, Scan};

/// The rows that one commit deletes from an unfinished restore.
const DELETIONS_PER_COMMIT: usize = 64;

/// Fills an empty `store` from `backup`, and returns the number of changes that it read.
///
/// # Errors
/// The store is not empty, or the backup is corrupt. No host starts on a store whose restore did not finish, and
/// restoring into it again starts over.
pub fn restore(store: &dyn Store, backup: impl Read) -> Result<u64> {
    let mut reader = BackupReader {
        input: backup,
        hasher: blake3::Hasher::new(),
    };
    if reader.read_bytes(FORMAT_HEADER.len())? != FORMAT_HEADER {
        return Err(InvalidRequest::UnknownBackupFormat.into());
    }
    prepare_store(store)?;

    let mut change_count = 0;
    let mut batch = Batch::new();
    let mut batch_bytes = 0;
    while let Some(frame) = reader.read_frame()? {
        change_count += decode_frame(&frame, &mut batch).ok_or(InvalidRequest::CorruptBackup)?;
        batch_bytes += frame.len();
        if batch_bytes > MAX_FRAME_BYTES {
            store.commit(&std::mem::take(&mut batch))?;
            batch_bytes = 0;
        }
    }
    let expected_hash = reader.hasher.finalize();
    if reader.read_bytes(blake3::OUT_LEN)? != expected_hash.as_bytes() {
        return Err(InvalidRequest::CorruptBackup.into());
    }
    batch.insert(StoreKey::Restoring.encode(), None);
    store.commit(&batch)?;
    Ok(change_count)
}

/// Leaves `store` with only its [`StoreKey::Restoring`] row. It must be new, or contain an unfinished restore.
fn prepare_store(store: &dyn Store) -> Result<()> {
    let first_rows = Scan::prefix(&[]).limit(DELETIONS_PER_COMMIT);
    let restoring_key = StoreKey::Restoring.encode();
    let format_key = StoreKey::Format.encode();
    let has_data = store.scan(&first_rows)?.iter().any(|(key, _)| *key != format_key);
    if has_data && store.get(&restoring_key)?.is_none() {
        return Err(Conflict::StoreNotEmpty.into());
    }
    store.commit(&Batch::from([(restoring_key.clone(), Some(Vec::new()))]))?;
    loop {
        let mut deletions: Batch = store
            .scan(&first_rows)?
            .into_iter()
            .map(|(key, _)| (key, None))
            .collect();
        deletions.remove(&restoring_key);
        if deletions.is_empty() {
            return Ok(());
        }
        store.commit(&deletions)?;
    }
}

struct BackupReader<R> {
    input: R,
    hasher: blake3::Hasher,
}

impl<R: Read> BackupReader<R> {
    /// The buffer grows with the input, so a corrupt `length` cannot cause a large allocation.
    fn read_bytes(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let result = self.input.by_ref().take(length as u64).read_to_end(&mut bytes);
        result.map_err(|error| Error::Io {
            operation: "read the backup",
            cause: error.into(),
        })?;
        if bytes.len() < length {
            return Err(InvalidRequest::TruncatedBackup.into());
        }
        self.hasher.update(&bytes);
        Ok(bytes)
    }

    /// Returns `None` after the last frame.
    fn read_frame(&mut self) -> Result<Option<Vec<u8>>> {
        let length_bytes = self.read_bytes(size_of::<u32>())?;
        match u32::from_le_bytes(
            length_bytes
                .try_into()
                .expect("`read_bytes` returns the requested length"),
        ) {
            0 => Ok(None),
            length => self.read_bytes(length as usize).map(Some),
        }
    }
}

/// Adds the changes in `frame` to `batch`, and returns their number. Returns `None` if `frame` is malformed.
fn decode_frame(mut frame: &[u8], batch: &mut Batch) -> Option<u64> {
    let restoring_key = StoreKey::Restoring.encode();
    let mut change_count = 0;
    while let Some((header_length, rest)) = frame.split_first_chunk() {
        let (header, rest) = rest.split_at_checked(u16::from_le_bytes(*header_length).into())?;
        let (key, value_length): (Vec<u8>, Option<usize>) = codec::decode_record(header).ok()?;
        let (value, rest) = rest.split_at_checked(value_length.unwrap_or(0))?;
        if key.len() > wend_store::KEY_LENGTH || key == restoring_key {
            return None;
        }
        batch.insert(key, value_length.map(|_| value.to_vec()));
        frame = rest;
        change_count += 1;
    }
    Some(change_count)
}
