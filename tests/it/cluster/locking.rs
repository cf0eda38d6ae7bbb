//! Per-key locks, through the public API of one embedded host and of three hosts on PostgreSQL.

use super::support::{TaskLog, compute_peak_concurrency, connect_client, wait_for_completions};
use futures_util::future::join_all;
use parking_lot::Mutex;
use std::sync::mpsc;
use tempfile::TempDir;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use wend_host::store::{self, Batch, Row, Scan};
use wend_host::{Error, Event, Host, SledStore, Start, Store, json};
use wend_tests::postgres::Postgres;
use wend_tests::wait_until;

/// The store key of the record `list/blocked`.
const BLOCKED_ROW_KEY: &[u8] = b"rlist\0blocked";

const UNRELATED_WORKFLOW: &str = "{name: unrelated, concurrency: 1, triggers: {t: {event: e}},
    do: {record-set: {list: list, key: unrelated, value: 1}}}";

/// Three handles of one embedded host, so that the same assertions run on it as on a cluster.
fn start_embedded_host(task_log: &TaskLog) -> (TempDir, [Host; 3]) {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    let host = task_log.create_builder(0).pooled(store).unwrap();
    (directory, [host.clone(), host.clone(), host])
}

/// Writes the record `list/blocked` on a dedicated thread, because the call may block that thread.
fn spawn_blocked_write(host: &Host) -> JoinHandle<u64> {
    let host = host.clone();
    tokio::task::spawn_blocking(move || {
        let result = Handle::current().block_on(host.set_record("list", "blocked", Some(&json!(1)), None));
        result.unwrap()
    })
}

/// Writes another record, and runs an instance that uses an event id, a trigger, two semaphores and a record.
async fn run_unrelated_operations(host: &Host, event_id: &str) {
    host.set_record("list", "unrelated", Some(&json!(0)), None)
        .await
        .unwrap();
    let event: Event = serde_json::from_value(json!({"type": "e", "id": event_id})).unwrap();
    let started_ids = host.emit(event).await.unwrap().unwrap();
    assert!(host.wait(&started_ids[0]).await.unwrap().output.is_some());
}

/// An embedded store whose first read of [`BLOCKED_ROW_KEY`] blocks until it is resumed.
struct BlockingStore {
    inner: SledStore,
    breakpoint: Mutex<Option<Breakpoint>>,
}

struct Breakpoint {
    reached: oneshot::Sender<()>,
    resume: mpsc::Receiver<()>,
}

impl Store for BlockingStore {
    fn get(&self, key: &[u8]) -> store::Result<Option<Vec<u8>>> {
        let breakpoint = self.breakpoint.lock().take_if(|_| key == BLOCKED_ROW_KEY);
        if let Some(breakpoint) = breakpoint {
            breakpoint.reached.send(()).unwrap();
            _ = breakpoint.resume.recv();
        }
        self.inner.get(key)
    }

    fn scan(&self, scan: &Scan) -> store::Result<Vec<Row>> {
        self.inner.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> store::Result<()> {
        self.inner.commit(batch)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn blocked_record_does_not_delay_other_keys_on_the_embedded_store() {
    let directory = tempfile::tempdir().unwrap();
    let (reached, reached_receiver) = oneshot::channel();
    let (resume_sender, resume) = mpsc::channel();
    let store = BlockingStore {
        inner: SledStore::open(directory.path()).unwrap(),
        breakpoint: Mutex::new(Some(Breakpoint { reached, resume })),
    };
    let host = TaskLog::default().create_builder(0).pooled(store).unwrap();
    host.deploy("unrelated.yaml", UNRELATED_WORKFLOW).await.unwrap();
    // The purge of tombstones locks the catalog exclusively, so it must have finished before the record is blocked.
    run_unrelated_operations(&host, "before").await;
    host.gc().await.unwrap();

    let holder = spawn_blocked_write(&host);
    reached_receiver.await.unwrap();
    let waiter = spawn_blocked_write(&host);
    run_unrelated_operations(&host, "during").await;
    assert!(!holder.is_finished() && !waiter.is_finished());

    resume_sender.send(()).unwrap();
    assert_eq!([holder.await.unwrap(), waiter.await.unwrap()], [1, 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn blocked_record_does_not_delay_other_keys_across_hosts() {
    const COUNT_EXCLUSIVE_REQUESTS: &str = "SELECT count(*) FROM wend_locks WHERE is_exclusive";
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let hosts: [_; 3] = TaskLog::default().start_hosts(&postgres.get_url()).await;
    let [holding_host, waiting_host, other_host] = &hosts;
    assert_eq!(spawn_blocked_write(holding_host).await.unwrap(), 1);
    let wait_for_lock_requests = async |expected_count: &str| {
        wait_until("the expected lock requests are queued", async || {
            postgres.run_sql(COUNT_EXCLUSIVE_REQUESTS).await == [expected_count]
        })
        .await;
    };
    wait_for_lock_requests("0").await;

    // The row lock blocks the commit of `holding_host`, which therefore retains its lock on the record.
    let client = connect_client(&postgres.get_url()).await;
    client.batch_execute("BEGIN").await.unwrap();
    let lock_row = "SELECT FROM wend_rows WHERE key = $1 FOR UPDATE";
    assert_eq!(client.execute(lock_row, &[&BLOCKED_ROW_KEY]).await.unwrap(), 1);
    let holder = spawn_blocked_write(holding_host);
    wait_for_lock_requests("1").await;
    let waiter = spawn_blocked_write(waiting_host);
    wait_for_lock_requests("2").await;

    for host in [waiting_host, other_host] {
        host.set_record("list", "unrelated", Some(&json!(0)), None)
            .await
            .unwrap();
        host.set_record("list", "unrelated", None, None).await.unwrap();
        let event: Event = serde_json::from_value(json!({"type": "e", "id": "duplicate"})).unwrap();
        let is_first = std::ptr::eq(host, waiting_host);
        assert_eq!(host.emit(event).await.unwrap().is_some(), is_first);
    }
    assert!(!holder.is_finished() && !waiter.is_finished());

    client.batch_execute("COMMIT").await.unwrap();
    assert_eq!([holder.await.unwrap(), waiter.await.unwrap()], [2, 3]);
}

async fn increment_with_compare_and_set(host: &Host) {
    loop {
        let record = host.record("counters", "one").unwrap();
        let next_value = json!(record.value.get().parse::<u64>().unwrap() + 1);
        let result = host
            .set_record("counters", "one", Some(&next_value), Some(record.version))
            .await;
        if !matches!(result, Err(Error::Conflict(_))) {
            assert_eq!(result.unwrap(), record.version + 1);
            return;
        }
    }
}

/// Runs `client` on two tasks for each of `hosts`, and returns the results.
async fn run_clients<F>(hosts: &[Host; 3], client: impl Fn(Host) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let tasks = hosts.iter().chain(hosts).map(|host| tokio::spawn(client(host.clone())));
    join_all(tasks).await.into_iter().map(Result::unwrap).collect()
}

async fn assert_no_increment_is_lost(hosts: &[Host; 3]) {
    hosts[0]
        .set_record("counters", "one", Some(&json!(0)), None)
        .await
        .unwrap();
    run_clients(hosts, async |host| {
        for _ in 0..15 {
            increment_with_compare_and_set(&host).await;
        }
    })
    .await;
    assert_eq!(hosts[1].record("counters", "one").unwrap().value.get(), "90");
}

/// Creates and deletes two records concurrently, so that deletes of both keys raise the version floor.
async fn assert_record_versions_never_repeat(hosts: &[Host; 3]) {
    let writes_by_client = run_clients(hosts, async |host| {
        let mut writes = Vec::new();
        for key in ["a", "b"].repeat(8) {
            writes.push((
                key,
                host.set_record("transient", key, Some(&json!(1)), None).await.unwrap(),
            ));
            match host.set_record("transient", key, None, None).await {
                Err(Error::NotFound(_)) => {}
                result => writes.push((key, result.unwrap())),
            }
        }
        writes
    });
    let mut writes = writes_by_client.await.concat();
    writes.sort_unstable();
    assert!(writes.windows(2).all(|pair| pair[0] != pair[1]), "{writes:?}");
}

/// Each instance writes both records in one transaction.
async fn assert_opposite_lock_orders_complete(hosts: &[Host; 3]) {
    let source = "{name: pair, do: {parallel: [
        {record-set: {list: pair, key: '${input.first}', value: 1}},
        {record-set: {list: pair, key: '${input.second}', value: 1}}]}}";
    hosts[0].deploy("pair.yaml", source).await.unwrap();
    for key in ["a", "b"] {
        hosts[0].set_record("pair", key, Some(&json!(0)), None).await.unwrap();
    }
    let read_versions = || ["a", "b"].map(|key| hosts[0].record("pair", key).unwrap().version);
    let initial_versions = read_versions();
    run_clients(hosts, async |host| {
        for [first, second] in [["a", "b"], ["b", "a"]].repeat(5) {
            let start = Start::new().input(json!({"first": first, "second": second}));
            host.start("pair", start).await.unwrap();
        }
    })
    .await;
    wait_for_completions(&hosts[2], "pair", 60).await;
    assert_eq!(read_versions(), initial_versions.map(|version| version + 60));
}

async fn assert_concurrency_limit_is_enforced(hosts: &[Host; 3], task_log: &TaskLog) {
    let source = "{name: limited, concurrency: 3, do: [{note: {value: [in]}}, {delay: 5ms}, {note: {value: [out]}}]}";
    hosts[0].deploy("limited.yaml", source).await.unwrap();
    run_clients(hosts, async |host| {
        for _ in 0..10 {
            host.start("limited", Start::new()).await.unwrap();
        }
    })
    .await;
    wait_for_completions(&hosts[2], "limited", 60).await;
    assert!(compute_peak_concurrency(&task_log.list_values()) <= 3);
}

async fn assert_contended_keys_are_consistent(hosts: &[Host; 3], task_log: &TaskLog) {
    assert_no_increment_is_lost(hosts).await;
    assert_record_versions_never_repeat(hosts).await;
    assert_opposite_lock_orders_complete(hosts).await;
    assert_concurrency_limit_is_enforced(hosts, task_log).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn contended_records_and_semaphores_are_consistent_on_the_embedded_store() {
    let task_log = TaskLog::default();
    let (_directory, hosts) = start_embedded_host(&task_log);
    assert_contended_keys_are_consistent(&hosts, &task_log).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn contended_records_and_semaphores_are_consistent_across_hosts() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let task_log = TaskLog::default();
    let hosts = task_log.start_hosts(&postgres.get_url()).await;
    assert_contended_keys_are_consistent(&hosts, &task_log).await;
    wait_until("every lock has been released", async || {
        postgres.run_sql("SELECT count(*) FROM wend_locks").await == ["0"]
    })
    .await;
}
