use super::{Answer, Ending, Step};
use crate::prelude::*;

/// Runs each of `commands` in `execute`, and returns the list of events once none is pending.
#[activity]
struct Probe {
    commands: Expr<Vec<String>>,
    #[property(sees = ["$item"])]
    branches: Option<List<Steps>>,
    #[property(default = "item")]
    item: Expr<String>,
    #[property(default = "1m", sees = ["item"])]
    delay: Expr<Duration>,
    set: Option<Assignments>,
}

#[data]
struct ProbeState {
    pending_count: u32,
    events: Value,
    event_count: u64,
}

impl Activity for Probe {
    type State = ProbeState;

    fn execute(&self, cx: &mut Context) -> Result<Status<ProbeState>> {
        let item = self.item.get(cx)?;
        let mut pending_count = 0;
        cx.bind(item, 7);
        cx.bind("undeclared", true);
        if let Some(assignments) = &self.set {
            assignments.apply(cx)?;
        }
        for (index, name) in (0..).zip(self.commands.get(cx)?) {
            let branch = self.branches.as_ref().map(|branches| branches.get(cx, index));
            pending_count += 1;
            match &*name {
                "start" => _ = branch.unwrap().start(cx, index),
                "shield" => _ = branch.unwrap().start_shielded(cx, index),
                "sleep" => _ = self.delay.get(cx).and_then(|delay| cx.sleep(delay))?,
                "receive" => _ = cx.receive("inbox")?,
                "echo" => _ = cx.send("inbox", "own".into()).and_then(|()| cx.receive("inbox"))?,
                "task" => _ = cx.start_task("double", &json!({"number": 4}))?,
                "fault" => return Err(Fault::new("probe", "")),
                "nothing" => {}
                operation => _ = cx.request(operation, &json!({"type": "probed"}))?,
            }
        }
        Ok(Status::Waiting(ProbeState {
            pending_count,
            events: cx.new_list()?,
            event_count: 0,
        }))
    }

    fn fault(&self, _: &mut Context, _: &mut ProbeState, _: Ticket, fault: &Fault) -> Verdict {
        if fault.retryable {
            Verdict::Handle
        } else {
            Verdict::Pass
        }
    }

    fn resume(&self, cx: &mut Context, state: ProbeState, event: Event) -> Result<Status<ProbeState>> {
        let value = match event {
            Event::Timer(_) => "timer".into(),
            Event::Message(message) => message.body,
            Event::Child(Child { outcome, .. }) | Event::Task(_, outcome) => match outcome {
                Outcome::Completed(value) => value,
                Outcome::Cancelled => "cancelled".into(),
                Outcome::Faulted(fault) => fault.code.clone().into(),
            },
        };
        cx.put(&state.events, state.event_count, value)?;
        Ok(match state.pending_count - 1 {
            0 => Status::Done(state.events),
            pending_count => Status::Waiting(ProbeState {
                pending_count,
                event_count: state.event_count + 1,
                ..state
            }),
        })
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        if properties["commands"] == json!([]) {
            return vec![Problem::new("commands", "`commands` is empty")];
        }
        Vec::new()
    }
}

/// Runs the slot `a/b`, then every collected undo.
#[activity(collects_undos)]
struct UndoAll(Map<Steps>);

impl Activity for UndoAll {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        cx.collect_undos();
        self.0.get(cx, "a/b").unwrap().start(cx, 0).map(|_| Status::Waiting(()))
    }

    fn fault(&self, _: &mut Context, _: &mut (), _: Ticket, _: &Fault) -> Verdict {
        Verdict::Handle
    }

    fn resume(&self, cx: &mut Context, _: (), _: Event) -> Result<Status<()>> {
        Ok(cx
            .start_next_undo()?
            .map_or(Status::Done(Value::null()), |_| Status::Waiting(())))
    }
}

#[task]
fn double(number: i64) -> Result<i64> {
    Ok(number * 2)
}

/// Has the same name as a variable in the expansion of `#[task]`.
#[task]
fn input(#[property(default = "2s")] max_wait: Duration, note: Option<String>, attempt: &Attempt) -> Result<Json> {
    Ok(json!([max_wait.as_secs_f64(), note, attempt.number]))
}

plugin!(Probe, UndoAll, double, input; operations = ["emit"]);

fn create_probe_step(commands: &[&str]) -> Step {
    Step::new(plugin(), "probe", json!({"commands": commands}))
}

#[test]
fn events_are_delivered_in_time_order() {
    let report = create_probe_step(&["start", "start", "sleep", "receive", "task", "emit"])
        .slot("branches/0", [Answer::result("slow").after("3d")])
        .slot("branches/1", [Answer::fault(Fault::new("busy", "")).after("30s")])
        .request("emit", [Answer::result("emitted").after("1s")])
        .message("1m", "inbox", "before the timer")
        .message("0s", "elsewhere", "unread")
        .run();
    assert_eq!(
        report.result(),
        json!([8, "emitted", "busy", "before the timer", "timer", "slow"])
    );
    assert_eq!(report.elapsed, Duration::from_secs(3 * 86_400));
    assert_eq!(
        (&report.tasks[0].value, &*report.requests[0].name),
        (&json!({"number": 4}), "emit")
    );
}

#[test]
fn sent_message_is_queued_after_earlier_messages() {
    let report = create_probe_step(&["receive", "echo", "receive"])
        .message("1s", "inbox", "late")
        .message("0s", "inbox", "early");
    assert_eq!(report.run().result(), json!(["early", "own", "late"]));
}

#[test]
fn slots_and_expressions_receive_only_declared_locals() {
    let report = Step::new(
        plugin(),
        "probe",
        json!({"commands": ["start"], "item": "row", "branches": [[]]}),
    )
    .run();
    assert_eq!(report.children[0].sees, json!({"row": 7}));
    let report = create_probe_step(&["sleep"])
        .expression("delay", |names| Ok(format!("{}h", names["item"])))
        .run();
    assert_eq!(report.elapsed, Duration::from_secs(7 * 3600));
    assert_eq!(
        create_probe_step(&["sleep"])
            .expression("delay", |_| Ok(5))
            .run()
            .fault()
            .code,
        "value.type"
    );
}

#[test]
fn faulted_callback_discards_its_commands() {
    let step = |last| {
        Step::new(
            plugin(),
            "probe",
            json!({"commands": ["start", last], "set": {"x": 1}, "branches": [[]]}),
        )
    };
    let (kept, discarded) = (step("sleep").run(), step("fault").run());
    assert_eq!((kept.children.len(), &kept.variables["x"]), (1, &json!(1)));
    assert!(discarded.children.is_empty() && discarded.variables.is_empty());
}

#[test]
fn unhandled_permanent_fault_cancels_other_children() {
    let report = create_probe_step(&["start", "start"])
        .slot("branches/0", [Answer::never()])
        .slot("branches/1", [Answer::fault(Fault::permanent("fatal", ""))])
        .run();
    assert_eq!((&*report.fault().code, report.children[0].cancelled), ("fatal", true));
}

#[test]
fn cancel_awaits_shielded_children() {
    let report = create_probe_step(&["start", "shield"])
        .slot("branches/0", [Answer::never()])
        .slot("branches/1", [Answer::result(1).after("1h")])
        .cancel_at("1m")
        .run();
    assert_eq!(
        (report.ending, report.elapsed),
        (Ending::Cancelled, Duration::from_secs(3600))
    );
    assert_eq!(
        report.children.iter().map(|child| child.cancelled).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn step_without_due_event_is_waiting_or_stuck() {
    assert_eq!(create_probe_step(&["receive"]).run().ending, Ending::Waiting);
    let stopped = create_probe_step(&["sleep"]).until("59s").run();
    assert_eq!(
        (stopped.ending, stopped.elapsed),
        (Ending::Waiting, Duration::from_secs(59))
    );
    assert_eq!(create_probe_step(&["nothing"]).run().fault().code, "plugin.stuck");
}

#[test]
fn unknown_slot_and_undeclared_operation_raise_plugin_misuse() {
    assert_eq!(
        create_probe_step(&["sleep", "start"])
            .slot("branches/0", [Answer::never()])
            .run()
            .fault()
            .code,
        "plugin.misuse"
    );
    assert_eq!(create_probe_step(&["call"]).run().fault().code, "plugin.misuse");
}

#[test]
fn undo_is_shielded_and_its_fault_is_not_handled() {
    let create_step =
        |undo| Step::new(plugin(), "undo-all", json!({})).slot("a~1b", [Answer::result(1).with_undo(undo)]);
    let report = create_step(Answer::result(()).after("1s")).run();
    assert_eq!(
        (&*report.children[1].slot, report.children[1].shielded, report.result()),
        ("undo", true, Json::Null)
    );
    assert_eq!(
        create_step(Answer::fault(Fault::new("refund", ""))).run().fault().code,
        "refund"
    );
}

#[test]
fn task_receives_defaults_durations_and_attempt() {
    assert_eq!(
        Step::new(plugin(), "input", json!({})).run().result(),
        json!([2.0, null, 1])
    );
    assert_eq!(
        Step::new(plugin(), "double", json!({"number": "four"}))
            .run()
            .fault()
            .code,
        "value.type"
    );
    assert_eq!(
        create_probe_step(&["task"])
            .task("double", [Answer::result("stubbed")])
            .run()
            .result(),
        json!(["stubbed"])
    );
}

#[test]
fn invalid_step_panics_with_cause() {
    assert_eq!(
        create_probe_step(&[]).problems(),
        [Problem::new("commands", "`commands` is empty")]
    );
    let invalid_steps: [(fn() -> _, _); 5] = [
        (|| Step::new(plugin(), "porbe", json!({})), "no activity `porbe`"),
        (
            || Step::new(plugin(), "probe", json!({})),
            "requires the property `commands`",
        ),
        (
            || Step::new(plugin(), "double", json!({"number": 1, "numbre": 2})),
            "no property `numbre`",
        ),
        (
            || create_probe_step(&["sleep"]).slot("delay", [Answer::never()]),
            "`delay` is not a slot",
        ),
        (|| create_probe_step(&[]), "would reject"),
    ];
    for (step, message) in invalid_steps {
        let panic = std::panic::catch_unwind(|| step().run()).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains(message), "{message}");
    }
}
