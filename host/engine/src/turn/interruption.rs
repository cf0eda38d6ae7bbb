//! Resumes an activity with an event. If the callback faults, the run retains its state and the event, so that an
//! operator's retry can deliver the event again.

use super::driver::Turn;
use crate::instance::{Instance, MessageState, Node, NodeKind, Redelivery, RunState, UnhandledFault};
use wend_sdk::raw::{Call, Reply};
use wend_sdk::{Child, Event, Fault, Outcome, Ticket};

/// The node that an event came from, which has been removed from the tree.
pub(super) struct EventSource {
    pub ticket: Ticket,
    pub node: Node,
}

/// How a callback faulted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallbackFailure {
    /// The callback trapped or violated the ABI, so it has no reply.
    Trapped,
    /// The callback returned a new fault.
    Raised,
    /// The callback returned the fault that its event carried.
    Relayed,
}

fn get_carried_fault(event: &Event) -> Option<&Fault> {
    match event {
        Event::Child(Child {
            outcome: Outcome::Faulted(fault),
            ..
        })
        | Event::Task(_, Outcome::Faulted(fault)) => Some(fault),
        _ => None,
    }
}

impl Turn<'_> {
    /// Calls the `resume` callback of `owner` with `event`, and handles its reply.
    pub(super) fn resume_activity(&mut self, owner: Ticket, event: Event, source: EventSource) {
        let carried_fault = get_carried_fault(&event).cloned();
        let reply = self.call_activity(owner, |state| Call::Resume(state, event));
        self.apply_resume_reply(owner, reply, carried_fault, source);
    }

    /// Handles the `reply` of a `resume` callback whose event came from `source` and carried `carried_fault`.
    pub(super) fn apply_resume_reply(
        &mut self,
        owner: Ticket,
        reply: Result<Reply, Fault>,
        carried_fault: Option<Fault>,
        mut source: EventSource,
    ) {
        let is_from_task = matches!(source.node.kind, NodeKind::Task(_));
        let (raised, failure) = match reply {
            Err(fault) => (UnhandledFault::from_host(fault), CallbackFailure::Trapped),
            Ok(Reply::Closed(Outcome::Faulted(fault))) if carried_fault.as_ref() == Some(&fault) => {
                let classify = if is_from_task {
                    UnhandledFault::from_host
                } else {
                    UnhandledFault::from_activity
                };
                (classify(fault), CallbackFailure::Relayed)
            }
            Ok(Reply::Closed(Outcome::Faulted(fault))) => {
                (UnhandledFault::from_activity(fault), CallbackFailure::Raised)
            }
            reply => return self.handle_reply(owner, reply),
        };
        if !self.should_keep_state(owner, &raised, failure, is_from_task) {
            return self.raise_fault(owner, raised);
        }

        if let (NodeKind::Task(task), CallbackFailure::Relayed) = (&mut source.node.kind, failure) {
            // The task itself failed, so the retry launches it again.
            task.reset_launches();
        }
        let redelivery = match source.node.kind {
            NodeKind::Run(_) => Redelivery::Child(source.ticket),
            _ => Redelivery::OldestEvent,
        };
        self.instance
            .tree
            .insert_node(source.ticket, source.node.owner, source.node.kind);
        self.interrupt_run(owner, raised, redelivery);
    }

    /// Whether a retry must continue `owner` from its saved state. Otherwise the fault is the activity's result, such
    /// as a timeout, which the same event would only produce again, and a retry executes the step again.
    fn should_keep_state(
        &self,
        owner: Ticket,
        raised: &UnhandledFault,
        failure: CallbackFailure,
        is_from_task: bool,
    ) -> bool {
        let Some(run) = self.instance.tree.get_run(owner) else {
            return false;
        };
        if run.is_cancel_requested() {
            return false;
        }
        if run.get_extension().has_received_message {
            return true;
        }
        match failure {
            CallbackFailure::Trapped => true,
            CallbackFailure::Raised => raised.is_defect(),
            CallbackFailure::Relayed => is_from_task && run.request_count > 1,
        }
    }

    /// Stops the run `ticket` but retains its state, waits and children, and searches for a handler of `raised`.
    pub(super) fn interrupt_run(&mut self, ticket: Ticket, mut raised: UnhandledFault, redelivery: Redelivery) {
        self.instance
            .tree
            .set_run_state(ticket, RunState::Interrupted(redelivery));
        if let Some(extension) = self.instance.tree.get_extension_mut(ticket) {
            extension.is_fault_recorded = true;
        }
        self.record_fault(ticket, &mut raised.fault);
        self.search_for_handler(ticket, raised);
    }

    /// Returns the run `ticket` from the interrupted state to the waiting state. Returns the event to deliver first, or
    /// `None` if the run was not interrupted.
    pub(super) fn end_interruption(&mut self, ticket: Ticket) -> Option<Redelivery> {
        let RunState::Interrupted(redelivery) = &self.instance.tree.get_run(ticket)?.state else {
            return None;
        };
        let redelivery = redelivery.clone();
        self.instance.tree.set_run_state(ticket, RunState::Waiting);
        self.clear_faults(ticket, |_| true);

        let Instance { header, tree, .. } = &mut *self.instance;
        if let Redelivery::Child(child) = redelivery {
            header.work_queue.push_back(child);
        }
        let is_closed = |&child: &Ticket| {
            tree.get_run(child)
                .is_some_and(|run| matches!(run.state, RunState::Closed(_)))
        };
        header.work_queue.extend(tree.iter_children(ticket).filter(is_closed));
        header.inbox.rebuild_candidates();
        Some(redelivery)
    }

    /// Continues an interrupted run after an operator's retry. Returns false if the run is not interrupted.
    pub(super) fn continue_interrupted_run(&mut self, ticket: Ticket) -> bool {
        let Some(redelivery) = self.end_interruption(ticket) else {
            return false;
        };
        if let Some(extension) = self.instance.tree.get_extension_mut(ticket) {
            extension.is_fault_recorded = false;
        }
        self.release_messages(ticket, |state| state == MessageState::Rejected);
        Self::ignore_read_error(self.reserve_relaunched_tasks(ticket));
        if let Redelivery::Fault(origin, raised) = redelivery {
            self.search_for_handler(origin, *raised);
        }
        true
    }
}
