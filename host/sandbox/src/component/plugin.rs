//! The implementation of the engine's [`Plugin`] trait for a component.

use super::loaded::Component;
use crate::policy::{GrantScope, Origin};
use crate::wasm::{CallPermit, GuestInstance};
use std::sync::Arc;
use wend_engine::{Digest, Plugin, TaskExecutor};
use wend_sdk::raw::{Call, Guest, Host, Reply};
use wend_sdk::{Fault, Problem, descriptor::Descriptor};

impl Plugin for Component {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn into_task_executor(self: Arc<Self>) -> Option<Arc<dyn TaskExecutor>> {
        Some(self)
    }

    fn digest(&self) -> Option<Digest> {
        Some(self.build.digest)
    }

    fn sha256(&self) -> Option<&str> {
        Some(self.build.get_sha256().as_hex())
    }

    fn is_built_in(&self) -> bool {
        self.origin == Origin::BuiltIn
    }

    fn origin(&self) -> &str {
        self.origin.as_str()
    }

    fn permit(&self, operation: &str) -> Result<(), Fault> {
        let is_listed_in = |operations: &[String]| operations.iter().any(|listed| listed == operation);
        if !is_listed_in(&self.descriptor.needs.operations) {
            let name = &self.name;
            let message = format!("plugin `{name}` requested `{operation}` without declaring that it needs to");
            return Err(Fault::new("plugin.misuse", message));
        }
        if !is_listed_in(&self.grant.operations) {
            let action = format!("request `{operation}`");
            let grant_line = format!("operations = [{operation:?}]");
            return Err(self
                .grantee
                .create_denial_fault(&action, &grant_line, GrantScope::Remote));
        }
        Ok(())
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault> {
        let slot_count = self.get_linked_component()?.slot_count;
        match self.runtime.pool.try_acquire_retained_permit(slot_count) {
            Some(permit) => Ok(Box::new(self.create_instance(permit)?)),
            None => Ok(Box::new(PerCallGuest(self))),
        }
    }
}

impl Component {
    fn create_instance(&self, permit: CallPermit<'static>) -> Result<GuestInstance, Fault> {
        let linked = self.get_linked_component()?;
        GuestInstance::new(self.runtime, linked, self.name.clone(), self.limits, permit)
    }
}

/// A guest that creates an instance for each call, and so occupies no pool slot between calls. This is equivalent to a
/// retained instance, because the ABI preserves only the state that a call returns.
struct PerCallGuest(Arc<Component>);

impl PerCallGuest {
    fn create_instance(&self) -> Result<GuestInstance, Fault> {
        self.0.create_instance(self.0.runtime.pool.acquire_single_call_permit())
    }
}

impl Guest for PerCallGuest {
    fn call(&mut self, kind: &str, call: Call<'_>, host: &mut dyn Host) -> Result<Reply, Fault> {
        self.create_instance()?.call(kind, call, host)
    }

    fn validate(&mut self, kind: &str, properties: &str) -> Result<Vec<Problem>, Fault> {
        self.create_instance()?.validate(kind, properties)
    }

    fn migrate(&mut self, kind: &str, from_version: u32, state: &[u8]) -> Result<Vec<u8>, Fault> {
        self.create_instance()?.migrate(kind, from_version, state)
    }
}
