//! Checking a store: its checksums, that each row decodes, and that the indexes and counts agree with the rows.

use crate::catalog::{DefinitionRecord, Version};
use crate::instance::scan_instance_data;
use crate::model::{
    BindingKind, Error, InstanceMetadata, OutboxMessage, Result, Status, StoredOutput, TriggerSpec,
    decode_instance_row, get_index_group, get_root_id, get_scheduled_workflow,
};
use crate::services::{Backlog, BindingRecord, DeferredStart, Firing, Membership, Record, read_binding};
use crate::storage::{KeyKind, ReadRows, StoreFormat, StoreKey, StoreReader, TimerTarget, read_instance_counts};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use wend_engine::Digest;
use wend_engine::history::Entry;
use wend_engine::{ReadError, Snapshot, TurnEnvironment, codec};
use wend_sdk::Timestamp;
use wend_store::Store;
use wend_store::{Row, Scan};

/// Further problems are only counted.
const MAX_DESCRIBED_PROBLEMS: usize = 100;

/// The findings of [`verify`].
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Verified {
    pub rows: u64,
    pub instances: u64,
    /// The number of problems.
    pub wrong: u64,
    /// The descriptions of the first 100 problems.
    pub problems: Vec<String>,
}

impl Verified {
    fn add_problem(&mut self, description: String) {
        self.wrong += 1;
        if self.problems.len() < MAX_DESCRIBED_PROBLEMS {
            self.problems.push(description);
        }
    }
}

/// Checks every row of `store`, which no host may be using.
///
/// # Errors
/// The store's bytes are corrupt, its format is newer, or it cannot be read.
pub fn verify(store: &dyn Store) -> Result<Verified> {
    store.verify()?;
    let rows = StoreReader(store);
    rows.read_record::<StoreFormat>(StoreKey::Format)?;
    let mut verifier = StoreVerifier {
        rows,
        instance_counts: BTreeMap::new(),
        starting_ids: HashSet::new(),
    };
    let mut verified = Verified::default();

    // The outbox is checked first, because an instance may hold a permit before it has a row.
    let outbox = KeyKind::OutboxMessage.to_scan();
    let before_outbox = Scan {
        to: outbox.from.clone(),
        ..Scan::prefix(&[])
    };
    let after_outbox = Scan {
        from: outbox.to.clone(),
        ..Scan::prefix(&[])
    };
    for scan in [outbox, before_outbox, after_outbox] {
        rows.for_each_row(scan, |key, value| {
            let decoded_key = StoreKey::decode(&key);
            let instance_id = match decoded_key {
                Ok(StoreKey::Instance(id)) => Some(id),
                _ => None,
            };
            verified.rows += 1;
            verified.instances += u64::from(instance_id.is_some());
            match decoded_key.and_then(|key| verifier.check_row(key, &value)) {
                Ok(()) => {}
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => verified.add_problem(describe_problem(&key, instance_id, error)),
            }
            Ok(())
        })?;
    }
    match read_instance_counts(&rows) {
        Ok(stored_counts) if stored_counts == verifier.instance_counts => {}
        Err(error) if error.is_outage() => return Err(error),
        _ => verified
            .add_problem("the stored counts of instances by workflow and status do not match the instances".into()),
    }
    Ok(verified)
}

fn describe_problem(key: &[u8], instance_id: Option<&str>, error: Error) -> String {
    let cause = match error {
        Error::Store(wend_store::Error::Damaged(cause)) => cause,
        other => other.to_string(),
    };
    match instance_id {
        Some(id) => format!("the instance {id:?}: {cause}"),
        None => format!("the row \"{}\": {cause}", key.escape_ascii()),
    }
}

/// Fails with `problem` unless `is_valid`.
fn ensure_invariant(is_valid: bool, problem: &str) -> Result<()> {
    if is_valid {
        Ok(())
    } else {
        Err(Error::from_corruption(problem))
    }
}

fn is_live(metadata: &InstanceMetadata) -> bool {
    !metadata.status.is_final()
}

struct StoreVerifier<'a> {
    rows: StoreReader<'a>,
    /// The instances that have been checked, by index group and status.
    instance_counts: BTreeMap<(String, Status), u64>,
    /// The instances whose starts are in the outbox or in a backlog.
    starting_ids: HashSet<Arc<str>>,
}

impl StoreVerifier<'_> {
    fn check_row(&mut self, key: StoreKey, value: &[u8]) -> Result<()> {
        match key {
            StoreKey::Restoring => Err(Error::from_corruption("a restore did not finish")),
            StoreKey::Instance(id) => self.check_instance(id, value),
            StoreKey::InstanceData { id, .. } => self.check_owner(id, is_live),
            StoreKey::Output(id) => {
                let json: String = codec::decode_record(value)?;
                serde_json::from_str::<serde::de::IgnoredAny>(&json).map_err(Error::from_corruption)?;
                self.check_owner(id, |metadata| matches!(metadata.output, Some(StoredOutput::Large)))
            }
            StoreKey::HistoryPage { id, last_number } => self.check_history_page(id, last_number, value),
            StoreKey::MessageDeduplication { id, .. } => self.check_owner(id, |_| true),
            StoreKey::CalleeIndex { root_id, id_suffix } => self.check_owner(&format!("{root_id}{id_suffix}"), is_live),
            StoreKey::CalleePin { .. } => {
                self.require_row(StoreKey::Definition(codec::decode_record(value)?), "the pinned version")
            }
            StoreKey::RunningFaulted(id) => self.check_owner(id, InstanceMetadata::is_running_while_faulted),
            StoreKey::StatusIndex { id, .. } => self.check_owner(id, |metadata| key == build_status_key(id, metadata)),
            StoreKey::Timer(deadline, target) => self.check_timer(deadline, target),
            StoreKey::OutboxMessage { .. } => {
                if let (recipient, OutboxMessage::Start(_)) = codec::decode_record(value)? {
                    self.starting_ids.insert(recipient);
                }
                Ok(())
            }
            StoreKey::DeferredMessage { id, .. } => {
                codec::decode_record::<(Arc<str>, OutboxMessage)>(value)?;
                self.check_owner(id, is_live)
            }
            StoreKey::Workflow(_) => {
                for version in codec::decode_record::<Vec<Version>>(value)? {
                    self.require_row(StoreKey::Definition(version.digest), "a deployed version")?;
                }
                Ok(())
            }
            StoreKey::Definition(_) => {
                for digest in codec::decode_record::<DefinitionRecord>(value)?.pins {
                    self.require_row(StoreKey::Component(digest), "a pinned plugin")?;
                }
                Ok(())
            }
            StoreKey::Component(digest) => {
                ensure_invariant(Digest::of(value) == digest, "the plugin does not match its digest")
            }
            StoreKey::Upload(_) => {
                self.require_row(StoreKey::Component(codec::decode_record(value)?), "the uploaded plugin")
            }
            StoreKey::Binding(BindingKind::Schedule, name) => self.check_schedule(name, codec::decode_record(value)?),
            StoreKey::Binding(BindingKind::Trigger, name) => {
                let spec: TriggerSpec = codec::decode_record::<BindingRecord>(value)?.parse_spec()?;
                self.require_row(
                    StoreKey::for_trigger_index(&spec.event, name),
                    "the entry in the trigger index",
                )
            }
            StoreKey::FiringLog { .. } => Ok(codec::decode_record::<Firing>(value).map(drop)?),
            StoreKey::Backlog(workflow) => {
                let backlog: Backlog = codec::decode_record(value)?;
                self.require_row(
                    StoreKey::Timer(backlog.retry_at, TimerTarget::Backlog(workflow)),
                    "the backlog's timer",
                )
            }
            StoreKey::DeferredStart { workflow, .. } => {
                if let DeferredStart::Enqueued { id, .. } = codec::decode_record(value)? {
                    self.starting_ids.insert(id);
                }
                self.require_row(StoreKey::Backlog(workflow), "the backlog")
            }
            StoreKey::SemaphoreMember { owner, .. } => {
                if codec::decode_record::<Membership>(value)?.includes_owner {
                    self.check_permit_user(owner)?;
                }
                Ok(())
            }
            StoreKey::SemaphoreSharer { sharer, .. } => self.check_permit_user(sharer),
            StoreKey::Record { key, .. } => Record::decode_row(key.into(), value).map(drop),
            // `verify` checks the first two itself, and the rest refer to no row that must exist.
            StoreKey::Format
            | StoreKey::InstanceCount { .. }
            | StoreKey::WatchedFile(_)
            | StoreKey::CatalogRevision
            | StoreKey::VersionPin { .. }
            | StoreKey::PinReleaseCount
            | StoreKey::DeclaredBinding { .. }
            | StoreKey::TriggerIndex { .. }
            | StoreKey::EventId(_)
            | StoreKey::Semaphore(_)
            | StoreKey::SemaphoreQueueEntry { .. }
            | StoreKey::DeletedRecordVersion { .. }
            | StoreKey::TombstonesPurged => Ok(()),
        }
    }

    /// Fails if there is no row at `key`, which `description` names.
    fn require_row(&self, key: StoreKey, description: &str) -> Result<()> {
        if self.rows.has_row(key)? {
            return Ok(());
        }
        Err(Error::from_corruption(format_args!("{description} is missing")))
    }

    /// Checks that the instance `id`, to which a row belongs, exists and satisfies `is_consistent`.
    fn check_owner(&self, id: &str, is_consistent: impl FnOnce(&InstanceMetadata) -> bool) -> Result<()> {
        let Some(row) = self.rows.read_row(StoreKey::Instance(id))? else {
            return Err(Error::from_corruption(format_args!("instance {id:?} is missing")));
        };
        match decode_instance_row(&row) {
            Ok((metadata, _)) if !is_consistent(&metadata) => Err(Error::from_corruption(format_args!(
                "the row is inconsistent with instance {id:?}"
            ))),
            // A corrupt instance is reported once, for its own row.
            Ok(_) | Err(_) => Ok(()),
        }
    }

    fn check_permit_user(&self, id: &str) -> Result<()> {
        if self.starting_ids.contains(id) {
            return Ok(());
        }
        self.check_owner(id, is_live)
    }

    fn check_instance(&mut self, id: &str, row: &[u8]) -> Result<()> {
        let (metadata, snapshot) = decode_instance_row(row)?;
        let group = get_index_group(&metadata.workflow).to_owned();
        *self.instance_counts.entry((group, metadata.status)).or_default() += 1;
        if is_live(&metadata) {
            codec::decode_record::<Snapshot>(snapshot)?.load_instance(&InstanceDataReader { rows: self.rows, id })?;
        }
        self.require_row(build_status_key(id, &metadata), "the entry in the status index")?;
        if let Some(deadline) = metadata.deadline {
            self.require_row(
                StoreKey::Timer(deadline, TimerTarget::Instance(id)),
                "the instance's timer",
            )?;
        }
        if let Some(version) = metadata.version {
            self.require_row(StoreKey::Definition(version), "the instance's workflow version")?;
        }
        if metadata.paged_history_count > 0 {
            self.require_row(
                StoreKey::HistoryPage {
                    id,
                    last_number: metadata.paged_history_count,
                },
                "the last history page",
            )?;
        }
        if let Some(StoredOutput::Large) = metadata.output {
            self.require_row(StoreKey::Output(id), "the instance's output")?;
        }
        if is_live(&metadata) && get_root_id(id) != id {
            self.require_row(StoreKey::for_callee_index(id), "the entry in the callee index")?;
        }
        Ok(())
    }

    fn check_history_page(&self, id: &str, last_number: u64, row: &[u8]) -> Result<()> {
        let entry_count = codec::decode_record::<Vec<Entry>>(row)?.len() as u64;
        let previous_number = last_number.wrapping_sub(entry_count);
        if previous_number != 0 {
            self.require_row(
                StoreKey::HistoryPage {
                    id,
                    last_number: previous_number,
                },
                "the previous history page",
            )?;
        }
        self.check_owner(id, |metadata| last_number <= metadata.paged_history_count)
    }

    fn check_timer(&self, deadline: Timestamp, target: TimerTarget) -> Result<()> {
        match target {
            TimerTarget::Instance(id) => self.check_owner(id, |metadata| metadata.deadline == Some(deadline)),
            TimerTarget::Schedule(name) => {
                let next_slot = read_binding(BindingKind::Schedule, &self.rows, name)?.next_slot;
                ensure_invariant(
                    next_slot == Some(deadline),
                    "the timer's deadline is not the schedule's next slot",
                )
            }
            TimerTarget::ExpireEventId(id) => self.require_row(StoreKey::EventId(id), "the event id"),
            TimerTarget::Backlog(workflow) => {
                let retry_at = Backlog::read_header(&self.rows, workflow)?.map(|backlog| backlog.retry_at);
                ensure_invariant(
                    retry_at == Some(deadline),
                    "the timer's deadline is not the backlog's retry time",
                )
            }
        }
    }

    fn check_schedule(&self, name: &str, record: BindingRecord) -> Result<()> {
        let workflow = get_scheduled_workflow(name, &record.parse_spec()?);
        let is_deferred = Backlog::read_header(&self.rows, &workflow)?.is_some();
        match record.next_slot {
            Some(slot) if !is_deferred => self.require_row(
                StoreKey::Timer(slot, TimerTarget::Schedule(name)),
                "the schedule's timer",
            ),
            _ => Ok(()),
        }
    }
}

fn build_status_key<'a>(id: &'a str, metadata: &InstanceMetadata) -> StoreKey<'a> {
    StoreKey::for_status_index(metadata.status, &metadata.workflow, metadata.get_index_time(), id)
}

/// Reads the data rows of the instance `id`.
struct InstanceDataReader<'a> {
    rows: StoreReader<'a>,
    id: &'a str,
}

impl TurnEnvironment for InstanceDataReader<'_> {
    fn get_row(&self, data_key: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        Ok(self.rows.read_row(StoreKey::InstanceData { id: self.id, data_key })?)
    }

    fn scan_rows(&self, prefix: &[u8]) -> Result<Vec<Row>, ReadError> {
        Ok(scan_instance_data(&self.rows, self.id, prefix)?)
    }
}
