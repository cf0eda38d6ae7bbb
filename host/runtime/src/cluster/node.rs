//! Routing a request to the host that runs its instance.

use super::coordinator::ShardCoordinator;
use super::rpc_client::RpcClient;
use super::rpc_message::{CatalogNotice, RemoteError, RpcRequest, RpcResponse};
use crate::instance::{Command, Reply};
use crate::model::{InstanceInfo, Result, get_shard};
use crate::scheduler::{Driver, PooledDriver, Submission};
use crate::storage::run_blocking_io;
use futures_util::future::join_all;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use wend_store::{Address, ClusterSession, RPC_TIMEOUT};

/// A remote wait is requested again after this long, in case the owner has stopped.
pub const REMOTE_WAIT_TIMEOUT: Duration = Duration::from_secs(3);

/// This host, for the duration of one lease.
pub struct ClusterNode {
    pub driver: Arc<PooledDriver>,
    pub(super) session: Arc<dyn ClusterSession>,
    pub(super) rpc_client: RpcClient,
    /// The RPCs of other hosts that have no response yet.
    pub(super) served_rpc_count: AtomicUsize,
}

impl ClusterNode {
    pub(super) fn new(driver: Arc<PooledDriver>, session: Arc<dyn ClusterSession>) -> Self {
        Self {
            driver,
            rpc_client: RpcClient::new(session.clone()),
            session,
            served_rpc_count: AtomicUsize::new(0),
        }
    }

    pub(super) fn get_coordinator(&self) -> ShardCoordinator<'_, Arc<PooledDriver>> {
        ShardCoordinator {
            driver: &self.driver,
            session: &self.session,
        }
    }

    /// Runs a client's `command` on the instance `id`, and returns once its effect is durable.
    pub async fn execute_command(&self, id: Arc<str>, command: Command) -> Result<Reply> {
        self.driver.scheduler.check_health()?;
        self.route_command(id, command).await
    }

    /// As [`execute_command`](Self::execute_command), but a leaving host forwards `command` to the next owner.
    pub(super) async fn route_command(&self, id: Arc<str>, command: Command) -> Result<Reply> {
        let scheduler = &self.driver.scheduler;
        let _permit = scheduler.admit_command(&command)?;
        match self.driver.submit_command(id.clone(), command) {
            Submission::Accepted(receiver) => scheduler.receive_reply(receiver).await,
            Submission::NotOwner(command) => self.forward_command(id, command).await,
        }
    }

    async fn forward_command(&self, id: Arc<str>, command: Command) -> Result<Reply> {
        // The owner reads the version from the store, and this reference keeps it there until the response.
        let version = match &command {
            Command::Start(start) => Some(start.version.clone()),
            Command::Migrate(migration) => Some(migration.target.clone()),
            Command::Send(_) | Command::Signal(_) | Command::Purge(_) => None,
        };
        let transactions = &self.driver.scheduler.runtime.transactions;
        if let Some(version) = &version
            && !version.is_stored(transactions)
        {
            let ((), commit) = transactions.run_transaction(|transaction| version.store_version(transaction))?;
            commit.wait_until_durable().await?;
        }
        let request = RpcRequest::Command(id.clone(), command.into());
        match self.call_host(get_owner_address(&id), request, RPC_TIMEOUT).await? {
            RpcResponse::Reply(reply) => reply.into_reply(),
            RpcResponse::Error(error) => Err(error.into()),
            RpcResponse::Done | RpcResponse::TimedOut => {
                let cause = format!("the host that runs instance {id:?} did not respond within {RPC_TIMEOUT:?}");
                Err(wend_store::Error::Unavailable(cause).into())
            }
        }
    }

    /// Waits until the instance `id` has ended or faulted, on whichever host.
    pub async fn wait_until_settled(&self, id: &str) -> Result<InstanceInfo> {
        loop {
            if let Some(info) = self.driver.scheduler.wait_until_settled(id).await? {
                return Ok(info);
            }
            if let RpcResponse::Reply(reply) = self.wait_at_owner(id, RpcRequest::WaitUntilSettled(id.into())).await? {
                return Ok(reply.into_reply()?.info);
            }
        }
    }

    /// Waits until the instance `id` can be read, on whichever host it is created.
    pub async fn wait_until_created(&self, id: &str) -> Result<()> {
        while self.driver.scheduler.wait_until_created(id).await?.is_none() {
            if let RpcResponse::Done = self.wait_at_owner(id, RpcRequest::WaitUntilCreated(id.into())).await? {
                break;
            }
        }
        Ok(())
    }

    async fn wait_at_owner(&self, id: &str, request: RpcRequest) -> Result<RpcResponse> {
        match self
            .call_host(get_owner_address(id), request, REMOTE_WAIT_TIMEOUT)
            .await?
        {
            // The owner has lost its lease, and the shard's next owner can respond.
            RpcResponse::Error(RemoteError::Unavailable(_)) => Ok(RpcResponse::TimedOut),
            RpcResponse::Error(error) => Err(error.into()),
            response => Ok(response),
        }
    }

    /// Sends `notice` to every other working host, and returns once each has responded or timed out.
    pub async fn broadcast_notice(&self, notice: CatalogNotice) {
        let peers = run_blocking_io(|| self.session.list_peers()).unwrap_or_default();
        let own_address = self.session.get_local_peer().address;
        let others = peers
            .iter()
            .filter(|peer| peer.accepts_shards && peer.address != own_address);
        join_all(others.map(|peer| self.call_host(peer.address, RpcRequest::Notice(notice), RPC_TIMEOUT))).await;
    }

    /// Fails only if this host stops first.
    async fn call_host(&self, address: Address, request: RpcRequest, timeout: Duration) -> Result<RpcResponse> {
        tokio::select! {
            biased;
            failure = self.driver.scheduler.wait_until_stopped() => Err(failure),
            response = self.rpc_client.send_request(address, request, timeout) => Ok(response),
        }
    }
}

/// A request to this address waits in the store while the shard has no owner.
fn get_owner_address(id: &str) -> Address {
    Address::from_shard(get_shard(id))
}
