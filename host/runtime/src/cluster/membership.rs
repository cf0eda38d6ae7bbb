//! The cluster thread's loop for the duration of one lease.

use super::node::ClusterNode;
use crate::context::RuntimeContext;
use crate::model::{Error, Result};
use crate::scheduler::PooledDriver;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// The longest wait for a notification from the store.
const MAX_NOTIFICATION_WAIT: Duration = Duration::from_secs(1);
/// How long a leaving host stays to respond to the RPCs that it has received.
const RPC_DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Membership {
    pub node: Arc<ClusterNode>,
    /// Reading the catalog may compile plugins, so it runs outside the loop.
    catalog_sync: Option<JoinHandle<()>>,
}

impl Membership {
    /// Starts a scheduler on the session that the transaction manager of `runtime` has joined.
    pub fn start_membership(runtime: &Arc<RuntimeContext>, tokio: &Handle) -> Result<Self> {
        let session = runtime.transactions.committed.get_session().ok_or(Error::Stopped)?;
        let driver = PooledDriver::start_driver(runtime.clone(), tokio.clone())?;
        let node = Arc::new(ClusterNode::new(driver, session));
        if let Err(failure) = node.get_coordinator().start_accepting_shards(Instant::now()) {
            return Err(node.driver.stop_driver_and_join_threads(failure));
        }
        Ok(Self {
            node,
            catalog_sync: None,
        })
    }

    /// Returns when the session fails, or after the host has left because `leave_grace` was set.
    pub fn run_until_end(&mut self, leave_grace: &OnceLock<Duration>) -> Result<()> {
        loop {
            if let Some(&grace) = leave_grace.get() {
                return self.leave_cluster(grace);
            }
            self.process_messages()?;
            let may_peers_have_changed = self.wait_for_notification(None)?;
            if may_peers_have_changed {
                self.node.get_coordinator().rebalance_shards(Instant::now())?;
                self.start_catalog_sync();
            }
        }
    }

    fn process_messages(&self) -> Result<()> {
        let coordinator = self.node.get_coordinator();
        for payload in coordinator.receive_messages()? {
            self.node.handle_rpc_message(&payload);
        }
        coordinator.continue_handover(Instant::now())
    }

    /// Waits for a message, a drained shard, a handover's abort time or `deadline`. Returns whether to read the peers.
    fn wait_for_notification(&self, deadline: Option<Instant>) -> Result<bool> {
        let abort_time = self.node.driver.scheduler.state.lock().get_next_abort_time();
        let now = Instant::now();
        let wake_time = abort_time
            .into_iter()
            .chain(deadline)
            .fold(now + MAX_NOTIFICATION_WAIT, Instant::min);
        Ok(self
            .node
            .session
            .wait_for_messages(wake_time.saturating_duration_since(now))?)
    }

    /// A host that changes the catalog notifies the others. This covers one that stopped before it could.
    fn start_catalog_sync(&mut self) {
        if self.catalog_sync.as_ref().is_some_and(|sync| !sync.is_finished()) {
            return;
        }
        let runtime = self.node.driver.scheduler.runtime.clone();
        self.catalog_sync = Some(self.node.driver.tokio.spawn_blocking(move || {
            if let Err(error) = runtime.catalog.synchronize_with_store(&runtime.transactions)
                && !error.is_outage()
            {
                tracing::error!("the deployments in the store cannot be read: {error}");
            }
        }));
    }

    fn leave_cluster(&self, grace: Duration) -> Result<()> {
        self.node
            .get_coordinator()
            .stop_accepting_shards(Instant::now().checked_add(grace))?;
        self.process_messages()?;
        while !self
            .node
            .driver
            .scheduler
            .state
            .lock()
            .list_draining_shards()
            .is_empty()
        {
            self.wait_for_notification(None)?;
            self.process_messages()?;
        }
        let deadline = Instant::now() + RPC_DRAIN_TIMEOUT;
        while self.node.is_serving_rpcs() && Instant::now() < deadline {
            self.wait_for_notification(Some(deadline))?;
            self.process_messages()?;
        }
        Ok(self.node.session.leave_cluster()?)
    }
}
