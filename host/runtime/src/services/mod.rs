//! The state that instances share: semaphores, records, events, triggers and schedules. Each operation is a function of
//! a transaction, so it commits atomically with the turn that requested it, and it locks only the keys that it uses.

mod backlog;
mod binding_update;
mod bindings;
mod command;
mod declared_bindings;
mod deployment;
mod events;
mod firing_plan;
mod overlap;
mod records;
mod schedules;
mod semaphore;
pub(crate) mod v1;
mod watched_files;

pub(crate) use backlog::{
    Backlog, DeferredStart, defer_start, release_backlog, wake_backlogs, wake_backlogs_at_startup,
};
pub(crate) use binding_update::{remove_binding, store_binding};
pub(crate) use bindings::{BindingRecord, read_binding};
pub use bindings::{Firing, ScheduleInfo, TriggerInfo};
pub(crate) use command::ServiceCommand;
pub(crate) use deployment::{delete_upload, deploy_workflow, undeploy_workflow};
pub use events::{Deferral, Dispatched, Event};
pub(crate) use events::{ValidatedEvent, expire_event_id};
pub(crate) use overlap::read_concurrency_semaphore;
pub use records::Record;
pub(crate) use records::{RecordWrite, purge_tombstones, validate_record_name};
pub(crate) use schedules::{backfill_schedule, fire_schedule, run_schedule_now, set_paused};
pub(crate) use semaphore::{Membership, acquire_permit, find_permit_holder, get_workflow_semaphore, release_permit};
pub(crate) use watched_files::{mark_deleted_files, record_watched_file};
