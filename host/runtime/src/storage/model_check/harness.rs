//! A modelled host, and the counter workload that the model checks run on it.

use super::model_store::ModelDatabase;
use super::primitives::Mutex;
use crate::model::{Error, OutboxMessage, Result};
use crate::storage::commit_handle::CommitHandle;
use crate::storage::key::StoreKey;
use crate::storage::lock_key::LockKey;
use crate::storage::manager::TransactionManager;
use crate::storage::read_rows::ReadRows;
use crate::storage::transaction::Transaction;
use shuttle::thread::{self, JoinHandle};
use std::sync::Arc;
use wend_engine::codec;

const COUNTER_LIST: &str = "counters";

/// The commit thread waits for two thirds of this number of transactions.
const BUSY_INSTANCE_COUNT: usize = 3;

/// A transaction manager with its commit thread.
pub struct ModelHost {
    pub manager: TransactionManager,
    /// The keys of the outbox messages that flushes have returned, in order.
    pub delivered_keys: Mutex<Vec<Vec<u8>>>,
    commit_thread: Mutex<Option<JoinHandle<()>>>,
}

impl ModelHost {
    pub fn start_standalone_host(database: &Arc<ModelDatabase>) -> Arc<Self> {
        Self::start_host(TransactionManager::open(Box::new(database.connect_host(0))).unwrap())
    }

    pub fn start_in_cluster(database: &Arc<ModelDatabase>, host: u8) -> Arc<Self> {
        Self::start_host(TransactionManager::from_session(Arc::new(database.connect_host(host))))
    }

    fn start_host(manager: TransactionManager) -> Arc<Self> {
        let host = Arc::new(Self {
            manager,
            delivered_keys: Mutex::default(),
            commit_thread: Mutex::default(),
        });
        let commit_thread = host.spawn_thread(|host| _ = host.run_commit_loop());
        *host.commit_thread.lock() = Some(commit_thread);
        host
    }

    fn run_commit_loop(&self) -> Result<()> {
        loop {
            self.manager.wait_for_writes(|| BUSY_INSTANCE_COUNT)?;
            self.flush_group()?;
        }
    }

    pub fn flush_group(&self) -> Result<()> {
        self.manager.flush_group(|actions| {
            let keys = actions.messages.into_iter().map(|entry| entry.key);
            self.delivered_keys.lock().extend(keys);
        })
    }

    pub fn spawn_thread<T: Send + 'static>(
        self: &Arc<Self>,
        body: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let host = self.clone();
        thread::spawn(move || body(&host))
    }

    /// Increments the counters `names` in one transaction, locking them in that order. Returns the first one's value.
    pub fn begin_increment(&self, names: &[&str]) -> Result<(u64, CommitHandle)> {
        self.manager.run_transaction(|transaction| {
            let mut values = Vec::new();
            for name in names {
                values.push(increment_counter(transaction, name)?);
            }
            Ok(values[0])
        })
    }

    /// As [`begin_increment`](Self::begin_increment), and waits until the transaction is durable.
    pub fn commit_increment(&self, names: &[&str]) -> Result<u64> {
        let (value, handle) = self.begin_increment(names)?;
        wait_until_durable(&handle)?;
        Ok(value)
    }

    /// Stops the commit thread, and asserts that no transaction has leaked a lock.
    pub fn stop_commit_thread(&self) {
        self.manager.fail_transactions(Error::Stopped);
        let commit_thread = self.commit_thread.lock().take();
        commit_thread.expect("the host is stopped once").join().unwrap();
        assert!(self.manager.lock_table.is_empty());
    }
}

pub fn wait_until_durable(handle: &CommitHandle) -> Result<()> {
    shuttle::future::block_on(handle.wait_until_durable())
}

pub fn build_counter_key(name: &str) -> StoreKey<'_> {
    StoreKey::Record {
        list: COUNTER_LIST,
        key: name,
    }
}

pub fn build_counter_lock(name: &str) -> LockKey<'_> {
    LockKey::Record {
        list: COUNTER_LIST,
        key: name,
    }
}

pub fn read_counter(rows: &impl ReadRows, name: &str) -> u64 {
    rows.read_record(build_counter_key(name)).unwrap().unwrap_or(0)
}

/// Increments the counter `name`, and enqueues an outbox message whose recipient is its new value.
pub fn increment_counter(transaction: &mut Transaction, name: &str) -> Result<u64> {
    transaction.acquire_exclusive_lock(build_counter_lock(name))?;
    let value = read_counter(transaction, name) + 1;
    transaction.put_record(build_counter_key(name), &value);
    transaction.enqueue_message(value.to_string().into(), OutboxMessage::PermitGranted([0; 16]));
    Ok(value)
}

/// Asserts that each commit to the counter `name` increased it, and returns its final value.
pub fn verify_counter_history(database: &ModelDatabase, name: &str) -> u64 {
    let key = build_counter_key(name).encode();
    let mut last_value = 0;
    for batch in database.list_commits() {
        if let Some(Some(row)) = batch.get(&key) {
            let value: u64 = codec::decode_record(row).unwrap();
            assert!(value > last_value, "counter `{name}` went from {last_value} to {value}");
            last_value = value;
        }
    }
    last_value
}

pub fn join_threads<T>(threads: impl IntoIterator<Item = JoinHandle<T>>) -> Vec<T> {
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}
