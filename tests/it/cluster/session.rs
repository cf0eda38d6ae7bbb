//! The contract of a cluster session, tested without a host.

use super::support::{SHARD_COUNT, create_exclusive_lock};
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinHandle;
use wend_host::store::{
    Address, Batch, ClusterMessage, ClusterSession, Error, Lock, LockId, LockMode, LockTicket, Row, Scan,
};
use wend_host::{PostgresStore, Store};
use wend_tests::postgres::Postgres;
use wend_tests::wait_until;

type Session = Arc<dyn ClusterSession>;

fn open_sessions<const N: usize>(postgres: &Postgres) -> (PostgresStore, [Session; N]) {
    let store = PostgresStore::open(&postgres.get_url()).unwrap();
    let sessions = std::array::from_fn(|_| store.join().unwrap().unwrap());
    (store, sessions)
}

/// A row whose value equals its key.
fn create_row(key: &str) -> Row {
    (key.into(), key.into())
}

fn create_batch(key: &str) -> Batch {
    Batch::from([(key.into(), Some(key.into()))])
}

fn create_shared_lock(id: u64) -> Lock {
    Lock {
        id: LockId(id),
        mode: LockMode::Shared,
    }
}

/// Requests `lock` on a blocking thread, and returns once the request is queued in the database.
async fn queue_request(postgres: &Postgres, session: &Session, lock: Lock) -> JoinHandle<Result<LockTicket, Error>> {
    let host = session.get_local_peer().address.0;
    let sql = format!("SELECT id FROM wend_locks WHERE host = {host} AND id = {}", lock.id.0);
    let session = session.clone();
    let request = tokio::task::spawn_blocking(move || session.acquire_locks(&[lock]));
    wait_until("the lock request is queued", async || {
        !postgres.run_sql(&sql).await.is_empty()
    })
    .await;
    request
}

#[tokio::test]
async fn expired_lease_fences_commits_and_releases_shards_and_locks() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (store, [expired, successor]) = open_sessions(&postgres);
    let lock = create_exclusive_lock(1);
    assert_eq!(expired.claim_shards(SHARD_COUNT).unwrap().len(), SHARD_COUNT);
    assert_eq!(successor.claim_shards(SHARD_COUNT).unwrap().len(), 0);
    expired.acquire_locks(&[lock]).unwrap();
    expired.commit(&create_batch("before")).unwrap();
    let direct_error = store.commit(&create_batch("direct")).unwrap_err();
    assert!(direct_error.to_string().contains("hosts are running"));
    let request = queue_request(&postgres, &successor, lock).await;

    let address = expired.get_local_peer().address.0;
    let expire_lease = format!("UPDATE wend_hosts SET expires = now() WHERE address = {address}");
    postgres.run_sql(&expire_lease).await;
    assert!(expired.commit(&create_batch("after")).is_err());
    request.await.unwrap().unwrap();
    assert_eq!(successor.claim_shards(SHARD_COUNT).unwrap().len(), SHARD_COUNT);
    assert_eq!(successor.scan(&Scan::prefix(&[])).unwrap(), [create_row("before")]);

    successor.leave_cluster().unwrap();
    assert!(successor.commit(&create_batch("left")).is_err());
    assert_eq!(postgres.run_sql("SELECT count(*) FROM wend_locks").await, ["0"]);
    store.commit(&create_batch("direct")).unwrap();
}

#[tokio::test]
async fn commit_fails_after_the_lock_connection_is_lost() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [holder, successor]) = open_sessions(&postgres);
    let lock = create_exclusive_lock(1);
    holder.acquire_locks(&[lock]).unwrap();
    let terminate_lock_connection = "
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE query LIKE '%wend_update_locks%' AND pid <> pg_backend_pid()";
    assert_eq!(postgres.run_sql(terminate_lock_connection).await.len(), 1);
    successor.acquire_locks(&[lock]).unwrap();
    assert!(holder.commit(&create_batch("stale")).is_err());
    assert_eq!(successor.get(b"stale").unwrap(), None);
}

#[test]
fn locks_conflict_only_between_hosts_on_one_id() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [holder, other]) = open_sessions(&postgres);
    let is_granted = |session: &Session, locks: &[Lock]| session.try_acquire_locks(locks).unwrap().is_some();
    assert!(is_granted(&holder, &[create_shared_lock(1), create_exclusive_lock(2)]));
    assert!(is_granted(&holder, &[create_exclusive_lock(2)]));
    assert!(is_granted(
        &other,
        &[create_shared_lock(1), create_exclusive_lock(u64::MAX)]
    ));
    assert!(!is_granted(&other, &[create_exclusive_lock(1)]));
    assert!(!is_granted(&other, &[create_exclusive_lock(3), create_shared_lock(2)]));
    // The rejected request does not retain lock 3.
    holder.acquire_locks(&[create_exclusive_lock(3)]).unwrap();
}

#[tokio::test]
async fn blocked_requests_are_granted_in_order_and_do_not_delay_other_ids() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [reader, writer, late_reader]) = open_sessions(&postgres);
    let (shared, exclusive) = (create_shared_lock(1), create_exclusive_lock(1));
    let reader_ticket = reader.acquire_locks(&[shared]).unwrap();
    let writer_request = queue_request(&postgres, &writer, exclusive).await;
    let late_request = queue_request(&postgres, &late_reader, shared).await;
    writer.acquire_locks(&[create_exclusive_lock(2)]).unwrap();
    assert!(!writer_request.is_finished());

    reader.release_lock(reader_ticket, shared);
    let writer_ticket = writer_request.await.unwrap().unwrap();
    late_reader.acquire_locks(&[create_exclusive_lock(3)]).unwrap();
    assert!(!late_request.is_finished());
    writer.release_lock(writer_ticket, exclusive);
    late_request.await.unwrap().unwrap();
}

#[tokio::test]
async fn closing_a_session_fails_its_blocked_requests() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [holder, waiter]) = open_sessions(&postgres);
    let lock = create_exclusive_lock(1);
    holder.acquire_locks(&[lock]).unwrap();
    let request = queue_request(&postgres, &waiter, lock).await;
    waiter.close(Error::Unavailable("test cause".into()));
    assert!(request.await.unwrap().unwrap_err().to_string().contains("test cause"));
}

#[test]
fn overlapping_lock_sets_exclude_each_other_without_deadlock() {
    const INCREMENTS_PER_HOST: u8 = 40;
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, sessions) = open_sessions::<3>(&postgres);
    let increment_counter = |session: &Session, lock_ids: [u64; 2]| {
        let locks = lock_ids.map(create_exclusive_lock);
        let ticket = session.acquire_locks(&locks).unwrap();
        let count = session.get(b"count").unwrap().map_or(0, |value| value[0]);
        let batch = Batch::from([(b"count".into(), Some(vec![count + 1]))]);
        session.commit(&batch).unwrap();
        for lock in locks {
            session.release_lock(ticket, lock);
        }
    };
    std::thread::scope(|scope| {
        for (session, lock_ids) in sessions.iter().zip([[1, 2], [2, 3], [3, 1]]) {
            scope.spawn(move || {
                for _ in 0..INCREMENTS_PER_HOST {
                    increment_counter(session, lock_ids);
                }
            });
        }
    });
    assert_eq!(sessions[0].get(b"count").unwrap().unwrap(), [3 * INCREMENTS_PER_HOST]);
}

#[test]
fn published_rows_are_received_once_in_commit_order() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [sender, receiver]) = open_sessions(&postgres);
    let publish_row = |session: &Session, key: &str, shard| {
        let published_rows = [(Address::from_shard(shard), key.into())];
        session.commit_and_publish(&create_batch(key), &published_rows).unwrap();
    };
    publish_row(&sender, "z", 1);
    publish_row(&receiver, "y", 2);
    publish_row(&sender, "x", 1);
    publish_row(&sender, "w", 3);
    let expected_messages = ["z", "y", "x"].map(|key| ClusterMessage::Row(create_row(key)));
    assert_eq!(receiver.receive_messages(&[1, 2]).unwrap(), expected_messages);
    assert_eq!(receiver.receive_messages(&[1, 2]).unwrap(), []);
    assert_eq!(
        receiver.recover_published_rows(&[3], &Scan::prefix(b"w")).unwrap(),
        [create_row("w")]
    );
    assert_eq!(receiver.receive_messages(&[3]).unwrap(), []);

    let is_notified = is_woken_before_renewal(&receiver, || sender.send_message(Address::from_shard(3), vec![7]));
    assert!(is_notified, "the receiver was not notified of the message");
    assert_eq!(
        receiver.receive_messages(&[3]).unwrap()[0],
        ClusterMessage::Payload(vec![7])
    );
}

/// Whether `wake` ends a wait of `session`. A lease renewal also ends the wait, which is then repeated.
fn is_woken_before_renewal(session: &Session, wake: impl Fn()) -> bool {
    for _ in 0..200 {
        wake();
        let was_renewed = session.wait_for_messages(Duration::from_secs(180)).unwrap();
        if !was_renewed {
            return true;
        }
    }
    false
}

#[test]
fn interrupt_ends_the_wait_for_messages() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [session]) = open_sessions(&postgres);
    assert!(is_woken_before_renewal(&session, || session.interrupt_wait()));
}

#[test]
fn snapshot_excludes_later_commits() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let (_store, [writer, reader]) = open_sessions(&postgres);
    writer.commit(&create_batch("a")).unwrap();
    let snapshot = reader.snapshot().unwrap().unwrap();
    let later_batch = Batch::from([(b"a".into(), None), (b"b".into(), Some(Vec::new()))]);
    writer.commit(&later_batch).unwrap();
    assert_eq!(snapshot.scan(&Scan::prefix(&[])).unwrap(), [create_row("a")]);
}
