//! Ensures that one idempotency key never carries two different requests.

use super::driver::Turn;
use crate::fault_codes::{KEY_CONFLICT, RequestOutcome};
use crate::instance::{AssignedKey, LedgerEntry, RequestFingerprint, Reservation, ReservationState};
use crate::work_key::WorkKey;
use wend_sdk::{Fault, Ticket};

/// The key that a request will have. The ledger is unchanged until the plan is passed to [`Turn::reserve_key`].
pub(super) struct KeyPlan {
    key: AssignedKey,
    /// `None` if there is nothing to record.
    reservation: Option<Reservation>,
    content_hash: Option<WorkKey>,
    /// The work's current key, if `key` is the key that it had before its step got an explicit `key`.
    alias: Option<WorkKey>,
    is_forced: bool,
}

impl KeyPlan {
    /// Creates the plan for a request whose key is not compared with any other.
    pub fn from_untracked_key(base: WorkKey) -> Self {
        Self {
            key: AssignedKey::new(base),
            reservation: None,
            content_hash: None,
            alias: None,
            is_forced: false,
        }
    }
}

/// The hashes by which requests are compared.
pub(super) struct RequestContent {
    /// Must equal the fingerprint of any other request with the same key.
    pub fingerprint: RequestFingerprint,
    /// Equals the hash of any identical request with another key.
    pub hash: WorkKey,
}

impl RequestContent {
    /// Creates the content of a request to the task or operation `name`.
    pub fn new(name: &str, fingerprint: RequestFingerprint) -> Self {
        Self {
            hash: fingerprint.combine_with_key(WorkKey::default().derive_child(name, 0)),
            fingerprint,
        }
    }
}

impl Turn<'_> {
    /// Chooses the key for a request of `owner`, whose work `own_base` identifies. Without `content`, the request is
    /// not compared.
    ///
    /// # Errors
    /// `task.key-conflict`, if the request may either repeat or replace an earlier one.
    pub(super) fn plan_key(
        &mut self,
        owner: Ticket,
        own_base: WorkKey,
        content: Option<RequestContent>,
    ) -> Result<KeyPlan, Fault> {
        let content = if self.has_positional_keys() { None } else { content };
        let content_hash = content.as_ref().map(|content| content.hash);
        let run = self.instance.tree.get_run(owner);
        let is_forced = run.is_some_and(|run| run.get_extension().needs_new_key);
        let scope = self.find_key_scope(owner);
        let own_entry = self.open_ledger(scope).get_entry(own_base)?;
        let mut base = if let Some(LedgerEntry::Alias(earlier_base)) = own_entry {
            earlier_base
        } else {
            own_base
        };
        let mut earlier = match own_entry {
            Some(LedgerEntry::Request(reservation)) => Some(reservation),
            Some(_) => self.find_reservation(scope, base)?,
            None => None,
        };
        if !is_forced && let Some(content_hash) = content_hash {
            self.check_item_identity(owner)?;
            let is_unused = earlier
                .as_ref()
                .is_none_or(|earlier| earlier.state == ReservationState::Released);
            if is_unused && let Some(earlier_base) = self.match_earlier_request(owner, content_hash, base)? {
                base = earlier_base;
                earlier = self.find_reservation(scope, base)?;
            }
        }

        let mut key = AssignedKey {
            generation: u32::from(is_forced),
            ..AssignedKey::new(base)
        };
        let mut reserved_fingerprint = content.map(|content| content.fingerprint);
        if let Some(earlier) = earlier {
            let differences = match (&earlier.fingerprint, &reserved_fingerprint) {
                (Some(previous), Some(current)) => previous.list_differences(current),
                _ => Vec::new(),
            };
            let is_released = earlier.state == ReservationState::Released;
            let is_corrected = is_released && !differences.is_empty();
            if is_forced || is_corrected || self.is_reservation_undone(&earlier)? {
                key.generation = earlier.generation.saturating_add(1);
            } else if differences.is_empty() {
                key.generation = earlier.generation;
                key.was_sent_before = !is_released;
                reserved_fingerprint = reserved_fingerprint.or(earlier.fingerprint);
            } else {
                return Err(create_conflict_fault(&differences));
            }
        }

        let undo_counts = self.list_enclosing_undo_counts(owner)?;
        let has_content = reserved_fingerprint.is_some() || key.generation > 0 || !undo_counts.is_empty();
        let reservation = Reservation {
            fingerprint: reserved_fingerprint,
            generation: key.generation,
            state: ReservationState::Sent,
            undo_counts,
        };
        let alias = (base != own_base).then_some(own_base);
        Ok(KeyPlan {
            key,
            reservation: has_content.then_some(reservation),
            content_hash,
            alias,
            is_forced,
        })
    }

    /// Records the request that `plan` is for, and returns its key.
    pub(super) fn reserve_key(&mut self, owner: Ticket, plan: KeyPlan) -> Result<AssignedKey, Fault> {
        let KeyPlan {
            key,
            reservation,
            content_hash,
            alias,
            is_forced,
        } = plan;
        if is_forced {
            self.clear_item_ambiguity(owner)?;
            if let Some(extension) = self.instance.tree.get_extension_mut(owner) {
                extension.needs_new_key = false;
            }
        }
        let Some(reservation) = reservation else { return Ok(key) };
        if let Some(content_hash) = content_hash {
            self.record_use(owner, content_hash, key.base)?;
        }
        let mut ledger = self.open_ledger(self.find_key_scope(owner));
        if let Some(alias) = alias {
            ledger.put_entry(alias, LedgerEntry::Alias(key.base));
        }
        ledger.put_entry(key.base, LedgerEntry::Request(reservation));
        Ok(key)
    }

    /// Records the `request_outcome` of an ended task or call of `owner`, which was sent with `key`.
    pub(super) fn record_request_outcome(
        &mut self,
        owner: Ticket,
        key: AssignedKey,
        request_outcome: RequestOutcome,
    ) -> Result<(), Fault> {
        self.track_unknown_outcome(owner, key.base, request_outcome);
        let is_released = request_outcome == RequestOutcome::NotApplied && !key.was_sent_before;
        if !is_released {
            self.mark_item_effects(owner);
        }
        if request_outcome == RequestOutcome::Applied {
            return Ok(());
        }
        let scope = self.find_key_scope(owner);
        let state = if is_released {
            ReservationState::Released
        } else {
            ReservationState::Unresolved
        };
        if let Some(reservation) = self.find_reservation(scope, key.base)? {
            self.open_ledger(scope)
                .put_entry(key.base, LedgerEntry::Request(Reservation { state, ..reservation }));
        }
        Ok(())
    }

    pub(super) fn find_reservation(&mut self, scope: Ticket, base: WorkKey) -> Result<Option<Reservation>, Fault> {
        match self.open_ledger(scope).get_entry(base)? {
            Some(LedgerEntry::Request(reservation)) => Ok(Some(reservation)),
            _ => Ok(None),
        }
    }

    /// Whether a step that encloses the request of `reservation` has since been undone, which makes a repeat new work.
    pub(super) fn is_reservation_undone(&mut self, reservation: &Reservation) -> Result<bool, Fault> {
        for &(first_key, undo_count) in &reservation.undo_counts {
            if self.open_undo_log().get_undo_count(first_key)? > undo_count {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn list_enclosing_undo_counts(&mut self, owner: Ticket) -> Result<Vec<(WorkKey, u64)>, Fault> {
        let lineage = self.instance.tree.iter_lineage_below_undo(owner);
        let first_keys: Vec<WorkKey> = lineage.filter_map(|(_, run)| run.first_key).collect();
        first_keys
            .into_iter()
            .map(|first_key| Ok((first_key, self.open_undo_log().get_undo_count(first_key)?)))
            .collect()
    }
}

fn create_conflict_fault(properties: &[&str]) -> Fault {
    let names = properties.join("`, `");
    let message = format_args!(
        "this step's idempotency key was already used for a request with a different `{names}`, so nothing was sent. \
         If this is other work, give the step a `key` that identifies it, such as `key: ${{item.id}}`, or send it as \
         new work with `wend retry --new-key`. If it is the same work, compute `{names}` once, outside the `retry`"
    );
    Fault::permanent(KEY_CONFLICT, message).with_data(wend_sdk::json!({"properties": properties}))
}
