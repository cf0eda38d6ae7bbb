//! Rejoining the cluster. After a failed commit or a lost lease, the state in memory may be ahead of or behind the
//! store. So the host drops all of it, joins again and starts a new scheduler, exactly as after a restart.

use super::membership::Membership;
use super::node::ClusterNode;
use crate::context::RuntimeContext;
use crate::model::{Error, Result};
use parking_lot::RwLock;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::{runtime::Handle, sync::watch};
use wend_store::Store;

const REJOIN_INTERVAL: Duration = Duration::from_millis(250);

pub struct ClusterSupervisor {
    runtime: Arc<RuntimeContext>,
    tokio: Handle,
    /// The node of the current lease or, between leases, of the last one, which rejects every request.
    node: RwLock<Arc<ClusterNode>>,
    /// Set to make the host leave. The value is how long running tasks may continue.
    leave_grace: OnceLock<Duration>,
    stop_reason: watch::Sender<Option<Error>>,
}

impl ClusterSupervisor {
    /// The transaction manager of `runtime` must have joined `store`.
    pub fn start_supervisor(runtime: Arc<RuntimeContext>, store: Box<dyn Store>) -> Result<Arc<Self>> {
        let tokio = Handle::current();
        let membership = Membership::start_membership(&runtime, &tokio)?;
        let supervisor = Arc::new(Self {
            runtime,
            tokio,
            node: RwLock::new(membership.node.clone()),
            leave_grace: OnceLock::new(),
            stop_reason: watch::Sender::new(None),
        });
        let owner = supervisor.clone();
        let thread = std::thread::Builder::new().name("wend-cluster".into());
        if let Err(error) = thread.spawn(move || owner.stop_supervisor(owner.run_memberships(membership, &*store))) {
            supervisor.stop_supervisor(Error::Stopped);
            return Err(Error::from_system_error("start the cluster thread", error));
        }
        Ok(supervisor)
    }

    pub fn get_node(&self) -> Arc<ClusterNode> {
        self.node.read().clone()
    }

    /// Runs one membership after another, and returns the failure that ends the last.
    fn run_memberships(&self, mut membership: Membership, store: &dyn Store) -> Error {
        loop {
            let end = membership
                .run_until_end(&self.leave_grace)
                .err()
                .unwrap_or(Error::Stopped);
            let failure = membership.node.driver.stop_driver_and_join_threads(end);
            membership = match self.rejoin_after_outage(failure, store) {
                Ok(next) => next,
                Err(reason) => return reason,
            };
            *self.node.write() = membership.node.clone();
        }
    }

    /// Tries to join for as long as `failure`, and each later one, is an outage.
    fn rejoin_after_outage(&self, mut failure: Error, store: &dyn Store) -> Result<Membership> {
        let mut logged_message = String::new();
        while failure.is_outage() && self.leave_grace.get().is_none() {
            if logged_message != failure.to_string() {
                logged_message = failure.to_string();
                tracing::warn!("{logged_message}; requests are rejected until this host has joined again");
            }
            std::thread::sleep(REJOIN_INTERVAL);
            match self.join_store(store) {
                Ok(membership) => {
                    tracing::info!("this host has joined again");
                    return Ok(membership);
                }
                Err(next_failure) => failure = next_failure,
            }
        }
        Err(failure)
    }

    fn join_store(&self, store: &dyn Store) -> Result<Membership> {
        let session = store.join()?.ok_or(Error::Stopped)?;
        self.runtime.transactions.reopen_store(session)?;
        self.runtime
            .initialize_store()
            .and_then(|()| Membership::start_membership(&self.runtime, &self.tokio))
            .inspect_err(|failure| self.runtime.transactions.fail_transactions(failure.clone()))
    }

    /// Hands over every shard and releases the lease. Running tasks may continue for `grace`.
    pub async fn leave_cluster(&self, grace: Duration) {
        _ = self.leave_grace.set(grace);
        let node = self.get_node();
        node.driver.begin_drain();
        node.session.interrupt_wait();
        node.driver.scheduler.wait_until_stopped().await;
    }

    /// Stops permanently with `reason`, as a crash would.
    pub fn stop_supervisor(&self, reason: Error) {
        _ = self.leave_grace.set(Duration::ZERO);
        self.get_node().driver.stop_driver(reason.clone());
        self.stop_reason
            .send_modify(|first_reason| _ = first_reason.get_or_insert(reason));
    }

    pub async fn wait_until_stopped(&self) -> Error {
        _ = self.stop_reason.subscribe().wait_for(Option::is_some).await;
        self.stop_reason.borrow().clone().unwrap_or(Error::Stopped)
    }
}
