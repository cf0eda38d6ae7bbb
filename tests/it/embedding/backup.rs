//! A backup of a store that changes meanwhile, and a restore that fails partway.

use super::support::WAIT_WORKFLOW;
use std::assert_matches;
use std::io::{self, Write};
use std::sync::Arc;
use wend_host::{Error, Host, InvalidRequest, MemoryStore, Start, Status, json};

/// Enough instances for their rows to span several pages of a backup.
const INSTANCE_COUNT: usize = 300;

/// Completes the next instance in each call of `write`.
struct InterleavingWriter {
    host: Host,
    tokio: tokio::runtime::Handle,
    completed_count: usize,
    bytes: Vec<u8>,
}

impl Write for InterleavingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let id = self.completed_count.to_string();
        self.tokio.block_on(async {
            self.host.send(&id, "go", &json!(1), None).await.unwrap();
            self.host.wait(&id).await.unwrap();
        });
        self.completed_count += 1;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn backup_is_consistent_if_rows_change_between_its_pages() {
    let host = Host::builder().pooled(MemoryStore::default()).unwrap();
    host.deploy("wait.yaml", WAIT_WORKFLOW).await.unwrap();
    for index in 0..INSTANCE_COUNT {
        host.start("wait", Start::new().id(index.to_string())).await.unwrap();
    }
    let writer = InterleavingWriter {
        host: host.clone(),
        tokio: tokio::runtime::Handle::current(),
        completed_count: 0,
        bytes: Vec::new(),
    };
    let writer = host.backup(writer).await.unwrap();

    let restored_store = MemoryStore::default();
    wend_host::restore(&restored_store, writer.bytes.as_slice()).unwrap();
    assert_eq!(wend_host::verify(&restored_store).unwrap().problems, [""; 0]);
    let counts = Host::builder().pooled(restored_store).unwrap().counts().unwrap();
    assert!(counts[&("wait".into(), Status::Completed)] > 1, "{counts:?}");
    assert_eq!(counts.values().sum::<u64>(), INSTANCE_COUNT as u64);
}

#[test]
fn partially_restored_store_starts_no_host_and_can_be_restored_again() {
    /// Larger than the 4 MiB after which a restore commits the rows that it has read.
    const RECORD_BYTES: usize = 5 << 20;
    let host = Host::builder().manual(MemoryStore::default()).unwrap();
    let value = json!("x".repeat(RECORD_BYTES));
    host.with(async |host| host.set_record("list", "key", Some(&value), None).await)
        .unwrap();
    let backup = host.with(async |host| host.backup(Vec::new()).await).unwrap();

    let store = Arc::new(MemoryStore::default());
    let truncated_backup = &backup[..backup.len() - 1];
    assert_matches!(
        wend_host::restore(&store, truncated_backup),
        Err(Error::Invalid(InvalidRequest::TruncatedBackup))
    );
    assert!(Host::builder().manual(store.clone()).is_err());

    wend_host::restore(&store, backup.as_slice()).unwrap();
    let restored_host = Host::builder().manual(store).unwrap();
    assert!(restored_host.record("list", "key").unwrap().value.get().len() > RECORD_BYTES);
}
