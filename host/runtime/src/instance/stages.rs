//! The lifecycle events of a turn.

use super::turn_context::TurnContext;
use crate::model::{Stage, Status};

impl TurnContext<'_> {
    /// Adds to the outcome the events of a turn that wrote the instance with `status`.
    pub(super) fn record_status_change(&mut self, old_status: Option<Status>, status: Status) {
        let has_changed = old_status != Some(status);
        self.outcome.is_settled |= has_changed && status.is_settled();
        if !self.runtime.has_lifecycle_listener() {
            return;
        }
        let stages = &mut self.outcome.stages;
        if self.outcome.is_created {
            stages.push(Stage::Created);
        }
        if self.is_first_execution {
            stages.push(Stage::Started);
        }
        let was_stopped = matches!(old_status, Some(Status::Suspended | Status::Faulted));
        let has_run = matches!(
            status,
            Status::Running | Status::Waiting | Status::Completed | Status::Failed
        );
        if was_stopped && has_run {
            stages.push(Stage::Resumed);
        }
        stages.push(Stage::Persisted);
        // `Idled` is repeated after every turn, and `Faulted` for every new fault.
        if has_changed || status == Status::Waiting || self.outcome.is_settled {
            stages.extend(get_status_stage(status));
        }
    }
}

fn get_status_stage(status: Status) -> Option<Stage> {
    match status {
        Status::Running => None,
        Status::Waiting => Some(Stage::Idled),
        Status::Suspended => Some(Stage::Suspended),
        Status::Faulted => Some(Stage::Faulted),
        Status::Completed => Some(Stage::Completed),
        Status::Failed => Some(Stage::Failed),
        Status::Cancelled => Some(Stage::Cancelled),
        Status::Terminated => Some(Stage::Terminated),
    }
}
