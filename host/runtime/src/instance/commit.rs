//! Writing a turn: the row, its history, the indexes, outbox messages and service commands, in one transaction.

use super::entry::{InstanceEntry, LoadState};
use super::turn_context::{RowChange, TurnContext, TurnWrites};
use crate::model::{InstanceMetadata, Result};
use crate::storage::{CommitHandle, IndexUpdate, IndexedFields, KeyRange, StoreKey, Transaction};
use wend_engine::codec;
use wend_engine::history::{Entry, HistoryEvent, MAX_PREVIEW_SIZE};

/// History stays in the instance's row up to this many entries, which saves most steps a second write.
const MAX_RECENT_HISTORY_ENTRIES: usize = 16;
const HISTORY_ENTRIES_PER_PAGE: usize = 64;

impl InstanceEntry {
    pub(super) fn commit_turn(&mut self, turn: &mut TurnContext) -> Result<()> {
        if let Some(termination) = turn.termination.take() {
            self.apply_termination(turn, termination)?;
        }
        let before = self.indexed_fields;
        let workflow = self
            .get_metadata()
            .map(|metadata| metadata.workflow.clone())
            .unwrap_or_default();
        match turn.row_change {
            RowChange::None => {}
            RowChange::Write => self.write_row(turn),
            RowChange::Delete => self.delete_rows(turn)?,
        }
        let after = self.indexed_fields;
        if let (RowChange::Write, Some(after)) = (turn.row_change, after) {
            turn.record_status_change(before.map(|before| before.status), after.status);
        }
        let index_update = IndexUpdate {
            id: &self.id,
            workflow: &workflow,
            before,
            after,
        };
        turn.outcome.commit = Some(run_turn_transaction(turn, &index_update)?);
        Ok(())
    }

    fn write_row(&mut self, turn: &mut TurnContext) {
        let (metadata, snapshot) = match &mut self.state {
            LoadState::Loaded(loaded) => (&mut loaded.metadata, codec::encode_record(&loaded.instance)),
            LoadState::Stored { metadata, snapshot } => (&mut **metadata, snapshot.clone()),
            LoadState::Unread | LoadState::Absent => return,
        };
        metadata.updated_at = turn.now;
        move_history_to_pages(turn, metadata);
        turn.put_row(StoreKey::Instance(&self.id), metadata.encode_row(&snapshot));
        self.indexed_fields = Some(IndexedFields::from_metadata(metadata));
    }

    fn delete_rows(&mut self, turn: &mut TurnContext) -> Result<()> {
        turn.delete_range(KeyRange::History(&self.id))?;
        turn.delete_range(KeyRange::MessageDeduplication(&self.id))?;
        turn.delete_row(StoreKey::Instance(&self.id));
        turn.delete_row(StoreKey::Output(&self.id));
        self.state = LoadState::Absent;
        self.indexed_fields = None;
        Ok(())
    }
}

fn run_turn_transaction(turn: &mut TurnContext, index_update: &IndexUpdate) -> Result<CommitHandle> {
    let write_instance = |transaction: &mut Transaction, writes: TurnWrites| {
        transaction.writes = writes.rows;
        for (recipient, message) in writes.messages {
            transaction.enqueue_message(recipient, message);
        }
        index_update.apply_update(transaction)
    };
    let transactions = &turn.runtime.transactions;
    let mut writes = std::mem::take(&mut turn.writes);
    let are_versions_stored = turn
        .referenced_versions
        .iter()
        .all(|version| version.is_stored(transactions));
    let ((), commit) = if are_versions_stored && turn.service_commands.is_empty() {
        // This transaction takes no lock, so it is never restarted.
        transactions.run_transaction(|transaction| write_instance(transaction, std::mem::take(&mut writes)))?
    } else {
        transactions.run_transaction(|transaction| {
            write_instance(transaction, writes.clone())?;
            for version in &turn.referenced_versions {
                version.store_version(transaction)?;
            }
            for command in &turn.service_commands {
                command.apply_command(transaction, turn.runtime, turn.now)?;
            }
            Ok(())
        })?
    };
    Ok(commit)
}

/// Moves the recent history out of the instance's row, if it has too many entries or a large one.
fn move_history_to_pages(turn: &mut TurnContext, metadata: &mut InstanceMetadata) {
    let entries = &metadata.recent_history;
    if entries.len() <= MAX_RECENT_HISTORY_ENTRIES && !entries.iter().any(is_large_entry) {
        return;
    }
    for page in std::mem::take(&mut metadata.recent_history).chunks(HISTORY_ENTRIES_PER_PAGE) {
        metadata.paged_history_count += page.len() as u64;
        let key = StoreKey::HistoryPage {
            id: &turn.id,
            last_number: metadata.paged_history_count,
        };
        turn.put_row(key.encode(), codec::encode_record(page));
    }
}

fn is_large_entry(entry: &Entry) -> bool {
    match &entry.event {
        HistoryEvent::Faulted { .. } => true,
        HistoryEvent::Log { message: text, .. } | HistoryEvent::Notice { detail: text, .. } => {
            text.len() > MAX_PREVIEW_SIZE
        }
        _ => false,
    }
}
