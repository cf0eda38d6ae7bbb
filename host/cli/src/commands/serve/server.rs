//! Starts the host and the HTTP server, and shuts them down on a signal.

use super::settings::ServerSettings;
use crate::config::ConfigArgs;
use crate::exit::{ExitStatus, OperationError, report_server_error};
use crate::shutdown::listen_for_shutdown;
use crate::storage::StorageArgs;
use crate::token::load_or_create_token;
use anyhow::{Context, Result, bail};
use std::time::Duration;
use wend_server::{DirectoryWatcher, Server};
use wend_service::{Authenticator, Service};

const MEMORY_RELEASE_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct ServeArgs {
    #[command(flatten)]
    storage: StorageArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    settings: ServerSettings,
}

pub fn run_server(args: ServeArgs) -> ExitStatus {
    match start_runtime_and_serve(args) {
        Ok(()) => ExitStatus::Success,
        Err(error) => report_server_error(error),
    }
}

fn start_runtime_and_serve(args: ServeArgs) -> Result<()> {
    let settings = args.settings.merge_config_file(&args.config)?;
    let tls_acceptor = match (&settings.tls_cert, &settings.tls_key) {
        (Some(certificate), Some(key)) => Some(wend_server::load_tls_acceptor(certificate, key)?),
        (None, None) => None,
        _ => bail!("TLS needs both `tls-cert` and `tls-key`"),
    };
    let address = settings.resolve_listen_address()?;
    let grace_period = settings.get_grace_period();
    let builder = settings.apply_limits(args.config.create_host_builder()?);
    let store = args.storage.open_store()?;
    let token = load_or_create_token(&args.storage.data)?;

    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let shutdown_signal = listen_for_shutdown()?;
        // Binding first ensures that no instance runs on a host that clients cannot reach.
        let listener = Server::bind_listener(address).with_context(|| format!("cannot listen on {address}"))?;
        let host = builder.pooled(store)?;
        let watcher =
            DirectoryWatcher::load_workflows(Service::from_local_host(host.clone()), settings.workflows).await?;
        let watcher_task = tokio::spawn(watcher.watch_directories());
        tokio::spawn(release_memory_periodically());
        let server = Server::new(Authenticator::new(host.clone(), token))?;

        if tls_acceptor.is_none() && !address.ip().is_loopback() {
            tracing::warn!("listening on {address} without TLS: the token and all data are sent unencrypted");
        }
        let scheme = if tls_acceptor.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        eprintln!("listening on {url}\nsign in, once, at {url}{}", server.login_path);

        let mut host_error = None;
        let stop_condition = async {
            tokio::select! {
                () = shutdown_signal => tracing::info!("draining"),
                error = host.stopped() => host_error = Some(error),
            }
        };
        server
            .serve_until_shutdown(listener, tls_acceptor, stop_condition)
            .await?;
        watcher_task.abort();
        if let Some(error) = host_error {
            bail!(OperationError(format!(
                "the host has stopped; all acknowledged requests are stored: {error}"
            )));
        }
        // A second signal ends the grace period.
        let second_signal = listen_for_shutdown()?;
        tokio::select! {
            () = host.shutdown(grace_period.into()) => {}
            () = second_signal => {}
        }
        Ok(())
    });
    runtime.shutdown_background();
    result
}

/// mimalloc returns freed pages to the OS only during allocation, so an idle server would retain its peak memory.
async fn release_memory_periodically() {
    loop {
        tokio::time::sleep(MEMORY_RELEASE_INTERVAL).await;
        mimalloc::collect(true);
    }
}
