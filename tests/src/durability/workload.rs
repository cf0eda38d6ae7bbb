//! The workflows and requests of the load generator. A request's number determines its kind and its payload.

use crate::client::Client;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value as Json, json};

/// The number of instances that receive messages.
pub const INBOX_COUNT: u64 = 4;

/// The name and the source of each workflow.
pub const WORKFLOWS: [(&str, &str); 4] = [
    // Runs a task, a timer and a callee, so that a crash can interrupt each of them.
    (
        "job",
        "{name: job, output: '${[sum, echo]}', do: [{add: '${input.number}', as: sum}, {delay: 2ms},
          {call: {workflow: part, input: '${input}'}, as: echo}]}",
    ),
    (
        "part",
        "{name: part, do: {record-set: {list: parts, key: 'n${input.number}', value: '${input.text}'}}}",
    ),
    (
        "inbox",
        "{name: inbox, do: {while: {test: true, do: [{receive: messages, as: message},
          {record-set: {list: messages, key: 'n${message.number}', value: '${message.text}'}}]}}}",
    ),
    (
        "listener",
        "{name: listener, triggers: {listener: {event: load}},
          do: {record-set: {list: events, key: 'n${input.data.number}', value: '${input.data.text}'}}}",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestKind {
    Start,
    Message,
    Event,
    Write,
}

impl RequestKind {
    pub const ALL: [Self; 4] = [Self::Start, Self::Message, Self::Event, Self::Write];

    pub fn from_number(number: u64) -> Self {
        Self::ALL[number as usize % Self::ALL.len()]
    }

    /// Returns the list in which each request of this kind writes one record. A record at version 2 shows that a
    /// request took effect twice.
    pub fn get_record_list(self) -> &'static str {
        match self {
            Self::Start => "parts",
            Self::Message => "messages",
            Self::Event => "events",
            Self::Write => "writes",
        }
    }
}

/// Returns incompressible text, seeded by `number`. One payload in 16 can exceed a store block, and one in 128 has up
/// to 400 kB.
pub fn generate_payload(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    let length = match random.u8(..128) {
        0 => random.usize(..400_000),
        1..8 => random.usize(..20_000),
        _ => random.usize(..100),
    };
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

/// Builds request `number`. Every request is idempotent.
pub fn build_request(client: &Client, number: u64) -> RequestBuilder {
    let data = json!({"number": number, "text": generate_payload(number)});
    let build_post = |path: &str, body: Json| client.build_request(Method::POST, path).body(body.to_string());
    match RequestKind::from_number(number) {
        RequestKind::Start => {
            let body = json!({"id": format!("job-{number}"), "input": data});
            build_post("/v1/workflows/job/instances", body)
        }
        RequestKind::Message => {
            let inbox_index = number / RequestKind::ALL.len() as u64 % INBOX_COUNT;
            let path = format!("/v1/instances/inbox-{inbox_index}/queues/messages");
            build_post(&path, data).header("idempotency-key", number)
        }
        RequestKind::Event => {
            let subject = (number % 5).to_string();
            let body = json!({"type": "load", "subject": subject, "id": number.to_string(), "data": data});
            build_post("/v1/events", body)
        }
        RequestKind::Write => client
            .build_request(Method::PUT, &format!("/v1/records/writes/n{number}"))
            .header("if-none-match", "*")
            .body(data["text"].to_string()),
    }
}
