//! Operations on the host as a whole.

use crate::authorization::{Action, Resource};
use crate::error::Result;
use crate::service::Service;
use std::io::Write;
use wend_host::{Collected, Stats};

impl Service {
    /// Returns the host's counters since it started.
    pub async fn get_stats(&self) -> Result<Stats> {
        let host = self.authorize_operation(Action::Read, Resource::Host)?;
        Ok(host.stats())
    }

    /// Deletes expired instances and unused versions.
    pub async fn collect_garbage(&self) -> Result<Collected> {
        let host = self.authorize_operation(Action::Administer, Resource::Host)?;
        Ok(host.gc().await?)
    }

    /// Writes a backup of the store to `writer`, which may block.
    pub async fn write_backup<W: Write + Send + 'static>(&self, writer: W) -> Result<W> {
        let host = self.authorize_operation(Action::Administer, Resource::Host)?;
        Ok(host.backup(writer).await?)
    }
}
