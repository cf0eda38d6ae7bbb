//! Runs one seed: advances the clock, acts as the operator, restarts the host after each crash, and checks the result.

use super::service::Service;
use super::workload::{PAYMENT_COUNT, QUEUE, Source, Workload};
use crate::simulation::choices::ChoiceSequence;
use crate::simulation::coverage::CoverageCounts;
use crate::simulation::faulty_store::{FaultyStore, Outage};
use anyhow::{Result, anyhow, bail, ensure};
use fastrand::Rng;
use serde_json::json;
use std::sync::Arc;
use wend_host::{Clock, Error, Host, Library, Manual, Signal, Start, Status, Timestamp, VirtualClock, store};

const INSTANCE_ID: &str = "payments";
/// The number of rounds after which a case counts as stuck.
const MAX_ROUNDS: usize = 200;
/// The number of initial commits within which the host crashes.
const CRASH_WINDOW: usize = 30;

/// The final state of a case.
#[derive(Debug, PartialEq)]
enum CaseEnd {
    Final(Status),
    KeyConflict,
}

struct Case {
    workload: Workload,
    library: Arc<Library>,
    store: Arc<FaultyStore>,
    clock: VirtualClock,
    random: Rng,
    was_cancelled: bool,
    round_count: usize,
}

impl Case {
    /// Starts a host and runs the case on it, until the case ends or the store fails.
    fn run_host(&mut self) -> wend_host::Result<Option<CaseEnd>> {
        self.store.state.lock().has_failed = false;
        let builder = Host::builder()
            .with_library(self.library.clone())
            .clock(self.clock.clone());
        let builder = builder
            .seed(self.random.u64(..))
            .reload_between_calls(self.random.u32(..8) == 0);
        let host = builder.manual(self.store.clone())?;
        for source in &self.workload.workflows {
            host.deploy("payments.yaml", source)?;
        }
        let message_count = if self.workload.receives_messages() {
            PAYMENT_COUNT
        } else {
            0
        };
        let add_message = |start: Start, id: usize| start.message(QUEUE, json!(id), Some(&id.to_string()));
        host.start(
            "main",
            (0..message_count).fold(Start::new().id(INSTANCE_ID), add_message),
        )?;
        while self.round_count < MAX_ROUNDS {
            self.round_count += 1;
            if let Some(end) = self.run_round(&host)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn run_round(&mut self, host: &Manual) -> wend_host::Result<Option<CaseEnd>> {
        let instance = host.run(INSTANCE_ID)?;
        if instance.status.is_final() {
            return Ok(Some(CaseEnd::Final(instance.status)));
        }
        let signal = match instance.fault.as_ref().map(|fault| &*fault.code) {
            Some("task.key-conflict") => return Ok(Some(CaseEnd::KeyConflict)),
            _ if self.workload.source == Source::Saga && self.random.u32(..6) == 0 => {
                self.was_cancelled = true;
                Signal::Cancel
            }
            Some("expression") => Signal::Skip("null".into()),
            Some("task.outcome-unknown") => {
                Service::with_current(Service::refund_unconfirmed_payments);
                Signal::Skip("null".into())
            }
            Some(_) => Signal::Retry,
            None => {
                if let Some(deadline) = host.next_timer(INSTANCE_ID)? {
                    self.clock.set(deadline.max(self.clock.now()));
                }
                return Ok(None);
            }
        };
        Service::with_current(|service| {
            service
                .log
                .push(format!("operator: {signal:?} on {:?}", instance.fault))
        });
        host.signal(INSTANCE_ID, signal).map(|_| None)
    }

    fn run_until_end(&mut self) -> Result<CaseEnd> {
        loop {
            match self.run_host() {
                Ok(end) => return end.ok_or_else(|| anyhow!("the instance did not end")),
                Err(Error::Store(store::Error::Unavailable(_))) => {
                    Service::with_current(|service| service.log.push("the host crashes".into()));
                }
                Err(error) => bail!("the host rejected a command: {error}"),
            }
        }
    }

    fn check_end(&self, end: &CaseEnd, service: &Service) -> Result<()> {
        if let Some(violation) = service.violations.first() {
            bail!("{violation}");
        }
        let balances = service.balances;
        match end {
            CaseEnd::KeyConflict => ensure!(
                self.workload.is_ambiguous(),
                "an unambiguous workload has a key conflict"
            ),
            CaseEnd::Final(Status::Completed) => {
                ensure!(
                    balances == [1; PAYMENT_COUNT],
                    "a payment is skipped: the balances are {balances:?}"
                );
            }
            CaseEnd::Final(status) => {
                ensure!(
                    self.workload.source == Source::Saga,
                    "a workflow that cannot fail ends as {status}"
                );
                ensure!(
                    balances == [0; PAYMENT_COUNT],
                    "a charge is not refunded: the balances are {balances:?}"
                );
            }
        }
        let has_reason_to_refund = service.has_failed || self.was_cancelled;
        ensure!(
            service.refund_count == 0 || has_reason_to_refund,
            "{} refunds ran without a service failure or a cancellation",
            service.refund_count
        );
        ensure!(
            self.workload.has_outer_retry || !service.has_charged_after_refund,
            "a compensated saga charges again"
        );
        Ok(())
    }
}

/// Runs the case `seed`. The error names the violated invariant, and includes the workflows and the service's log.
pub fn run_seed(library: &Arc<Library>, seed: u64, coverage: &mut CoverageCounts) -> Result<()> {
    let mut random = Rng::with_seed(seed);
    let workload = Workload::generate_workload(&mut random);
    Service::install_thread_service(random.fork(), workload.listing, workload.source == Source::Saga);
    let store = Arc::<FaultyStore>::default();
    if random.bool() {
        let mut choices = ChoiceSequence::from_random(random.fork());
        store.schedule_outages(Outage::generate_schedule(&mut choices, CRASH_WINDOW), None);
    }
    let clock = VirtualClock::at(Timestamp(1_800_000_000_000_000));
    let mut case = Case {
        workload,
        library: library.clone(),
        store,
        clock,
        random,
        was_cancelled: false,
        round_count: 0,
    };
    let end = case.run_until_end();
    Service::with_current(|service| {
        let result = end.and_then(|end| {
            coverage.add_count(&format!("payment cases: {end:?}"), 1);
            coverage.add_count("payment cases with a refund", usize::from(service.refund_count > 0));
            coverage.add_count("payment cases with a typo", usize::from(case.workload.has_typo));
            case.check_end(&end, service)
        });
        let format_details = || [&case.workload.workflows[..], &service.log].concat().join("\n  ");
        result.map_err(|cause| anyhow!("{cause}: payment seed {seed}\n  {}", format_details()))
    })
}
