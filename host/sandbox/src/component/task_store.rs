//! Creates a task's wasmtime store, with the access that its plugin has declared and been granted.

use super::loaded::Component;
use crate::outbound::{BodyBudget, HttpHooks, TaskHttpContext};
use crate::policy::GrantScope;
use crate::redaction::SecretRedactor;
use crate::wasm::{GuestState, WasiState};
use std::sync::Arc;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};
use wend_engine::{NetworkAccess, Task};
use wend_sdk::Fault;

impl Component {
    /// Fails with `grant.missing` if a declared variable or directory is not granted.
    pub(super) fn create_task_store(
        &self,
        task: &Task,
        network_access: NetworkAccess,
        redactor: &Arc<SecretRedactor>,
    ) -> Result<Store<GuestState>, Fault> {
        let mut store = GuestState::create_store(&self.runtime.engine, self.limits);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
        let needs = &self.descriptor.needs;
        if !needs.http.is_empty() {
            let context = TaskHttpContext {
                egress_policy: self.egress_policy.clone(),
                http_clients: self.http_clients.clone(),
                secrets: self.secrets.clone(),
                step_secrets: task.secrets.iter().map(Into::into).collect(),
                body_budget: BodyBudget::new(self.limits),
            };
            store.data_mut().http_hooks = HttpHooks::new(context, network_access);
        }
        if needs.env.is_empty() && needs.folders.is_empty() {
            return Ok(store);
        }
        let mut builder = WasiCtxBuilder::new();
        for name in &needs.env {
            self.add_variable(&mut builder, name)?;
        }
        for guest_path in &needs.folders {
            self.preopen_directory(&mut builder, guest_path)?;
        }
        store.data_mut().wasi = Some(WasiState::new(builder, redactor.clone()).into());
        Ok(store)
    }

    fn add_variable(&self, builder: &mut WasiCtxBuilder, name: &str) -> Result<(), Fault> {
        if !self.grant.env.iter().any(|granted| granted == name) {
            let action = format!("read the variable {name}");
            let grant_line = format!("env = [{name:?}]");
            return Err(self.grantee.create_denial_fault(&action, &grant_line, GrantScope::Full));
        }
        if let Ok(value) = std::env::var(name) {
            builder.env(name, value);
        }
        Ok(())
    }

    fn preopen_directory(&self, builder: &mut WasiCtxBuilder, guest_path: &str) -> Result<(), Fault> {
        let Some(directory) = self.grant.folders.get(guest_path) else {
            let action = format!("access the directory {guest_path}");
            let grant_line = format!("folders = {{ {guest_path:?} = {{ path = \"…\", write = false }} }}");
            return Err(self.grantee.create_denial_fault(&action, &grant_line, GrantScope::Full));
        };
        let permissions = if directory.write {
            FsPerms::ReadWrite
        } else {
            FsPerms::ReadOnly
        };
        if let Err(error) = builder.preopened_dir(&directory.path, guest_path, permissions) {
            let message = format!("{} cannot be opened: {error}", directory.path.display());
            return Err(Fault::new("grant.folder", message));
        }
        Ok(())
    }
}
