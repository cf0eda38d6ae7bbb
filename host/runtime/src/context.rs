//! The dependencies that every layer above the catalog shares.

use crate::catalog::Catalog;
use crate::config::RuntimeConfig;
use crate::model::{Error, Lifecycle, Result, Stage};
use crate::storage::{ReadRows, StoreKey, TransactionManager, upgrade_store};
use crate::telemetry::Counters;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tokio::sync::broadcast;
use wend_engine::WorkKey;
use wend_sdk::Timestamp;

/// The lifecycle events that are buffered for each subscriber.
const LIFECYCLE_BUFFER_CAPACITY: usize = 4_096;

pub struct RuntimeContext {
    pub transactions: TransactionManager,
    pub catalog: Catalog,
    pub config: RuntimeConfig,
    pub events: broadcast::Sender<Lifecycle>,
    pub counters: Counters,
    pub started_at: Timestamp,
    random_seed: WorkKey,
    random_counter: AtomicU64,
}

impl RuntimeContext {
    /// Creates the context and calls [`initialize_store`](Self::initialize_store).
    pub fn open(transactions: TransactionManager, catalog: Catalog, config: RuntimeConfig) -> Result<Self> {
        let mut random_seed = WorkKey([0; 16]);
        match config.seed {
            Some(seed) => random_seed.0 = u128::from(seed).to_le_bytes(),
            None => getrandom::fill(&mut random_seed.0)
                .map_err(|error| Error::from_system_error("read random bytes", error))?,
        }
        let context = Self {
            transactions,
            catalog,
            events: broadcast::Sender::new(LIFECYCLE_BUFFER_CAPACITY),
            counters: Counters::default(),
            started_at: config.clock.now(),
            config,
            random_seed,
            random_counter: AtomicU64::new(0),
        };
        context.initialize_store()?;
        Ok(context)
    }

    /// Rejects an unusable store, upgrades an older one, and loads its uploaded plugins.
    pub fn initialize_store(&self) -> Result<()> {
        if self.transactions.has_row(StoreKey::Restoring)? {
            return Err(Error::from_corruption("a restore into the store did not finish"));
        }
        upgrade_store(&self.transactions)?;
        self.catalog.synchronize_with_store(&self.transactions)
    }

    /// Runs `work`, which may block or compile, on tokio's blocking pool.
    pub async fn run_blocking_work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = self.clone();
        match tokio::task::spawn_blocking(move || work(&context)).await {
            Ok(result) => result,
            Err(error) if error.is_panic() => Err(Error::from_panic("a blocking job")),
            Err(_) => Err(Error::Stopped),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.config.clock.now()
    }

    /// A key that is unpredictable unless the host has a fixed seed.
    pub fn generate_key(&self) -> WorkKey {
        self.random_seed
            .derive_child("", self.random_counter.fetch_add(1, Relaxed))
    }

    /// An id that sorts by time, which keeps new rows adjacent in the store.
    pub fn generate_id(&self) -> String {
        let milliseconds = self.now().0 / 1000;
        format!("{milliseconds:011x}{:.13}", self.generate_key().to_string())
    }

    pub fn has_lifecycle_listener(&self) -> bool {
        self.config.observer.is_some() || self.events.receiver_count() > 0
    }

    /// Passes `stage` to the observer and, unless it is a [`Stage::Call`], to the subscribers.
    pub fn publish_lifecycle_event(&self, instance: &Arc<str>, stage: Stage) {
        if !self.has_lifecycle_listener() {
            return;
        }
        let event = Lifecycle {
            instance: instance.clone(),
            at: self.now(),
            stage,
        };
        if let Some(observer) = &self.config.observer {
            let result = catch_unwind(AssertUnwindSafe(|| observer(&event)));
            if result.is_err() {
                tracing::error!(
                    "the lifecycle observer panicked on {:?} of instance {instance:?}",
                    event.stage
                );
            }
        }
        if !matches!(event.stage, Stage::Call { .. }) {
            _ = self.events.send(event);
        }
    }

    /// Notifies the observer, if there is one, that the export `call` of `activity` is about to be called.
    pub fn publish_activity_call(&self, instance: &Arc<str>, step: &Arc<str>, activity: &str, call: &'static str) {
        if self.config.observer.is_some() {
            let stage = Stage::Call {
                step: step.clone(),
                activity: activity.into(),
                call,
            };
            self.publish_lifecycle_event(instance, stage);
        }
    }
}
