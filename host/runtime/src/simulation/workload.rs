//! The workflows that the simulated clients run, and the results that they must have.

use crate::context::RuntimeContext;
use crate::instance::{ClientMessage, Command, StartCommand};
use crate::model::{InstanceMetadata, Result, StoredOutput, decode_instance_row, hash_parts};
use crate::storage::{KeyKind, StoreKey, decode_key_name};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use wend_engine::Task;
use wend_sdk::{Json, json};
use wend_store::Store;

pub const ORDER_COUNT: usize = 4;
/// The `concurrency` of the workflow `shipment`.
const MAX_CONCURRENT_SHIPMENTS: usize = 2;
/// Two of `order`, one of `shipment` and one of `audit`.
const EFFECTS_PER_ORDER: usize = 4;
/// The slots of the schedule of `report`.
const REPORT_COUNT: usize = 1;

/// An order sends to a collector in another shard, waits for a client, a timer and a callee that is under a concurrency
/// limit, writes a record that all orders share, and emits an event.
pub const WORKFLOW_SOURCES: [&str; 5] = [
    r#"
name: shipment
concurrency: 2
do:
  - effect: {name: ship}
  - delay: 2s
"#,
    r#"
name: audit
triggers:
  audit: {event: order.done}
do:
  - effect: {name: audit}
"#,
    r#"
name: report
schedules:
  report: {at: "1970-01-01T00:00:20Z"}
do:
  - log: report
"#,
    r#"
name: collector
do:
  - {receive: numbers, as: first}
  - {receive: numbers, as: second}
  - {receive: numbers, as: third}
  - {receive: numbers, as: fourth}
output: ["${first}", "${second}", "${third}", "${fourth}"]
"#,
    r#"
name: order
do:
  - effect: {name: charge}
  - parallel:
      - send: {to: "${input.collector}", queue: numbers, value: 1}
      - send: {to: "${input.collector}", queue: numbers, value: 2}
      - send: {to: "${input.collector}", queue: numbers, value: 3}
  - {receive: replies, as: first}
  - delay: 1s
  - call: {workflow: shipment}
  - {receive: replies, as: second}
  - {record-set: {list: orders, key: last, value: "${instance.id}"}, as: version}
  - emit: {type: order.done, subject: "${instance.id}"}
  - effect: {name: notify}
  - send: {to: "${input.collector}", queue: numbers, value: 4}
output: {replies: ["${first}", "${second}"], version: "${version}"}
"#,
];

/// One request, which a client repeats until it is acknowledged.
#[derive(Clone)]
pub enum ClientRequest {
    Start {
        workflow: &'static str,
        id: Arc<str>,
        input: Json,
    },
    /// `reply` is both the message and its idempotency key.
    Send { id: Arc<str>, reply: &'static str },
}

impl ClientRequest {
    pub fn get_instance_id(&self) -> &Arc<str> {
        let (Self::Start { id, .. } | Self::Send { id, .. }) = self;
        id
    }

    pub fn to_command(&self, runtime: &RuntimeContext) -> Result<Command> {
        Ok(match self {
            Self::Start { workflow, input, .. } => {
                let version =
                    runtime
                        .catalog
                        .resolve_current_version(&runtime.transactions, workflow, runtime.now())?;
                let request = version.create_start_request(input.clone())?;
                Command::Start(StartCommand {
                    request,
                    version,
                    messages: Vec::new(),
                })
            }
            Self::Send { reply, .. } => Command::Send(ClientMessage {
                queue: "replies".into(),
                body: json!(reply).to_string().into(),
                key: Some((*reply).into()),
                at: runtime.now(),
            }),
        })
    }

    /// The row that must be durable when the request is acknowledged.
    pub fn get_durable_row_key(&self) -> StoreKey<'_> {
        match self {
            Self::Start { id, .. } => StoreKey::Instance(id),
            Self::Send { id, reply } => StoreKey::MessageDeduplication {
                id,
                hash: hash_parts(&["replies", reply]),
            },
        }
    }
}

/// The requests of one client, in order. `name` distinguishes its instances, and so determines their shards.
pub fn list_client_requests(name: &str) -> Vec<ClientRequest> {
    let collector_id: Arc<str> = format!("collector-{name}").into();
    let id: Arc<str> = format!("order-{name}").into();
    vec![
        ClientRequest::Start {
            workflow: "collector",
            id: collector_id.clone(),
            input: Json::Null,
        },
        ClientRequest::Start {
            workflow: "order",
            id: id.clone(),
            input: json!({"collector": collector_id}),
        },
        ClientRequest::Send {
            id: id.clone(),
            reply: "first",
        },
        ClientRequest::Send { id, reply: "second" },
    ]
}

/// The executions of the task `effect`.
#[derive(Default)]
pub struct EffectLog {
    /// The idempotency key of each execution, by instance id and task input.
    keys: BTreeMap<(Arc<str>, Arc<str>), Vec<String>>,
}

impl EffectLog {
    pub fn record_effect(&mut self, instance_id: &Arc<str>, task: &Task) {
        let keys = self.keys.entry((instance_id.clone(), task.input.clone())).or_default();
        keys.push(task.attempt.idempotency_key.clone());
    }

    pub fn has_repeated_effect(&self) -> bool {
        self.keys.values().any(|keys| keys.len() > 1)
    }

    fn check_keys(&self) -> Result<(), String> {
        for (effect, keys) in &self.keys {
            if keys.iter().any(|key| *key != keys[0]) {
                return Err(format!("effect {effect:?} ran with different keys: {keys:?}"));
            }
        }
        let distinct_keys: BTreeSet<_> = self.keys.values().flatten().collect();
        expect_equal(
            "the number of distinct effects",
            distinct_keys.len(),
            ORDER_COUNT * EFFECTS_PER_ORDER,
        )
    }
}

pub fn read_instances(store: &dyn Store) -> Vec<(String, InstanceMetadata)> {
    let rows = store.scan(&KeyKind::Instance.to_scan()).unwrap();
    let decode_row = |(key, row): &wend_store::Row| {
        (
            decode_key_name(key).unwrap().to_owned(),
            decode_instance_row(row).unwrap().0,
        )
    };
    rows.iter().map(decode_row).collect()
}

/// Must hold after every commit.
pub fn check_concurrency_limit(store: &dyn Store) -> Result<(), String> {
    let is_active_shipment = |metadata: &InstanceMetadata| {
        &*metadata.workflow == "shipment" && !metadata.status.is_settled() && metadata.get_pending_semaphore().is_none()
    };
    let active_count = read_instances(store)
        .iter()
        .filter(|(_, metadata)| is_active_shipment(metadata))
        .count();
    if active_count > MAX_CONCURRENT_SHIPMENTS {
        return Err(format!("{active_count} shipments are running at once"));
    }
    Ok(())
}

/// Whether at least the expected number of instances exists, and all have ended.
pub fn is_workload_finished(store: &dyn Store) -> bool {
    const INSTANCES_PER_ORDER: usize = 4;
    let instances = read_instances(store);
    instances.len() >= ORDER_COUNT * INSTANCES_PER_ORDER + REPORT_COUNT
        && instances.iter().all(|(_, metadata)| metadata.status.is_final())
}

/// Must hold once the workload has finished.
pub fn check_final_state(store: &dyn Store, effects: &EffectLog) -> Result<(), String> {
    let mut instance_counts = BTreeMap::<_, usize>::new();
    let mut record_versions = BTreeSet::new();
    for (id, metadata) in read_instances(store) {
        let Some(StoredOutput::Inline(output)) = &metadata.output else {
            return Err(format!("instance {id:?} is {}: {:?}", metadata.status, metadata.fault));
        };
        let output: Json = serde_json::from_str(output).unwrap();
        match &*metadata.workflow {
            "collector" => expect_equal(&id, &output, &json!([1, 2, 3, 4]))?,
            "order" => {
                expect_equal(&id, &output["replies"], &json!(["first", "second"]))?;
                record_versions.extend(output["version"].as_u64());
            }
            _ => {}
        }
        *instance_counts.entry(metadata.workflow.to_string()).or_default() += 1;
    }
    for (workflow, count) in instance_counts {
        let expected_count = if workflow == "report" {
            REPORT_COUNT
        } else {
            ORDER_COUNT
        };
        expect_equal(&format!("the number of instances of {workflow}"), count, expected_count)?;
    }
    expect_equal(
        "the record's versions",
        record_versions,
        (1..=ORDER_COUNT as u64).collect(),
    )?;
    effects.check_keys()?;
    expect_equal(
        "the problems of the store",
        crate::admin::verify(store).unwrap().problems,
        Vec::new(),
    )
}

fn expect_equal<T: PartialEq + std::fmt::Debug>(subject: &str, actual: T, expected: T) -> Result<(), String> {
    if actual == expected {
        Ok(())
    } else {
        Err(format!("{subject}: expected {expected:?}, got {actual:?}"))
    }
}
