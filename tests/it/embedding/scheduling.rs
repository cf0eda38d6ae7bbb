//! Timers, schedules and recovery behave the same on the pooled and the manual host.

use super::any_host::{AnyHost, HostKind, test_on_both_hosts};
use super::support::{START_TIME, put_row};
use std::assert_matches;
use std::sync::Arc;
use wend_host::{Duration, Error, Filter, Host, Manual, MemoryStore, Reader, Start, Status, VirtualClock, store};
use wend_tests::parse_time;

const DELAY_WORKFLOW: &str = "{name: delay, do: {delay: 1h}}";
const EMPTY_WORKFLOW: &str = "{name: empty, do: []}";
/// More than the 64 rows of one page of an index, and than the 256 wakes that may be in progress at once.
const MULTI_PAGE_COUNT: usize = 300;

test_on_both_hosts!(
    malformed_timer_keys_are_skipped,
    corrupt_schedule_does_not_stop_other_timers,
    only_runs_selected_call_tree,
    stats_count_each_fired_timer_once,
    due_timers_on_several_pages_all_fire,
    running_instances_on_several_pages_all_recover,
);

/// A store and a clock that outlive their hosts.
struct Environment {
    store: Arc<MemoryStore>,
    clock: VirtualClock,
}

impl Environment {
    /// Deploys `workflows` and calls `prepare` on a manual host, which is then dropped.
    fn new(workflows: &[&str], prepare: impl FnOnce(&Manual)) -> Self {
        let store = Arc::new(MemoryStore::default());
        let clock = VirtualClock::at(parse_time(START_TIME));
        let host = Host::builder().clock(clock.clone()).manual(store.clone()).unwrap();
        for source in workflows {
            host.deploy("test.yaml", source).unwrap();
        }
        prepare(&host);
        Self { store, clock }
    }

    fn advance_clock(&self, duration: &str) {
        self.clock.advance(Duration::parse(duration).unwrap());
    }

    fn start_host(&self, kind: HostKind) -> AnyHost {
        AnyHost::new(kind, Host::builder().clock(self.clock.clone()), self.store.clone())
    }
}

/// Starts the instance `id` of [`DELAY_WORKFLOW`], and runs it until its timer is set.
fn start_delay(host: &Manual, id: &str) {
    host.start("delay", Start::new().id(id)).unwrap();
    assert_eq!(host.run(id).unwrap().status, Status::Waiting);
}

fn list_ids(reader: &Reader, workflow: &str) -> Vec<Arc<str>> {
    let filter = Filter {
        workflow: Some(workflow.into()),
        ..Filter::default()
    };
    let page = reader.list(&filter, None, 1_000).unwrap();
    page.items.into_iter().map(|instance| instance.id).collect()
}

fn malformed_timer_keys_are_skipped(kind: HostKind) {
    let environment = Environment::new(&[DELAY_WORKFLOW], |host| start_delay(host, "a"));
    // Each key is too short for a deadline. Several pages of them sort before the valid timer, and one after it.
    for index in 0..MULTI_PAGE_COUNT {
        put_row(&environment.store, format!("t\0{index}").as_bytes(), &[]);
    }
    put_row(&environment.store, b"t\xff", &[]);
    environment.advance_clock("1h");

    let host = environment.start_host(kind);
    host.run_until_status("a", Status::Completed);
    host.start_instance("delay", "b").unwrap();
    host.run_until_status("b", Status::Waiting);
    environment.advance_clock("1h");
    host.run_until_status("b", Status::Completed);
    assert_eq!(host.get_stats().timers, 2);
}

fn corrupt_schedule_does_not_stop_other_timers(kind: HostKind) {
    let scheduled =
        "{name: scheduled, schedules: {corrupt: {cron: '10 0 * * *'}, valid: {cron: '20 0 * * *'}}, do: []}";
    let environment = Environment::new(&[DELAY_WORKFLOW, scheduled], |host| start_delay(host, "a"));
    put_row(&environment.store, b"Scorrupt", &[1]);
    environment.advance_clock("1h");

    let host = environment.start_host(kind);
    if let AnyHost::Manual(manual_host) = &host {
        assert_matches!(manual_host.run_all(), Err(Error::Store(store::Error::Damaged(_))));
    } else {
        host.run_until_status("a", Status::Completed);
        host.run_until_status("valid@2027-01-04T00:20:00Z", Status::Completed);
    }
    assert_eq!(host.status("a").unwrap(), Status::Completed);
    let [scheduled_id] = list_ids(&host, "scheduled").try_into().unwrap();
    assert_eq!(host.status(&scheduled_id).unwrap(), Status::Completed);
    assert!(host.start_instance("delay", "b").unwrap().created);
}

fn only_runs_selected_call_tree(kind: HostKind) {
    let caller = "{name: caller, do: [{delay: 90m}, {call: empty}]}";
    let scheduled = "{name: scheduled, schedules: {daily: {cron: '10 0 * * *'}}, do: []}";
    let environment = Environment::new(&[DELAY_WORKFLOW, EMPTY_WORKFLOW, caller, scheduled], |host| {
        start_delay(host, "due");
        host.start("caller", Start::new().id("selected")).unwrap();
        host.run("selected").unwrap();
        host.start("empty", Start::new().id("recoverable")).unwrap();
    });
    // The timer of `selected` is the last one, so the host has read the others before it fires.
    environment.advance_clock("2h");

    let builder = Host::builder().clock(environment.clock.clone()).only("selected");
    let host = AnyHost::new(kind, builder, environment.store.clone());
    host.start_instance("empty", "new").unwrap();
    host.run_until_status("selected", Status::Completed);
    assert_eq!(host.status("due").unwrap(), Status::Waiting);
    assert_eq!(host.status("recoverable").unwrap(), Status::Running);
    assert_eq!(host.status("new").unwrap(), Status::Running);
    assert_eq!(list_ids(&host, "scheduled"), []);
    assert_eq!(host.get_stats().timers, 1);
}

fn stats_count_each_fired_timer_once(kind: HostKind) {
    let environment = Environment::new(&[DELAY_WORKFLOW, "{name: later, do: {delay: 9h}}"], |_| {});
    let host = environment.start_host(kind);
    for workflow in ["delay", "later"] {
        host.start_instance(workflow, workflow).unwrap();
        host.run_until_status(workflow, Status::Waiting);
    }
    assert_eq!(host.get_stats().timers, 0);

    environment.advance_clock("1h");
    host.run_until_status("delay", Status::Completed);
    assert_eq!(host.get_stats().timers, 1);
    environment.advance_clock("8h");
    host.run_until_status("later", Status::Completed);
    assert_eq!(host.get_stats().timers, 2);
}

fn due_timers_on_several_pages_all_fire(kind: HostKind) {
    let environment = Environment::new(&[DELAY_WORKFLOW], |host| {
        for index in 0..MULTI_PAGE_COUNT {
            start_delay(host, &index.to_string());
        }
    });
    environment.advance_clock("1h");
    let host = environment.start_host(kind);
    assert_all_instances_complete(&host);
    assert_eq!(host.get_stats().timers, MULTI_PAGE_COUNT as u64);
}

fn running_instances_on_several_pages_all_recover(kind: HostKind) {
    let environment = Environment::new(&[EMPTY_WORKFLOW], |host| {
        for index in 0..MULTI_PAGE_COUNT {
            let started = host.start("empty", Start::new().id(index.to_string())).unwrap();
            assert_eq!(started.instance.status, Status::Running);
        }
    });
    let host = environment.start_host(kind);
    assert_all_instances_complete(&host);
    assert_eq!(host.get_stats().timers, 0);
}

/// Asserts that the instances whose ids are the numbers below [`MULTI_PAGE_COUNT`] complete, in one run on a manual host.
fn assert_all_instances_complete(host: &AnyHost) {
    for index in 0..MULTI_PAGE_COUNT {
        let id = index.to_string();
        if index == 0 || matches!(host, AnyHost::Pooled { .. }) {
            host.run_until_status(&id, Status::Completed);
        }
        assert_eq!(host.status(&id).unwrap(), Status::Completed, "instance {id}");
    }
}
