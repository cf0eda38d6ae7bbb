//! An instance's data rows, which are stored separately from its snapshot, overlaid with the current turn's writes.

use crate::codec;
use crate::codec::{Record, Versioned};
use crate::environment::{ReadError, Row, TurnEnvironment};
use crate::work_key::WorkKey;
use std::collections::BTreeMap;
use wend_sdk::{Fault, Ticket};

/// Row writes, by key within the instance. `None` deletes the row.
pub type RowWrites = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// The key of a data row, within its instance.
#[derive(Clone, Copy, Debug)]
pub enum DataKey {
    NodePage(u64),
    Chunk { blob_id: u64, index: u64 },
    Message { queue_id: u64, index: u64 },
    Undo(u64),
    UndoState(WorkKey),
    LedgerEntry { scope: Ticket, key: WorkKey },
    CredentialPage(u64),
}

impl DataKey {
    pub const NODE_PAGE_PREFIX: &[u8] = b"p";
    const CHUNK_PREFIX: &[u8] = b"v";
    const MESSAGE_PREFIX: &[u8] = b"m";
    const UNDO_PREFIX: &[u8] = b"u";
    pub const UNDO_STATE_PREFIX: &[u8] = b"k";
    const LEDGER_PREFIX: &[u8] = b"l";
    pub const CREDENTIAL_PAGE_PREFIX: &[u8] = b"c";

    /// Returns the key prefix of every entry in the ledger of `scope`.
    pub fn get_ledger_prefix(scope: Ticket) -> Vec<u8> {
        [Self::LEDGER_PREFIX, &scope.0.to_be_bytes()].concat()
    }

    fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::NodePage(page) => [Self::NODE_PAGE_PREFIX, &page.to_be_bytes()].concat(),
            Self::Chunk { blob_id, index } => {
                [Self::CHUNK_PREFIX, &blob_id.to_be_bytes(), &index.to_be_bytes()].concat()
            }
            Self::Message { queue_id, index } => {
                [Self::MESSAGE_PREFIX, &queue_id.to_be_bytes(), &index.to_be_bytes()].concat()
            }
            Self::Undo(number) => [Self::UNDO_PREFIX, &number.to_be_bytes()].concat(),
            Self::UndoState(key) => [Self::UNDO_STATE_PREFIX, &key.0].concat(),
            Self::LedgerEntry { scope, key } => [&Self::get_ledger_prefix(scope)[..], &key.0].concat(),
            Self::CredentialPage(page) => [Self::CREDENTIAL_PAGE_PREFIX, &page.to_be_bytes()].concat(),
        }
    }
}

/// Buffers a turn's writes to data rows, and serves reads from that buffer before the store.
pub struct DataOverlay<'a> {
    environment: &'a dyn TurnEnvironment,
    pub writes: RowWrites,
    /// The number of bytes written, which counts towards the turn's budget.
    pub written_size: usize,
    /// The first read error. If it is set, the turn fails, so the fault returned for it is never committed.
    pub read_error: Option<ReadError>,
}

impl<'a> DataOverlay<'a> {
    pub fn new(environment: &'a dyn TurnEnvironment) -> Self {
        Self {
            environment,
            writes: RowWrites::new(),
            written_size: 0,
            read_error: None,
        }
    }

    /// Fails the turn with `error`, and returns a fault that the caller can propagate.
    pub fn record_read_error(&mut self, error: ReadError) -> Fault {
        let fault = Fault::new("store", &error);
        self.read_error.get_or_insert(error);
        fault
    }

    pub fn find_record<T: Record>(&mut self, key: DataKey) -> Result<Option<T>, Fault> {
        let key = key.to_bytes();
        let decode_row = |bytes: Option<&[u8]>| Ok(bytes.map(codec::decode_record).transpose()?);
        let result = match self.writes.get(&key) {
            Some(written) => decode_row(written.as_deref()),
            None => self
                .environment
                .get_row(&key)
                .and_then(|stored| decode_row(stored.as_deref())),
        };
        result.map_err(|error| self.record_read_error(error))
    }

    /// Reads the record at `key`. A missing row is a read error.
    pub fn get_record<T: Record>(&mut self, key: DataKey) -> Result<T, Fault> {
        self.find_record(key)?
            .ok_or_else(|| self.record_read_error(ReadError::Corrupt(format!("data row {key:?} is missing"))))
    }

    pub fn put_record<T: Versioned + ?Sized>(&mut self, key: DataKey, record: &T) {
        let bytes = codec::encode_record(record);
        self.written_size += bytes.len();
        self.writes.insert(key.to_bytes(), Some(bytes));
    }

    /// Reads every record whose row key is `prefix` followed by a [`WorkKey`].
    pub fn scan_keyed_records<T: Record>(&mut self, prefix: &[u8]) -> Result<Vec<(WorkKey, T)>, Fault> {
        let decode_row = |(row_key, bytes): Row| {
            let Ok(key) = row_key[prefix.len()..].try_into() else {
                return Err(ReadError::Corrupt(format!(
                    "data row key {row_key:02x?} has an invalid length"
                )));
            };
            Ok((WorkKey(key), codec::decode_record(&bytes)?))
        };
        let records = self
            .scan_rows(prefix)
            .and_then(|rows| rows.into_iter().map(decode_row).collect());
        records.map_err(|error| self.record_read_error(error))
    }

    /// Deletes every row whose key starts with `prefix`.
    pub fn delete_prefix(&mut self, prefix: &[u8]) -> Result<(), Fault> {
        let rows = self.scan_rows(prefix).map_err(|error| self.record_read_error(error))?;
        self.writes.extend(rows.into_iter().map(|(key, _)| (key, None)));
        Ok(())
    }

    pub fn delete_record(&mut self, key: DataKey) {
        self.writes.insert(key.to_bytes(), None);
    }

    /// Deletes the write-once record at `key`. If this turn wrote it, neither the write nor the deletion is committed.
    pub fn discard_record(&mut self, key: DataKey) {
        let buffered_record = self.writes.remove(&key.to_bytes()).flatten();
        if buffered_record.is_none() {
            self.delete_record(key);
        }
    }
}

/// Reads include the buffered writes, so that a test can reload an instance in the middle of a turn.
impl TurnEnvironment for DataOverlay<'_> {
    fn get_row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        match self.writes.get(key) {
            Some(written) => Ok(written.clone()),
            None => self.environment.get_row(key),
        }
    }

    fn scan_rows(&self, prefix: &[u8]) -> Result<Vec<Row>, ReadError> {
        let mut rows = BTreeMap::from_iter(self.environment.scan_rows(prefix)?);
        for (key, written) in self.writes.iter().filter(|(key, _)| key.starts_with(prefix)) {
            match written {
                Some(bytes) => rows.insert(key.clone(), bytes.clone()),
                None => rows.remove(key),
            };
        }
        Ok(rows.into_iter().collect())
    }
}
