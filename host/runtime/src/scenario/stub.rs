//! Stubs: tasks that return scripted responses, after a delay in virtual time.

use super::duration_literal::DurationLiteral;
use crate::model::Result;
use parking_lot::Mutex;
use serde::Deserialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wend_engine::{NetworkAccess, Plugin, Task, TaskExecution, TaskExecutor};
use wend_sdk::descriptor::{ActivityInfo, Descriptor};
use wend_sdk::{Fault, Json, json, raw::Guest};

/// The name of a stub's plugin and activity, as `wend test` and history show it.
const STUB_NAME: &str = "stand-in";

#[derive(Clone, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `result` or `fault`, and optionally `after`"
)]
pub struct StubResponse {
    #[serde(default)]
    result: Json,
    fault: Option<StubFault>,
    #[serde(default)]
    after: DurationLiteral,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a map with a `code`")]
struct StubFault {
    code: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    data: Json,
    retryable: Option<bool>,
    retry_after: Option<DurationLiteral>,
}

impl From<StubFault> for Fault {
    fn from(stub_fault: StubFault) -> Self {
        let mut fault = Fault::new(stub_fault.code, stub_fault.message).with_data(stub_fault.data);
        fault.retryable = stub_fault.retryable.unwrap_or(true);
        fault.retry_after = stub_fault.retry_after.map(|delay| delay.0.as_secs_f64());
        fault
    }
}

struct RecordedCall {
    properties: Json,
    idempotency_key: String,
}

pub struct TaskStub {
    descriptor: Descriptor,
    /// One for each call, in order. The last one repeats.
    responses: Vec<StubResponse>,
    calls: Mutex<Vec<RecordedCall>>,
    is_linked: AtomicBool,
}

impl TaskStub {
    /// `responses` must not be empty.
    pub fn new(responses: Vec<StubResponse>) -> Self {
        let activity = ActivityInfo {
            name: STUB_NAME.into(),
            task: true,
            ..Default::default()
        };
        Self {
            descriptor: Descriptor {
                name: STUB_NAME.into(),
                activities: vec![activity],
                ..Default::default()
            },
            responses,
            calls: Mutex::default(),
            is_linked: AtomicBool::new(false),
        }
    }

    /// Records that a step uses the stub, and returns it as that step's plugin.
    pub fn link_to_step(self: &Arc<Self>) -> Arc<dyn Plugin> {
        self.is_linked.store(true, Relaxed);
        self.clone()
    }

    pub fn is_linked(&self) -> bool {
        self.is_linked.load(Relaxed)
    }

    /// The properties of each call.
    pub fn list_properties(&self) -> Vec<Json> {
        self.calls.lock().iter().map(|call| call.properties.clone()).collect()
    }

    /// Each call's idempotency key as a number: 1 for the first distinct key, 2 for the second, and so on.
    pub fn list_key_numbers(&self) -> Json {
        let mut distinct_keys = indexmap::IndexSet::new();
        let mut numbers = Vec::new();
        for call in self.calls.lock().iter() {
            let (index, _) = distinct_keys.insert_full(call.idempotency_key.clone());
            numbers.push(index + 1);
        }
        json!(numbers)
    }
}

impl Plugin for TaskStub {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault> {
        Err(Fault::permanent("plugin.misuse", "a stub has no callbacks"))
    }

    fn into_task_executor(self: Arc<Self>) -> Option<Arc<dyn TaskExecutor>> {
        Some(self)
    }
}

impl TaskExecutor for TaskStub {
    fn start_task(self: Arc<Self>, task: Task, _: NetworkAccess) -> TaskExecution {
        // Placeholders differ between runs, so an expectation names the secret instead.
        let mut input = task.input.to_string();
        for (name, placeholder) in &task.secrets {
            input = input.replace(placeholder, &format!("${{secret.{name}}}"));
        }
        let mut calls = self.calls.lock();
        let response = self.responses[calls.len().min(self.responses.len() - 1)].clone();
        calls.push(RecordedCall {
            properties: serde_json::from_str(&input).unwrap_or_default(),
            idempotency_key: task.attempt.idempotency_key,
        });
        let result = match response.fault {
            Some(fault) => Err(fault.into()),
            None => Ok(response.result.to_string()),
        };
        TaskExecution::Simulated {
            duration: response.after.0,
            output: result.into(),
        }
    }
}
