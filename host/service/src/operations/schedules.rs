//! Operations on schedules.

use crate::authorization::{Action, Resource};
use crate::error::Result;
use crate::service::Service;
use wend_host::{Firing, Page, ScheduleInfo, ScheduleSpec, Timestamp};

impl Service {
    /// Lists up to `limit` schedules by name, from the cursor `after`.
    pub async fn list_schedules(&self, after: Option<String>, limit: usize) -> Result<Page<ScheduleInfo>> {
        self.run_query(Resource::Schedules, move |reader| {
            reader.schedules(after.as_deref(), limit)
        })
        .await
    }

    pub async fn get_schedule(&self, name: &str) -> Result<ScheduleInfo> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Schedule(name), move |reader| reader.schedule(&owned_name))
            .await
    }

    /// Returns the outcomes of the last `limit` slots of schedule `name`, newest first.
    pub async fn get_schedule_log(&self, name: &str, limit: usize) -> Result<Vec<Firing>> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Schedule(name), move |reader| {
            reader.schedule_log(&owned_name, limit)
        })
        .await
    }

    /// Creates or replaces schedule `name`.
    pub async fn put_schedule(&self, name: &str, spec: ScheduleSpec) -> Result<ScheduleInfo> {
        let host = self.authorize_operation(Action::Deploy, Resource::Schedule(name))?;
        Ok(host.put_schedule(name, spec).await?)
    }

    /// Removes schedule `name` and its log. Its instances continue.
    pub async fn remove_schedule(&self, name: &str) -> Result<()> {
        let host = self.authorize_operation(Action::Deploy, Resource::Schedule(name))?;
        Ok(host.remove_schedule(name).await?)
    }

    /// Pauses schedule `name`. Slots that fall due while it is paused never run.
    pub async fn pause_schedule(&self, name: &str) -> Result<ScheduleInfo> {
        let host = self.authorize_operation(Action::Control, Resource::Schedule(name))?;
        Ok(host.pause_schedule(name, true).await?)
    }

    pub async fn resume_schedule(&self, name: &str) -> Result<ScheduleInfo> {
        let host = self.authorize_operation(Action::Control, Resource::Schedule(name))?;
        Ok(host.pause_schedule(name, false).await?)
    }

    /// Starts a run of schedule `name` now, even if it is paused, and returns the started instances' ids.
    pub async fn run_schedule(&self, name: &str) -> Result<Vec<String>> {
        let host = self.authorize_operation(Action::Start, Resource::Schedule(name))?;
        Ok(host.run_schedule(name).await?)
    }

    /// Runs the slots of schedule `name` in `from..=to` that have not run, and returns the started instances' ids.
    /// The default for `to` is the current time.
    pub async fn backfill_schedule(&self, name: &str, from: Timestamp, to: Option<Timestamp>) -> Result<Vec<String>> {
        let host = self.authorize_operation(Action::Start, Resource::Schedule(name))?;
        let to = to.unwrap_or_else(|| host.now());
        Ok(host.backfill(name, from, to).await?)
    }
}
