use crate::error::Result;
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use parking_lot::RwLock;
use std::collections::BTreeMap;

/// An in-memory store, for tests and for data that need not outlive the process.
#[derive(Default)]
pub struct MemoryStore(RwLock<BTreeMap<Vec<u8>, Vec<u8>>>);

impl Store for MemoryStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.0.read().get(key).cloned())
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        let rows = self.0.read();
        let entries = scan.iter_entries(&rows).take(scan.limit);
        Ok(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        let mut rows = self.0.write();
        for (key, value) in batch {
            match value {
                Some(value) => rows.insert(key.clone(), value.clone()),
                None => rows.remove(key),
            };
        }
        Ok(())
    }
}
