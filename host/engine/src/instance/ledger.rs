//! The key ledger, which records the request that each idempotency key was used for while that key can recur.
//!
//! A ledger belongs to a run, its scope. Its first entries are inline in that run, and the rest are data rows.

use super::blob::ValueStore;
use super::data_overlay::DataKey;
use crate::limits::INLINE_SIZE;
use crate::work_key::WorkKey;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Fault, Ticket};

const MAX_INLINE_ENTRIES: usize = 12;
/// The maximum number of distinct items in an inline [`LedgerEntry::ItemCounts`].
const MAX_INLINE_ITEMS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    inline_entries: Vec<(WorkKey, LedgerEntry)>,
    has_rows: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum LedgerEntry {
    Request(Reservation),
    /// The number of occurrences of each item value in a loop's lists, by value hash.
    ItemCounts(Vec<(WorkKey, ItemCount)>),
    Item(ItemRecord),
    /// An item value that was in an earlier attempt's list and is not in the latest.
    RemovedItem,
    /// The most recent requests that have the same content hash.
    IdenticalRequests(Vec<RequestUse>),
    /// The key under which this work was first sent, before a migration gave its step a `key`.
    Alias(WorkKey),
    /// The encoded key history of the last instance that a call started.
    Callee(Vec<u8>),
}

crate::record!(LedgerEntry);

/// The request that a key is reserved for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reservation {
    /// `None` if the request is not compared.
    pub fingerprint: Option<RequestFingerprint>,
    pub generation: u32,
    pub state: ReservationState,
    /// The first key of each enclosing step that has an undo, with the number of times that it had been undone.
    pub undo_counts: Vec<(WorkKey, u64)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ReservationState {
    /// The request is in progress, or has succeeded.
    Sent,
    /// The request has failed, and may have taken effect.
    Unresolved,
    /// The request was never sent, or was definitely rejected.
    Released,
}

/// One request in the index of requests by content.
#[derive(Clone, Serialize, Deserialize)]
pub struct RequestUse {
    pub base_key: WorkKey,
    /// The hash of the items, messages and explicit keys that identify the request's work, without any position.
    pub identity: WorkKey,
    pub has_explicit_key: bool,
    /// The value hash of the innermost enclosing item.
    pub item_hash: Option<WorkKey>,
    /// The key and the ticket of each enclosing run that can be repeated. A repeat has the same key and a new ticket.
    pub attempts: Vec<(WorkKey, Ticket)>,
}

/// The hash of each property of a request, sorted by name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RequestFingerprint(pub Vec<(Arc<str>, WorkKey)>);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ItemCount {
    pub occurrence_count: u64,
    pub is_in_latest_list: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ItemRecord {
    pub progress: ItemProgress,
    pub ambiguity: Option<Ambiguity>,
    /// Whether the item was absent from the first attempt's list.
    pub is_new: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum ItemProgress {
    #[default]
    NoEffects,
    Unfinished,
    Finished,
}

/// Why an item cannot be matched with the items of an earlier attempt.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Ambiguity {
    /// The item is new, and an unfinished item is no longer in the list.
    MayReplaceUnfinished,
    /// The item's value occurs fewer times than in the earlier list.
    FewerDuplicates,
}

impl LedgerEntry {
    fn fits_inline_limit(&self) -> bool {
        match self {
            Self::ItemCounts(counts) => counts.len() <= MAX_INLINE_ITEMS,
            Self::Callee(history) => history.len() <= INLINE_SIZE,
            _ => true,
        }
    }
}

/// Access to the ledger of the run `scope`.
pub struct KeyLedger<'v, 'a> {
    pub values: ValueStore<'v, 'a>,
    pub scope: Ticket,
}

impl KeyLedger<'_, '_> {
    fn get_ledger(&self) -> Option<&Ledger> {
        let run = self.values.instance.tree.get_run(self.scope)?;
        Some(&run.get_extension().ledger)
    }

    pub fn get_entry(&mut self, key: WorkKey) -> Result<Option<LedgerEntry>, Fault> {
        let Some(ledger) = self.get_ledger() else {
            return Ok(None);
        };
        if let Some((_, entry)) = ledger.inline_entries.iter().find(|(entry_key, _)| *entry_key == key) {
            return Ok(Some(entry.clone()));
        }
        if !ledger.has_rows {
            return Ok(None);
        }
        self.values
            .data
            .find_record(DataKey::LedgerEntry { scope: self.scope, key })
    }

    pub fn put_entry(&mut self, key: WorkKey, entry: LedgerEntry) {
        let Some(run) = self.values.instance.tree.get_run_mut(self.scope) else {
            return;
        };
        let ledger = &mut run.get_extension_mut().ledger;
        let entry_count = ledger.inline_entries.len();
        ledger.inline_entries.retain(|(entry_key, _)| *entry_key != key);
        let was_inline = ledger.inline_entries.len() < entry_count;
        let has_capacity = !ledger.has_rows && entry_count < MAX_INLINE_ENTRIES;
        if entry.fits_inline_limit() && (was_inline || has_capacity) {
            ledger.inline_entries.push((key, entry));
            return;
        }
        ledger.has_rows = true;
        self.values
            .data
            .put_record(DataKey::LedgerEntry { scope: self.scope, key }, &entry);
    }

    pub fn delete_entry(&mut self, key: WorkKey) {
        let Some(extension) = self.values.instance.tree.get_extension_mut(self.scope) else {
            return;
        };
        extension
            .ledger
            .inline_entries
            .retain(|(entry_key, _)| *entry_key != key);
        if extension.ledger.has_rows {
            self.values
                .data
                .delete_record(DataKey::LedgerEntry { scope: self.scope, key });
        }
    }

    pub fn list_entries(&mut self) -> Result<Vec<(WorkKey, LedgerEntry)>, Fault> {
        let Some(ledger) = self.get_ledger() else {
            return Ok(Vec::new());
        };
        let mut entries = ledger.inline_entries.clone();
        if ledger.has_rows {
            entries.extend(
                self.values
                    .data
                    .scan_keyed_records(&DataKey::get_ledger_prefix(self.scope))?,
            );
        }
        Ok(entries)
    }

    /// Deletes the ledger's rows. The inline entries are removed with the run.
    pub fn delete_rows(&mut self) -> Result<(), Fault> {
        if !self.get_ledger().is_some_and(|ledger| ledger.has_rows) {
            return Ok(());
        }
        self.values.data.delete_prefix(&DataKey::get_ledger_prefix(self.scope))
    }
}
