//! Stores and tasks that a test can control, and shared workflows.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use wend_host::store::{self, Batch, Row, Scan};
use wend_host::{Attempt, Builder, Fault, Host, Json, Manual, MemoryStore, Stage, Store};

pub const START_TIME: &str = "2027-01-04T00:00:00Z";
/// The workflow `wait`, which completes with the first message on the queue `go`.
pub const WAIT_WORKFLOW: &str = "{name: wait, do: {receive: go}}";
/// The workflow `sender`, which sends a message to the queue `unread` of the instance `recipient`.
pub const SENDER_WORKFLOW: &str = "{name: sender, do: {send: {to: recipient, queue: unread, value: 1}}}";
/// The workflow `job`, which runs the task of [`GatedTask`].
pub const TASK_WORKFLOW: &str = "{name: job, do: {work: {}}}";
/// The time after which a test is considered to hang. It allows for a heavily loaded machine.
pub const HANG_TIMEOUT: Duration = Duration::from_secs(180);

/// Awaits `future`, and panics if that takes longer than [`HANG_TIMEOUT`].
pub async fn await_with_timeout<T>(future: impl Future<Output = T>) -> T {
    let result = tokio::time::timeout(HANG_TIMEOUT, future).await;
    result.expect("the future completes within `HANG_TIMEOUT`")
}

/// Writes `value` at `key`, bypassing any host.
pub fn put_row(store: &impl Store, key: &[u8], value: &[u8]) {
    store
        .commit(&Batch::from([(key.to_vec(), Some(value.to_vec()))]))
        .unwrap();
}

#[derive(Clone, Copy, Default)]
pub enum CommitBehavior {
    #[default]
    Succeed,
    Fail,
    Panic,
}

/// A memory store whose commits can be made to fail or panic.
#[derive(Default)]
pub struct FaultyStore {
    rows: MemoryStore,
    commit_behavior: Mutex<CommitBehavior>,
}

impl FaultyStore {
    pub fn set_commit_behavior(&self, behavior: CommitBehavior) {
        *self.commit_behavior.lock() = behavior;
    }
}

impl Store for FaultyStore {
    fn get(&self, key: &[u8]) -> store::Result<Option<Vec<u8>>> {
        self.rows.get(key)
    }

    fn scan(&self, scan: &Scan) -> store::Result<Vec<Row>> {
        self.rows.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> store::Result<()> {
        let behavior = *self.commit_behavior.lock();
        match behavior {
            CommitBehavior::Succeed => self.rows.commit(batch),
            CommitBehavior::Fail => Err(store::Error::Unavailable("injected commit failure".into())),
            CommitBehavior::Panic => panic!("injected panic in `Store::commit`"),
        }
    }
}

/// The task `work`, which blocks until [`unblock_task`](Self::unblock_task) is called and then returns `"done"`.
#[derive(Clone)]
pub struct GatedTask {
    /// Has no permits. Closing it unblocks every attempt.
    gate: Arc<Semaphore>,
    idempotency_keys: Arc<Mutex<Vec<String>>>,
}

impl GatedTask {
    pub fn new() -> Self {
        Self {
            gate: Arc::new(Semaphore::new(0)),
            idempotency_keys: Arc::default(),
        }
    }

    /// Returns a builder that has this task.
    pub fn create_host_builder(&self) -> Builder {
        let task = self.clone();
        Host::builder().task("work", move |_: BTreeMap<String, Json>, attempt: Attempt| {
            task.idempotency_keys.lock().push(attempt.idempotency_key);
            let gate = task.gate.clone();
            async move {
                _ = gate.acquire().await;
                Ok::<_, Fault>("done")
            }
        })
    }

    pub fn unblock_task(&self) {
        self.gate.close();
    }

    /// Returns the idempotency key of each attempt that has started.
    pub fn list_idempotency_keys(&self) -> Vec<String> {
        self.idempotency_keys.lock().clone()
    }

    pub async fn wait_for_attempts(&self, attempt_count: usize) {
        let have_started = async || self.idempotency_keys.lock().len() >= attempt_count;
        wend_tests::wait_until("the task attempts start", have_started).await;
    }
}

/// Returns a manual host whose `store` fails every commit after the first run of the instance `id`. The outbox messages
/// of that run remain undelivered.
pub fn start_host_failing_after_run(store: &Arc<FaultyStore>, id: &'static str) -> Manual {
    let observed_store = store.clone();
    let builder = Host::builder().observe(move |event| {
        if &*event.instance == id && event.stage == Stage::Started {
            observed_store.set_commit_behavior(CommitBehavior::Fail);
        }
    });
    builder.manual(store.clone()).unwrap()
}
