//! The ABI's generated types, and their conversions. An `import_` function validates data from a guest.

use wend_sdk::{Event, Fault, Outcome, Value, raw::Saved};

wasmtime::component::bindgen!({ world: "plugin", exports: { default: async } });

pub use exports::wend::activity::worker;
pub use wend::activity::*;

pub fn import_value(value: types::Value) -> Result<Value, Fault> {
    Ok(match value {
        types::Value::Inline(json) => Value::Inline(import_json(&json)?.into()),
        types::Value::Held(id) => Value::Held(id),
    })
}

pub fn import_json(json: &str) -> Result<String, Fault> {
    wend_engine::json::compact_text(json)
}

/// Returns `plugin.misuse` instead of `fault` if its `details` are invalid.
pub fn import_fault(fault: types::FaultInfo) -> Fault {
    parse_fault(fault).unwrap_or_else(|error| {
        let message = format!("the `details` of a fault are invalid: {}", error.message);
        Fault::new("plugin.misuse", message)
    })
}

fn parse_fault(fault: types::FaultInfo) -> Result<Fault, Fault> {
    let details = match fault.details.as_str() {
        "" => "{}".into(),
        details => import_json(details)?,
    };
    Ok(Fault::from_parts(fault.code, fault.message, fault.retryable, &details)?)
}

pub fn import_outcome(outcome: types::Outcome) -> Result<Outcome, Fault> {
    Ok(match outcome {
        types::Outcome::Completed(value) => Outcome::Completed(import_value(value)?),
        types::Outcome::Cancelled => Outcome::Cancelled,
        types::Outcome::Faulted(fault) => Outcome::Faulted(import_fault(fault)),
    })
}

pub fn import_saved_state(types::Saved { state, keeps }: types::Saved) -> Saved {
    Saved { state, keeps }
}

pub fn export_value(value: Value) -> types::Value {
    match value {
        Value::Inline(json) => types::Value::Inline(json.to_string()),
        Value::Held(id) => types::Value::Held(id),
    }
}

pub fn export_fault(fault: Fault) -> types::FaultInfo {
    types::FaultInfo {
        code: fault.code.clone(),
        message: fault.message.clone(),
        retryable: fault.retryable,
        details: fault.serialize_details(),
    }
}

fn export_outcome(outcome: Outcome) -> types::Outcome {
    match outcome {
        Outcome::Completed(value) => types::Outcome::Completed(export_value(value)),
        Outcome::Cancelled => types::Outcome::Cancelled,
        Outcome::Faulted(fault) => types::Outcome::Faulted(export_fault(fault)),
    }
}

pub fn export_event(event: Event) -> types::Event {
    match event {
        Event::Child(child) => types::Event::ChildClosed(types::Child {
            ticket: child.ticket.0,
            occurrence: child.occurrence,
            outcome: export_outcome(child.outcome),
        }),
        Event::Timer(ticket) => types::Event::TimerFired(ticket.0),
        Event::Message(message) => types::Event::Message(types::Message {
            ticket: message.ticket.0,
            number: message.number,
            accepted_at: message.accepted_at.0,
            body: export_value(message.body),
        }),
        Event::Task(ticket, outcome) => types::Event::TaskClosed((ticket.0, export_outcome(outcome))),
        _ => types::Event::Other(("unknown".into(), "null".into())),
    }
}
