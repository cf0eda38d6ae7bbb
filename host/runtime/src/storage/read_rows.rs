//! Reading rows from any layer of the storage stack.

use super::key::{KeyKind, StoreKey};
use crate::model::{InstanceMetadata, OutboxEntry, Result, decode_instance_row, is_storable_name};
use wend_engine::codec;
use wend_store::{Row, Scan, Store};

/// The rows that [`ReadRows::for_each_row`] reads in one scan.
const ROWS_PER_PAGE: usize = 256;

/// A source of rows: the committed store, the store with its pending writes, or a transaction.
pub trait ReadRows {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;
    fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>>;

    fn read_row(&self, key: StoreKey) -> Result<Option<Vec<u8>>> {
        self.get(&key.encode())
    }

    fn has_row(&self, key: StoreKey) -> Result<bool> {
        Ok(self.read_row(key)?.is_some())
    }

    /// Reads and decodes the record at `key`.
    fn read_record<T: codec::Record>(&self, key: StoreKey) -> Result<Option<T>> {
        match self.read_row(key)? {
            Some(row) => Ok(Some(codec::decode_record(&row)?)),
            None => Ok(None),
        }
    }

    /// The metadata of the instance `id`, which may be any text that a client supplied.
    fn read_instance_metadata(&self, id: &str) -> Result<Option<InstanceMetadata>> {
        if !is_storable_name(id) {
            return Ok(None);
        }
        match self.read_row(StoreKey::Instance(id))? {
            Some(row) => Ok(Some(decode_instance_row(&row)?.0)),
            None => Ok(None),
        }
    }

    /// Calls `visit` with the key and value of each row in `scan`, reading one page at a time.
    fn for_each_row(&self, scan: Scan, mut visit: impl FnMut(Vec<u8>, Vec<u8>) -> Result<()>) -> Result<()> {
        let mut scan = scan.limit(ROWS_PER_PAGE);
        loop {
            let rows = self.scan_rows(&scan)?;
            let is_last_page = rows.len() < ROWS_PER_PAGE;
            if let Some((last_key, _)) = rows.last() {
                scan = scan.after(last_key);
            }
            for (key, value) in rows {
                visit(key, value)?;
            }
            if is_last_page {
                return Ok(());
            }
        }
    }
}

/// Reads a store that no host has open.
#[derive(Clone, Copy)]
pub struct StoreReader<'a>(pub &'a dyn Store);

impl ReadRows for StoreReader<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(key)?)
    }

    fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        Ok(self.0.scan(scan)?)
    }
}

/// Every stored outbox message, in delivery order.
pub fn read_outbox(rows: &impl ReadRows) -> Result<Vec<OutboxEntry>> {
    let mut entries = Vec::new();
    rows.for_each_row(KeyKind::OutboxMessage.to_scan(), |key, row| {
        entries.extend(OutboxEntry::decode_row(key, &row));
        Ok(())
    })?;
    Ok(entries)
}
