//! Events, and their dispatch to triggers.

use super::backlog::{DeferredStart, MatchedEvent, defer_start, find_deferral_reason};
use super::bindings::{FiringOutcome, LogEntry, read_binding};
use crate::context::RuntimeContext;
use crate::model::{
    BindingKind, InvalidRequest, NameKind, Overlap, Result, TriggerSpec, ValueKind, hash_parts, serialize_value,
    validate_name,
};
use crate::storage::{LockKey, ReadRows, StoreKey, TimerTarget, Transaction, decode_key_name};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;
use wend_engine::CredentialSet;
use wend_sdk::{Json, Timestamp, json};

const MAX_SUBJECT_BYTES: usize = 1024;

/// An event for triggers to match. A CloudEvent in JSON format deserializes as one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// The type that triggers match, such as `order.paid`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The entity that the event concerns. By default, a trigger runs the events of one subject serially.
    pub subject: Option<String>,
    /// The payload.
    #[serde(default)]
    pub data: Json,
    /// The deduplication id. An event with the same `source` and `id` is ignored during the retention period.
    pub id: Option<String>,
    /// The producer that assigned `id`.
    pub source: Option<String>,
}

/// The result of dispatching an event to the triggers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Dispatched {
    /// The ids of the instances that the event started.
    pub instances: Vec<String>,
    /// The triggers that have stored the event, and start their instances later. Do not send the event again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<Deferral>,
}

/// A trigger's start that waits until its workflow has been repaired.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Deferral {
    pub trigger: String,
    pub reason: String,
}

/// An event whose type, subject and data are within their limits.
pub struct ValidatedEvent {
    pub kind: String,
    pub subject: Option<String>,
    /// JSON text.
    pub data: String,
    /// The hash of the event's `source` and `id`.
    pub id: Option<[u8; 16]>,
    /// The triggers that led to the event.
    pub causes: Vec<String>,
    /// The credentials that the emitting instance knows to be in the event.
    pub credentials: Vec<Arc<str>>,
}

impl Event {
    /// Creates an event without an `id`.
    pub fn new(kind: &str, subject: Option<&str>, data: Json) -> Self {
        Self {
            kind: kind.into(),
            subject: subject.map(String::from),
            data,
            ..Self::default()
        }
    }

    pub(crate) fn into_validated(self, causes: Vec<String>) -> Result<ValidatedEvent> {
        validate_name(NameKind::EventType, &self.kind)?;
        let length = self.subject.as_ref().map_or(0, String::len);
        if length > MAX_SUBJECT_BYTES {
            let max_bytes = MAX_SUBJECT_BYTES;
            return Err(InvalidRequest::SubjectTooLong { length, max_bytes }.into());
        }
        let source = self.source.unwrap_or_default();
        Ok(ValidatedEvent {
            kind: self.kind,
            subject: self.subject,
            data: serialize_value(ValueKind::EventData, &self.data)?,
            id: self.id.map(|id| hash_parts(&[&source, &id])),
            causes,
            credentials: Vec::new(),
        })
    }
}

impl ValidatedEvent {
    /// Fires each trigger whose pattern and condition match the event. Returns `None` for a duplicate.
    pub fn dispatch_event(
        &self,
        transaction: &mut Transaction,
        runtime: &RuntimeContext,
        now: Timestamp,
    ) -> Result<Option<Dispatched>> {
        if let Some(id) = self.id {
            transaction.acquire_exclusive_lock(LockKey::EventId(id))?;
            if transaction.has_row(StoreKey::EventId(id))? {
                return Ok(None);
            }
            transaction.put_marker(StoreKey::EventId(id));
            let expires_at = now + runtime.config.retention;
            transaction.move_timer(TimerTarget::ExpireEventId(id), None, Some(expires_at));
        }

        let mut dispatched = Dispatched::default();
        let triggers = self.list_matching_triggers(transaction)?;
        if triggers.is_empty() {
            return Ok(Some(dispatched));
        }
        let input = self.format_input();
        for trigger in triggers {
            match self.evaluate_trigger(transaction, runtime, &trigger, &input, now)? {
                Some(FiringOutcome::Started(id)) => dispatched.instances.push(id.to_string()),
                Some(FiringOutcome::Deferred(reason)) => dispatched.deferred.push(Deferral { trigger, reason }),
                Some(FiringOutcome::Skipped(_)) | None => {}
            }
        }
        Ok(Some(dispatched))
    }

    /// Lists the names of the triggers whose `event` pattern matches the event's type.
    fn list_matching_triggers(&self, transaction: &mut Transaction) -> Result<Vec<String>> {
        transaction.acquire_shared_lock(LockKey::Catalog)?;
        let mut patterns = BTreeSet::from([self.kind.clone(), "*".into()]);
        for (dot_index, _) in self.kind.match_indices('.') {
            patterns.insert(format!("{}*", &self.kind[..=dot_index]));
        }
        let mut triggers = Vec::new();
        for pattern in &patterns {
            for (key, _) in transaction.scan_rows(&StoreKey::for_trigger_index(pattern, "").to_prefix_scan())? {
                triggers.push(decode_key_name(&key)?.to_owned());
            }
        }
        Ok(triggers)
    }

    /// The JSON text that a trigger's condition reads as `event`, and that its instance receives as input.
    fn format_input(&self) -> String {
        let (kind, subject) = (json!(self.kind), json!(self.subject));
        format!(r#"{{"type":{kind},"subject":{subject},"data":{}}}"#, self.data)
    }

    /// Fires the trigger `name` and logs the outcome. Returns `None`, and logs nothing, if its `when` is false.
    fn evaluate_trigger(
        &self,
        transaction: &mut Transaction,
        runtime: &RuntimeContext,
        name: &str,
        input: &str,
        now: Timestamp,
    ) -> Result<Option<FiringOutcome>> {
        // The catalog lock protects the specification, so an event that `when` filters out does not lock the trigger.
        let spec: TriggerSpec = read_binding(BindingKind::Trigger, transaction, name)?.parse_spec()?;
        let condition_fault = match spec
            .parse_condition()?
            .map(|when| when.is_satisfied(&[("event", input)], now))
        {
            Some(Ok(false)) => return Ok(None),
            Some(Ok(true)) | None => None,
            Some(Err(fault)) => Some(fault),
        };

        transaction.acquire_exclusive_lock(LockKey::Binding(BindingKind::Trigger, name))?;
        let mut record = read_binding(BindingKind::Trigger, transaction, name)?;
        let redact = |text: &str| CredentialSet::from_json(input, &self.credentials).to_redacted(text);
        let outcome = if let Some(fault) = condition_fault {
            FiringOutcome::Skipped(redact(&format!("`when` failed: {fault}")))
        } else if self.is_caused_by(name) && !spec.allow_self {
            FiringOutcome::Skipped("the trigger's own instance caused the event, and `allow-self` is not set".into())
        } else {
            let workflow = spec.workflow.as_deref().unwrap_or_default();
            let event = self.to_matched_event(name, &spec, input);
            start_or_defer_event(transaction, runtime, workflow, event, now)?
        };

        let subject = self.subject.as_deref().map(redact);
        let entry = LogEntry {
            at: now,
            subject,
            outcome: outcome.clone(),
        };
        record.log_firing(transaction, BindingKind::Trigger, name, entry)?;
        transaction.put_record(StoreKey::Binding(BindingKind::Trigger, name), &record);
        Ok(Some(outcome))
    }

    fn is_caused_by(&self, trigger: &str) -> bool {
        self.causes.iter().any(|cause| cause == trigger)
    }

    fn to_matched_event(&self, trigger: &str, spec: &TriggerSpec, input: &str) -> MatchedEvent {
        let mut causes = self.causes.clone();
        if !self.is_caused_by(trigger) {
            causes.push(trigger.into());
        }
        MatchedEvent {
            trigger: trigger.into(),
            subject: self.subject.clone(),
            input: input.into(),
            credentials: self.credentials.clone(),
            causes,
            overlap: spec.overlap.unwrap_or(Overlap::Queue),
            concurrency: spec.concurrency,
        }
    }
}

fn start_or_defer_event(
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    workflow: &str,
    event: MatchedEvent,
    now: Timestamp,
) -> Result<FiringOutcome> {
    let Some(reason) = find_deferral_reason(transaction, runtime, workflow, now)? else {
        return event.start_instance(transaction, runtime, workflow);
    };
    defer_start(transaction, workflow, &DeferredStart::Event(event), now)?;
    Ok(FiringOutcome::Deferred(reason))
}

/// Deletes the deduplication row of the event `id`, if its timer at `deadline` still exists.
pub fn expire_event_id(transaction: &mut Transaction, deadline: Timestamp, id: [u8; 16]) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::EventId(id))?;
    let target = TimerTarget::ExpireEventId(id);
    if transaction.has_row(StoreKey::Timer(deadline, target))? {
        transaction.delete_row(StoreKey::EventId(id));
        transaction.move_timer(target, Some(deadline), None);
    }
    Ok(())
}
