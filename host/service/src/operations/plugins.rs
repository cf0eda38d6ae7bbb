//! Operations on plugins.

use crate::authorization::{Action, Resource};
use crate::error::Result;
use crate::service::Service;
use std::sync::Arc;
use wend_host::sandbox::Component;
use wend_host::{Host, Plugin, PluginProblem, Plugins};

/// A snapshot of the installed plugins.
#[non_exhaustive]
pub struct PluginInventory {
    pub plugins: Arc<Plugins>,
    /// The plugins that are WebAssembly components. The others are linked into the host.
    pub components: Vec<Arc<Component>>,
    /// The files in the plugin directories that failed to load.
    pub problems: Vec<PluginProblem>,
}

impl PluginInventory {
    /// Finds the component that implements `plugin`. A plugin that is linked into the host has none.
    pub fn find_component(&self, plugin: &dyn Plugin) -> Option<&Arc<Component>> {
        let digest = plugin.digest();
        self.components.iter().find(|component| component.digest() == digest)
    }
}

/// What an upload does if the plugin would break a deployed workflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UploadPolicy {
    RejectBreaking,
    Force,
}

impl Service {
    pub async fn list_plugins(&self) -> Result<PluginInventory> {
        let library = self.authorize_operation(Action::Read, Resource::Plugins)?.library();
        Ok(PluginInventory {
            plugins: library.plugins(),
            components: library.components(),
            problems: library.problems(),
        })
    }

    /// Stores and installs the component `bytes`, replacing any previous upload with the same name.
    pub async fn upload_plugin(&self, bytes: Vec<u8>, policy: UploadPolicy) -> Result<Arc<Component>> {
        let host = self.authorize_operation(Action::Deploy, Resource::Plugins)?;
        let component = match policy {
            UploadPolicy::RejectBreaking => host.upload_plugin(bytes).await?,
            UploadPolicy::Force => host.force_upload_plugin(bytes).await?,
        };
        Ok(component)
    }

    /// Uninstalls the uploaded plugin `name`. Running instances continue to use it.
    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        let host = self.authorize_operation(Action::Deploy, Resource::Plugin(name))?;
        Ok(host.remove_plugin(name).await?)
    }

    /// Rereads the plugin directories. An unreadable directory is an error, and its loaded plugins stay installed.
    pub async fn reload_plugins(&self) -> Result<()> {
        let host = self.authorize_operation(Action::Administer, Resource::Plugins)?;
        Ok(host.reload_plugins().await?)
    }
}

/// Rereads the plugin directories, so that an operation uses a plugin that was copied there since the last poll.
pub(super) async fn refresh_plugins(host: &Host) {
    // The directory watcher logs an unreadable directory, so the operation continues with the loaded plugins.
    _ = host.reload_plugins().await;
}
