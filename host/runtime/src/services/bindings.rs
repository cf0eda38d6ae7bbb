//! The stored state of a schedule or a trigger, and its public description.

use super::v1::FiringV1;
use crate::model::{BindingKind, Error, Result, ScheduleSpec, TriggerSpec, is_storable_name};
use crate::storage::{LockKey, ReadRows, StoreKey, Transaction};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::Timestamp;

/// The length of each binding's log. Older entries are deleted.
const MAX_LOG_ENTRIES: u64 = 1_000;

/// A stored schedule or trigger.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BindingRecord {
    /// JSON text, because bincode cannot encode an arbitrary `input`.
    pub(super) spec: String,
    /// The workflow whose file declares the binding.
    pub listed_by: Option<String>,
    /// The time at which the rule was last changed.
    pub created_at: Timestamp,
    pub paused_at: Option<Timestamp>,
    /// A schedule's next slot, which is also the deadline of its timer.
    pub next_slot: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub first_run: Option<FirstRun>,
    /// The number of the newest log entry.
    pub(super) log_entry_count: u64,
}

/// The bounds that tell a backfill which slots may have run after their instances have been purged.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FirstRun {
    /// The time at which the schedule first started an instance.
    pub started_at: Timestamp,
    /// The earliest slot that has run.
    pub earliest_slot: Timestamp,
}

/// The specification and current state of a schedule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ScheduleInfo {
    pub name: String,
    pub spec: ScheduleSpec,
    /// The workflow whose file declares the schedule, if any.
    pub listed_by: Option<String>,
    pub paused: bool,
    #[schemars(with = "String")]
    pub created: jiff::Timestamp,
    /// The next slot to be evaluated.
    #[schemars(with = "Option<String>")]
    pub next: Option<jiff::Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_run: Option<jiff::Timestamp>,
}

/// The specification and current state of a trigger.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TriggerInfo {
    pub name: String,
    pub spec: TriggerSpec,
    /// The workflow whose file declares the trigger, if any.
    pub listed_by: Option<String>,
    #[schemars(with = "Option<String>")]
    pub last_run: Option<jiff::Timestamp>,
}

/// The outcome of a slot or an event. Consecutive skips or deferrals for one reason are merged into one entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Firing {
    /// The time of the first slot or event that the entry covers.
    #[schemars(with = "String")]
    pub at: jiff::Timestamp,
    /// The time of the last slot or event that the entry covers.
    #[schemars(with = "String")]
    pub through: jiff::Timestamp,
    pub count: u64,
    /// The event's subject.
    pub subject: Option<String>,
    /// The id of the started instance.
    pub instance: Option<String>,
    /// The reason why no instance was started.
    pub skipped: Option<String>,
    /// The reason why the start was deferred. A later entry has the instance, after the workflow has been repaired.
    pub deferred: Option<String>,
}

/// The result of one slot or event.
#[derive(Clone)]
pub(super) enum FiringOutcome {
    /// An instance with this id was started.
    Started(Arc<str>),
    /// No instance is started, for this reason.
    Skipped(String),
    /// The start is in the workflow's backlog, for this reason.
    Deferred(String),
}

/// One slot or event to add to a binding's log.
pub(super) struct LogEntry {
    pub at: Timestamp,
    pub subject: Option<String>,
    pub outcome: FiringOutcome,
}

impl From<LogEntry> for Firing {
    fn from(entry: LogEntry) -> Self {
        let mut firing = Self {
            at: entry.at.into(),
            through: entry.at.into(),
            count: 1,
            subject: entry.subject,
            instance: None,
            skipped: None,
            deferred: None,
        };
        match entry.outcome {
            FiringOutcome::Started(id) => firing.instance = Some(id.to_string()),
            FiringOutcome::Skipped(reason) => firing.skipped = Some(reason),
            FiringOutcome::Deferred(reason) => firing.deferred = Some(reason),
        }
        firing
    }
}

impl Firing {
    fn has_same_reason(&self, other: &Self) -> bool {
        self.skipped == other.skipped && self.deferred == other.deferred && self.subject == other.subject
    }
}

/// Reads the schedule or trigger `name`, which may be any text that a client supplied.
pub fn read_binding(kind: BindingKind, rows: &impl ReadRows, name: &str) -> Result<BindingRecord> {
    if is_storable_name(name)
        && let Some(record) = rows.read_record(StoreKey::Binding(kind, name))?
    {
        return Ok(record);
    }
    Err(Error::not_found(kind.to_resource_kind(), name))
}

impl ScheduleInfo {
    /// The times strictly after `now` at which the schedule runs, unless it is paused or its runs overlap.
    ///
    /// # Errors
    /// As for [`ScheduleSpec::upcoming`].
    pub fn upcoming(&self, now: Timestamp) -> Result<impl Iterator<Item = Result<jiff::ZonedDateTime>>> {
        self.spec
            .iter_runs_after(now, self.created.into(), self.last_run.map(Into::into))
    }
}

impl BindingRecord {
    /// Locks the binding `name` for the rest of `transaction`, and reads its row.
    pub(super) fn lock_and_read_binding(
        transaction: &mut Transaction,
        kind: BindingKind,
        name: &str,
    ) -> Result<Option<Self>> {
        transaction.acquire_exclusive_lock(LockKey::Binding(kind, name))?;
        transaction.read_record(StoreKey::Binding(kind, name))
    }

    pub fn parse_spec<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.spec).map_err(Error::from_corruption)
    }

    /// Appends `entry` to the log of the binding `name`. The caller must write this record afterwards.
    pub(super) fn log_firing(
        &mut self,
        transaction: &mut Transaction,
        kind: BindingKind,
        name: &str,
        entry: LogEntry,
    ) -> Result<()> {
        let build_key = |number| StoreKey::FiringLog { kind, name, number };
        let is_start = matches!(entry.outcome, FiringOutcome::Started(_));
        if is_start {
            self.last_run = self.last_run.max(Some(entry.at));
        }
        let firing = Firing::from(entry);
        if !is_start
            && let Some(mut newest) = transaction.read_record::<Firing>(build_key(self.log_entry_count))?
            && newest.has_same_reason(&firing)
        {
            newest.through = firing.at;
            newest.count += 1;
            transaction.put_record(build_key(self.log_entry_count), &newest);
            return Ok(());
        }
        self.log_entry_count += 1;
        if let Some(expired_number) = self.log_entry_count.checked_sub(MAX_LOG_ENTRIES) {
            transaction.delete_row(build_key(expired_number));
        }
        transaction.put_record(build_key(self.log_entry_count), &firing);
        Ok(())
    }

    /// As [`log_firing`](Self::log_firing), for the `slot` of the schedule `name`.
    pub(super) fn log_slot(
        &mut self,
        transaction: &mut Transaction,
        name: &str,
        slot: Timestamp,
        outcome: FiringOutcome,
    ) -> Result<()> {
        let entry = LogEntry {
            at: slot,
            subject: None,
            outcome,
        };
        self.log_firing(transaction, BindingKind::Schedule, name, entry)
    }

    pub fn into_schedule_info(self, name: String) -> Result<ScheduleInfo> {
        Ok(ScheduleInfo {
            name,
            spec: self.parse_spec()?,
            listed_by: self.listed_by,
            paused: self.paused_at.is_some(),
            created: self.created_at.into(),
            next: self.next_slot.map(Into::into),
            last_run: self.last_run.map(Into::into),
        })
    }

    pub fn into_trigger_info(self, name: String) -> Result<TriggerInfo> {
        Ok(TriggerInfo {
            name,
            spec: self.parse_spec()?,
            listed_by: self.listed_by,
            last_run: self.last_run.map(Into::into),
        })
    }
}

wend_engine::record!(BindingRecord);
wend_engine::record!(Firing, version = 2, 1 => FiringV1);
