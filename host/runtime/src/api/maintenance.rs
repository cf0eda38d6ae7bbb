//! Garbage collection and backups.

use super::host::Host;
use crate::admin::{Collected, collect_unused_versions, write_backup_rows};
use crate::cluster::CatalogNotice;
use crate::model::Result;
use crate::scheduler::purge_expired_instances;
use crate::services::purge_tombstones;
use std::io::Write;

impl Host {
    /// Deletes ended instances that are past their retention, and then the versions of workflows and plugins that are
    /// neither current nor used by a remaining instance.
    pub async fn gc(&self) -> Result<Collected> {
        let backend = self.get_backend();
        let instances =
            purge_expired_instances(&self.runtime, |id, command| backend.execute_command(id, command)).await?;
        if let Some(commit) = self.run_blocking_work(purge_tombstones).await? {
            backend.wait_until_durable(commit).await?;
        }
        backend.broadcast_notice(CatalogNotice::GcStarting).await;
        let (collected, commit) = self.run_blocking_work(collect_unused_versions).await?;
        backend.wait_until_durable(commit).await?;
        Ok(Collected { instances, ..collected })
    }

    /// Writes the whole store to `out`, as it is when the backup ends. Instances continue to run meanwhile.
    ///
    /// # Errors
    /// `out` fails, or another backup is in progress. [`restore`](crate::restore) then rejects the partial output.
    pub async fn backup<W: Write + Send + 'static>(&self, out: W) -> Result<W> {
        let (writer, commit) = self
            .run_blocking_work(move |runtime| write_backup_rows(runtime, out))
            .await?;
        // Until its last writes are durable, the backup may contain rows that the store never will.
        self.get_backend().wait_until_durable(commit).await?;
        self.run_blocking_work(move |_| writer.write_trailer()).await
    }
}
