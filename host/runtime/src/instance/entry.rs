//! An instance in memory.

use super::describe::describe_instance;
use super::environment::RuntimeEnvironment;
use super::input::{Command, Input};
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::model::{
    Error, InstanceInfo, InstanceMetadata, OutboxMessage, ResourceKind, Result, Stage, VersionSelector,
    decode_instance_row,
};
use crate::storage::{IndexedFields, ReadRows, StoreKey};
use std::sync::Arc;
use wend_engine::{Instance, Snapshot, codec};

/// The cached state of one id. A host has at most one entry for an id, and its owner runs that id's turns.
pub struct InstanceEntry {
    pub id: Arc<str>,
    pub(super) state: LoadState,
    /// The fields by which the instance was last indexed.
    pub(super) indexed_fields: Option<IndexedFields>,
}

pub(super) enum LoadState {
    /// The row has not been read.
    Unread,
    /// There is no row.
    Absent,
    /// The row has been read, and its snapshot has not been decoded. An ended instance has an empty snapshot.
    Stored {
        metadata: Box<InstanceMetadata>,
        snapshot: Vec<u8>,
    },
    Loaded(Box<LoadedInstance>),
}

/// A live instance, with its snapshot decoded and its workflow linked.
pub struct LoadedInstance {
    pub metadata: InstanceMetadata,
    pub workflow: Arc<Workflow>,
    pub instance: Instance,
    /// The snapshot may record tasks as running that this host has not started.
    pub has_interrupted_tasks: bool,
    /// The instance may have a step that can run without a further input.
    pub has_work: bool,
}

impl LoadedInstance {
    pub fn load_from_rows(
        runtime: &RuntimeContext,
        rows: &impl ReadRows,
        id: &Arc<str>,
        metadata: &InstanceMetadata,
        snapshot: &[u8],
    ) -> Result<Self> {
        let Some(version) = metadata.version else {
            return Err(Error::from_corruption(format_args!(
                "live instance {id:?} has no workflow version"
            )));
        };
        let workflow = runtime.catalog.load_version(rows, version)?;
        let environment = RuntimeEnvironment::new(runtime, rows, id, metadata);
        let instance = codec::decode_record::<Snapshot>(snapshot)?.load_instance(&environment)?;
        instance.validate_tree(&workflow.definition)?;
        Ok(Self {
            metadata: metadata.clone(),
            workflow,
            has_interrupted_tasks: instance.has_tasks(),
            has_work: true,
            instance,
        })
    }
}

impl InstanceEntry {
    pub fn new(id: Arc<str>) -> Self {
        Self {
            id,
            state: LoadState::Unread,
            indexed_fields: None,
        }
    }

    fn is_unread(&self) -> bool {
        matches!(self.state, LoadState::Unread)
    }

    pub fn get_loaded_instance(&self) -> Option<&LoadedInstance> {
        match &self.state {
            LoadState::Loaded(loaded) => Some(loaded),
            _ => None,
        }
    }

    pub fn get_metadata(&self) -> Option<&InstanceMetadata> {
        match &self.state {
            LoadState::Unread | LoadState::Absent => None,
            LoadState::Stored { metadata, .. } => Some(metadata),
            LoadState::Loaded(loaded) => Some(&loaded.metadata),
        }
    }

    /// Reads the instance's row, unless it has been read.
    pub(super) fn ensure_row_read(&mut self, runtime: &RuntimeContext) -> Result<()> {
        if !self.is_unread() {
            return Ok(());
        }
        self.set_row(runtime.transactions.read_row(StoreKey::Instance(&self.id))?)
    }

    /// Initializes the entry from `row`, which includes the pending writes.
    pub fn set_row(&mut self, row: Option<Vec<u8>>) -> Result<()> {
        self.state = match row {
            None => LoadState::Absent,
            Some(row) => {
                let (metadata, snapshot) = decode_instance_row(&row)?;
                LoadState::Stored {
                    metadata: Box::new(metadata),
                    snapshot: snapshot.into(),
                }
            }
        };
        self.indexed_fields = self.get_metadata().map(IndexedFields::from_metadata);
        Ok(())
    }

    /// Decodes the snapshot, if the instance exists and has not ended.
    pub(super) fn load_instance(&mut self, runtime: &RuntimeContext) -> Result<()> {
        self.ensure_row_read(runtime)?;
        if let LoadState::Stored { metadata, snapshot } = &self.state
            && !metadata.status.is_final()
        {
            let loaded = LoadedInstance::load_from_rows(runtime, &runtime.transactions, &self.id, metadata, snapshot)?;
            self.state = LoadState::Loaded(Box::new(loaded));
            runtime.publish_lifecycle_event(&self.id, Stage::Loaded);
        }
        Ok(())
    }

    pub fn describe_instance(&self, runtime: &RuntimeContext) -> Result<InstanceInfo> {
        let Some(metadata) = self.get_metadata() else {
            return Err(Error::not_found(ResourceKind::Instance, &self.id));
        };
        describe_instance(&runtime.transactions, &self.id, metadata, self.get_loaded_instance())
    }

    /// Whether a turn on `inputs` may compile a workflow or call a component, either of which can take long.
    pub fn may_block_thread(&mut self, runtime: &RuntimeContext, inputs: &[Input]) -> bool {
        // The turn reads the row again after an error, and handles that error.
        _ = self.ensure_row_read(runtime);
        let may_instance_block = match &self.state {
            LoadState::Loaded(loaded) => loaded.workflow.calls_components,
            LoadState::Stored { metadata, .. } if !metadata.status.is_final() => {
                let cached = metadata
                    .version
                    .and_then(|version| runtime.catalog.get_cached_version(version));
                may_version_block(cached)
            }
            LoadState::Stored { .. } | LoadState::Unread | LoadState::Absent => false,
        };
        may_instance_block || inputs.iter().any(|input| may_input_block(runtime, input))
    }
}

fn may_input_block(runtime: &RuntimeContext, input: &Input) -> bool {
    match input {
        Input::Command(Command::Start(start), _) => start.version.calls_components,
        Input::Message(_, OutboxMessage::Start(request)) => may_version_block(match request.version {
            VersionSelector::Validated(version) => runtime.catalog.get_cached_version(version),
            VersionSelector::Triggered | VersionSelector::Scheduled => {
                runtime.catalog.get_cached_current_version(&request.workflow)
            }
        }),
        other => other.is_migration(),
    }
}

/// `cached` is `None` for a version that must be compiled first.
fn may_version_block(cached: Option<Arc<Workflow>>) -> bool {
    cached.is_none_or(|workflow| workflow.calls_components)
}
