use super::backend::Backend;
use super::builder::Builder;
use crate::catalog::Catalog;
use crate::cluster::CatalogNotice;
use crate::context::RuntimeContext;
use crate::instance::{Command, Reply};
use crate::model::{Error, Lifecycle, ResourceKind, Result, is_storable_name};
use crate::query::Reader;
use crate::scheduler::Scheduler;
use crate::storage::Transaction;
use crate::telemetry::Stats;
use futures_util::Stream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{sync::Arc, time::Duration};
use tokio::sync::broadcast::error::RecvError;

/// A running host. Clones share it, and it dereferences to a [`Reader`].
///
/// Dropping the last clone stops the host as a crash would: nothing acknowledged is lost, and running tasks restart on
/// the next host. [`shutdown`](Self::shutdown) stops it gracefully.
///
/// # Errors
/// Any method can fail with [`Error::Store`] or [`Error::Stopped`]. After an outage the host has stopped; see
/// [`stopped`](Self::stopped). On a shared store it recovers by itself instead; see [`health`](Self::health).
#[derive(Clone)]
pub struct Host(Arc<HostInner>);

struct HostInner {
    reader: Reader,
    backend: Backend,
}

impl Host {
    /// Returns a builder with the default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn new(runtime: Arc<RuntimeContext>, backend: Backend) -> Self {
        Self(Arc::new(HostInner {
            reader: Reader::new(runtime),
            backend,
        }))
    }

    pub(super) fn get_backend(&self) -> &Backend {
        &self.0.backend
    }

    pub(super) async fn execute_command(&self, id: &str, command: Command) -> Result<Reply> {
        if !is_storable_name(id) {
            return Err(Error::not_found(ResourceKind::Instance, id));
        }
        self.get_backend().execute_command(id.into(), command).await
    }

    /// Runs a transaction that locks individual keys and may be restarted, and returns once it is durable.
    pub(super) async fn run_transaction<T>(&self, work: impl FnMut(&mut Transaction) -> Result<T>) -> Result<T> {
        let (result, commit) = self.runtime.transactions.run_transaction(work)?;
        self.get_backend().wait_until_durable(commit).await?;
        Ok(result)
    }

    /// Runs a transaction that locks the catalog, and returns once it is durable and every host has seen its changes.
    pub(super) async fn run_exclusive_transaction<T>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let ((result, has_catalog_changed), commit) =
            self.runtime.transactions.run_exclusive_transaction(|transaction| {
                let result = work(transaction)?;
                Ok((result, Catalog::record_revision(transaction)?))
            })?;
        self.get_backend().wait_until_durable(commit).await?;
        if has_catalog_changed {
            self.get_backend().broadcast_notice(CatalogNotice::Changed).await;
        }
        Ok(result)
    }

    /// Runs `work`, which may block or compile, on a thread where it delays no other request.
    pub(super) async fn run_blocking_work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&RuntimeContext) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.get_backend() {
            Backend::Pooled(_) | Backend::Clustered(_) => self.runtime.run_blocking_work(work).await,
            Backend::Inline(_) => work(&self.runtime),
        }
    }

    /// Runs `query` on tokio's blocking pool. Use it in async code, because the methods of [`Reader`] block.
    ///
    /// # Errors
    /// Those of `query`, or [`Error::Internal`] if it panics.
    pub async fn run_query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Reader) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = Reader::new(self.runtime.clone());
        self.run_blocking_work(move |_| {
            let result = catch_unwind(AssertUnwindSafe(|| query(&reader)));
            result.unwrap_or_else(|_| Err(Error::from_panic("a query")))
        })
        .await
    }

    /// The lifecycle events from now on. A consumer that lags by 4,096 events receives the number that it has missed.
    /// On a shared store, the events are those of the instances that this host runs.
    pub fn events(&self) -> impl Stream<Item = Result<Lifecycle, u64>> + Send + Unpin + use<> {
        let receiver = self.runtime.events.subscribe();
        Box::pin(futures_util::stream::unfold(
            receiver,
            async |mut receiver| match receiver.recv().await {
                Ok(event) => Some((Ok(event), receiver)),
                Err(RecvError::Lagged(missed_count)) => Some((Err(missed_count), receiver)),
                Err(RecvError::Closed) => None,
            },
        ))
    }

    /// The host's totals since it started, and its current load.
    pub fn stats(&self) -> Stats {
        let mut stats = self.runtime.counters.to_stats();
        self.get_backend().with_scheduler(|scheduler| {
            let state = scheduler.state.lock();
            stats.resident = state.count_resident();
            if let Backend::Clustered(_) = self.get_backend() {
                stats.shards = Some(state.list_owned_shards().len());
            }
        });
        stats
    }

    /// Checks whether the host accepts requests now.
    ///
    /// # Errors
    /// The host has stopped or is stopping, or it has lost a shared store and not yet joined it again.
    pub fn health(&self) -> Result<()> {
        self.get_backend().with_scheduler(Scheduler::check_health)
    }

    /// Waits until the host has stopped, and returns the reason: a failure of its store, a panic or a shutdown. An
    /// outage of a shared store stops no host.
    pub async fn stopped(&self) -> Error {
        self.get_backend().wait_until_stopped().await
    }

    /// Rejects new requests, waits up to `grace` for running tasks, and closes the store. Tasks that have not finished
    /// restart on the next host, with the same idempotency keys.
    pub async fn shutdown(&self, grace: Duration) {
        self.get_backend().drain_tasks(grace).await;
        self.0.close_host();
    }
}

impl HostInner {
    fn close_host(&self) {
        self.backend.stop_driver();
        self.reader.runtime.transactions.close_store();
    }
}

impl Drop for HostInner {
    fn drop(&mut self) {
        self.close_host();
    }
}

impl std::ops::Deref for Host {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0.reader
    }
}
