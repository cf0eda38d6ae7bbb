//! A model of a payment service that deduplicates requests by idempotency key.

use super::workload::{Listing, PAYMENT_COUNT};
use fastrand::Rng;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use wend_host::{Attempt, Builder, Fault};

type Properties = BTreeMap<String, Value>;

thread_local! {
    /// A library is shared between threads, but a manual host runs its tasks on the caller's thread.
    static SERVICE: RefCell<Option<Service>> = const { RefCell::new(None) };
}

pub struct Service {
    random: Rng,
    listing: Listing,
    /// Whether a payment or a shipment can be declined permanently.
    can_decline: bool,
    /// The number of further requests that may fail, which ensures that every case ends.
    failure_budget: u32,
    /// The payment that each key was first used for.
    payments_by_key: HashMap<String, usize>,
    /// The keys of the payments and refunds that have been executed.
    executed_keys: Vec<String>,
    /// For each payment, its charges minus its refunds.
    pub balances: [u32; PAYMENT_COUNT],
    /// For each payment, whether a response has confirmed its latest charge.
    is_confirmed: [bool; PAYMENT_COUNT],
    was_attempted: [bool; PAYMENT_COUNT],
    pub refund_count: u32,
    /// Whether any request has ended in a fault.
    pub has_failed: bool,
    /// Whether the workflow's `finally` has run.
    pub is_closed: bool,
    /// Whether a payment has been executed after a refund.
    pub has_charged_after_refund: bool,
    pub violations: Vec<String>,
    pub log: Vec<String>,
}

/// How the service treats one request.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Behaviour {
    Succeed,
    /// The service executes the request, and the response is lost.
    LoseResponse,
    /// The request is lost.
    LoseRequest,
    Unavailable,
    RateLimit,
    Decline,
}

impl Behaviour {
    fn is_executed(self) -> bool {
        matches!(self, Self::Succeed | Self::LoseResponse)
    }

    fn create_response(self, result: Value) -> Result<Value, Fault> {
        match self {
            Self::Succeed => Ok(result),
            Self::LoseResponse | Self::LoseRequest => Err(Fault::new("http.timeout", "")),
            Self::Unavailable => Err(Fault::new("http.503", "")),
            Self::RateLimit => Err(Fault::new("http.429", "")),
            Self::Decline => Err(Fault::permanent("http.402", "")),
        }
    }
}

impl Service {
    /// Replaces this thread's service.
    pub fn install_thread_service(random: Rng, listing: Listing, can_decline: bool) {
        let mut service = Self {
            random,
            listing,
            can_decline,
            failure_budget: 0,
            payments_by_key: HashMap::new(),
            executed_keys: Vec::new(),
            balances: [0; PAYMENT_COUNT],
            is_confirmed: [false; PAYMENT_COUNT],
            was_attempted: [false; PAYMENT_COUNT],
            refund_count: 0,
            has_failed: false,
            is_closed: false,
            has_charged_after_refund: false,
            violations: Vec::new(),
            log: Vec::new(),
        };
        service.failure_budget = service.random.u32(0..6);
        SERVICE.set(Some(service));
    }

    /// Calls `access` with this thread's service.
    pub fn with_current<T>(access: impl FnOnce(&mut Self) -> T) -> T {
        SERVICE.with_borrow_mut(|service| access(service.as_mut().expect("a case has installed the service")))
    }

    fn choose_behaviour(&mut self, may_decline: bool) -> Behaviour {
        if self.failure_budget == 0 || self.random.u32(..3) > 0 {
            return Behaviour::Succeed;
        }
        self.failure_budget -= 1;
        self.has_failed = true;
        match self.random.u32(..6) {
            0 | 1 => Behaviour::LoseResponse,
            2 => Behaviour::LoseRequest,
            3 => Behaviour::RateLimit,
            4 if may_decline && self.can_decline => Behaviour::Decline,
            _ => Behaviour::Unavailable,
        }
    }

    fn list_invoices(&mut self) -> Value {
        let is_listed = |&id: &usize| self.listing == Listing::AllShuffled || self.balances[id] == 0;
        let mut ids: Vec<usize> = (0..PAYMENT_COUNT).filter(is_listed).collect();
        if self.listing == Listing::AllShuffled {
            self.random.shuffle(&mut ids);
        }
        let is_pending = |id: usize| self.listing == Listing::OpenWithStatus && self.was_attempted[id];
        let invoices: Value = ids
            .into_iter()
            .map(|id| json!({"id": id, "pending": is_pending(id)}))
            .collect();
        self.log.push(format!("list: {invoices}"));
        invoices
    }

    fn execute_payment(&mut self, id: usize, attempt: Attempt) -> Result<Value, Fault> {
        let key = attempt.idempotency_key;
        // The host did not store the response to a launch that a crash interrupted.
        let is_relaunch = attempt.number > 1;
        let first_id = *self.payments_by_key.entry(key.clone()).or_insert(id);
        if first_id != id {
            self.violations
                .push(format!("one key carries two requests: payments {first_id} and {id}"));
        }
        if self.is_closed {
            self.violations
                .push(format!("the body runs after its `finally`: payment {id}"));
        }
        let is_replay = self.executed_keys.contains(&key);
        let behaviour = self.choose_behaviour(!is_replay);
        self.log.push(format!("pay {id} with key {key:.6}: {behaviour:?}"));
        self.was_attempted[id] = true;
        if behaviour.is_executed() && !is_replay {
            self.executed_keys.push(key);
            self.balances[id] += 1;
            self.is_confirmed[id] = false;
            self.has_charged_after_refund |= self.refund_count > 0;
            if self.balances[id] > 1 {
                self.violations.push(format!("a payment is executed twice: {id}"));
            }
        }
        if behaviour == Behaviour::Succeed || is_relaunch {
            self.is_confirmed[id] = behaviour == Behaviour::Succeed;
        }
        behaviour.create_response(json!({"receipt": id}))
    }

    /// Refunds the payment `id`. Refunding a payment that was never executed has no effect.
    fn refund_payment(&mut self, id: usize, key: String) -> Result<Value, Fault> {
        let behaviour = self.choose_behaviour(false);
        self.log.push(format!("refund {id} with key {key:.6}: {behaviour:?}"));
        if behaviour.is_executed() && !self.executed_keys.contains(&key) {
            self.executed_keys.push(key);
            self.balances[id] = 0;
            self.refund_count += 1;
        }
        behaviour.create_response(Value::Null)
    }

    /// Models an operator's manual refund, for when an undo lacks the receipt that it needs.
    pub fn refund_unconfirmed_payments(&mut self) {
        for id in (0..PAYMENT_COUNT).filter(|&id| !self.is_confirmed[id]) {
            self.balances[id] = 0;
        }
    }

    fn ship_order(&mut self) -> Result<Value, Fault> {
        let behaviour = self.choose_behaviour(true);
        self.log.push(format!("ship: {behaviour:?}"));
        behaviour.create_response(Value::Null)
    }
}

fn get_payment_id(properties: &Properties) -> usize {
    properties["payment"]
        .as_u64()
        .expect("the workflow passes a payment id") as usize
}

/// Adds the service's tasks.
pub fn add_tasks(builder: Builder) -> Builder {
    builder
        .task("list-invoices", async |_: Properties, _| {
            Ok(Service::with_current(Service::list_invoices))
        })
        .task("pay", async |properties: Properties, attempt: Attempt| {
            Service::with_current(|service| service.execute_payment(get_payment_id(&properties), attempt))
        })
        .task("refund", async |properties: Properties, attempt: Attempt| {
            Service::with_current(|service| {
                service.refund_payment(get_payment_id(&properties), attempt.idempotency_key)
            })
        })
        .task("ship", async |_: Properties, _| {
            Service::with_current(Service::ship_order)
        })
        .task("set-closed", async |properties: Properties, _| {
            Service::with_current(|service| service.is_closed = properties["closed"] == true);
            Ok(())
        })
}
