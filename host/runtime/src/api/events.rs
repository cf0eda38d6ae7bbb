//! Triggers, and the events that they match.

use super::host::Host;
use crate::catalog::ValidatedBinding;
use crate::model::{BindingKind, Result, TriggerSpec};
use crate::scheduler::Scheduler;
use crate::services::{Dispatched, Event, TriggerInfo, remove_binding, store_binding};

impl Host {
    /// Adds or changes the trigger `name`.
    ///
    /// # Errors
    /// The pattern or the `when` expression is invalid, or the workflow is not deployed.
    pub async fn put_trigger(&self, name: &str, spec: TriggerSpec) -> Result<TriggerInfo> {
        let binding = ValidatedBinding::from_trigger(name, &spec)?;
        let version = self
            .resolve_current_version(spec.workflow.as_deref().unwrap_or_default())
            .await?;
        TriggerSpec::check_target(&version.definition)?;
        self.run_exclusive_transaction(|transaction| {
            store_binding(&binding, transaction, &self.runtime, None, self.runtime.now())
        })
        .await?;
        self.trigger(name)
    }

    /// Removes the trigger `name` and its log. The instances that it has started continue.
    pub async fn remove_trigger(&self, name: &str) -> Result<()> {
        self.run_exclusive_transaction(|transaction| {
            remove_binding(BindingKind::Trigger, transaction, &self.runtime, name)
        })
        .await
    }

    /// Dispatches `event` to the triggers. Returns the ids of the instances that it starts, or `None` for a duplicate.
    pub async fn emit(&self, event: Event) -> Result<Option<Vec<String>>> {
        Ok(self.dispatch_event(event).await?.map(|dispatched| dispatched.instances))
    }

    /// As [`emit`](Self::emit), but also returns the starts that are deferred because their workflow is broken.
    pub async fn dispatch_event(&self, event: Event) -> Result<Option<Dispatched>> {
        self.get_backend().with_scheduler(Scheduler::check_capacity)?;
        let event = event.into_validated(Vec::new())?;
        let dispatched = self
            .run_transaction(|transaction| event.dispatch_event(transaction, &self.runtime, self.runtime.now()))
            .await?;
        if let Some(dispatched) = &dispatched {
            self.wait_until_visible(&dispatched.instances).await;
        }
        Ok(dispatched)
    }
}
