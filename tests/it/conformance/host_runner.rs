//! Runs a case as the only step of a workflow on a `Manual` host.

use super::activities;
use super::case::{Case, END_TIME, Stub};
use super::observation::{Observation, StepStatus};
use std::sync::{Arc, LazyLock};
use wend_host::{Clock, Host, InstanceInfo, Library, Manual, MemoryStore, Signal, Start, Status, VirtualClock};
use wend_sdk::{Duration, Json, Timestamp, json};

const INSTANCE_ID: &str = "case";
const STEP_ID: &str = "subject";
const CALLEE_SOURCE: &str = "{name: callee, do: {delay: 1h}, output: callee output}";
/// The start time of the kit's clock.
const START_TIME: Timestamp = Timestamp(1_893_456_000_000_000);

static LIBRARY: LazyLock<Arc<Library>> =
    LazyLock::new(|| Arc::new(Host::builder().native(activities::plugin()).library().unwrap()));

pub fn run_case(case: &Case) -> Observation {
    let clock = VirtualClock::at(START_TIME);
    let builder = Host::builder().with_library(LIBRARY.clone()).clock(clock.clone());
    let host = builder.manual(MemoryStore::default()).unwrap();
    host.deploy("callee.yaml", CALLEE_SOURCE).unwrap();
    host.deploy("case.yaml", &create_workflow(case).to_string()).unwrap();
    host.start("case", Start::new().id(INSTANCE_ID)).unwrap();
    let instance = run_instance(&host, &clock, case);
    observe_instance(&host, instance, clock.now() - START_TIME)
}

fn to_timestamp(offset: &str) -> Timestamp {
    START_TIME + Duration::parse(offset).unwrap()
}

/// Advances `clock` through the case's timers, messages and cancellation, until the instance ends or faults.
fn run_instance(host: &Manual, clock: &VirtualClock, case: &Case) -> InstanceInfo {
    let end_time = to_timestamp(END_TIME);
    let mut messages = case.messages.iter().peekable();
    let mut cancel_time = case.cancel_offset.map(to_timestamp);
    loop {
        let now = clock.now();
        while let Some(message) = messages.next_if(|message| to_timestamp(message.offset) <= now) {
            host.send(INSTANCE_ID, message.queue, &message.body, None).unwrap();
        }
        let mut instance = host.run(INSTANCE_ID).unwrap();
        if !instance.status.is_final() && cancel_time == Some(now) {
            cancel_time = None;
            host.signal(INSTANCE_ID, Signal::Cancel).unwrap();
            instance = host.run(INSTANCE_ID).unwrap();
        }
        if instance.status.is_final() || instance.status == Status::Faulted || now == end_time {
            return instance;
        }
        let message_time = messages.peek().map(|message| to_timestamp(message.offset));
        let event_times = [host.next_timer(INSTANCE_ID).unwrap(), message_time, cancel_time];
        clock.set(event_times.into_iter().flatten().fold(end_time, Ord::min));
    }
}

fn create_workflow(case: &Case) -> Json {
    let mut properties = case.properties.clone();
    for (path, stub) in &case.stubs {
        insert_at_path(&mut properties, path, json!([create_stub_step(path, stub)]));
    }
    if let Some(path) = case.failing_expression {
        insert_at_path(&mut properties, path, json!("${1 / (instance.id | length - 4)}"));
    }
    let variable_names = properties["set"]
        .as_object()
        .into_iter()
        .flat_map(|assignments| assignments.keys());
    let variables: Json = variable_names
        .map(|name| (name.clone(), format!("${{{name}}}")))
        .collect();
    json!({
        "name": "case",
        "do": [{case.activity: properties, "id": STEP_ID, "as": "step_result"}],
        "output": {"result": "${step_result}", "variables": variables},
    })
}

fn create_stub_step(name: &str, stub: &Stub) -> Json {
    let mut properties = json!({"name": name, "delay": stub.delay});
    match &stub.result {
        Ok(result) => properties["result"] = result.clone(),
        Err(fault) => properties["fault"] = json!(fault),
    }
    let mut step = json!({"stub-step": properties});
    if let Some(undo) = &stub.undo {
        step["undo"] = create_stub_step("undo", undo);
    }
    step
}

/// Sets the property at `path` to `value`. A numeric segment is a list index, and at most the list's length.
fn insert_at_path(properties: &mut Json, path: &str, value: Json) {
    let mut target = properties;
    for segment in path.split('/') {
        let Ok(index) = segment.parse::<usize>() else {
            target = &mut target[segment];
            continue;
        };
        if target.is_null() {
            *target = json!([]);
        }
        let items = target.as_array_mut().unwrap();
        if index == items.len() {
            items.push(Json::Null);
        }
        target = &mut items[index];
    }
    *target = value;
}

fn observe_instance(host: &Manual, instance: InstanceInfo, elapsed: Duration) -> Observation {
    let mut variables = json!({});
    let status = match (instance.status, &instance.fault) {
        (Status::Completed, _) => {
            let mut output: Json = instance.output_as().unwrap();
            variables = output["variables"].take();
            StepStatus::Completed(output["result"].take())
        }
        (_, Some(fault)) => StepStatus::Faulted {
            code: fault.code.clone(),
            is_compensated: fault.compensated,
        },
        (Status::Cancelled, None) => StepStatus::Cancelled,
        (_, None) => StepStatus::Waiting {
            note: find_note(&json!(host.inspect(INSTANCE_ID).unwrap())),
        },
    };
    let mut observation = Observation {
        status,
        elapsed,
        log_lines: Vec::new(),
        started_children: Vec::new(),
        cancelled_children: Vec::new(),
        variables,
    };
    let history = host.history(INSTANCE_ID, 0, 1000).unwrap().items;
    for entry in history.into_iter().filter(|entry| &*entry.kind == "log") {
        if entry.step.as_deref() == Some(STEP_ID) {
            observation.log_lines.push(entry.detail);
        } else if let Some(slot) = entry.detail.strip_prefix("start ") {
            observation
                .started_children
                .push((Timestamp::from(entry.at) - START_TIME, slot.into()));
        } else if let Some(slot) = entry.detail.strip_prefix("cancel ") {
            observation.cancelled_children.push(slot.into());
        }
    }
    observation.cancelled_children.sort();
    observation
}

/// Returns the first `note` field in the serialized tree of live steps.
fn find_note(detail: &Json) -> Option<String> {
    match detail {
        Json::Object(fields) => match fields.get("note") {
            Some(Json::String(note)) => Some(note.clone()),
            _ => fields.values().find_map(find_note),
        },
        Json::Array(items) => items.iter().find_map(find_note),
        _ => None,
    }
}
