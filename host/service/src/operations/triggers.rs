//! Operations on triggers and events.

use crate::authorization::{Action, Resource};
use crate::error::Result;
use crate::service::Service;
use wend_host::{Dispatched, Event, Firing, Page, TriggerInfo, TriggerSpec};

impl Service {
    /// Lists up to `limit` triggers by name, from the cursor `after`.
    pub async fn list_triggers(&self, after: Option<String>, limit: usize) -> Result<Page<TriggerInfo>> {
        self.run_query(Resource::Triggers, move |reader| {
            reader.triggers(after.as_deref(), limit)
        })
        .await
    }

    pub async fn get_trigger(&self, name: &str) -> Result<TriggerInfo> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Trigger(name), move |reader| reader.trigger(&owned_name))
            .await
    }

    /// Returns the outcomes of the last `limit` events that trigger `name` matched, newest first.
    pub async fn get_trigger_log(&self, name: &str, limit: usize) -> Result<Vec<Firing>> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Trigger(name), move |reader| {
            reader.trigger_log(&owned_name, limit)
        })
        .await
    }

    /// Creates or replaces trigger `name`.
    pub async fn put_trigger(&self, name: &str, spec: TriggerSpec) -> Result<TriggerInfo> {
        let host = self.authorize_operation(Action::Deploy, Resource::Trigger(name))?;
        Ok(host.put_trigger(name, spec).await?)
    }

    /// Removes trigger `name` and its log. Its instances continue.
    pub async fn remove_trigger(&self, name: &str) -> Result<()> {
        let host = self.authorize_operation(Action::Deploy, Resource::Trigger(name))?;
        Ok(host.remove_trigger(name).await?)
    }

    /// Dispatches `event` to the matching triggers. Returns `None` if it duplicates an earlier event.
    pub async fn emit_event(&self, event: Event) -> Result<Option<Dispatched>> {
        let host = self.authorize_operation(Action::Send, Resource::EventType(&event.kind))?;
        Ok(host.dispatch_event(event).await?)
    }
}
