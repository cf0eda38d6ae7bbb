//! Derives the key of each run from the identity of its work, and finds the scope within which that key can recur.

use super::driver::Turn;
use super::fingerprint::hash_json;
use crate::definition::{Definition, MessageRetention, SlotRole, StepId};
use crate::instance::{DequeuedMessage, KeyLedger, KeyScheme, MessageState, ROOT, Run, StepIdentity};
use crate::work_key::{WorkKey, labels};
use wend_sdk::descriptor::Look;
use wend_sdk::{Fault, Ticket};

impl<'a> Turn<'a> {
    /// Whether the activity of `run` may start the same work again, by itself or after an operator's retry.
    pub(super) fn may_repeat_run(&self, run: &Run) -> bool {
        self.get_activity_info(run.step)
            .is_some_and(|info| !info.task && !info.never_repeats)
    }

    pub(super) fn has_positional_keys(&self) -> bool {
        self.instance.header.key_scheme == KeyScheme::Positional
    }

    /// Whether an ancestor of `ticket`, in this instance or in a caller, may run it again.
    pub(super) fn has_repeating_ancestor(&self, ticket: Ticket) -> bool {
        match self.instance.header.key_scheme {
            KeyScheme::Positional => false,
            KeyScheme::ByWork => {
                let mut ancestors = self.instance.tree.iter_lineage(ticket).skip(1);
                ancestors.any(|(_, run)| self.may_repeat_run(run))
            }
            KeyScheme::ByWorkInRepeatableCall => true,
        }
    }

    /// Returns the outermost run within which the key of `ticket` can recur. That is `ticket` itself if only an
    /// operator's retry can repeat it.
    pub(super) fn find_key_scope(&self, ticket: Ticket) -> Ticket {
        match self.instance.header.key_scheme {
            KeyScheme::Positional => return ticket,
            KeyScheme::ByWorkInRepeatableCall => return ROOT,
            KeyScheme::ByWork => {}
        }
        let mut scope = ticket;
        let mut has_instance_wide_key = false;
        for (ancestor, run) in self.instance.tree.iter_lineage(ticket) {
            let step = &self.definition[run.step];
            if step.key.is_some() {
                has_instance_wide_key = true;
            } else if step.role == SlotRole::Attempt {
                has_instance_wide_key = false;
            }
            if self.may_repeat_run(run) {
                scope = ancestor;
            }
        }
        if has_instance_wide_key { ROOT } else { scope }
    }

    pub(super) fn open_ledger(&mut self, scope: Ticket) -> KeyLedger<'_, 'a> {
        KeyLedger {
            values: self.open_values(),
            scope,
        }
    }

    /// Whether the steps below `run` derive their explicit keys from its key.
    fn is_key_anchor(&self, run: &Run) -> bool {
        let step = &self.definition[run.step];
        step.role == SlotRole::Attempt || step.key.is_some() || run.undo_target.is_some()
    }

    /// Returns the runs from whose keys the key of `ticket` derives, innermost first.
    pub(super) fn list_key_lineage(&self, ticket: Ticket) -> Vec<Ticket> {
        let mut lineage = Vec::new();
        let mut is_replaced = false;
        for (ancestor, run) in self.instance.tree.iter_lineage(ticket) {
            if is_replaced && !self.is_key_anchor(run) {
                continue;
            }
            lineage.push(ancestor);
            is_replaced = self.definition[run.step].key.is_some();
        }
        lineage
    }

    /// Derives the key of `step` from `anchor`, independently of any iterations between them.
    fn derive_step_key(&self, anchor: WorkKey, step: StepId) -> WorkKey {
        match &self.definition[step].id {
            Some(id) => anchor.derive_child(id, 0),
            None => anchor.combine_hash(self.get_step_identity(self.definition, step).path_hash),
        }
    }

    /// Derives the key of `step` in a run of its list whose key is `list_key`.
    pub(super) fn derive_list_member_key(&self, list_key: WorkKey, step: StepId) -> WorkKey {
        match &self.definition[step].id {
            Some(id) => list_key.derive_child(id, 0),
            None => list_key.derive_child(labels::UNNAMED, self.get_step_position(self.definition, step)),
        }
    }

    fn get_step_position(&self, definition: &Definition, step: StepId) -> u64 {
        let header = &self.instance.header;
        let current_position = header.structure_version << 32 | u64::from(definition[step].position);
        header
            .moved_steps
            .get(&step)
            .map_or(current_position, |identity| identity.position)
    }

    /// Returns the identity of `step`, a step of `definition` that has no id.
    pub(super) fn get_step_identity(&self, definition: &Definition, step: StepId) -> StepIdentity {
        let header = &self.instance.header;
        header.moved_steps.get(&step).copied().unwrap_or_else(|| StepIdentity {
            position: self.get_step_position(definition, step),
            path_hash: WorkKey::default().derive_child(&definition[step].path, header.structure_version),
        })
    }

    /// Evaluates the `key` of the step of the run `ticket`, if it has one, and derives the run's key from the value.
    pub(super) fn apply_explicit_key(&mut self, ticket: Ticket) -> Result<(), Fault> {
        let definition = self.definition;
        let Some(step) = self.instance.tree.get_run(ticket).map(|run| run.step) else {
            return Ok(());
        };
        let Some(template) = &definition[step].key else {
            return Ok(());
        };
        self.has_read_volatile.set(false);
        let value = self.evaluate_template(ticket, template, &|_| None)?;
        let json = self.open_values().read_json(&value)?;
        if &*json == "null" {
            return Err(Fault::new(
                "value.type",
                "`key` is null, which does not identify the step's work",
            ));
        }
        let value_hash = hash_json(&json);
        let Some(extension) = self.instance.tree.get_extension_mut(ticket) else {
            return Ok(());
        };
        extension.has_volatile_key = self.has_read_volatile.get();
        let previous_hash = extension.explicit_key_hash.replace(value_hash);
        // A retried run keeps its key, even if a migration has moved its step.
        if previous_hash == Some(value_hash) {
            return Ok(());
        }
        let anchor_key = self.find_anchor_key(self.instance.tree.get_owner(ticket), |run| self.is_key_anchor(run));
        let key = self
            .derive_step_key(anchor_key.derive_child(labels::EXPLICIT_KEY, 0), step)
            .combine_hash(value_hash);
        self.set_key(ticket, key);
        Ok(())
    }

    /// Returns the key of the nearest run at or above `ticket` that satisfies `is_anchor`, or else the instance's
    /// nonce.
    fn find_anchor_key(&self, ticket: Ticket, is_anchor: impl Fn(&Run) -> bool) -> WorkKey {
        let anchor = self.instance.tree.iter_lineage(ticket).find(|(_, run)| is_anchor(run));
        anchor.map_or(self.instance.header.nonce, |(_, run)| run.key)
    }

    /// Sets the key of the run `ticket`. A step with an undo gets a new key each time that its work has been undone.
    pub(super) fn set_key(&mut self, ticket: Ticket, key: WorkKey) {
        let run = self.instance.tree.get_run(ticket);
        let has_undo = run.is_some_and(|run| self.definition[run.step].undo.is_some());
        let current_key = if has_undo {
            self.open_undo_log().get_current_key(key).unwrap_or(key)
        } else {
            key
        };
        if let Some(run) = self.instance.tree.get_run_mut(ticket) {
            run.key = current_key;
            run.first_key = has_undo.then_some(key);
        }
    }

    pub(super) fn is_state_machine(&self, run: &Run) -> bool {
        self.get_activity_info(run.step)
            .is_some_and(|info| info.shape == Look::States)
    }

    /// Whether the keys below `run` derive from its key even where a message identifies their work.
    fn is_message_key_anchor(&self, run: &Run) -> bool {
        self.definition[run.step].key.is_some() || run.undo_target.is_some()
    }

    /// Returns the message that identifies the work of the next children of `parent`.
    ///
    /// Such a message exists in an iteration or a state machine that has dequeued one and may restart at another index,
    /// unless the iteration's item identifies its work.
    pub(super) fn find_identifying_message(&self, parent: Ticket) -> Option<&DequeuedMessage> {
        let tree = &self.instance.tree;
        let (_, message) = tree.iter_dequeued_messages(parent).next_back()?;
        if !message.is_delivered_input() {
            return None;
        }
        let mut below_anchor = tree
            .iter_lineage(parent)
            .take_while(|(_, run)| !self.is_message_key_anchor(run));
        let (iteration, run) = below_anchor
            .find(|(_, run)| self.definition[run.step].role.is_iteration() || self.is_state_machine(run))?;
        let is_identified_by_item = self.definition[run.step].message_retention == MessageRetention::Always;
        (!is_identified_by_item && self.has_repeating_ancestor(iteration)).then_some(message)
    }

    /// Returns the key from which the next children of `parent` derive theirs, if a message identifies their work.
    pub(super) fn find_message_key(&self, parent: Ticket) -> Option<WorkKey> {
        let message = self.find_identifying_message(parent)?;
        let anchor_key = self.find_anchor_key(parent, |run| self.is_message_key_anchor(run));
        let step = self.instance.tree.get_run(parent)?.step;
        Some(self.derive_step_key(anchor_key.derive_child(labels::MESSAGE, message.number), step))
    }

    /// Returns the key of `child`, a new run of a slot of `parent`, if a message identifies its work.
    pub(super) fn find_slot_message_key(&self, parent: Ticket, child: &Run) -> Option<WorkKey> {
        let slot = &self.definition[child.step];
        let message = self.find_identifying_message(parent)?;
        if slot.races && !self.is_state_machine(self.instance.tree.get_run(parent)?) {
            return None;
        }
        // Occurrences are relative to the message, because a later attempt may reach it in fewer steps.
        let first_occurrence = match message.state {
            MessageState::FromChild { occurrence, .. } => occurrence,
            _ => 0,
        };
        let relative_occurrence = child.occurrence.wrapping_sub(first_occurrence);
        Some(
            self.find_message_key(parent)?
                .derive_child(&slot.slot, relative_occurrence),
        )
    }

    /// Returns the base key of the task or request that `owner` starts after `offset` further ones.
    pub(super) fn get_request_key(&self, owner: Ticket, offset: u64) -> WorkKey {
        let run = self.instance.tree.get_run(owner);
        run.map_or(self.instance.header.nonce, |run| {
            run.key.derive_child(labels::REQUEST, run.request_count + offset + 1)
        })
    }
}
