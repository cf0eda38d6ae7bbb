use super::detail::InstanceDetail;
use super::page::{Page, clamp_page_size};
use crate::catalog::{Catalog, Library, Version, Workflow};
use crate::context::RuntimeContext;
use crate::instance::{LoadedInstance, describe_instance};
use crate::model::{
    BindingKind, Error, InstanceInfo, InstanceMetadata, MAX_ID_BYTES, NameKind, ResourceKind, Result, Status,
    WorkflowProblem, decode_instance_row, is_storable_name, validate_name,
};
use crate::services::{BindingRecord, Firing, Record, ScheduleInfo, TriggerInfo, read_binding, validate_record_name};
use crate::storage::{CommittedStore, KeyRange, ReadRows, StoreKey, decode_key_name};
use std::sync::Arc;
use wend_engine::Digest;
use wend_engine::codec;
use wend_sdk::Timestamp;

/// Reads what a host has stored. Its methods block on the store; in async code, use
/// [`Host::run_query`](crate::Host::run_query).
///
/// # Errors
/// A name or id that does not exist is [`Error::NotFound`].
pub struct Reader {
    pub(crate) runtime: Arc<RuntimeContext>,
}

impl Reader {
    pub(crate) fn new(runtime: Arc<RuntimeContext>) -> Self {
        Self { runtime }
    }

    pub(super) fn get_rows(&self) -> &CommittedStore {
        &self.runtime.transactions.committed
    }

    /// The current time by the host's clock.
    pub fn now(&self) -> Timestamp {
        self.runtime.now()
    }

    /// The loaded plugins.
    pub fn library(&self) -> &Arc<Library> {
        &self.runtime.catalog.library
    }

    pub(crate) fn read_metadata(&self, id: &str) -> Result<InstanceMetadata> {
        let metadata = self.get_rows().read_instance_metadata(id)?;
        metadata.ok_or_else(|| Error::not_found(ResourceKind::Instance, id))
    }

    /// The status of the instance `id`. It is faster than [`instance`](Self::instance).
    pub fn status(&self, id: &str) -> Result<Status> {
        Ok(self.read_metadata(id)?.status)
    }

    /// The status of the instance `id`, its output or fault, and what it waits for.
    pub fn instance(&self, id: &str) -> Result<InstanceInfo> {
        let id = Arc::from(id);
        let (metadata, loaded) = self.read_instance(&id)?;
        describe_instance(self.get_rows(), &id, &metadata, loaded.as_ref())
    }

    /// The instance `id` with its live steps, variables and queues.
    pub fn inspect(&self, id: &str) -> Result<InstanceDetail> {
        let id = Arc::from(id);
        let (metadata, loaded) = self.read_instance(&id)?;
        let info = describe_instance(self.get_rows(), &id, &metadata, loaded.as_ref())?;
        let mut detail = InstanceDetail::new(info, metadata.count_history_entries());
        if let Some(loaded) = &loaded {
            detail.add_live_state(loaded);
            detail.outdated = self.runtime.catalog.is_outdated(self.get_rows(), &loaded.workflow);
        }
        Ok(detail)
    }

    /// The metadata of the instance `id`, and the instance itself if it is live and can be loaded.
    fn read_instance(&self, id: &Arc<str>) -> Result<(InstanceMetadata, Option<LoadedInstance>)> {
        let row = if is_storable_name(id) {
            self.get_rows().read_row(StoreKey::Instance(id))?
        } else {
            None
        };
        let row = row.ok_or_else(|| Error::not_found(ResourceKind::Instance, id))?;
        let (metadata, snapshot) = decode_instance_row(&row)?;
        if metadata.status.is_final() {
            return Ok((metadata, None));
        }
        let loaded = LoadedInstance::load_from_rows(&self.runtime, self.get_rows(), id, &metadata, snapshot).ok();
        Ok((metadata, loaded))
    }

    /// A page of the rows whose keys `build_key` builds from a name. A row for which `decode_item` returns `None` is
    /// omitted.
    fn read_named_page<'a, T>(
        &self,
        build_key: impl Fn(&'a str) -> StoreKey<'a>,
        after: Option<&'a str>,
        limit: usize,
        decode_item: impl Fn(String, &[u8]) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let mut scan = build_key("").to_prefix_scan().limit(clamp_page_size(limit));
        if let Some(after) = after {
            let last_name = &after[..after.floor_char_boundary(MAX_ID_BYTES)];
            scan = scan.after(&build_key(last_name).encode());
        }
        let rows = self.get_rows().scan_rows(&scan)?;
        let mut page = Page {
            items: Vec::new(),
            next: None,
        };
        for (key, row) in &rows {
            page.items.extend(decode_item(decode_key_name(key)?.into(), row)?);
        }
        if let Some((last_key, _)) = rows.get(scan.limit - 1) {
            page.next = Some(decode_key_name(last_key)?.into());
        }
        Ok(page)
    }

    /// The deployed workflows by name, each with its current version.
    pub fn workflows(&self, after: Option<&str>, limit: usize) -> Result<Page<(String, Version)>> {
        self.read_named_page(StoreKey::Workflow, after, limit, |name, row| {
            let mut versions: Vec<Version> = codec::decode_record(row)?;
            Ok(versions.pop().map(|current| (name, current)))
        })
    }

    /// The versions of the deployed `workflow`, oldest first. The last is current.
    pub fn versions(&self, workflow: &str) -> Result<Vec<Version>> {
        let versions = Catalog::read_versions(self.get_rows(), workflow)?;
        if versions.is_empty() {
            return Err(Error::not_found(ResourceKind::Workflow, workflow));
        }
        Ok(versions)
    }

    /// The deployed workflows that do not link to the installed plugins. This may compile plugins.
    pub fn list_workflow_problems(&self) -> Result<Vec<WorkflowProblem>> {
        self.runtime.catalog.list_problems(self.get_rows())
    }

    /// Why `workflow` does not link to the installed plugins, if it is deployed and does not.
    pub fn find_workflow_problem(&self, workflow: &str) -> Result<Option<WorkflowProblem>> {
        self.runtime.catalog.find_problem(self.get_rows(), workflow)
    }

    /// The workflow version with this `digest`. This may compile its plugins.
    pub fn version(&self, digest: Digest) -> Result<Arc<Workflow>> {
        self.runtime.catalog.load_version(self.get_rows(), digest)
    }

    pub fn schedule(&self, name: &str) -> Result<ScheduleInfo> {
        read_binding(BindingKind::Schedule, self.get_rows(), name)?.into_schedule_info(name.into())
    }

    /// The schedules, by name.
    pub fn schedules(&self, after: Option<&str>, limit: usize) -> Result<Page<ScheduleInfo>> {
        let build_key = |name| StoreKey::Binding(BindingKind::Schedule, name);
        self.read_named_page(build_key, after, limit, |name, row| {
            codec::decode_record::<BindingRecord>(row)?
                .into_schedule_info(name)
                .map(Some)
        })
    }

    /// The outcomes of the latest slots of the schedule `name`, newest first. The last 1,000 entries are kept.
    pub fn schedule_log(&self, name: &str, limit: usize) -> Result<Vec<Firing>> {
        self.read_firing_log(BindingKind::Schedule, name, limit)
    }

    pub fn trigger(&self, name: &str) -> Result<TriggerInfo> {
        read_binding(BindingKind::Trigger, self.get_rows(), name)?.into_trigger_info(name.into())
    }

    /// The triggers, by name.
    pub fn triggers(&self, after: Option<&str>, limit: usize) -> Result<Page<TriggerInfo>> {
        let build_key = |name| StoreKey::Binding(BindingKind::Trigger, name);
        self.read_named_page(build_key, after, limit, |name, row| {
            codec::decode_record::<BindingRecord>(row)?
                .into_trigger_info(name)
                .map(Some)
        })
    }

    /// The outcomes of the latest events that the trigger `name` matched, newest first. The last 1,000 entries are kept.
    pub fn trigger_log(&self, name: &str, limit: usize) -> Result<Vec<Firing>> {
        self.read_firing_log(BindingKind::Trigger, name, limit)
    }

    fn read_firing_log(&self, kind: BindingKind, name: &str, limit: usize) -> Result<Vec<Firing>> {
        // A binding that does not exist is an error, not an empty log.
        read_binding(kind, self.get_rows(), name)?;
        let scan = KeyRange::FiringLog(kind, name)
            .to_scan()
            .reverse()
            .limit(clamp_page_size(limit));
        let rows = self.get_rows().scan_rows(&scan)?;
        rows.iter().map(|(_, row)| Ok(codec::decode_record(row)?)).collect()
    }

    pub fn record(&self, list: &str, key: &str) -> Result<Record> {
        validate_record_name(list, key)?;
        let record = Record::read_record(self.get_rows(), list, key)?;
        record.ok_or_else(|| Error::not_found(ResourceKind::Record, &format!("{list}/{key}")))
    }

    /// The records of `list`, by key.
    pub fn records(&self, list: &str, after: Option<&str>, limit: usize) -> Result<Page<Record>> {
        validate_name(NameKind::RecordList, list)?;
        self.read_named_page(|key| StoreKey::Record { list, key }, after, limit, Record::decode_row)
    }
}
