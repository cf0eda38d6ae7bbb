//! The data types that are stored or that the API returns, and the errors. Nothing here performs I/O.

mod binding_kind;
mod binding_specs;
mod error;
mod ids;
mod instance_info;
mod instance_metadata;
mod lifecycle;
mod names;
mod outbox;
mod scheduled_workflow;
mod slots;
mod start_context;
mod start_request;
mod status;
pub(crate) mod v1;

pub(crate) use binding_kind::BindingKind;
pub(crate) use binding_specs::reject_rule;
pub use binding_specs::{CatchUp, Overlap, ScheduleSpec, TriggerSpec};
pub use error::conflict::{Conflict, WorkflowProblem};
pub use error::host_error::{Error, InternalError, NotFound, Overload, ResourceKind, Result};
pub use error::invalid_request::{InvalidRequest, NameKind, ValueKind};
pub(crate) use ids::{derive_callee_id, get_root_id, get_shard, hash_parts};
pub use instance_info::{FaultedStep, InstanceInfo, Waiting};
pub(crate) use instance_metadata::{
    BranchState, InstanceMetadata, StoredOutput, UNREADABLE_FAULT_CODE, decode_instance_row,
};
pub use lifecycle::{Lifecycle, Stage};
pub(crate) use names::{MAX_ID_BYTES, is_storable_name, serialize_value, validate_name};
pub(crate) use outbox::{CALL_OPERATION, OutboxEntry, OutboxMessage, ReplyAddress};
pub(crate) use scheduled_workflow::{WorkflowOrigin, generate_step_source, get_index_group, get_scheduled_workflow};
pub(crate) use slots::{SlotFilter, find_first_slot, find_next_slot, format_slot};
pub(crate) use start_context::{SemaphoreKind, SemaphoreRef, StartContext};
pub(crate) use start_request::{StartRequest, VersionSelector};
pub use status::Status;
