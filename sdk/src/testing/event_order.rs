//! Selects the next event in the order that the engine uses.

use super::mock_host::{MockHost, Wait, WaitSource};
use crate::raw::rules::MAX_CALLS_PER_TURN;
use crate::{Ticket, Timestamp};

/// Orders the events of one timestamp. The variants are in order of delivery.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum EventKind {
    Message {
        number: u64,
        receiver: Ticket,
    },
    /// The outcome of a task or a request that started earlier.
    Response(Ticket),
    /// A timer, or the end of a child.
    Deadline(Ticket),
    /// The outcome of a task or a request that started at this timestamp, and so runs after the current turn.
    ImmediateResponse(Ticket),
    Cancel,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct NextEvent {
    pub due_at: Timestamp,
    pub kind: EventKind,
}

impl MockHost {
    /// Returns the next event, or `None` if no wait will ever end.
    pub fn select_next_event(&mut self) -> Option<NextEvent> {
        if self.consecutive_child_count < MAX_CALLS_PER_TURN {
            while let Some(ticket) = self.ready_children.pop_front() {
                if self.waits.contains_key(&ticket) {
                    self.consecutive_child_count += 1;
                    return Some(NextEvent {
                        due_at: self.now,
                        kind: EventKind::Deadline(ticket),
                    });
                }
            }
        }
        self.consecutive_child_count = 0;
        let wait_events = self
            .waits
            .iter()
            .filter_map(|(&ticket, wait)| self.find_wait_event(ticket, wait));
        let cancel_event = self.step.cancel_time.map(|due_at| NextEvent {
            due_at,
            kind: EventKind::Cancel,
        });
        wait_events.chain(cancel_event).min()
    }

    fn find_wait_event(&self, ticket: Ticket, wait: &Wait) -> Option<NextEvent> {
        let kind = match &wait.source {
            WaitSource::Queue(queue) => {
                let position = self.inbox.find_next_message(queue)?;
                let kind = EventKind::Message {
                    number: position.number,
                    receiver: ticket,
                };
                return Some(NextEvent {
                    due_at: position.accepted_at,
                    kind,
                });
            }
            WaitSource::Task { .. } | WaitSource::Request { .. } if wait.due_at == Some(wait.started_at) => {
                EventKind::ImmediateResponse(ticket)
            }
            WaitSource::Task { .. } | WaitSource::Request { .. } => EventKind::Response(ticket),
            _ => EventKind::Deadline(ticket),
        };
        Some(NextEvent {
            due_at: wait.due_at?,
            kind,
        })
    }
}
