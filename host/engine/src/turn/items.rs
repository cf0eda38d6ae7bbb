//! Identifies the items of a loop by value, so that an item keeps its keys when a later attempt has another list.
//!
//! A loop whose keys cannot recur identifies its items by index, which needs no hashing or storage.

use super::driver::Turn;
use super::fingerprint::hash_json;
use crate::fault_codes::KEY_CONFLICT;
use crate::instance::{Ambiguity, Item, ItemCount, ItemList, ItemProgress, ItemRecord, KeyLedger, LedgerEntry, Run};
use crate::work_key::{WorkKey, labels};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use wend_sdk::{Fault, Ticket, Value};

/// A run that processes an item, with the loop that started it.
struct ItemRun {
    item_key: WorkKey,
    loop_key: WorkKey,
    /// The run whose ledger has the loop's entries.
    scope: Ticket,
    is_repeat: bool,
}

fn derive_item_key(loop_key: WorkKey, value_hash: WorkKey, duplicate_index: u64) -> WorkKey {
    loop_key
        .derive_child(labels::ITEM, duplicate_index)
        .combine_hash(value_hash)
}

fn derive_removal_key(loop_key: WorkKey, value_hash: WorkKey) -> WorkKey {
    loop_key.derive_child(labels::REMOVED_ITEM, 0).combine_hash(value_hash)
}

impl KeyLedger<'_, '_> {
    fn get_item(&mut self, item_key: WorkKey) -> Result<ItemRecord, Fault> {
        match self.get_entry(item_key)? {
            Some(LedgerEntry::Item(record)) => Ok(record),
            _ => Ok(ItemRecord::default()),
        }
    }

    fn set_ambiguity(&mut self, item_key: WorkKey, ambiguity: Option<Ambiguity>) -> Result<(), Fault> {
        let record = self.get_item(item_key)?;
        self.put_entry(item_key, LedgerEntry::Item(ItemRecord { ambiguity, ..record }));
        Ok(())
    }

    /// Returns the progress of each of the first `count` occurrences of the value `value_hash`.
    fn list_progress(
        &mut self,
        loop_key: WorkKey,
        value_hash: WorkKey,
        count: u64,
    ) -> Result<Vec<ItemProgress>, Fault> {
        (0..count)
            .map(|index| Ok(self.get_item(derive_item_key(loop_key, value_hash, index))?.progress))
            .collect()
    }

    /// Marks the items of the `current` list that cannot be matched with those of the `earlier` lists.
    fn mark_ambiguous_items(
        &mut self,
        loop_key: WorkKey,
        earlier: &BTreeMap<WorkKey, ItemCount>,
        current: &BTreeMap<WorkKey, u64>,
    ) -> Result<(), Fault> {
        let mut has_lost_unfinished_item = false;
        for (&value_hash, previous) in earlier {
            let count = current.get(&value_hash).copied().unwrap_or(0);
            match (previous.is_in_latest_list, count) {
                (true, 0) => self.put_entry(derive_removal_key(loop_key, value_hash), LedgerEntry::RemovedItem),
                (false, 1..) => self.delete_entry(derive_removal_key(loop_key, value_hash)),
                _ => {}
            }
            if count >= previous.occurrence_count {
                continue;
            }
            let progress = self.list_progress(loop_key, value_hash, previous.occurrence_count)?;
            has_lost_unfinished_item |= progress.contains(&ItemProgress::Unfinished);
            if progress
                .iter()
                .any(|&item_progress| item_progress != ItemProgress::NoEffects)
            {
                for index in 0..count {
                    self.set_ambiguity(
                        derive_item_key(loop_key, value_hash, index),
                        Some(Ambiguity::FewerDuplicates),
                    )?;
                }
            }
        }
        let ambiguity = has_lost_unfinished_item.then_some(Ambiguity::MayReplaceUnfinished);
        let new_item = ItemRecord {
            progress: ItemProgress::NoEffects,
            ambiguity,
            is_new: true,
        };
        for (&value_hash, &count) in current {
            let earlier_count = earlier.get(&value_hash).map_or(0, |previous| previous.occurrence_count);
            for index in earlier_count..count {
                self.put_entry(
                    derive_item_key(loop_key, value_hash, index),
                    LedgerEntry::Item(new_item),
                );
            }
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// Records the list that the run `ticket` is about to iterate over, and compares it with earlier attempts' lists.
    pub(super) fn begin_item_loop(&mut self, ticket: Ticket, items: Value) -> Result<(), Fault> {
        let scope = self.find_key_scope(ticket);
        let Some(run) = self.instance.tree.get_run(ticket) else {
            return Ok(());
        };
        if self.has_positional_keys() || (scope == ticket && !self.may_repeat_run(run)) {
            return Ok(());
        }
        let loop_key = run.key;
        let json = self.open_values().read_json(&items)?;
        let Ok(raw_items) = serde_json::from_str::<Vec<&RawValue>>(&json) else {
            return Ok(());
        };
        let mut counts = BTreeMap::<WorkKey, u64>::new();
        let mut duplicate_indexes = Vec::with_capacity(raw_items.len());
        for item in raw_items {
            let count = counts.entry(hash_json(item.get())).or_default();
            duplicate_indexes.push(*count);
            *count += 1;
        }
        let has_duplicates = counts.len() < duplicate_indexes.len();
        let duplicate_indexes = if has_duplicates {
            let json = serde_json::to_string(&duplicate_indexes)?;
            Some(self.open_values().store_value(Value::Inline(json.into()))?)
        } else {
            None
        };

        let counts_key = loop_key.derive_child(labels::ITEM_COUNTS, 0);
        let mut ledger = self.open_ledger(scope);
        let mut known_counts = match ledger.get_entry(counts_key)? {
            Some(LedgerEntry::ItemCounts(earlier)) => BTreeMap::from_iter(earlier),
            _ => BTreeMap::new(),
        };
        let is_repeat = !known_counts.is_empty();
        if is_repeat {
            ledger.mark_ambiguous_items(loop_key, &known_counts, &counts)?;
        }
        for count in known_counts.values_mut() {
            count.is_in_latest_list = false;
        }
        for (value_hash, occurrence_count) in counts {
            known_counts.insert(
                value_hash,
                ItemCount {
                    occurrence_count,
                    is_in_latest_list: true,
                },
            );
        }
        ledger.put_entry(counts_key, LedgerEntry::ItemCounts(known_counts.into_iter().collect()));

        if let Some(extension) = self.instance.tree.get_extension_mut(ticket) {
            extension.item_list = Some(ItemList {
                items,
                duplicate_indexes,
                is_repeat,
            });
        }
        Ok(())
    }

    /// Sets the key of `child` to that of its item, if the loop `parent` identifies items by value.
    pub(super) fn identify_item(&mut self, parent: Ticket, child: &mut Run) -> Result<(), Fault> {
        let Some(run) = self.instance.tree.get_run(parent) else {
            return Ok(());
        };
        let Some(list) = run.get_extension().item_list.clone() else {
            return Ok(());
        };
        let loop_key = run.key;
        if child.occurrence >= self.open_values().get_list_length(&list.items)? {
            return Ok(());
        }
        let value_hash = hash_json(&self.open_values().read_item(&list.items, child.occurrence)?);
        let duplicate_index = match &list.duplicate_indexes {
            Some(indexes) => self.open_values().read_item(indexes, child.occurrence)?.parse()?,
            None => 0,
        };
        child.key = derive_item_key(loop_key, value_hash, duplicate_index);
        child.get_extension_mut().item = Some(Item {
            value_hash,
            duplicate_index,
            has_effects: false,
        });
        Ok(())
    }

    fn find_item_run(&self, ticket: Ticket) -> Option<ItemRun> {
        let run = self.instance.tree.get_run(ticket)?;
        run.get_extension().item?;
        let loop_ticket = self.instance.tree.get_owner(ticket);
        let loop_run = self.instance.tree.get_run(loop_ticket)?;
        Some(ItemRun {
            item_key: run.key,
            loop_key: loop_run.key,
            scope: self.find_key_scope(loop_ticket),
            is_repeat: loop_run.get_extension().item_list.as_ref()?.is_repeat,
        })
    }

    /// Returns the items whose identity is part of the key of `owner`, innermost first.
    fn list_identifying_items(&self, owner: Ticket) -> Vec<ItemRun> {
        self.list_key_lineage(owner)
            .into_iter()
            .filter_map(|ticket| self.find_item_run(ticket))
            .collect()
    }

    /// Returns the identifying items of `owner` whose loop has also run in an earlier attempt.
    fn list_repeated_items(&self, owner: Ticket) -> Vec<ItemRun> {
        let mut items = self.list_identifying_items(owner);
        items.retain(|item| item.is_repeat);
        items
    }

    /// Fails with `task.key-conflict` if a request of `owner` is for an item that may have been processed under other
    /// keys.
    pub(super) fn check_item_identity(&mut self, owner: Ticket) -> Result<(), Fault> {
        for item in self.list_repeated_items(owner) {
            if let Some(ambiguity) = self.open_ledger(item.scope).get_item(item.item_key)?.ambiguity {
                return Err(create_ambiguity_fault(ambiguity));
            }
        }
        Ok(())
    }

    /// Whether the innermost item that encloses `owner` is new, and the item `earlier_hash` is no longer in its list.
    pub(super) fn may_replace_item(&mut self, owner: Ticket, earlier_hash: WorkKey) -> Result<bool, Fault> {
        let Some(item) = self.list_identifying_items(owner).into_iter().next() else {
            return Ok(false);
        };
        let mut ledger = self.open_ledger(item.scope);
        let is_removed = ledger
            .get_entry(derive_removal_key(item.loop_key, earlier_hash))?
            .is_some();
        Ok(is_removed && ledger.get_item(item.item_key)?.is_new)
    }

    /// Accepts the items that enclose `owner` as new work, after an operator has requested a new key.
    pub(super) fn clear_item_ambiguity(&mut self, owner: Ticket) -> Result<(), Fault> {
        for item in self.list_repeated_items(owner) {
            self.open_ledger(item.scope).set_ambiguity(item.item_key, None)?;
        }
        Ok(())
    }

    /// Records in each item that encloses `owner` that a request of `owner` may have taken effect.
    pub(super) fn mark_item_effects(&mut self, owner: Ticket) {
        let is_unmarked = |run: &Run| run.get_extension().item.is_some_and(|item| !item.has_effects);
        for ticket in self.instance.tree.filter_lineage(owner, is_unmarked) {
            if let Some(extension) = self.instance.tree.get_extension_mut(ticket)
                && let Some(item) = &mut extension.item
            {
                item.has_effects = true;
            }
        }
    }

    /// Records the [`ItemProgress`] of the closing run `ticket`, if it processed an item that may have had effects.
    pub(super) fn close_item(&mut self, ticket: Ticket, is_completed: bool) -> Result<(), Fault> {
        let item = self
            .instance
            .tree
            .get_run(ticket)
            .and_then(|run| run.get_extension().item);
        if !item.is_some_and(|item| item.has_effects) {
            return Ok(());
        }
        let Some(item_run) = self.find_item_run(ticket) else {
            return Ok(());
        };
        let progress = if is_completed {
            ItemProgress::Finished
        } else {
            ItemProgress::Unfinished
        };
        let mut ledger = self.open_ledger(item_run.scope);
        let earlier = if item_run.is_repeat {
            ledger.get_item(item_run.item_key)?
        } else {
            ItemRecord::default()
        };
        ledger.put_entry(item_run.item_key, LedgerEntry::Item(ItemRecord { progress, ..earlier }));
        Ok(())
    }
}

fn create_ambiguity_fault(ambiguity: Ambiguity) -> Fault {
    let cause = match ambiguity {
        Ambiguity::MayReplaceUnfinished => {
            "this item is new since the previous attempt, and an unfinished item has disappeared from the list, so it \
             may be that item with a changed field"
        }
        Ambiguity::FewerDuplicates => {
            "this item's value occurs fewer times in the list than in the previous attempt, so it is unknown which \
             occurrences remain"
        }
    };
    let message = format_args!(
        "{cause}. Nothing was sent. Identify the work with `key`, such as `key: ${{item.id}}`, on this step or on a \
         `retry` between it and the loop. To send it as new work, use `wend retry --new-key`; if it is already done, \
         use `wend skip`"
    );
    Fault::permanent(KEY_CONFLICT, message)
}
