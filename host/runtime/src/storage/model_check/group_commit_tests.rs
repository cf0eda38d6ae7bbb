//! Writers, the commit leader and the commit thread of one host.

use super::harness::{ModelHost, join_threads, read_counter, verify_counter_history, wait_until_durable};
use super::model_store::ModelDatabase;
use super::primitives::check_model;
use crate::model::{Error, Result};
use crate::storage::key::{KeyKind, StoreKey};
use crate::storage::read_rows::ReadRows;
use shuttle::rand::{Rng, thread_rng};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Increments the counter `a` as a turn does, and asserts that the acknowledged value is durable. Returns whether the
/// thread was the commit leader.
fn run_turn(host: &ModelHost) -> Result<bool> {
    let (result, is_leader) = host.manager.run_as_commit_leader(|| host.begin_increment(&["a"]));
    if is_leader {
        _ = host.flush_group();
    }
    let (value, handle) = result?;
    wait_until_durable(&handle)?;
    assert!(read_counter(&host.manager.committed, "a") >= value);
    Ok(is_leader)
}

#[test]
fn acknowledged_commits_are_durable_and_ordered() {
    let leader_count = Arc::new(AtomicUsize::new(0));
    let model_leader_count = leader_count.clone();
    check_model(move || {
        let database = ModelDatabase::new();
        let host = ModelHost::start_standalone_host(&database);
        // A leader is elected only after a commit of a single transaction.
        run_turn(&host).unwrap();
        let writers = [(); 3].map(|()| host.spawn_thread(|host| run_turn(host).unwrap()));
        let leader_flags = join_threads(writers);
        model_leader_count.fetch_add(usize::from(leader_flags.contains(&true)), Relaxed);

        assert_eq!(verify_counter_history(&database, "a"), 4);
        let outbox_rows = host
            .manager
            .committed
            .scan_rows(&KeyKind::OutboxMessage.to_scan())
            .unwrap();
        let outbox_keys: Vec<_> = outbox_rows.into_iter().map(|(key, _)| key).collect();
        assert_eq!(outbox_keys.len(), 4);
        assert_eq!(*host.delivered_keys.lock(), outbox_keys);
        host.stop_commit_thread();
    });
    assert!(leader_count.load(Relaxed) > 0, "no execution had a commit leader");
}

#[test]
fn writer_does_not_wait_for_a_running_commit_leader() {
    check_model(|| {
        let host = ModelHost::start_standalone_host(&ModelDatabase::new());
        host.commit_increment(&["a"]).unwrap();
        let ((_, handle), is_leader) = host.manager.run_as_commit_leader(|| {
            let increment = host.begin_increment(&["a"]).unwrap();
            let writer = host.spawn_thread(|host| host.commit_increment(&["b"]).unwrap());
            assert_eq!(writer.join().unwrap(), 1);
            increment
        });
        if is_leader {
            host.flush_group().unwrap();
        }
        wait_until_durable(&handle).unwrap();
        host.stop_commit_thread();
    });
}

#[test]
fn readers_see_pending_writes_and_their_handles_cover_them() {
    check_model(|| {
        let host = ModelHost::start_standalone_host(&ModelDatabase::new());
        let writers = [(); 2].map(|()| {
            host.spawn_thread(|host| {
                let (value, _) = host.begin_increment(&["a"]).unwrap();
                assert!(read_counter(&host.manager, "a") >= value);
                let outbox_rows = host.manager.scan_rows(&KeyKind::OutboxMessage.to_scan()).unwrap();
                assert!(outbox_rows.len() as u64 >= value);
            })
        });
        let read_only_result = host
            .manager
            .run_transaction(|transaction| Ok(read_counter(transaction, "a")));
        let (observed_value, handle) = read_only_result.unwrap();
        wait_until_durable(&handle).unwrap();
        assert!(read_counter(&host.manager.committed, "a") >= observed_value);
        join_threads(writers);
        host.stop_commit_thread();
    });
}

#[test]
fn lock_free_updates_of_counts_and_high_water_marks_are_merged() {
    const MARK_KEY: StoreKey = StoreKey::DeletedRecordVersion { writer: 0 };
    const COUNT_KEY: StoreKey = StoreKey::InstanceCount {
        writer: 0,
        status: crate::model::Status::Running,
        group: "workflow",
    };
    check_model(|| {
        let host = ModelHost::start_standalone_host(&ModelDatabase::new());
        join_threads([3, 9, 5].map(|minimum: u64| {
            host.spawn_thread(move |host| {
                let result = host.manager.run_transaction(|transaction| {
                    if Some(minimum) > transaction.read_record(MARK_KEY)? {
                        transaction.raise_high_water_mark(MARK_KEY, minimum);
                    }
                    transaction.add_to_count(COUNT_KEY, 1)
                });
                wait_until_durable(&result.unwrap().1).unwrap();
            })
        }));
        assert_eq!(host.manager.committed.read_record(MARK_KEY).unwrap(), Some(9u64));
        assert_eq!(host.manager.committed.read_record(COUNT_KEY).unwrap(), Some(3i64));
        host.stop_commit_thread();
    });
}

#[test]
fn failed_commit_releases_every_waiter_and_no_later_group_is_committed() {
    check_model(|| {
        let database = ModelDatabase::new();
        let failing_commit = thread_rng().gen_range(1..3);
        database.set_failing_commit(failing_commit);
        let host = ModelHost::start_standalone_host(&database);
        run_turn(&host).unwrap();
        let results = join_threads([(); 3].map(|()| host.spawn_thread(run_turn)));
        host.stop_commit_thread();

        let acknowledged_count = 1 + results.iter().flatten().count();
        assert_eq!(verify_counter_history(&database, "a"), acknowledged_count as u64);
        assert!(database.list_commits().len() <= failing_commit);
    });
}

#[test]
fn stopping_the_host_releases_every_waiter() {
    check_model(|| {
        let database = ModelDatabase::new();
        let host = ModelHost::start_standalone_host(&database);
        let writers = [(); 3].map(|()| host.spawn_thread(run_turn));
        host.manager.fail_transactions(Error::Stopped);
        let acknowledged_count = join_threads(writers).iter().flatten().count();
        host.stop_commit_thread();
        assert_eq!(verify_counter_history(&database, "a"), acknowledged_count as u64);
    });
}
