//! The state of the mock host, and the commands that change it.

use super::answer::{Answer, AnswerSequence};
use super::inbox::Inbox;
use super::properties::Properties;
use super::report::{Asked, Report, Started};
use super::step::{START_TIME, Step};
use super::values::HeldValues;
use crate::raw::Saved;
use crate::raw::rules::Violation;
use crate::{Duration, Fault, Json, Ticket, Timestamp};
use std::collections::{BTreeMap, VecDeque};

/// A side effect that a callback requested. It is applied only if the callback neither faults nor passes.
pub enum GuestCommand {
    Assign(String, Json),
    Note(String),
    StartChild(Ticket, Started),
    StartUndo(Ticket),
    CollectUndos,
    Cancel(Ticket),
    CancelChildren,
    Receive(Ticket, String),
    Send(Asked),
    SetTimer(Ticket, Timestamp),
    StartTask(Ticket, Asked),
    Request(Ticket, Asked),
}

pub struct ChildStub {
    /// The index in `Report::children`.
    pub report_index: usize,
    pub answer: Answer,
    pub is_undo: bool,
}

pub enum WaitSource {
    Child(ChildStub),
    /// With no `answer`, the plugin's own task runs.
    Task {
        task: Asked,
        answer: Option<Answer>,
    },
    Request {
        answer: Answer,
        is_awaited_call: bool,
    },
    Timer,
    Queue(String),
    /// The deadline for a cancelled activity to close.
    GracePeriod,
    /// A child whose fault is unwinding the activity. It reports `Cancelled`.
    UnwoundChild {
        occurrence: u64,
    },
}

pub struct Wait {
    pub started_at: Timestamp,
    /// `None` for a stub that never ends and for a queue.
    pub due_at: Option<Timestamp>,
    pub source: WaitSource,
}

pub struct MockHost {
    pub step: Step,
    pub properties: Properties,
    pub report: Report,
    pub now: Timestamp,
    pub saved: Saved,
    pub waits: BTreeMap<Ticket, Wait>,
    /// Children that end with no delay, in order. A host reports them before it delivers any event.
    pub ready_children: VecDeque<Ticket>,
    /// The ready children that have been reported since the last other event.
    pub consecutive_child_count: usize,
    pub inbox: Inbox,
    pub values: HeldValues,
    /// `None` until the activity calls `collect_undos`.
    pub undos: Option<Vec<Answer>>,
    /// Whether an undo has started since the last unshielded child.
    pub has_compensated: bool,
    pub is_cancelled: bool,
    /// The child's fault that caused the cancellation.
    pub unwinding_fault: Option<Fault>,
    pub newest_ticket: Ticket,
    /// The newest ticket when the current callback began. Children up to it have begun to execute.
    pub newest_executed_ticket: Ticket,
    pub random_draw_count: u64,
}

impl MockHost {
    pub fn new(mut step: Step, properties: Properties) -> Self {
        let mut inbox = Inbox::new(std::mem::take(&mut step.messages));
        inbox.accept_due_messages(START_TIME);
        Self {
            step,
            properties,
            report: Report::default(),
            now: START_TIME,
            saved: Saved::default(),
            waits: BTreeMap::new(),
            ready_children: VecDeque::new(),
            consecutive_child_count: 0,
            inbox,
            values: HeldValues::default(),
            undos: None,
            has_compensated: false,
            is_cancelled: false,
            unwinding_fault: None,
            newest_ticket: Ticket(0),
            newest_executed_ticket: Ticket(0),
            random_draw_count: 0,
        }
    }

    pub fn get_elapsed_time(&self) -> Duration {
        self.now - START_TIME
    }

    pub fn allocate_ticket(&mut self) -> Ticket {
        self.newest_ticket.0 += 1;
        self.newest_ticket
    }

    pub fn has_pending_undo(&self) -> bool {
        self.undos.as_ref().is_some_and(|undos| !undos.is_empty())
    }

    pub fn create_violation_fault(&self, violation: Violation<'_>) -> Fault {
        violation.to_fault(&self.step.plugin.describe().name)
    }

    pub fn apply_command(&mut self, command: GuestCommand) {
        match command {
            GuestCommand::Assign(name, value) => {
                self.report.variables.insert(name, value);
            }
            GuestCommand::Note(text) => self.report.notes.push(text),
            GuestCommand::StartChild(ticket, child) => self.start_slot(ticket, child),
            GuestCommand::StartUndo(ticket) => self.start_undo(ticket),
            GuestCommand::CollectUndos => {
                self.undos.get_or_insert_default();
            }
            GuestCommand::Cancel(ticket) => self.cancel_wait(ticket),
            GuestCommand::CancelChildren => self.cancel_waits(|source| matches!(source, WaitSource::Child(_))),
            GuestCommand::Receive(ticket, queue) => self.insert_wait(ticket, None, WaitSource::Queue(queue)),
            GuestCommand::Send(message) => {
                self.inbox
                    .enqueue_message(message.name.clone(), message.value.clone(), self.now);
                self.report.sent.push(message);
            }
            GuestCommand::SetTimer(ticket, deadline) => {
                let due_at = if self.step.activity.backdates_timers {
                    deadline
                } else {
                    deadline.max(self.now)
                };
                self.insert_wait(ticket, Some(due_at), WaitSource::Timer);
            }
            GuestCommand::StartTask(ticket, task) => self.start_task(ticket, task),
            GuestCommand::Request(ticket, request) => self.start_request(ticket, request),
        }
    }

    pub fn insert_wait(&mut self, ticket: Ticket, due_at: Option<Timestamp>, source: WaitSource) {
        self.waits.insert(
            ticket,
            Wait {
                started_at: self.now,
                due_at,
                source,
            },
        );
    }

    fn start_slot(&mut self, ticket: Ticket, child: Started) {
        self.has_compensated &= child.shielded;
        let answer = take_answer_or_null(self.step.slots.get_mut(&child.slot));
        let stub = ChildStub {
            report_index: self.report.children.len(),
            answer,
            is_undo: false,
        };
        self.start_child(ticket, child, stub);
    }

    fn start_undo(&mut self, ticket: Ticket) {
        let Some(answer) = self.undos.as_mut().and_then(Vec::pop) else {
            return;
        };
        self.has_compensated = true;
        let child = Started {
            slot: "undo".into(),
            shielded: true,
            ..Started::default()
        };
        let stub = ChildStub {
            report_index: self.report.children.len(),
            answer,
            is_undo: true,
        };
        self.start_child(ticket, child, stub);
    }

    fn start_child(&mut self, ticket: Ticket, child: Started, stub: ChildStub) {
        self.report.children.push(Started {
            at: self.get_elapsed_time(),
            ..child
        });
        let due_at = stub.answer.get_due_time(self.now);
        if due_at == Some(self.now) {
            self.ready_children.push_back(ticket);
        }
        self.insert_wait(ticket, due_at, WaitSource::Child(stub));
        if self.is_cancelled {
            self.cancel_wait(ticket);
        }
    }

    fn start_task(&mut self, ticket: Ticket, task: Asked) {
        let answer = self
            .step
            .tasks
            .get_mut(&task.name)
            .map(AnswerSequence::take_next_answer);
        let due_at = match &answer {
            Some(answer) => answer.get_due_time(self.now),
            None => Some(self.now),
        };
        self.report.tasks.push(task.clone());
        self.insert_wait(ticket, due_at, WaitSource::Task { task, answer });
    }

    fn start_request(&mut self, ticket: Ticket, request: Asked) {
        let answer = take_answer_or_null(self.step.requests.get_mut(&request.name));
        let is_awaited_call = request.name == "call" && request.value["wait"] != false;
        self.report.requests.push(request);
        let due_at = answer.get_due_time(self.now);
        self.insert_wait(
            ticket,
            due_at,
            WaitSource::Request {
                answer,
                is_awaited_call,
            },
        );
    }

    /// Removes a timer, a receive or a task. A child or a request stays until it has reported its outcome.
    fn cancel_wait(&mut self, ticket: Ticket) {
        let Some(wait) = self.waits.get_mut(&ticket) else {
            return;
        };
        match &mut wait.source {
            WaitSource::Child(stub) => {
                let child = &mut self.report.children[stub.report_index];
                let is_ready = wait.due_at == Some(wait.started_at);
                let has_completed = is_ready && stub.answer.result.is_ok() && ticket <= self.newest_executed_ticket;
                if child.shielded || child.cancelled || has_completed {
                    return;
                }
                child.cancelled = true;
                wait.due_at = Some(self.now);
                if !is_ready {
                    self.ready_children.push_back(ticket);
                }
            }
            WaitSource::Request {
                answer,
                is_awaited_call: true,
            } => {
                *answer = Answer::fault(Fault::permanent("call.cancelled", "the callee was cancelled"));
                wait.started_at = self.now;
                wait.due_at = Some(self.now);
            }
            WaitSource::Request { .. } | WaitSource::UnwoundChild { .. } => {}
            WaitSource::Task { .. } | WaitSource::Timer | WaitSource::Queue(_) | WaitSource::GracePeriod => {
                self.waits.remove(&ticket);
            }
        }
    }

    pub fn cancel_waits(&mut self, is_selected: impl Fn(&WaitSource) -> bool) {
        let selected = self.waits.iter().filter(|(_, wait)| is_selected(&wait.source));
        let tickets: Vec<Ticket> = selected.map(|(&ticket, _)| ticket).collect();
        for ticket in tickets {
            self.cancel_wait(ticket);
        }
    }
}

fn take_answer_or_null(answers: Option<&mut AnswerSequence>) -> Answer {
    answers.map_or_else(|| Answer::result(()), AnswerSequence::take_next_answer)
}
