//! Faulted steps: composites that continue from their saved state, and branches that continue while a sibling is faulted.

use std::assert_matches;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use wend_host::{Conflict, Error, Fault, Host, InputError, Json, Manual, MemoryStore, Signal, Start, Status, json};

const ID: &str = "test";

mod activities {
    use std::cell::{Cell, RefCell};
    use wend_sdk::prelude::*;

    thread_local! {
        /// Whether the activities' injected bugs are active. A manual host calls them on the test's thread.
        pub static IS_BROKEN: Cell<bool> = const { Cell::new(true) };
        /// The input and the idempotency key of each launch of `store-part`.
        pub static STORED_PARTS: RefCell<Vec<(u64, String)>> = const { RefCell::new(Vec::new()) };
    }

    /// Adds up the messages on `numbers` until it receives 0. While `IS_BROKEN` is set, it panics on 13 and rejects 14.
    #[activity(consumes)]
    pub struct Sum;

    impl Activity for Sum {
        type State = u64;

        fn execute(&self, cx: &mut Context) -> Result<Status<u64>> {
            cx.receive("numbers").map(|_| Status::Waiting(0))
        }

        fn resume(&self, cx: &mut Context, total: u64, event: Event) -> Result<Status<u64>> {
            let Event::Message(message) = event else {
                return Ok(Status::Waiting(total));
            };
            match cx.read::<u64>(&message.body)? {
                0 => Ok(Status::Done(total.into())),
                13 if IS_BROKEN.get() => panic!("injected bug"),
                14 if IS_BROKEN.get() => Err(Fault::new("sum.rejected", "injected bug")),
                number => cx.receive("numbers").map(|_| Status::Waiting(total + number)),
            }
        }

        fn cancel(&self, cx: &mut Context, total: u64, _: Option<Fault>) -> Result<Status<u64>> {
            cx.log(Level::Info, &format!("cancelled at {total}"));
            Ok(Status::Cancelled)
        }
    }

    /// Runs its branches concurrently and counts those that close. While `IS_BROKEN` is set, `resume` and `fault` panic.
    #[activity]
    pub struct Count {
        branches: List<Steps>,
    }

    impl Activity for Count {
        type State = u64;

        fn execute(&self, cx: &mut Context) -> Result<Status<u64>> {
            for index in 0..self.branches.len() {
                self.branches.get(cx, index).start(cx, index)?;
            }
            Ok(Status::Waiting(0))
        }

        fn resume(&self, _: &mut Context, closed_count: u64, _: Event) -> Result<Status<u64>> {
            assert!(!IS_BROKEN.get(), "injected bug");
            let closed_count = closed_count + 1;
            Ok(if closed_count == self.branches.len() {
                Status::Done(closed_count.into())
            } else {
                Status::Waiting(closed_count)
            })
        }

        fn fault(&self, _: &mut Context, _: &mut u64, _: Ticket, _: &Fault) -> Verdict {
            assert!(!IS_BROKEN.get(), "injected bug");
            Verdict::Handle
        }
    }

    /// Fails for part 1 while `IS_BROKEN` is set.
    #[task]
    pub fn store_part(part: u64, attempt: &Attempt) -> Result<()> {
        STORED_PARTS.with_borrow_mut(|parts| parts.push((part, attempt.idempotency_key.clone())));
        if part == 1 && IS_BROKEN.get() {
            Err(Fault::new("http.503", ""))
        } else {
            Ok(())
        }
    }

    /// Stores the parts 0 to 2, one at a time.
    #[activity(waits)]
    pub struct Upload {
        /// Whether `resume` panics.
        #[property(default = false)]
        panics: Expr<bool>,
    }

    impl Activity for Upload {
        type State = u64;

        fn execute(&self, cx: &mut Context) -> Result<Status<u64>> {
            cx.start_task("store-part", &json!({"part": 0}))
                .map(|_| Status::Waiting(0))
        }

        fn resume(&self, cx: &mut Context, part: u64, event: Event) -> Result<Status<u64>> {
            assert!(!self.panics.get(cx)?, "injected bug");
            match event {
                Event::Task(_, Outcome::Faulted(fault)) => Err(fault),
                _ if part == 2 => Ok(Status::Done(Value::null())),
                _ => cx
                    .start_task("store-part", &json!({"part": part + 1}))
                    .map(|_| Status::Waiting(part + 1)),
            }
        }
    }

    plugin!(Sum, Count, Upload, store_part);
}

/// Starts an instance of a workflow with `steps`, sends it `numbers`, and runs it until it is faulted.
fn run_instance_until_faulted(steps: &str, numbers: &[u64]) -> Manual {
    activities::IS_BROKEN.set(true);
    let builder = Host::builder().native(activities::plugin()).reload_between_calls(true);
    let host = builder.manual(MemoryStore::default()).unwrap();
    host.deploy("test.yaml", &format!("{{name: test, do: {steps}}}"))
        .unwrap();
    host.start("test", Start::new().id(ID)).unwrap();
    for number in numbers {
        host.send(ID, "numbers", &json!(number), None).unwrap();
    }
    assert_eq!(host.run(ID).unwrap().status, Status::Faulted);
    host
}

fn fix_activity_and_retry(host: &Manual) -> Json {
    activities::IS_BROKEN.set(false);
    host.signal(ID, Signal::Retry).unwrap();
    host.run(ID).unwrap().output_as().unwrap()
}

fn list_log_lines(host: &Manual) -> Vec<String> {
    let history = host.history(ID, 0, 1_000).unwrap().items;
    history
        .into_iter()
        .filter(|entry| &*entry.kind == "log")
        .map(|entry| entry.detail)
        .collect()
}

#[test]
fn retry_redelivers_the_message_whose_callback_panicked() {
    let host = run_instance_until_faulted("{sum: {}}", &[15, 13, 4, 0]);
    assert_eq!(fix_activity_and_retry(&host), 32);
}

#[test]
fn retry_redelivers_the_message_whose_callback_returned_a_fault() {
    let host = run_instance_until_faulted("{sum: {}}", &[14, 14, 4, 0]);
    host.signal(ID, Signal::Retry).unwrap();
    assert_eq!(host.run(ID).unwrap().status, Status::Faulted);
    assert_eq!(fix_activity_and_retry(&host), 32);
}

#[test]
fn cancel_calls_the_cancel_callback_with_the_saved_state() {
    let host = run_instance_until_faulted("{sum: {}}", &[15, 13]);
    host.signal(ID, Signal::Cancel).unwrap();
    assert_eq!(host.run(ID).unwrap().status, Status::Cancelled);
    assert_eq!(list_log_lines(&host), ["cancelled at 15"]);
}

#[test]
fn children_that_close_while_their_parent_is_faulted_are_reported_once() {
    let host = run_instance_until_faulted("{count: [{log: a}, [{log: b}, {log: c}], {receive: numbers}]}", &[1]);
    assert_eq!(fix_activity_and_retry(&host), 3);
    assert_eq!(list_log_lines(&host), ["a", "b", "c"]);
}

#[test]
fn retry_redelivers_a_fault_whose_callback_panicked() {
    let host = run_instance_until_faulted("{count: [[{log: once}, {throw: down}]]}", &[]);
    assert_eq!(host.instance(ID).unwrap().fault.unwrap().code, "plugin.panic");
    assert_eq!(fix_activity_and_retry(&host), 1);
    assert_eq!(list_log_lines(&host), ["once"]);
}

#[test]
fn retry_relaunches_only_the_task_that_a_composite_faulted_on() {
    let host = run_instance_until_faulted("{upload: {}}", &[]);
    fix_activity_and_retry(&host);
    let (parts, keys): (Vec<u64>, Vec<String>) = activities::STORED_PARTS.take().into_iter().unzip();
    assert_eq!(parts, [0, 1, 1, 2]);
    assert_eq!(keys[1], keys[2]);
    assert_eq!(BTreeSet::from_iter(keys).len(), 3);
}

#[test]
fn skip_completes_only_the_named_activation() {
    let steps = "{for-each: {in: [a, b], concurrency: 2, do: {id: item, throw: {code: down, retryable: true}}}}";
    let host = run_instance_until_faulted(steps, &[]);
    let unknown_step = host
        .signal(ID, Signal::skip(Some("other".into()), "0".into()))
        .unwrap_err();
    assert!(
        unknown_step.to_string().contains("the faulted steps are `item`"),
        "{unknown_step}"
    );
    let expected = InputError::StepNotFaulted {
        step: "other".into(),
        faulted_steps: vec!["item".into()],
    };
    assert_matches!(unknown_step, Error::Conflict(Conflict::Input(error)) if error == expected);
    let second_activation = host.instance(ID).unwrap().faulted_steps[1].activation.clone();
    host.signal(ID, Signal::skip(Some(second_activation), "2".into()))
        .unwrap();
    host.signal(ID, Signal::Skip("1".into())).unwrap();
    assert_eq!(host.run(ID).unwrap().output_as::<Json>().unwrap(), json!([1, 2]));
}

#[tokio::test]
async fn restart_relaunches_task_parallel_to_faulted_step() {
    let store = Arc::new(MemoryStore::default());
    let can_finish = Arc::new(AtomicBool::new(false));
    let start_host = || {
        let can_finish = can_finish.clone();
        let builder = Host::builder().task("slow", move |_: Json, _| {
            let can_finish = can_finish.load(SeqCst);
            async move {
                if can_finish {
                    Ok::<_, Fault>(())
                } else {
                    std::future::pending().await
                }
            }
        });
        builder.pooled(store.clone()).unwrap()
    };
    let host = start_host();
    let waits = "[{wait: {throw: {code: down, retryable: true}}}, {wait: [{slow: {}}, {call: done}]}]";
    host.deploy("done.yaml", "{name: done, do: {log: done}}").await.unwrap();
    host.deploy("test.yaml", &format!("{{name: test, do: {{race: {waits}}}}}"))
        .await
        .unwrap();
    host.start("test", Start::new().id(ID)).await.unwrap();
    assert!(host.wait(ID).await.unwrap().has_live_branch);
    host.shutdown(std::time::Duration::ZERO).await;

    can_finish.store(true, SeqCst);
    let host = start_host();
    wend_tests::wait_until("the race ends", async || host.status(ID).unwrap() == Status::Completed).await;
    assert_eq!(wend_host::verify(&store).unwrap().problems, [""; 0]);
}

#[test]
fn wend_run_keeps_running_while_a_branch_is_live() {
    let directory = tempfile::tempdir().unwrap();
    let waits = "[{wait: {throw: {code: down, retryable: true}}}, {wait: {delay: 300ms}, do: {log: escalated}}]";
    std::fs::write(
        directory.path().join("race.yaml"),
        format!("{{name: race, do: {{race: {waits}}}}}"),
    )
    .unwrap();
    for arguments in [&["run", "race.yaml"][..], &["run", "race.yaml", "--virtual-time"]] {
        let output = wend_tests::run_command(wend_tests::create_cli_command(directory.path()).args(arguments));
        assert!(output.code == 0 && output.stderr.contains("escalated"), "{output:?}");
    }
}

#[test]
fn retry_after_migration_preserves_explicit_key() {
    let step = "{store-part: {part: 1}, key: only}";
    let host = run_instance_until_faulted(step, &[]);
    host.deploy("test.yaml", &format!("{{name: test, do: [{{log: added}}, {step}]}}"))
        .unwrap();
    host.with(async |host| host.migrate(ID, None, false).await).unwrap();
    fix_activity_and_retry(&host);
    let parts = activities::STORED_PARTS.take();
    assert_eq!(parts, [parts[0].clone(), parts[0].clone()]);
}

#[test]
fn message_is_redelivered_after_migration_between_attempts() {
    let step =
        "{id: again, retry: {delay: 1h, do: [{receive: numbers, as: number}, {store-part: {part: '${number}'}}]}}";
    activities::IS_BROKEN.set(true);
    let clock = wend_host::VirtualClock::at(wend_tests::fixture::SAVED_AT);
    let builder = Host::builder().native(activities::plugin()).clock(clock.clone());
    let host = builder.manual(MemoryStore::default()).unwrap();
    host.deploy(
        "test.yaml",
        &format!("{{name: test, do: {step}, output: '${{number}}'}}"),
    )
    .unwrap();
    host.start("test", Start::new().id(ID).message("numbers", json!(1), None))
        .unwrap();
    assert_eq!(host.run(ID).unwrap().status, Status::Waiting);
    host.deploy(
        "test.yaml",
        &format!("{{name: test, do: [{{log: added}}, {step}], output: '${{number}}'}}"),
    )
    .unwrap();
    host.with(async |host| host.migrate(ID, None, false).await).unwrap();
    activities::IS_BROKEN.set(false);
    clock.advance(wend_host::Duration::from_secs(3_600));
    assert_eq!(host.run(ID).unwrap().output_as::<Json>().unwrap(), 1);
}

#[test]
fn cancel_does_not_wait_for_task_of_faulted_composite() {
    let host = run_instance_until_faulted("{saga: [{upload: {panics: true}, undo: {log: undone}}]}", &[]);
    host.signal(ID, Signal::Cancel).unwrap();
    assert_eq!(host.run(ID).unwrap().status, Status::Cancelled);
}

/// Adds to `codes` the fault codes in the source files under `directory` that the docs classify as defects.
fn collect_defect_codes(directory: &std::path::Path, codes: &mut BTreeSet<String>) {
    const PREFIXES: [&str; 6] = ["grant.", "limit.", "plugin.", "secret.", "task.", "value."];
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect_defect_codes(&path, codes);
            continue;
        }
        let source = String::from_utf8_lossy_owned(std::fs::read(path).unwrap());
        let is_code = |text: &&str| {
            let mut names = PREFIXES.iter().filter_map(|prefix| text.strip_prefix(prefix));
            names.any(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
        };
        codes.extend(source.split('"').filter(is_code).map(String::from));
    }
}

#[test]
fn host_defect_codes_do_not_start_compensation() {
    let mut codes = BTreeSet::from(["expression", "http.401", "http.403"].map(String::from));
    for directory in ["host/engine/src", "host/runtime/src", "host/sandbox/src", "sdk/src"] {
        collect_defect_codes(&wend_tests::get_repository_root().join(directory), &mut codes);
    }
    assert!(codes.remove("limit.time") && codes.len() > 30, "{codes:?}");
    let fail = async |properties: Json, _| Err::<(), _>(Fault::new(properties["code"].as_str().unwrap(), ""));
    let host = Host::builder()
        .task("fail", fail)
        .manual(MemoryStore::default())
        .unwrap();
    let saga = "{saga: [{log: done, undo: {log: undone}}, {fail: {code: '${input}'}}]}";
    host.deploy("test.yaml", &format!("{{name: test, do: {saga}}}"))
        .unwrap();
    for code in codes {
        host.start("test", Start::new().id(&code).input(json!(code))).unwrap();
        assert_eq!(
            host.run(&code).unwrap().status,
            Status::Faulted,
            "{code} is missing from `DEFECT_CODES`"
        );
    }
}
