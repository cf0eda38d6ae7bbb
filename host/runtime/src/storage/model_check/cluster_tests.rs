//! Locks between two hosts that share a store.

use super::harness::{ModelHost, increment_counter, join_threads, verify_counter_history, wait_until_durable};
use super::model_store::ModelDatabase;
use super::primitives::check_model;
use crate::storage::read_rows::read_outbox;
use std::sync::Arc;

fn start_hosts(database: &Arc<ModelDatabase>) -> [Arc<ModelHost>; 2] {
    [0, 1].map(|host| ModelHost::start_in_cluster(database, host))
}

fn stop_hosts(hosts: &[Arc<ModelHost>]) {
    for host in hosts {
        host.stop_commit_thread();
    }
}

#[test]
fn increments_across_hosts_are_serialized_and_their_messages_sort_in_order() {
    check_model(|| {
        let database = ModelDatabase::new();
        let hosts = start_hosts(&database);
        let writers =
            [0, 0, 1, 1].map(|index| hosts[index].spawn_thread(|host| host.commit_increment(&["a"]).unwrap()));
        join_threads(writers);
        assert_eq!(verify_counter_history(&database, "a"), 4);
        assert_eq!(database.count_locks(), 0);
        let outbox = read_outbox(&hosts[0].manager.committed).unwrap();
        let recipients: Vec<&str> = outbox.iter().map(|entry| &*entry.recipient).collect();
        assert_eq!(recipients, ["1", "2", "3", "4"]);
        stop_hosts(&hosts);
    });
}

#[test]
fn opposite_lock_orders_and_exclusive_transactions_across_hosts_do_not_deadlock() {
    check_model(|| {
        let database = ModelDatabase::new();
        let hosts = start_hosts(&database);
        let writers = [(0, ["a", "b"]), (0, ["b", "a"]), (1, ["b", "a"])]
            .map(|(index, names)| hosts[index].spawn_thread(move |host| host.commit_increment(&names).unwrap()));
        let manager = &hosts[1].manager;
        let result = manager.run_exclusive_transaction(|transaction| increment_counter(transaction, "a"));
        wait_until_durable(&result.unwrap().1).unwrap();
        join_threads(writers);
        assert_eq!(["a", "b"].map(|name| verify_counter_history(&database, name)), [4, 3]);
        stop_hosts(&hosts);
    });
}

#[test]
fn transaction_blocked_by_another_host_does_not_delay_another_key() {
    check_model(|| {
        let hosts = start_hosts(&ModelDatabase::new());
        let result = hosts[0].manager.run_transaction(|transaction| {
            increment_counter(transaction, "a")?;
            let blocked_writer = hosts[1].spawn_thread(|host| host.commit_increment(&["a"]).unwrap());
            let unrelated_writers = hosts
                .each_ref()
                .map(|host| host.spawn_thread(|host| host.commit_increment(&["b"]).unwrap()));
            join_threads(unrelated_writers);
            Ok(blocked_writer)
        });
        let (blocked_writer, _) = result.unwrap();
        assert_eq!(blocked_writer.join().unwrap(), 2);
        stop_hosts(&hosts);
    });
}

#[test]
fn expired_lease_releases_every_waiter_and_loses_no_acknowledged_increment() {
    check_model(|| {
        let database = ModelDatabase::new();
        let hosts = start_hosts(&database);
        let expired_writers = [(); 2].map(|()| hosts[0].spawn_thread(|host| host.commit_increment(&["a"])));
        let surviving_writer = hosts[1].spawn_thread(|host| host.commit_increment(&["a"]).unwrap());
        let lease_database = database.clone();
        let lease_timer = shuttle::thread::spawn(move || lease_database.expire_lease(0));
        let acknowledged_count = 1 + join_threads(expired_writers).iter().flatten().count();
        surviving_writer.join().unwrap();
        lease_timer.join().unwrap();
        stop_hosts(&hosts);
        assert_eq!(verify_counter_history(&database, "a"), acknowledged_count as u64);
    });
}
