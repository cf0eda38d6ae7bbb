//! The runtime's implementation of the interface that the engine calls during a turn.

use super::operations::registry;
use crate::context::RuntimeContext;
use crate::model::{InstanceMetadata, Result};
use crate::storage::{ReadRows, StoreKey, report_malformed_key};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wend_engine::{OperationKind, ReadError, TurnEnvironment};
use wend_sdk::{Timestamp, json};
use wend_store::Row;

/// A time-sliced turn yields after this long, so that slow plugins cannot delay a cancel or other instances.
const TIME_SLICE: Duration = Duration::from_millis(100);

pub(super) struct RuntimeEnvironment<'a, R> {
    runtime: &'a RuntimeContext,
    rows: &'a R,
    id: &'a Arc<str>,
    workflow: Arc<str>,
    started_at: Timestamp,
    scheduled_at: Option<Arc<str>>,
    /// `None` if the turn is not time-sliced.
    slice_started_at: Option<Instant>,
}

impl<'a, R> RuntimeEnvironment<'a, R> {
    pub fn new(runtime: &'a RuntimeContext, rows: &'a R, id: &'a Arc<str>, metadata: &InstanceMetadata) -> Self {
        let start_context = metadata.start_context.as_ref();
        Self {
            runtime,
            rows,
            id,
            workflow: metadata.workflow.clone(),
            started_at: metadata.created_at,
            scheduled_at: start_context.and_then(|context| context.scheduled_at.clone()),
            slice_started_at: None,
        }
    }

    pub fn start_time_slice(&mut self) {
        self.slice_started_at = Some(Instant::now());
    }
}

/// The data rows of the instance `id` whose data key starts with `prefix`, each by its data key.
pub fn scan_instance_data(rows: &impl ReadRows, id: &str, prefix: &[u8]) -> Result<Vec<Row>> {
    let scan = StoreKey::InstanceData { id, data_key: prefix }.to_prefix_scan();
    let mut data_rows = Vec::new();
    for (key, value) in rows.scan_rows(&scan)? {
        let StoreKey::InstanceData { data_key, .. } = StoreKey::decode(&key)? else {
            return Err(report_malformed_key(&key));
        };
        data_rows.push((data_key.to_vec(), value));
    }
    Ok(data_rows)
}

impl<R: ReadRows> TurnEnvironment for RuntimeEnvironment<'_, R> {
    fn get_row(&self, data_key: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        Ok(self.rows.read_row(StoreKey::InstanceData { id: self.id, data_key })?)
    }

    fn scan_rows(&self, prefix: &[u8]) -> Result<Vec<Row>, ReadError> {
        Ok(scan_instance_data(self.rows, self.id, prefix)?)
    }

    fn get_operation_kind(&self, operation: &str) -> OperationKind {
        registry::get_operation_kind(operation)
    }

    fn get_instance_json(&self) -> String {
        let started_at = format!("{:.3}", jiff::Timestamp::from(self.started_at));
        json!({"id": self.id, "workflow": self.workflow, "started_at": started_at, "scheduled_at": self.scheduled_at})
            .to_string()
    }

    fn get_inbox_capacity(&self) -> u64 {
        self.runtime.config.max_inbox
    }

    fn is_time_slice_expired(&self) -> bool {
        self.slice_started_at
            .is_some_and(|started_at| started_at.elapsed() > TIME_SLICE)
    }

    fn notify_activity_call(&self, step: &Arc<str>, activity: &str, call: &'static str) {
        self.runtime.publish_activity_call(self.id, step, activity, call);
    }

    fn should_reload_between_calls(&self) -> bool {
        self.runtime.config.reloads_between_calls
    }
}
