//! Binds [`raw`](crate::raw) to the component model.
#![allow(unsafe_code, reason = "the generated bindings call across the component boundary")]

use crate::raw::{self, Call, Guest as _, Host, Local, Reply, Shape};
use crate::{Attempt, Child, Event, Fault, Level, Message, Outcome, Plugin, Result, Ticket, Timestamp, Value};
use exports::wend::activity::{activity, worker};
use wend::activity::{children, context, host, queues, tasks, timers, types, values};

wit_bindgen::generate!({ world: "plugin", pub_export_macro: true, export_macro_name: "export" });

/// Implemented by `plugin!`.
pub trait PluginProvider {
    const HAS_CALLBACKS: bool;

    fn plugin() -> Plugin;
}

/// The assertion lets the linker drop the engine's imports, which slow instantiation, from a plugin with only tasks.
#[inline(always)]
fn get_plugin_with_callbacks<S: PluginProvider>() -> Plugin {
    assert!(
        S::HAS_CALLBACKS,
        "a callback was invoked on a plugin that has only tasks"
    );
    S::plugin()
}

impl<S: PluginProvider> activity::Guest for S {
    fn describe() -> String {
        serde_json::to_string(&S::plugin().describe()).expect("a descriptor serializes to JSON")
    }

    fn validate(kind: String, properties: String) -> Vec<activity::Problem> {
        let problems = S::plugin()
            .validate(&kind, &properties)
            .unwrap_or_else(|fault| panic!("{fault}"));
        problems
            .into_iter()
            .map(|problem| activity::Problem {
                path: problem.path,
                message: problem.message,
            })
            .collect()
    }

    fn execute(kind: String) -> types::Status {
        run_callback::<S>(&kind, Call::Execute)
    }

    fn resume(kind: String, state: Vec<u8>, event: types::Event) -> types::Status {
        let event = match event {
            types::Event::ChildClosed(types::Child {
                ticket,
                occurrence,
                outcome,
            }) => Event::Child(Child {
                ticket: Ticket(ticket),
                occurrence,
                outcome: outcome.into(),
            }),
            types::Event::TimerFired(ticket) => Event::Timer(Ticket(ticket)),
            types::Event::Message(types::Message {
                ticket,
                number,
                accepted_at,
                body,
            }) => Event::Message(Message {
                ticket: Ticket(ticket),
                number,
                accepted_at: Timestamp(accepted_at),
                body: body.into(),
            }),
            types::Event::TaskClosed((ticket, outcome)) => Event::Task(Ticket(ticket), outcome.into()),
            types::Event::Other((name, _)) => panic!("received an event of the unsupported kind `{name}`"),
        };
        run_callback::<S>(&kind, Call::Resume(&state, event))
    }

    fn cancel(kind: String, state: Vec<u8>, cause: Option<types::FaultInfo>) -> types::Status {
        run_callback::<S>(&kind, Call::Cancel(&state, cause.map(lift_fault)))
    }

    fn fault(kind: String, state: Vec<u8>, child: u64, fault: types::FaultInfo) -> types::Verdict {
        match get_plugin_with_callbacks::<S>().call(
            &kind,
            Call::Fault(&state, Ticket(child), lift_fault(fault)),
            &mut ComponentImports,
        ) {
            Ok(Reply::Waiting(saved)) => types::Verdict::Handle(saved.into()),
            Ok(Reply::Closed(Outcome::Faulted(fault))) | Err(fault) => panic!("{fault}"),
            Ok(_) => types::Verdict::Pass,
        }
    }

    fn migrate(kind: String, from_version: u32, state: Vec<u8>) -> Result<Vec<u8>, String> {
        S::plugin()
            .migrate(&kind, from_version, &state)
            .map_err(|fault| fault.message.clone())
    }
}

impl<S: PluginProvider> worker::Guest for S {
    fn perform(name: String, input: String, attempt: worker::Attempt) -> Result<String, types::FaultInfo> {
        let attempt = Attempt {
            idempotency_key: attempt.idempotency_key,
            number: attempt.number,
        };
        S::plugin().perform(&name, &input, &attempt).map_err(lower_fault)
    }
}

fn run_callback<S: PluginProvider>(kind: &str, call: Call<'_>) -> types::Status {
    types::Status::Closed(
        match get_plugin_with_callbacks::<S>().call(kind, call, &mut ComponentImports) {
            Ok(Reply::Waiting(saved)) => return types::Status::Waiting(saved.into()),
            Ok(Reply::Closed(Outcome::Completed(value))) => types::Outcome::Completed((&value).into()),
            Ok(Reply::Closed(Outcome::Faulted(fault))) | Err(fault) => types::Outcome::Faulted(lower_fault(fault)),
            Ok(Reply::Closed(Outcome::Cancelled) | Reply::Pass) => types::Outcome::Cancelled,
        },
    )
}

struct ComponentImports;

impl Host for ComponentImports {
    fn shape(&mut self, path: &str) -> Shape {
        match context::shape_of(path) {
            context::Shape::Absent => Shape::Absent,
            context::Shape::Leaf => Shape::Leaf,
            context::Shape::Items(len) => Shape::Items(len),
            context::Shape::Keys(keys) => Shape::Keys(keys),
        }
    }

    fn evaluate(&mut self, path: &str, locals: &[Local]) -> Result<Value> {
        context::evaluate(path, &lower_locals(locals))
            .map(Value::from)
            .map_err(lift_fault)
    }

    fn assign(&mut self, name: &str, value: Value) -> Result<()> {
        context::assign(name, &(&value).into()).map_err(lift_fault)
    }

    fn now(&mut self) -> Timestamp {
        Timestamp(context::now())
    }

    fn random(&mut self) -> u64 {
        context::random()
    }

    fn log(&mut self, level: Level, message: &str) {
        let level = match level {
            Level::Debug => context::Level::Debug,
            Level::Info => context::Level::Info,
            Level::Warn => context::Level::Warn,
            Level::Error => context::Level::Error,
        };
        context::log(level, message);
    }

    fn note(&mut self, text: &str) {
        context::note(text);
    }

    fn cancel(&mut self, ticket: Ticket) {
        context::cancel(ticket.0);
    }

    fn read(&mut self, value: &Value) -> Result<String> {
        values::read(&value.into()).map_err(lift_fault)
    }

    fn length(&mut self, list: &Value) -> Result<u64> {
        values::length(&list.into()).map_err(lift_fault)
    }

    fn item(&mut self, list: &Value, index: u64) -> Result<Value> {
        values::item(&list.into(), index).map(Value::from).map_err(lift_fault)
    }

    fn new_list(&mut self) -> Result<Value> {
        values::new_list().map(Value::from).map_err(lift_fault)
    }

    fn put(&mut self, list: &Value, index: u64, item: Value) -> Result<()> {
        values::put(&list.into(), index, &(&item).into()).map_err(lift_fault)
    }

    fn start(&mut self, slot: &str, locals: &[Local], occurrence: u64, shielded: bool) -> Result<Ticket> {
        lift_ticket(children::start(
            slot,
            &lower_locals(locals),
            children::Options { occurrence, shielded },
        ))
    }

    fn cancel_children(&mut self) {
        children::cancel_all();
    }

    fn collect_undos(&mut self) {
        children::collect_undos();
    }

    fn start_next_undo(&mut self) -> Result<Option<Ticket>> {
        Ok(children::start_next_undo().map_err(lift_fault)?.map(Ticket))
    }

    fn receive(&mut self, queue: &str) -> Result<Ticket> {
        lift_ticket(queues::receive(queue))
    }

    fn send(&mut self, queue: &str, body: Value) -> Result<()> {
        queues::send(queue, &(&body).into()).map_err(lift_fault)
    }

    fn set_timer(&mut self, deadline: Timestamp) -> Result<Ticket> {
        lift_ticket(timers::set(deadline.0))
    }

    fn start_task(&mut self, name: &str, input: Value) -> Result<Ticket> {
        lift_ticket(tasks::start(name, &(&input).into()))
    }

    fn request(&mut self, operation: &str, arguments: Value) -> Result<Ticket> {
        lift_ticket(host::request(operation, &(&arguments).into()))
    }
}

fn lift_ticket(result: Result<u64, types::FaultInfo>) -> Result<Ticket> {
    result.map(Ticket).map_err(lift_fault)
}

fn lower_locals(locals: &[Local]) -> types::Locals {
    locals
        .iter()
        .map(|(name, value)| (name.to_string(), value.into()))
        .collect()
}

fn lift_fault(fault: types::FaultInfo) -> Fault {
    Fault::from_parts(fault.code, fault.message, fault.retryable, &fault.details).unwrap_or_else(Fault::from)
}

fn lower_fault(fault: Fault) -> types::FaultInfo {
    types::FaultInfo {
        code: fault.code.clone(),
        message: fault.message.clone(),
        retryable: fault.retryable,
        details: fault.serialize_details(),
    }
}

impl From<types::Value> for Value {
    fn from(value: types::Value) -> Self {
        match value {
            types::Value::Inline(text) => Self::Inline(text.into()),
            types::Value::Held(id) => Self::Held(id),
        }
    }
}

impl From<&Value> for types::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Inline(text) => Self::Inline(text.to_string()),
            Value::Held(id) => Self::Held(*id),
        }
    }
}

impl From<types::Outcome> for Outcome {
    fn from(outcome: types::Outcome) -> Self {
        match outcome {
            types::Outcome::Completed(value) => Self::Completed(value.into()),
            types::Outcome::Cancelled => Self::Cancelled,
            types::Outcome::Faulted(fault) => Self::Faulted(lift_fault(fault)),
        }
    }
}

impl From<raw::Saved> for types::Saved {
    fn from(saved: raw::Saved) -> Self {
        Self {
            state: saved.state,
            keeps: saved.keeps,
        }
    }
}
