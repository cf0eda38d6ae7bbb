//! Detects work that an earlier attempt has done under another key.
//!
//! A key still depends on position where nothing else identifies the work: on the iteration of a `while`, on the branch
//! that was taken, or on a step that a migration has replaced. So requests are also indexed by their content.

use super::driver::Turn;
use crate::fault_codes::KEY_CONFLICT;
use crate::instance::{LedgerEntry, ROOT, RequestUse, Reservation, ReservationState, Run};
use crate::work_key::{WorkKey, labels};
use wend_sdk::{Fault, Ticket};

/// The maximum number of uses that are stored for one content hash. The oldest is evicted first.
const MAX_USES: usize = 16;

impl RequestUse {
    /// Whether this request was sent in an earlier attempt of a step that encloses `current`.
    fn is_from_earlier_attempt(&self, current: &Self) -> bool {
        let is_repeated = |&(key, ticket): &(WorkKey, Ticket)| {
            current
                .attempts
                .iter()
                .any(|&(current_key, current_ticket)| current_key == key && current_ticket != ticket)
        };
        self.attempts.iter().any(is_repeated)
    }
}

impl Turn<'_> {
    /// Describes a request of `owner` with the key `base_key`. Returns `None` if a repeat of it is intended: in an
    /// undo, or under a `key` that reads `attempt` or `now()`.
    fn describe_use(&self, owner: Ticket, base_key: WorkKey) -> Option<RequestUse> {
        let tree = &self.instance.tree;
        let is_intended_repeat = |run: &Run| run.undo_target.is_some() || run.get_extension().has_volatile_key;
        if tree.iter_lineage(owner).any(|(_, run)| is_intended_repeat(run)) {
            return None;
        }
        let mut identity = WorkKey::default();
        let mut has_explicit_key = false;
        for ticket in self.list_key_lineage(owner) {
            let extension = tree.get_run(ticket)?.get_extension();
            has_explicit_key |= extension.explicit_key_hash.is_some();
            let item_identity = extension
                .item
                .map(|item| item.value_hash.derive_child(labels::UNNAMED, item.duplicate_index));
            let message_identity = self
                .find_identifying_message(ticket)
                .map(|message| WorkKey::default().derive_child(labels::UNNAMED, message.number));
            let parts = [extension.explicit_key_hash, item_identity, message_identity];
            for part in parts.into_iter().flatten() {
                identity = identity.combine_hash(part);
            }
        }
        let is_attempt = |ticket: Ticket| {
            let parent = tree.get_run(tree.get_owner(ticket));
            ticket == ROOT || parent.is_some_and(|parent| self.may_repeat_run(parent))
        };
        let attempts = tree
            .iter_lineage(owner)
            .filter(|&(ticket, _)| is_attempt(ticket))
            .map(|(ticket, run)| (run.key, ticket));
        let item_hash = tree
            .iter_lineage(owner)
            .find_map(|(_, run)| run.get_extension().item)
            .map(|item| item.value_hash);
        Some(RequestUse {
            base_key,
            identity,
            has_explicit_key,
            item_hash,
            attempts: attempts.collect(),
        })
    }

    fn list_uses(&mut self, scope: Ticket, content_hash: WorkKey) -> Result<Vec<RequestUse>, Fault> {
        match self.open_ledger(scope).get_entry(content_hash)? {
            Some(LedgerEntry::IdenticalRequests(uses)) => Ok(uses),
            _ => Ok(Vec::new()),
        }
    }

    /// Adds a request of `owner` to the index of requests by content.
    pub(super) fn record_use(&mut self, owner: Ticket, content_hash: WorkKey, base_key: WorkKey) -> Result<(), Fault> {
        let scope = self.find_key_scope(owner);
        if scope == owner {
            return Ok(());
        }
        let Some(current) = self.describe_use(owner, base_key) else {
            return Ok(());
        };
        let mut uses = self.list_uses(scope, content_hash)?;
        uses.retain(|earlier| earlier.base_key != base_key);
        if uses.len() >= MAX_USES {
            uses.remove(0);
        }
        uses.push(current);
        self.open_ledger(scope)
            .put_entry(content_hash, LedgerEntry::IdenticalRequests(uses));
        Ok(())
    }

    /// Returns the reservation of `earlier`, if its request may still be in effect.
    fn find_effective_reservation(
        &mut self,
        scope: Ticket,
        earlier: &RequestUse,
    ) -> Result<Option<Reservation>, Fault> {
        let Some(reservation) = self.find_reservation(scope, earlier.base_key)? else {
            return Ok(None);
        };
        if reservation.state == ReservationState::Released || self.is_reservation_undone(&reservation)? {
            return Ok(None);
        }
        Ok(Some(reservation))
    }

    /// Checks a request of `owner` whose key is new against the identical requests of earlier attempts.
    ///
    /// Returns the key of an earlier request if a migration has since added a `key` that identifies it as the same
    /// work.
    ///
    /// # Errors
    /// `task.key-conflict`, if the request may repeat earlier work and no `key` identifies that work.
    pub(super) fn match_earlier_request(
        &mut self,
        owner: Ticket,
        content_hash: WorkKey,
        base_key: WorkKey,
    ) -> Result<Option<WorkKey>, Fault> {
        let scope = self.find_key_scope(owner);
        let uses = self.list_uses(scope, content_hash)?;
        if uses.is_empty() {
            return Ok(None);
        }
        let Some(current) = self.describe_use(owner, base_key) else {
            return Ok(None);
        };
        let mut is_ambiguous = false;
        for earlier in uses.iter().filter(|earlier| earlier.is_from_earlier_attempt(&current)) {
            let Some(reservation) = self.find_effective_reservation(scope, earlier)? else {
                continue;
            };
            if current.has_explicit_key && !earlier.has_explicit_key {
                let is_same_item = current.item_hash.is_some() && current.item_hash == earlier.item_hash;
                if is_same_item || reservation.state == ReservationState::Unresolved {
                    return Ok(Some(earlier.base_key));
                }
                is_ambiguous = true;
            } else if earlier.identity == current.identity {
                is_ambiguous = true;
            } else if uses.len() == 1
                && let Some(item_hash) = earlier.item_hash
            {
                // The request distinguishes items, so an item that replaces this one may be the same with a changed
                // field.
                is_ambiguous |= !current.has_explicit_key && self.may_replace_item(owner, item_hash)?;
            }
        }
        if is_ambiguous {
            Err(create_repeat_fault())
        } else {
            Ok(None)
        }
    }
}

fn create_repeat_fault() -> Fault {
    let message = "an earlier attempt sent an identical request under another idempotency key, so this may be the same \
         work, and nothing was sent. Give the step a `key` that identifies its work, such as `key: ${item.id}`, and use \
         `wend migrate` and `wend retry`. If the work is already done, use `wend skip`. To send it as new work, use \
         `wend retry --new-key`";
    Fault::permanent(KEY_CONFLICT, message)
}
