//! The indexes of instances: by status, by deadline and by call tree, and the counts by status.

use super::key::{KeyKind, StoreKey, TimerTarget, report_malformed_key};
use super::read_rows::ReadRows;
use super::transaction::Transaction;
use crate::model::{InstanceMetadata, Result, Status, get_index_group, get_root_id};
use std::collections::BTreeMap;
use wend_engine::codec;
use wend_sdk::Timestamp;

/// The fields of an instance that determine its index entries.
#[derive(Clone, Copy, PartialEq)]
pub struct IndexedFields {
    pub status: Status,
    index_time: Timestamp,
    deadline: Option<Timestamp>,
    is_running_while_faulted: bool,
}

impl IndexedFields {
    pub fn from_metadata(metadata: &InstanceMetadata) -> Self {
        Self {
            status: metadata.status,
            index_time: metadata.get_index_time(),
            deadline: metadata.deadline,
            is_running_while_faulted: metadata.is_running_while_faulted(),
        }
    }
}

/// The change to the index entries of one instance. `None` means that the instance does not exist.
pub struct IndexUpdate<'a> {
    pub id: &'a str,
    pub workflow: &'a str,
    pub before: Option<IndexedFields>,
    pub after: Option<IndexedFields>,
}

impl IndexUpdate<'_> {
    pub fn apply_update(&self, transaction: &mut Transaction) -> Result<()> {
        let [old_deadline, new_deadline] = [self.before, self.after].map(|fields| fields?.deadline);
        transaction.move_timer(TimerTarget::Instance(self.id), old_deadline, new_deadline);
        self.update_marker(transaction, StoreKey::RunningFaulted(self.id), |fields| {
            fields.is_running_while_faulted
        });
        if get_root_id(self.id) != self.id {
            self.update_marker(transaction, StoreKey::for_callee_index(self.id), |fields| {
                !fields.status.is_final()
            });
        }
        self.update_status_index(transaction)
    }

    /// Makes the row at `key` exist exactly while `is_indexed` is true of the instance.
    fn update_marker(&self, transaction: &mut Transaction, key: StoreKey, is_indexed: fn(IndexedFields) -> bool) {
        match (self.before.is_some_and(is_indexed), self.after.is_some_and(is_indexed)) {
            (false, true) => transaction.put_marker(key),
            (true, false) => transaction.delete_row(key),
            (false, false) | (true, true) => {}
        }
    }

    fn update_status_index(&self, transaction: &mut Transaction) -> Result<()> {
        let to_entry = |fields: IndexedFields| (fields.status, fields.index_time);
        let old_entry = self.before.map(to_entry);
        let new_entry = self.after.map(to_entry);
        if old_entry == new_entry {
            return Ok(());
        }
        let writer = transaction.get_writer();
        let group = get_index_group(self.workflow);
        if let Some((status, time)) = old_entry {
            transaction.delete_row(StoreKey::for_status_index(status, self.workflow, time, self.id));
            transaction.add_to_count(StoreKey::InstanceCount { writer, status, group }, -1)?;
        }
        if let Some((status, time)) = new_entry {
            transaction.put_marker(StoreKey::for_status_index(status, self.workflow, time, self.id));
            transaction.add_to_count(StoreKey::InstanceCount { writer, status, group }, 1)?;
        }
        Ok(())
    }
}

/// The number of instances by index group and status, summed over all hosts. Zero counts are omitted.
pub fn read_instance_counts(rows: &impl ReadRows) -> Result<BTreeMap<(String, Status), u64>> {
    let mut totals = BTreeMap::<_, i64>::new();
    for (key, row) in rows.scan_rows(&KeyKind::InstanceCount.to_scan())? {
        let StoreKey::InstanceCount { status, group, .. } = StoreKey::decode(&key)? else {
            return Err(report_malformed_key(&key));
        };
        *totals.entry((group.to_owned(), status)).or_default() += codec::decode_record::<i64>(&row)?;
    }
    let positive_totals = totals.into_iter().filter(|(_, total)| *total > 0);
    Ok(positive_totals
        .map(|(key, total)| (key, total.unsigned_abs()))
        .collect())
}

/// The id and metadata of the instance `root_id` and of each live instance in its call tree.
pub fn read_call_tree(rows: &impl ReadRows, root_id: &str) -> Result<Vec<(String, InstanceMetadata)>> {
    let mut ids = vec![root_id.to_owned()];
    for (key, _) in rows.scan_rows(&StoreKey::for_callee_index(root_id).to_prefix_scan())? {
        let StoreKey::CalleeIndex { id_suffix, .. } = StoreKey::decode(&key)? else {
            return Err(report_malformed_key(&key));
        };
        ids.push(format!("{root_id}{id_suffix}"));
    }
    let mut instances = Vec::new();
    for id in ids {
        if let Some(metadata) = rows.read_instance_metadata(&id)? {
            instances.push((id, metadata));
        }
    }
    Ok(instances)
}
