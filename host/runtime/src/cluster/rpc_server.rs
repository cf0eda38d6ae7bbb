//! Serving the requests of other hosts.

use super::node::{ClusterNode, REMOTE_WAIT_TIMEOUT};
use super::rpc_message::{CatalogNotice, RemoteCommand, RpcMessage, RpcRequest, RpcResponse};
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::instance::{Command, CommandOutcome, MigrateCommand, Reply, StartCommand};
use crate::model::Result;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use tokio::time::timeout;
use wend_engine::Digest;
use wend_engine::codec;
use wend_store::Address;

impl ClusterNode {
    pub(super) fn handle_rpc_message(self: &Arc<Self>, payload: &[u8]) {
        match codec::decode_record(payload) {
            Ok(RpcMessage::Request {
                reply_to,
                number,
                request,
            }) => {
                self.served_rpc_count.fetch_add(1, SeqCst);
                self.driver
                    .tokio
                    .spawn(self.clone().respond_to_request(Address(reply_to), number, request));
            }
            Ok(RpcMessage::Response { number, response }) => self.rpc_client.complete_request(number, response),
            Err(error) => tracing::error!("a message from another host is dropped: {error}"),
        }
    }

    pub(super) fn is_serving_rpcs(&self) -> bool {
        self.served_rpc_count.load(SeqCst) > 0
    }

    async fn respond_to_request(self: Arc<Self>, reply_to: Address, number: u64, request: RpcRequest) {
        let response = self
            .execute_request(request)
            .await
            .unwrap_or_else(|error| RpcResponse::Error(error.into()));
        self.session.send_message(
            reply_to,
            codec::encode_record(&RpcMessage::Response { number, response }),
        );
        let was_last = self.served_rpc_count.fetch_sub(1, SeqCst) == 1;
        // A leaving host waits for this.
        if was_last && self.driver.scheduler.check_health().is_err() {
            self.session.interrupt_wait();
        }
    }

    async fn execute_request(&self, request: RpcRequest) -> Result<RpcResponse> {
        let scheduler = &self.driver.scheduler;
        match request {
            RpcRequest::Command(id, command) => {
                let command = resolve_command(&scheduler.runtime, command).await?;
                Ok(RpcResponse::Reply(self.route_command(id, command).await?.into()))
            }
            RpcRequest::WaitUntilSettled(id) => {
                let result = timeout(REMOTE_WAIT_TIMEOUT, scheduler.wait_until_settled(&id)).await;
                Ok(match result.unwrap_or(Ok(None))? {
                    Some(info) => RpcResponse::Reply(
                        Reply {
                            info,
                            outcome: CommandOutcome::Unchanged,
                        }
                        .into(),
                    ),
                    None => RpcResponse::TimedOut,
                })
            }
            RpcRequest::WaitUntilCreated(id) => {
                let result = timeout(REMOTE_WAIT_TIMEOUT, scheduler.wait_until_created(&id)).await;
                Ok(match result.unwrap_or(Ok(None))? {
                    Some(()) => RpcResponse::Done,
                    None => RpcResponse::TimedOut,
                })
            }
            RpcRequest::Notice(notice) => {
                scheduler
                    .runtime
                    .run_blocking_work(move |runtime| apply_notice(runtime, notice))
                    .await?;
                Ok(RpcResponse::Done)
            }
        }
    }
}

fn apply_notice(runtime: &RuntimeContext, notice: CatalogNotice) -> Result<()> {
    match notice {
        CatalogNotice::Changed => runtime.catalog.synchronize_with_store(&runtime.transactions),
        CatalogNotice::GcStarting => runtime.catalog.begin_gc(&runtime.transactions).map(drop),
    }
}

/// Loads the workflow version that `command` names by its digest.
async fn resolve_command(runtime: &Arc<RuntimeContext>, command: RemoteCommand) -> Result<Command> {
    Ok(match command {
        RemoteCommand::Start {
            request,
            version,
            messages,
        } => Command::Start(StartCommand {
            request,
            version: load_version(runtime, version).await?,
            messages,
        }),
        RemoteCommand::Send(message) => Command::Send(message),
        RemoteCommand::Signal(signal) => Command::Signal(signal),
        RemoteCommand::Migrate { target, is_dry_run } => Command::Migrate(MigrateCommand {
            target: load_version(runtime, target).await?,
            is_dry_run,
        }),
        RemoteCommand::Purge(cutoff) => Command::Purge(cutoff),
    })
}

async fn load_version(runtime: &Arc<RuntimeContext>, digest: Digest) -> Result<Arc<Workflow>> {
    if let Some(workflow) = runtime.catalog.get_cached_version(digest) {
        return Ok(workflow);
    }
    runtime
        .run_blocking_work(move |runtime| runtime.catalog.load_version(&runtime.transactions, digest))
        .await
}
