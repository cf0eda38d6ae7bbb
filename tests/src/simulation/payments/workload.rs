//! Random workflows that each make the payments 0 to `PAYMENT_COUNT - 1`.

use fastrand::Rng;
use serde_json::{Value, json};

pub const PAYMENT_COUNT: usize = 4;
/// The queue on which payment ids arrive.
pub const QUEUE: &str = "payments";

/// The source from which the workflow gets its payment ids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A `for-each` over a list that the workflow fetches in each attempt.
    FetchedList,
    /// A `while` that stores its progress in `vars`.
    Counter,
    /// A `while` that receives a message in each iteration.
    Messages,
    /// A `handle` with a handler for each message.
    Handler,
    /// A saga, in which each payment has a refund.
    Saga,
}

/// The invoices that `list-invoices` returns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    Open,
    /// The open invoices, with a field that changes once a payment has been attempted.
    OpenWithStatus,
    AllShuffled,
}

#[derive(Debug)]
pub struct Workload {
    pub source: Source,
    pub listing: Listing,
    pub has_explicit_key: bool,
    pub has_outer_retry: bool,
    /// Whether a step after the payments reads a field that does not exist.
    pub has_typo: bool,
    /// The workflow sources, with `main` first.
    pub workflows: Vec<String>,
}

/// How a single payment is wrapped.
struct PaymentShape {
    has_explicit_key: bool,
    has_retry: bool,
    is_called: bool,
}

impl PaymentShape {
    /// Builds a step that pays the id that `expression` evaluates to.
    fn build_step(&self, expression: &str) -> Value {
        let id = format!("${{{expression}}}");
        let mut step = match self.is_called {
            true => json!({"call": {"workflow": "payment", "input": id}}),
            false => json!({"pay": {"payment": id, "sent-at": "${now()}"}}),
        };
        if self.has_retry {
            step = json!({"retry": {"attempts": 2, "do": step}});
        }
        if self.has_explicit_key {
            step["key"] = json!(id);
        }
        step
    }
}

fn build_saga(random: &mut Rng, shape: &PaymentShape, has_typo: bool) -> Value {
    let mut payment = shape.build_step("item");
    let refunded_id = if random.bool() { "${item}" } else { "${charge.receipt}" };
    payment["as"] = json!("charge");
    payment["undo"] = json!({"refund": {"payment": refunded_id}});
    if !shape.has_retry && random.bool() {
        payment = json!({"retry": {"attempts": 2, "do": payment}});
    }
    let concurrency = random.usize(1..=2);
    let ids = Vec::from_iter(0..PAYMENT_COUNT);
    let mut steps = vec![json!({"for-each": {"in": ids, "concurrency": concurrency, "do": payment}})];
    if has_typo {
        steps.push(json!({"log": "${input.misspelt}"}));
    }
    steps.push(json!({"ship": {}}));
    json!({"saga": steps})
}

fn build_body(random: &mut Rng, source: Source, shape: &PaymentShape, has_typo: bool) -> Value {
    let increment = json!({"set": {"paid_count": "${paid_count + 1}"}});
    let test = format!("${{paid_count < {PAYMENT_COUNT}}}");
    match source {
        Source::FetchedList => json!([
            {"list-invoices": {}, "as": "invoices"},
            {"for-each": {"in": "${invoices}", "concurrency": random.usize(1..=3), "do": shape.build_step("item.id")}},
            {"ship": {}},
        ]),
        Source::Counter => json!({"while": {"test": test, "do": [shape.build_step("paid_count"), increment]}}),
        Source::Messages => {
            json!({"while": {"test": test, "do": [{"receive": QUEUE, "as": "id"}, shape.build_step("id"), increment]}})
        }
        Source::Handler => {
            let event = json!({"wait": {"receive": QUEUE}, "do": shape.build_step("event")});
            json!({"handle": {"do": {"log": "listening"}, "events": [event]}})
        }
        Source::Saga => build_saga(random, shape, has_typo),
    }
}

impl Workload {
    pub fn generate_workload(random: &mut Rng) -> Self {
        let sources = [
            Source::FetchedList,
            Source::Counter,
            Source::Messages,
            Source::Handler,
            Source::Saga,
            Source::Saga,
        ];
        let source = sources[random.usize(..sources.len())];
        let listing = [Listing::Open, Listing::OpenWithStatus, Listing::AllShuffled][random.usize(..3)];
        let shape = PaymentShape {
            has_explicit_key: random.bool(),
            has_retry: random.bool(),
            is_called: random.u32(..4) == 0,
        };
        let has_typo = source == Source::Saga && random.u32(..4) == 0;
        let has_outer_retry = source != Source::Saga || random.bool();

        let mut workflows = vec![json!({"name": "payment", "do": {"pay": {"payment": "${input}"}}})];
        let mut body = build_body(random, source, &shape, has_typo);
        if matches!(source, Source::FetchedList | Source::Saga) && random.u32(..3) == 0 {
            workflows.push(json!({"name": "batch", "do": body}));
            body = json!({"call": "batch"});
        }
        if random.u32(..3) == 0 {
            let steps = json!([{"set-closed": {"closed": false}}, body]);
            body = json!({"try": {"do": steps, "finally": {"set-closed": {"closed": true}}}});
        }
        if has_outer_retry {
            body = json!({"retry": {"attempts": 3, "do": body}});
        }
        workflows.push(json!({"name": "main", "vars": {"paid_count": 0}, "do": body}));
        let workflows = workflows.iter().rev().map(Value::to_string).collect();
        Self {
            source,
            listing,
            has_explicit_key: shape.has_explicit_key,
            has_outer_retry,
            has_typo,
            workflows,
        }
    }

    /// Whether Wend cannot distinguish the payments, so that stopping with `task.key-conflict` is correct.
    pub fn is_ambiguous(&self) -> bool {
        let has_unstable_items = self.source == Source::FetchedList && self.listing == Listing::OpenWithStatus;
        !self.has_explicit_key && (self.source == Source::Counter || has_unstable_items)
    }

    pub fn receives_messages(&self) -> bool {
        matches!(self.source, Source::Messages | Source::Handler)
    }
}
