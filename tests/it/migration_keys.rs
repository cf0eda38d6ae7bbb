//! A migration does not change the idempotency key of work that an instance may already have done.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_host::{Duration, Fault, Host, Manual, MemoryStore, Signal, Start, Status, VirtualClock};
use wend_tests::fixture::SAVED_AT;

const ID: &str = "test";

/// A host with a `pay` task, whose first request for the invoice `flaky` times out.
struct PaymentHost {
    host: Manual,
    clock: VirtualClock,
    /// The invoice and the idempotency key of each request.
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl PaymentHost {
    fn start_instance(workflow_fields: &str) -> Self {
        let requests = Arc::new(Mutex::new(Vec::<(String, String)>::new()));
        let recorded_requests = requests.clone();
        let builder = Host::builder().task("pay", move |mut properties: BTreeMap<String, String>, attempt| {
            let invoice = properties.remove("invoice").unwrap();
            let mut requests = recorded_requests.lock();
            let times_out = invoice == "flaky" && requests.iter().all(|(earlier, _)| *earlier != invoice);
            requests.push((invoice, attempt.idempotency_key));
            async move {
                if times_out {
                    Err(Fault::new("http.timeout", "no response"))
                } else {
                    Ok(())
                }
            }
        });
        let clock = VirtualClock::at(SAVED_AT);
        let host = builder
            .clock(clock.clone())
            .reload_between_calls(true)
            .manual(MemoryStore::default())
            .unwrap();
        host.deploy("test.yaml", &format!("{{name: test, {workflow_fields}}}"))
            .unwrap();
        host.start("test", Start::new().id(ID)).unwrap();
        assert_eq!(host.run(ID).unwrap().status, Status::Waiting);
        Self { host, clock, requests }
    }

    fn migrate_instance_to(&self, workflow_fields: &str) {
        self.host
            .deploy("test.yaml", &format!("{{name: test, {workflow_fields}}}"))
            .unwrap();
        assert!(
            self.host
                .with(async |host| host.migrate(ID, None, false).await)
                .unwrap()
                .moved
        );
    }

    fn run_next_attempt(&self) -> Status {
        self.clock.advance(Duration::from_secs(7_200));
        self.host.run(ID).unwrap().status
    }

    /// Returns the requests, with each key replaced by its number in order of first use.
    fn list_requests(&self) -> Vec<String> {
        let mut key_numbers = BTreeMap::new();
        let mut lines = Vec::new();
        for (invoice, key) in self.requests.lock().iter() {
            let next_number = key_numbers.len() + 1;
            lines.push(format!(
                "{invoice} {}",
                key_numbers.entry(key.clone()).or_insert(next_number)
            ));
        }
        lines
    }
}

#[test]
fn steps_without_ids_keep_their_keys_when_a_step_is_inserted_before_them() {
    let payments = "{pay: {invoice: first}}, {pay: {invoice: flaky}}";
    let payment_host = PaymentHost::start_instance(&format!("do: {{retry: {{delay: 1h, do: [{payments}]}}}}"));
    payment_host.migrate_instance_to(&format!(
        "do: {{retry: {{delay: 1h, do: [{{log: added}}, {payments}]}}}}"
    ));
    assert_eq!(payment_host.run_next_attempt(), Status::Completed);
    assert_eq!(
        payment_host.list_requests(),
        ["first 1", "flaky 2", "first 1", "flaky 2"]
    );
}

#[test]
fn items_keep_their_keys_when_a_step_is_inserted_before_their_loop() {
    let payments = "{for-each: {in: [first, flaky], do: {pay: {invoice: '${item}'}}}}";
    let payment_host = PaymentHost::start_instance(&format!("do: {{retry: {{delay: 1h, do: [{payments}]}}}}"));
    payment_host.migrate_instance_to(&format!(
        "do: [{{log: a}}, {{retry: {{delay: 1h, do: [{{log: b}}, {payments}]}}}}]"
    ));
    assert_eq!(payment_host.run_next_attempt(), Status::Completed);
    assert_eq!(
        payment_host.list_requests(),
        ["first 1", "flaky 2", "first 1", "flaky 2"]
    );
}

#[test]
fn added_explicit_key_preserves_key_of_unresolved_request() {
    let create_workflow = |key_field: &str| {
        let pay = format!("{{id: pay, pay: {{invoice: \"${{['first', 'flaky', 'last'][page]}}\"}}{key_field}}}");
        let pages = format!("{{while: {{test: '${{page < 3}}', do: [{pay}, {{set: {{page: '${{page + 1}}'}}}}]}}}}");
        format!("vars: {{page: 0}}, do: {{retry: {{delay: 1h, do: {pages}}}}}")
    };
    let payment_host = PaymentHost::start_instance(&create_workflow(""));
    assert_eq!(payment_host.run_next_attempt(), Status::Faulted);
    payment_host.migrate_instance_to(&create_workflow(", key: '${page}'"));
    payment_host.host.signal(ID, Signal::Retry).unwrap();
    assert_eq!(payment_host.host.run(ID).unwrap().status, Status::Completed);
    assert_eq!(
        payment_host.list_requests(),
        ["first 1", "flaky 2", "flaky 2", "last 3"]
    );
}
