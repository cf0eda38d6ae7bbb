//! Helpers for starting hosts on one database and observing them.

use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio_postgres::{Client, NoTls};
use wend_host::store::{Lock, LockId, LockMode};
use wend_host::{Builder, Fault, Host, Json, PostgresStore, Status};
use wend_tests::{Server, TOKEN, build_example_plugins, create_cli_command, run_command, wait_until};

pub const SHARD_COUNT: usize = 256;

/// A builder that loads no plugin directory.
pub fn create_builder() -> Builder {
    Host::builder().compile_cache(Some(build_example_plugins().with_file_name("cache").join("wend")))
}

/// Records the calls of the task `note` on all hosts, in order.
#[derive(Clone, Default)]
pub struct TaskLog(Arc<Mutex<Vec<TaskCall>>>);

struct TaskCall {
    host_index: usize,
    value: Json,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoteProperties {
    value: Json,
}

impl TaskLog {
    /// A builder with the task `note`, which records and returns its `value`.
    pub fn create_builder(&self, host_index: usize) -> Builder {
        let log = self.clone();
        create_builder().task("note", move |NoteProperties { value }, _| {
            log.0.lock().push(TaskCall {
                host_index,
                value: value.clone(),
            });
            std::future::ready(Ok::<_, Fault>(value))
        })
    }

    pub fn start_host(&self, url: &str, host_index: usize) -> Host {
        let store = PostgresStore::open(url).unwrap();
        self.create_builder(host_index).pooled(store).unwrap()
    }

    /// Starts `N` hosts, and waits until their shards are balanced.
    pub async fn start_hosts<const N: usize>(&self, url: &str) -> [Host; N] {
        let hosts = std::array::from_fn(|host_index| self.start_host(url, host_index));
        wait_for_balanced_shards(&hosts.each_ref()).await;
        hosts
    }

    pub fn list_values(&self) -> Vec<Json> {
        self.0.lock().iter().map(|call| call.value.clone()).collect()
    }

    /// Clears the log, and returns the sorted indexes of the hosts that were in it.
    pub fn take_host_indexes(&self) -> Vec<usize> {
        let indexes: BTreeSet<usize> = self.0.lock().drain(..).map(|call| call.host_index).collect();
        Vec::from_iter(indexes)
    }
}

/// Whether `shard_counts` covers every shard, and is even among `host_count` hosts.
pub fn is_balanced(shard_counts: &[usize], host_count: usize) -> bool {
    let is_even = |count: &usize| count.abs_diff(SHARD_COUNT / host_count) <= 1;
    shard_counts.iter().sum::<usize>() == SHARD_COUNT && shard_counts.iter().all(is_even)
}

pub async fn wait_for_balanced_shards(hosts: &[&Host]) {
    wait_until("the shards are balanced", async || {
        let shard_counts: Vec<_> = hosts.iter().map(|host| host.stats().shards.unwrap()).collect();
        is_balanced(&shard_counts, hosts.len())
    })
    .await;
}

pub async fn wait_for_completions(host: &Host, workflow: &str, expected_count: u64) {
    let key = (workflow.into(), Status::Completed);
    let description = format!("{expected_count} instances of `{workflow}` have completed");
    wait_until(&description, async || {
        host.counts().unwrap().get(&key) >= Some(&expected_count)
    })
    .await;
}

/// Waits for the output of the instance `id`, and panics after a timeout.
pub async fn wait_for_output(host: &Host, id: &str) -> Json {
    let Ok(result) = tokio::time::timeout(Duration::from_secs(180), host.wait(id)).await else {
        panic!("timed out waiting for instance {id}");
    };
    result.unwrap().output_as().unwrap()
}

/// Starts a server without a plugin directory, so that it must load the plugin `add` from the store.
pub fn start_server(directory: &Path, url: &str) -> Server {
    let mut command = create_cli_command(directory);
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--store", url])
        .env("WEND_TOKEN", TOKEN);
    Server::spawn_process(&mut command).unwrap_or_else(|log| panic!("{log}"))
}

#[track_caller]
pub fn assert_database_consistent(directory: &Path, url: &str) {
    let output = run_command(create_cli_command(directory).args(["verify", "--store", url]));
    assert_eq!(output.code, 0, "{output:?}");
    assert!(output.stdout.contains("is consistent"), "{output:?}");
}

pub async fn connect_client(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

pub fn create_exclusive_lock(id: u64) -> Lock {
    Lock {
        id: LockId(id),
        mode: LockMode::Exclusive,
    }
}

/// The maximum number of instances that were between their `in` and `out` entries of `values` at the same time.
pub fn compute_peak_concurrency(values: &[Json]) -> i32 {
    let mut running_count = 0;
    let mut peak_count = 0;
    for value in values {
        running_count += if value[0] == "in" { 1 } else { -1 };
        peak_count = peak_count.max(running_count);
    }
    peak_count
}
