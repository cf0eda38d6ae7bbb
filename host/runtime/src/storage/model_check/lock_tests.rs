//! Locks between the transactions of one host.

use super::harness::{
    ModelHost, build_counter_key, build_counter_lock, increment_counter, join_threads, read_counter,
    verify_counter_history, wait_until_durable,
};
use super::model_store::ModelDatabase;
use super::primitives::check_model;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn opposite_lock_orders_restart_without_deadlock_or_duplicate_writes() {
    let restart_count = Arc::new(AtomicUsize::new(0));
    let model_restart_count = restart_count.clone();
    check_model(move || {
        let database = ModelDatabase::new();
        let host = ModelHost::start_standalone_host(&database);
        let writers = [["a", "b"], ["b", "a"], ["b", "c"]].map(|[first, second]| {
            host.spawn_thread(move |host| {
                let mut attempt_count = 0;
                let result = host.manager.run_transaction(|transaction| {
                    attempt_count += 1;
                    increment_counter(transaction, first)?;
                    increment_counter(transaction, second)
                });
                wait_until_durable(&result.unwrap().1).unwrap();
                assert!(attempt_count <= 2, "a restart must start with both locks");
                attempt_count - 1
            })
        });
        model_restart_count.fetch_add(join_threads(writers).iter().sum(), Relaxed);
        assert_eq!(
            ["a", "b", "c"].map(|name| verify_counter_history(&database, name)),
            [2, 3, 1]
        );
        assert_eq!(host.delivered_keys.lock().len(), 6);
        host.stop_commit_thread();
    });
    assert!(restart_count.load(Relaxed) > 0, "no execution restarted a transaction");
}

#[test]
fn transaction_blocked_on_one_key_does_not_delay_another_key() {
    check_model(|| {
        let host = ModelHost::start_standalone_host(&ModelDatabase::new());
        let result = host.manager.run_transaction(|transaction| {
            increment_counter(transaction, "a")?;
            let blocked_writer = host.spawn_thread(|host| host.commit_increment(&["a"]).unwrap());
            let unrelated_writer = host.spawn_thread(|host| host.commit_increment(&["b"]).unwrap());
            assert_eq!(unrelated_writer.join().unwrap(), 1);
            Ok(blocked_writer)
        });
        let (blocked_writer, _) = result.unwrap();
        assert_eq!(blocked_writer.join().unwrap(), 2);
        host.stop_commit_thread();
    });
}

#[test]
fn shared_locks_are_concurrent_and_upgrade_without_lost_updates() {
    fn read_then_increment_counter(host: &ModelHost) {
        let result = host.manager.run_transaction(|transaction| {
            transaction.acquire_shared_lock(build_counter_lock("a"))?;
            let old_value = read_counter(transaction, "a");
            assert_eq!(increment_counter(transaction, "a")?, old_value + 1);
            Ok(())
        });
        wait_until_durable(&result.unwrap().1).unwrap();
    }
    check_model(|| {
        let database = ModelDatabase::new();
        let host = ModelHost::start_standalone_host(&database);
        let result = host.manager.run_transaction(|transaction| {
            transaction.acquire_shared_lock(build_counter_lock("a"))?;
            let reader = host.spawn_thread(|host| {
                let manager = &host.manager;
                manager.run_transaction(|transaction| transaction.acquire_shared_lock(build_counter_lock("a")))
            });
            reader.join().unwrap()
        });
        result.unwrap();
        join_threads([(); 3].map(|()| host.spawn_thread(read_then_increment_counter)));
        assert_eq!(verify_counter_history(&database, "a"), 3);
        host.stop_commit_thread();
    });
}

#[test]
fn exclusive_transaction_excludes_every_key() {
    check_model(|| {
        let database = ModelDatabase::new();
        let host = ModelHost::start_standalone_host(&database);
        let writers =
            ["a", "a", "b"].map(|name| host.spawn_thread(move |host| host.commit_increment(&[name]).unwrap()));
        let result = host.manager.run_exclusive_transaction(|transaction| {
            increment_counter(transaction, "a")?;
            increment_counter(transaction, "b")
        });
        wait_until_durable(&result.unwrap().1).unwrap();
        join_threads(writers);
        assert_eq!(["a", "b"].map(|name| verify_counter_history(&database, name)), [3, 2]);
        host.stop_commit_thread();
    });
}

#[test]
#[cfg(debug_assertions)]
#[should_panic = "was written without its lock"]
fn write_under_a_shared_lock_fails_the_debug_assertion() {
    let store = Box::new(wend_store::MemoryStore::default());
    let manager = crate::storage::manager::TransactionManager::open(store).unwrap();
    _ = manager.run_transaction(|transaction| {
        transaction.acquire_shared_lock(build_counter_lock("a"))?;
        transaction.put_record(build_counter_key("a"), &1u64);
        Ok(())
    });
}
