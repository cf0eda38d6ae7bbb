//! The undo log, which is stored in data rows.
//!
//! Each collector's undos form a skew heap with the newest at the root. A collector therefore stores only the root's
//! number, and merging its heap into an outer collector's preserves the order without copying the entries.

use super::blob::ValueStore;
use super::data_overlay::DataKey;
use crate::definition::StepId;
use crate::work_key::{WorkKey, labels};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Fault, Value};

/// The undo number that represents an empty heap or an absent child.
pub const NO_UNDO: u64 = 0;

#[derive(Serialize, Deserialize)]
pub struct UndoRecord {
    /// The step to undo.
    pub step: StepId,
    pub key: WorkKey,
    /// The key that the step's run would have if its work had never been undone.
    pub first_key: WorkKey,
    pub locals: Vec<(Arc<str>, Value)>,
}

#[derive(Serialize, Deserialize)]
struct HeapEntry {
    record: UndoRecord,
    children: [u64; 2],
}

/// The undo state of one unit of work, stored under its first key.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct UndoState {
    /// The number of the work's registered undo. Other heap entries for the work are obsolete.
    current_undo: u64,
    undo_count: u64,
}

crate::record!(HeapEntry, UndoState);

pub struct UndoLog<'v, 'a> {
    pub values: ValueStore<'v, 'a>,
}

impl UndoLog<'_, '_> {
    fn get_state(&mut self, first_key: WorkKey) -> Result<UndoState, Fault> {
        Ok(self
            .values
            .data
            .find_record(DataKey::UndoState(first_key))?
            .unwrap_or_default())
    }

    fn put_state(&mut self, first_key: WorkKey, state: UndoState) {
        if state == UndoState::default() {
            self.values.data.delete_record(DataKey::UndoState(first_key));
        } else {
            self.values.data.put_record(DataKey::UndoState(first_key), &state);
        }
    }

    fn set_current_undo(&mut self, first_key: WorkKey, current_undo: u64) -> Result<(), Fault> {
        let state = self.get_state(first_key)?;
        self.put_state(first_key, UndoState { current_undo, ..state });
        Ok(())
    }

    fn get_entry(&mut self, number: u64) -> Result<HeapEntry, Fault> {
        self.values.data.get_record(DataKey::Undo(number))
    }

    fn put_entry(&mut self, number: u64, entry: &HeapEntry) {
        self.values.data.put_record(DataKey::Undo(number), entry);
    }

    /// Returns the number of times that the work `first_key` has been undone.
    pub fn get_undo_count(&mut self, first_key: WorkKey) -> Result<u64, Fault> {
        if !self.values.instance.header.has_undone {
            return Ok(0);
        }
        Ok(self.get_state(first_key)?.undo_count)
    }

    /// Returns the first key and the undo count of all work that has been undone.
    pub fn list_undo_counts(&mut self) -> Result<Vec<(WorkKey, u64)>, Fault> {
        if !self.values.instance.header.has_undone {
            return Ok(Vec::new());
        }
        let states = self
            .values
            .data
            .scan_keyed_records::<UndoState>(DataKey::UNDO_STATE_PREFIX)?;
        let undone = states.into_iter().filter(|(_, state)| state.undo_count > 0);
        Ok(undone.map(|(first_key, state)| (first_key, state.undo_count)).collect())
    }

    /// Sets the undo count of the work `first_key` to the `undo_count` that an earlier instance recorded.
    pub fn import_undo_count(&mut self, first_key: WorkKey, undo_count: u64) {
        self.values.instance.header.has_undone = true;
        self.put_state(
            first_key,
            UndoState {
                current_undo: NO_UNDO,
                undo_count,
            },
        );
    }

    /// Returns the number of the registered undo of the work `first_key`, if it has one.
    pub fn find_registered_undo(&mut self, first_key: WorkKey) -> Result<Option<u64>, Fault> {
        let number = self.get_state(first_key)?.current_undo;
        Ok((number != NO_UNDO).then_some(number))
    }

    /// Returns the undo `number` out of order. [`prune_heap`](Self::prune_heap) later removes its heap entry.
    pub fn extract_undo(&mut self, number: u64) -> Result<UndoRecord, Fault> {
        let record = self.get_entry(number)?.record;
        self.set_current_undo(record.first_key, NO_UNDO)?;
        Ok(record)
    }

    /// Returns the current key of the work `first_key`, which changes each time that the work is undone.
    pub fn get_current_key(&mut self, first_key: WorkKey) -> Result<WorkKey, Fault> {
        match self.get_undo_count(first_key)? {
            0 => Ok(first_key),
            undo_count => Ok(first_key.derive_child(labels::AFTER_UNDO, undo_count)),
        }
    }

    pub fn increment_undo_count(&mut self, first_key: WorkKey) -> Result<(), Fault> {
        self.values.instance.header.has_undone = true;
        let mut state = self.get_state(first_key)?;
        state.undo_count += 1;
        self.put_state(first_key, state);
        Ok(())
    }

    /// Creates a heap that contains only `record`, and returns its root. Earlier undos of the same work become
    /// obsolete.
    pub fn create_heap(&mut self, record: UndoRecord) -> Result<u64, Fault> {
        let number = self.values.instance.allocate_ticket().0;
        for (_, value) in &record.locals {
            self.values.adjust_pin_count(value, 1);
        }
        self.set_current_undo(record.first_key, number)?;
        self.put_entry(
            number,
            &HeapEntry {
                record,
                children: [NO_UNDO; 2],
            },
        );
        Ok(number)
    }

    /// Merges the heaps at `first_root` and `second_root`, and returns the root of the result.
    pub fn merge_heaps(&mut self, first_root: u64, second_root: u64) -> Result<u64, Fault> {
        let root = first_root.max(second_root);
        let mut newer = root;
        let mut older = first_root.min(second_root);
        while older != NO_UNDO {
            let mut entry = self.get_entry(newer)?;
            let [left, right] = entry.children;
            entry.children = [right.max(older), left];
            self.put_entry(newer, &entry);
            newer = right.max(older);
            older = right.min(older);
        }
        Ok(root)
    }

    fn remove_entry(&mut self, number: u64) -> Result<HeapEntry, Fault> {
        let entry = self.get_entry(number)?;
        self.values.data.delete_record(DataKey::Undo(number));
        for (_, value) in &entry.record.locals {
            self.values.adjust_pin_count(value, -1);
        }
        let mut state = self.get_state(entry.record.first_key)?;
        if state.current_undo == number {
            state.current_undo = NO_UNDO;
            self.put_state(entry.record.first_key, state);
        }
        Ok(entry)
    }

    /// Removes the entry `root` from its heap, and returns its record and the new root.
    pub fn pop_undo(&mut self, root: u64) -> Result<(UndoRecord, u64), Fault> {
        let entry = self.remove_entry(root)?;
        let [left, right] = entry.children;
        Ok((entry.record, self.merge_heaps(left, right)?))
    }

    /// Removes obsolete undos from the top of the heap at `root`, and returns the new root.
    pub fn prune_heap(&mut self, mut root: u64) -> Result<u64, Fault> {
        while root != NO_UNDO {
            let first_key = self.get_entry(root)?.record.first_key;
            if self.get_state(first_key)?.current_undo == root {
                break;
            }
            (_, root) = self.pop_undo(root)?;
        }
        Ok(root)
    }

    pub fn delete_heap(&mut self, root: u64) -> Result<(), Fault> {
        traverse_heap(root, |number| Ok(self.remove_entry(number)?.children))
    }

    /// Applies `update` to every record in the heap at `root`.
    pub fn update_records(
        &mut self,
        root: u64,
        mut update: impl FnMut(&mut UndoRecord) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        traverse_heap(root, |number| {
            let mut entry = self.get_entry(number)?;
            update(&mut entry.record)?;
            self.put_entry(number, &entry);
            Ok(entry.children)
        })
    }
}

/// Calls `visit` with the number of each entry in the heap at `root`. `visit` returns the entry's children.
fn traverse_heap(root: u64, mut visit: impl FnMut(u64) -> Result<[u64; 2], Fault>) -> Result<(), Fault> {
    let mut stack = vec![root];
    while let Some(number) = stack.pop() {
        if number != NO_UNDO {
            stack.extend(visit(number)?);
        }
    }
    Ok(())
}
