//! The three ways in which a host runs.

use crate::cluster::{CatalogNotice, ClusterSupervisor};
use crate::instance::{Command, Reply};
use crate::model::{Error, InstanceInfo, InvalidRequest, Result};
use crate::scheduler::{Driver, InlineDriver, PooledDriver, Scheduler};
use crate::storage::CommitHandle;
use std::sync::Arc;
use std::time::Duration;

pub enum Backend {
    Pooled(Arc<PooledDriver>),
    Clustered(Arc<ClusterSupervisor>),
    Inline(Arc<InlineDriver>),
}

impl Backend {
    /// Calls `read` with the current scheduler. A clustered host has a new one after each rejoin.
    pub fn with_scheduler<T>(&self, read: impl FnOnce(&Scheduler) -> T) -> T {
        match self {
            Self::Pooled(driver) => read(&driver.scheduler),
            Self::Clustered(cluster) => read(&cluster.get_node().driver.scheduler),
            Self::Inline(driver) => read(driver.get_scheduler()),
        }
    }

    pub async fn execute_command(&self, id: Arc<str>, command: Command) -> Result<Reply> {
        match self {
            Self::Pooled(driver) => driver.execute_command(id, command).await,
            Self::Clustered(cluster) => cluster.get_node().execute_command(id, command).await,
            Self::Inline(driver) => driver.execute_command(id, command),
        }
    }

    pub async fn wait_until_durable(&self, commit: CommitHandle) -> Result<()> {
        match self {
            Self::Pooled(_) | Self::Clustered(_) => commit.wait_until_durable().await,
            Self::Inline(driver) => driver.commit_pending_writes(),
        }
    }

    pub async fn wait_until_settled(&self, id: &str) -> Result<InstanceInfo> {
        match self {
            Self::Pooled(driver) => {
                let info = driver.scheduler.wait_until_settled(id).await?;
                info.ok_or_else(|| driver.scheduler.get_failure())
            }
            Self::Clustered(cluster) => cluster.get_node().wait_until_settled(id).await,
            Self::Inline(_) => Err(InvalidRequest::ManualHostCannotWait.into()),
        }
    }

    /// Waits until the instance `id`, whose start is in the outbox, can be read.
    pub async fn wait_until_created(&self, id: &str) -> Result<()> {
        match self {
            Self::Pooled(driver) => driver.scheduler.wait_until_created(id).await.map(drop),
            Self::Clustered(cluster) => cluster.get_node().wait_until_created(id).await,
            // Committing the start has also created the instance.
            Self::Inline(_) => Ok(()),
        }
    }

    pub async fn wait_until_stopped(&self) -> Error {
        match self {
            Self::Pooled(driver) => driver.scheduler.wait_until_stopped().await,
            Self::Clustered(cluster) => cluster.wait_until_stopped().await,
            Self::Inline(driver) => driver.get_scheduler().wait_until_stopped().await,
        }
    }

    /// Sends `notice` to the other hosts of a shared store.
    pub async fn broadcast_notice(&self, notice: CatalogNotice) {
        if let Self::Clustered(cluster) = self {
            cluster.get_node().broadcast_notice(notice).await;
        }
    }

    /// Rejects new commands, and waits up to `grace` for running tasks.
    pub async fn drain_tasks(&self, grace: Duration) {
        match self {
            Self::Pooled(driver) => driver.drain_tasks(grace).await,
            Self::Clustered(cluster) => cluster.leave_cluster(grace).await,
            Self::Inline(_) => {}
        }
    }

    /// Stops at once, as a crash would.
    pub fn stop_driver(&self) {
        match self {
            Self::Pooled(driver) => driver.stop_driver(Error::Stopped),
            Self::Clustered(cluster) => cluster.stop_supervisor(Error::Stopped),
            Self::Inline(driver) => driver.fail_host(Error::Stopped),
        }
    }
}
