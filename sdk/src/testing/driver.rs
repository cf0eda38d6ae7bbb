//! Calls the activity under test with one event at a time, as the engine does for the only step of a workflow.

use super::callback::{CallResult, Callback};
use super::event_order::EventKind;
use super::mock_host::{ChildStub, GuestCommand, MockHost, WaitSource};
use super::report::{Asked, Ending, Report};
use super::step::Step;
use super::values::parse_value;
use crate::raw::rules::{self, Violation};
use crate::raw::{Call, Guest, Host, Reply, Shape, join_path};
use crate::{Attempt, Child, Duration, Event, Fault, Json, Message, Outcome, Result, Ticket, Value};
use std::ops::ControlFlow::{self, Break, Continue};

const MAX_EVENTS: usize = 1_000_000;

/// Why the event loop ends.
enum Termination {
    /// The step closes, and its remaining children and waits are cancelled.
    Closed(Ending),
    /// The step has the status `faulted`. Its children and waits stay as they are, for an operator's retry.
    Stopped(Fault),
    /// No event is due before the end of the test.
    Idle,
}

type Progress = ControlFlow<Termination>;

impl Step {
    /// Runs the step until it ends, or until no further event can occur.
    #[track_caller]
    pub fn run(self) -> Report {
        let problems = self.problems();
        assert!(problems.is_empty(), "`wend check` would reject this step: {problems:?}");
        let properties = self.index_properties();
        run_event_loop(MockHost::new(self, properties))
    }
}

fn run_event_loop(mut host: MockHost) -> Report {
    let mut progress = if host.step.activity.task {
        host.start_plain_task()
    } else {
        host.drive_activity(Call::Execute)
    };
    for _ in 0..MAX_EVENTS {
        match progress {
            Continue(()) => progress = host.process_next_event(),
            Break(termination) => return host.into_report(termination),
        }
    }
    panic!("the step has not ended after {MAX_EVENTS} events; limit its run time with `until`");
}

impl MockHost {
    fn start_plain_task(&mut self) -> Progress {
        let input = match evaluate_properties(&mut Callback::new(self, None), "") {
            Ok(input) => input,
            Err(fault) => return self.raise_fault(fault),
        };
        let task = Asked {
            name: self.step.activity.name.clone(),
            at: Duration::ZERO,
            value: input,
        };
        let ticket = self.allocate_ticket();
        self.apply_command(GuestCommand::StartTask(ticket, task));
        Continue(())
    }

    /// Runs one callback. Returns the fault that it raised or the rule that it violated as an error.
    fn invoke_callback(&mut self, call: Call<'_>) -> Result<CallResult> {
        let mut plugin = self.step.plugin;
        let activity_name = self.step.activity.name.clone();
        let is_fault_callback = matches!(call, Call::Fault(..));
        self.newest_executed_ticket = self.newest_ticket;
        let mut callback = Callback::new(self, find_held_value_id(&call));
        let reply = plugin.call(&activity_name, call, &mut callback);
        // A `fault` callback cannot return an error, so a failed evaluation must not count as a decision to handle.
        if is_fault_callback
            && matches!(reply, Ok(Reply::Waiting(_)))
            && let Some(fault) = callback.evaluation_fault.take()
        {
            return Err(fault);
        }
        callback.finish(reply)
    }

    /// Runs `execute`, `resume` or `cancel`, and acts on its result.
    fn drive_activity(&mut self, call: Call<'_>) -> Progress {
        match self.invoke_callback(call) {
            Ok(CallResult::Waiting | CallResult::Pass) => self.check_liveness(),
            Ok(CallResult::Completed(result)) => Break(Termination::Closed(Ending::Completed(result))),
            Ok(CallResult::Cancelled) => Break(Termination::Closed(Ending::Cancelled)),
            Err(fault) => self.raise_fault(fault),
        }
    }

    fn resume_activity(&mut self, event: Event) -> Progress {
        let state = self.saved.state.clone();
        self.drive_activity(Call::Resume(&state, event))
    }

    fn cancel_activity(&mut self) -> Progress {
        self.step.cancel_time = None;
        self.is_cancelled = true;
        if self.step.activity.task {
            return Break(Termination::Closed(Ending::Cancelled));
        }
        self.cancel_waits(|source| matches!(source, WaitSource::Child(_) | WaitSource::Queue(_)));
        let state = self.saved.state.clone();
        self.drive_activity(Call::Cancel(&state, self.unwinding_fault.clone()))
    }

    /// Raises `plugin.stuck` if the activity has no waits, and starts or stops the grace period if it is cancelled.
    fn check_liveness(&mut self) -> Progress {
        if self.waits.is_empty() && self.is_cancelled {
            return Break(Termination::Closed(Ending::Cancelled));
        }
        if self.waits.is_empty() {
            return self.raise_fault(self.create_violation_fault(Violation::Stuck));
        }
        if !self.is_cancelled {
            return Continue(());
        }
        let is_grace_period = |source: &WaitSource| matches!(source, WaitSource::GracePeriod);
        let has_child_or_callee = self.waits.values().any(|wait| {
            matches!(
                wait.source,
                WaitSource::Child(_)
                    | WaitSource::UnwoundChild { .. }
                    | WaitSource::Request {
                        is_awaited_call: true,
                        ..
                    }
            )
        });
        if has_child_or_callee {
            self.cancel_waits(is_grace_period);
        } else if !self.waits.values().any(|wait| is_grace_period(&wait.source)) {
            let ticket = self.allocate_ticket();
            self.insert_wait(
                ticket,
                Some(self.now + rules::CANCEL_GRACE_PERIOD),
                WaitSource::GracePeriod,
            );
        }
        Continue(())
    }

    /// Ends the step with its own `fault`.
    fn raise_fault(&self, mut fault: Fault) -> Progress {
        fault.compensated |= self.has_compensated && !is_retryable_defect(&fault);
        if self.is_cancelled || is_terminal(&fault) {
            return Break(Termination::Closed(Ending::Faulted(fault)));
        }
        Break(Termination::Stopped(fault))
    }

    /// Advances the clock to the next event, and delivers it.
    fn process_next_event(&mut self) -> Progress {
        let end_time = self.step.end_time;
        let next_event = self.select_next_event();
        let Some(event) = next_event.filter(|event| end_time.is_none_or(|end_time| event.due_at <= end_time)) else {
            self.now = end_time.unwrap_or(self.now);
            return Break(Termination::Idle);
        };
        self.now = self.now.max(event.due_at);
        self.inbox.accept_due_messages(self.now);
        match event.kind {
            EventKind::Cancel => self.cancel_activity(),
            EventKind::Message { receiver: ticket, .. }
            | EventKind::Response(ticket)
            | EventKind::Deadline(ticket)
            | EventKind::ImmediateResponse(ticket) => self.complete_wait(ticket),
        }
    }

    fn complete_wait(&mut self, ticket: Ticket) -> Progress {
        let wait = self.waits.remove(&ticket).expect("the selected event has a wait");
        match wait.source {
            WaitSource::Timer => self.resume_activity(Event::Timer(ticket)),
            WaitSource::GracePeriod => self.raise_fault(self.create_violation_fault(Violation::CancelTimeout)),
            WaitSource::Queue(queue) => self.deliver_message(ticket, &queue),
            WaitSource::Task {
                answer: Some(answer), ..
            }
            | WaitSource::Request { answer, .. } => self.deliver_response(ticket, answer.result),
            WaitSource::Task { task, answer: None } => {
                let attempt = Attempt {
                    idempotency_key: format!("test-key-{}", ticket.0),
                    number: 1,
                };
                let output = self.step.plugin.perform(&task.name, &task.value.to_string(), &attempt);
                self.deliver_response(ticket, output.and_then(|text| parse_value(&text)))
            }
            WaitSource::Child(stub) => self.close_child(ticket, stub),
            WaitSource::UnwoundChild { occurrence } => self.resume_activity(Event::Child(Child {
                ticket,
                occurrence,
                outcome: Outcome::Cancelled,
            })),
        }
    }

    fn deliver_message(&mut self, ticket: Ticket, queue: &str) -> Progress {
        let message = self
            .inbox
            .dequeue_message(queue)
            .expect("the selected message has been accepted");
        match self.values.insert(message.body) {
            Ok(body) => self.resume_activity(Event::Message(Message {
                ticket,
                number: message.position.number,
                accepted_at: message.position.accepted_at,
                body,
            })),
            Err(fault) => self.raise_fault(fault),
        }
    }

    fn deliver_response(&mut self, ticket: Ticket, result: Result<Json>) -> Progress {
        if self.step.activity.task {
            return match result {
                Ok(output) => Break(Termination::Closed(Ending::Completed(output))),
                Err(fault) => self.raise_fault(fault),
            };
        }
        let outcome = match result.and_then(|json| self.values.insert(json)) {
            Ok(value) => Outcome::Completed(value),
            Err(fault) => Outcome::Faulted(fault),
        };
        self.resume_activity(Event::Task(ticket, outcome))
    }

    fn close_child(&mut self, ticket: Ticket, mut stub: ChildStub) -> Progress {
        if let (Some(undos), Some(undo)) = (&mut self.undos, stub.answer.undo.take()) {
            undos.push(*undo);
        }
        let child = &self.report.children[stub.report_index];
        let occurrence = child.occurrence;
        let outcome = if child.cancelled {
            Outcome::Cancelled
        } else {
            match stub.answer.result.clone().and_then(|json| self.values.insert(json)) {
                Ok(value) => Outcome::Completed(value),
                Err(fault) => return self.dispatch_child_fault(ticket, &stub, fault),
            }
        };
        self.resume_activity(Event::Child(Child {
            ticket,
            occurrence,
            outcome,
        }))
    }

    /// Offers `fault` to the activity's `fault` callback. No ancestor handles a fault that the activity passes.
    fn dispatch_child_fault(&mut self, ticket: Ticket, stub: &ChildStub, fault: Fault) -> Progress {
        let activity = &self.step.activity;
        let has_undos = activity.collects_undos && self.has_pending_undo();
        // A defect never triggers compensation, and nothing continues after a failed undo or a failed clean-up.
        if stub.is_undo || self.is_cancelled || (has_undos && is_retryable_defect(&fault)) {
            return Break(Termination::Stopped(fault));
        }
        let is_cleanup_only = activity.collects_undos && activity.reraises && !has_undos;
        let child = self.report.children[stub.report_index].clone();
        let event = Event::Child(Child {
            ticket,
            occurrence: child.occurrence,
            outcome: Outcome::Faulted(fault.clone()),
        });
        if !is_cleanup_only {
            let state = self.saved.state.clone();
            match self.invoke_callback(Call::Fault(&state, ticket, fault.clone())) {
                Ok(CallResult::Waiting) => return self.resume_activity(event),
                Ok(_) => {}
                Err(mut callback_fault) => {
                    callback_fault.suppressed.push(fault);
                    return self.raise_fault(callback_fault);
                }
            }
        }
        if child.shielded || !is_terminal(&fault) {
            return Break(Termination::Stopped(fault));
        }
        let cleanup_slots = &self.properties.cleanup_slots;
        if is_cleanup_only || (!cleanup_slots.is_empty() && !cleanup_slots.contains(&child.slot)) {
            return self.resume_activity(event);
        }
        self.insert_wait(
            ticket,
            Some(self.now),
            WaitSource::UnwoundChild {
                occurrence: child.occurrence,
            },
        );
        self.ready_children.push_back(ticket);
        self.unwinding_fault = Some(fault);
        self.cancel_activity()
    }

    fn into_report(mut self, termination: Termination) -> Report {
        let ending = match termination {
            Termination::Idle => Ending::Waiting,
            Termination::Stopped(fault) => Ending::Faulted(fault),
            Termination::Closed(ending) => self.drain_waits(ending),
        };
        Report {
            ending,
            elapsed: self.get_elapsed_time(),
            ..self.report
        }
    }

    /// Cancels the remaining waits, and advances the clock past the shielded children and the requests.
    fn drain_waits(&mut self, ending: Ending) -> Ending {
        self.cancel_waits(|_| true);
        self.now = self
            .waits
            .values()
            .filter_map(|wait| wait.due_at)
            .fold(self.now, Ord::max);
        let Some(mut cause) = self.unwinding_fault.take() else {
            return ending;
        };
        if let Ending::Faulted(later_fault) = ending
            && later_fault != cause
        {
            cause.suppressed.push(later_fault);
        }
        Ending::Faulted(cause)
    }
}

/// Evaluates the property at `path` and every property below it.
fn evaluate_properties(callback: &mut Callback<'_>, path: &str) -> Result<Json> {
    let Shape::Keys(names) = callback.shape(path) else {
        let value = callback.evaluate(path, &[])?;
        return parse_value(&callback.read(&value)?);
    };
    let mut fields = serde_json::Map::new();
    for name in names {
        let value = evaluate_properties(callback, &join_path(path, name.clone()))?;
        fields.insert(name, value);
    }
    Ok(fields.into())
}

fn find_held_value_id(call: &Call<'_>) -> Option<u64> {
    let Call::Resume(_, event) = call else { return None };
    match event {
        Event::Child(Child {
            outcome: Outcome::Completed(Value::Held(id)),
            ..
        })
        | Event::Task(_, Outcome::Completed(Value::Held(id)))
        | Event::Message(Message {
            body: Value::Held(id), ..
        }) => Some(*id),
        _ => None,
    }
}

/// Whether `fault` fails the instance if nothing handles it. Any other fault stops its step for an operator.
fn is_terminal(fault: &Fault) -> bool {
    fault.compensated || !fault.retryable
}

/// Whether `fault` is a defect that a host raised. A permanent fault with the same code is the activity's own.
fn is_retryable_defect(fault: &Fault) -> bool {
    fault.retryable && rules::is_defect(fault)
}
