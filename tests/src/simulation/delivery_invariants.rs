//! Checks that each message and each event is delivered exactly once.

use super::event_generator::SKIPPED_RESULT;
use super::final_state::{FinalInstance, FinalState};
use super::harness::Event;
use super::program::{PEER_ID, Program, QUEUES, Role, StepFacts};
use anyhow::{Result, ensure};
use wend_host::{HistoryEntry, Status};

/// The placeholder for the body of a message that an instance sent to itself. Such a body is always a list.
const SELF_SENT_BODY: &str = "[…";

pub fn check_deliveries(program: &Program, state: &FinalState, accepted_events: &[Event]) -> Result<()> {
    for event in accepted_events {
        let Event::Send { id, number, .. } = event else {
            continue;
        };
        let body_prefix = format!("\"m{number}.");
        let bodies = QUEUES
            .into_iter()
            .flat_map(|queue| state.instances[id].iter_accepted_bodies(program, queue));
        let copy_count = bodies.filter(|body| body.starts_with(&body_prefix)).count();
        ensure!(
            copy_count == 1,
            "a client's message is lost or duplicated: {event:?} was accepted {copy_count} times"
        );
    }
    for (id, instance) in &state.instances {
        // A repeated call is also redelivered the messages of the previous callee, which its history lacks.
        let caller = id
            .rsplit_once('~')
            .and_then(|(caller_id, _)| state.instances.get(caller_id));
        if !caller.is_some_and(|caller| caller.may_have_repeated_call(program)) {
            instance.check_queues(id, program)?;
        }
    }

    // A terminated instance may have sent a message or an event without completing that step.
    let has_termination = state
        .instances
        .values()
        .any(|instance| instance.status == Status::Terminated);
    let is_consistent = |sent: usize, delivered: usize| delivered == sent || (delivered > sent && has_termination);
    let count_completions = |role: Role| {
        let instances = state.instances.values();
        instances
            .map(|instance| instance.iter_results(program, &role).count())
            .sum::<usize>()
    };
    if let Some(peer) = state.instances.get(PEER_ID) {
        let sent_count = count_completions(Role::SendsToPeer);
        let accepted_count = peer.iter_accepted_bodies(program, QUEUES[0]).count();
        ensure!(
            is_consistent(sent_count, accepted_count),
            "messages between instances are lost or duplicated: {sent_count} sent, {accepted_count} accepted"
        );
    }
    if program.has_role(&Role::Emits) {
        let client_event_count = accepted_events
            .iter()
            .filter(|event| matches!(event, Event::Emit(_)))
            .count();
        let emitted_count = count_completions(Role::Emits) + client_event_count;
        ensure!(
            is_consistent(emitted_count, state.triggered_count),
            "events are lost or duplicated: {emitted_count} emitted, {} instances started",
            state.triggered_count
        );
    }
    Ok(())
}

/// Returns the result in `entry`, if it is the completion of a step with `role` that no operator skipped.
fn get_result<'e>(entry: &'e HistoryEntry, program: &Program, role: &Role) -> Option<&'e str> {
    let facts = program.steps.get(entry.step.as_deref()?)?;
    (facts.role == *role && &*entry.kind == "completed" && entry.detail != SKIPPED_RESULT).then_some(&entry.detail)
}

/// Whether the result `received` can be the message `accepted`, as history records both.
fn is_same_body(accepted: &str, received: &str) -> bool {
    // History records only the size of a large result.
    let are_both_truncated = accepted.ends_with('…') && received.ends_with('…');
    accepted == received || are_both_truncated || (accepted == SELF_SENT_BODY && received.starts_with('['))
}

impl FinalInstance {
    /// Iterates over the bodies of the messages that `queue` accepted, in order.
    fn iter_accepted_bodies(&self, program: &Program, queue: &'static str) -> impl Iterator<Item = &str> {
        self.history.iter().filter_map(move |entry| match &*entry.kind {
            "message" if entry.tag.as_deref() == Some(queue) => Some(&*entry.detail),
            _ => get_result(entry, program, &Role::SendsToSelf(queue)).map(|_| SELF_SENT_BODY),
        })
    }

    fn iter_results(&self, program: &Program, role: &Role) -> impl Iterator<Item = &str> {
        self.history.iter().filter_map(|entry| get_result(entry, program, role))
    }

    fn has_operator_retry(&self) -> bool {
        self.history.iter().any(|entry| &*entry.kind == "retry")
    }

    /// Whether a step that dequeued a message may have run again, which redelivers the message.
    fn may_have_redelivered_message(&self, program: &Program) -> bool {
        let is_retried_receiver = |facts: &StepFacts| facts.is_retried && matches!(facts.role, Role::Receives(_));
        program.steps.values().any(is_retried_receiver) || self.has_operator_retry()
    }

    /// Whether a call step may have run again.
    fn may_have_repeated_call(&self, program: &Program) -> bool {
        let is_retried_call = |facts: &StepFacts| facts.is_retried && facts.role == Role::Calls;
        program.steps.values().any(is_retried_call) || self.has_operator_retry()
    }

    /// Checks that each queue's messages are received in order, once each unless a step is repeated, and that the rest
    /// are reported as unread.
    fn check_queues(&self, id: &str, program: &Program) -> Result<()> {
        let may_have_redelivered = self.may_have_redelivered_message(program);
        let mut unread_count = 0;
        for queue in QUEUES {
            let accepted: Vec<&str> = self.iter_accepted_bodies(program, queue).collect();
            let mut next_index = 0;
            for received in self.iter_results(program, &Role::Receives(queue)) {
                let matches_received = |body: &&str| is_same_body(body, received);
                if accepted.get(next_index).is_some_and(matches_received) {
                    next_index += 1;
                    continue;
                }
                let is_redelivery = may_have_redelivered && accepted[..next_index].iter().any(matches_received);
                ensure!(
                    is_redelivery,
                    "a message is duplicated or out of order: {id}: {received}"
                );
            }
            unread_count += accepted.len() - next_index;
        }
        if self.status == Status::Terminated || !self.status.is_final() {
            return Ok(());
        }
        let notice = self.history.iter().find(|entry| &*entry.kind == "unread");
        let reported_count = notice
            .and_then(|notice| notice.detail.split(' ').next()?.parse().ok())
            .unwrap_or(0);
        // A message that awaits redelivery is also reported as unread.
        ensure!(
            unread_count == reported_count || (unread_count < reported_count && may_have_redelivered),
            "a message is lost: {id} has {unread_count} unread, and reports {reported_count}"
        );
        Ok(())
    }
}
