//! Writes a fixture of the current store format. The fixture of a released format must never be regenerated.

use anyhow::{Result, ensure};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use wend_host::{Event, Host, Manual, SledStore, Start, VirtualClock, json};
use wend_store::{Batch, Error, Row, Scan, Store};
use wend_tests::fixture::{self, SAVED_AT, with_work_task};

/// Workflows that a caller, a schedule, a trigger or [`main`] starts after the deployment.
const DEFERRED_WORKFLOWS: [&str; 4] = ["called", "requests", "scheduled", "triggered"];

/// A store that fails the commit after the next `remaining_commits`.
struct CommitLimitedStore {
    inner: SledStore,
    remaining_commits: AtomicUsize,
}

impl Store for CommitLimitedStore {
    fn get(&self, key: &[u8]) -> wend_store::Result<Option<Vec<u8>>> {
        self.inner.get(key)
    }

    fn scan(&self, scan: &Scan) -> wend_store::Result<Vec<Row>> {
        self.inner.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> wend_store::Result<()> {
        let remaining_commits = self.remaining_commits.fetch_sub(1, SeqCst);
        if remaining_commits == 0 {
            return Err(Error::Unavailable("the commit limit is exhausted".into()));
        }
        self.inner.commit(batch)
    }
}

fn main() -> Result<()> {
    let data_directory = fixture::get_directory().join("data");
    ensure!(
        !data_directory.exists(),
        "{} contains a released format; write the new fixture to another directory",
        data_directory.display()
    );
    let store = Arc::new(CommitLimitedStore {
        inner: SledStore::open(&data_directory)?,
        remaining_commits: usize::MAX.into(),
    });
    let host = with_work_task(Host::builder(), false)
        .clock(VirtualClock::at(SAVED_AT))
        .seed(1)
        .manual(store.clone())?;
    let record = json!("from before");
    host.with(async |host| host.set_record("notes", "kept", Some(&record), None).await)?;
    start_workflows(&host, &store.inner)?;
    send_messages_and_events(&host)?;

    // Failing the second commit leaves this instance's requests pending in the fixture.
    host.start("requests", Start::new().id("requests"))?;
    store.remaining_commits.store(1, SeqCst);
    ensure!(
        host.run_ready().is_err(),
        "instance `requests` received its responses before the commit limit"
    );
    // The checkpoint has copied every commit in `log-0` to sled.
    std::fs::write(data_directory.join("store/log-0"), "")?;
    std::fs::remove_file(data_directory.join("lock"))?;
    Ok(())
}

fn start_workflows(host: &Manual, store: &SledStore) -> Result<()> {
    let sources = std::fs::read_to_string(fixture::get_directory().join("workflows.yaml"))?;
    for source in sources.split("---\n") {
        // Commits after this checkpoint stay in the write-ahead log, which stores plugins more compactly than sled.
        if source.starts_with("name: plugins") {
            store.checkpoint()?;
            let plugin = std::fs::read(wend_tests::build_example_plugins().join("quorum.wasm"))?;
            host.with(async |host| host.upload_plugin(plugin).await)?;
        }
        let name = host.deploy("workflows.yaml", source)?.definition.name.clone();
        if !DEFERRED_WORKFLOWS.contains(&&*name) {
            host.start(&name, Start::new().id(&*name))?;
        }
        host.run_ready()?;
    }
    Ok(())
}

fn send_messages_and_events(host: &Manual) -> Result<()> {
    for (key, message) in [("first", "short".into()), ("second", "long. ".repeat(500))] {
        host.send("inbox", "mail", &json!(message), Some(key))?;
        let mut event = Event::new("order.paid", Some("7"), json!(key));
        event.id = Some(key.into());
        host.with(async |host| host.emit(event).await)?;
    }
    host.run_ready()?;
    Ok(())
}
