//! Cancellation. A cancel propagates from parent to child, and the runs then close from child to parent.

use super::driver::Turn;
use super::effects::CancelledRequest;
use super::signal::Signal;
use crate::fault_codes::RequestOutcome;
use crate::instance::{
    CancelMode, CancelState, CloseReason, FaultClass, FaultTarget, Node, NodeKind, PendingResult, Run, RunState,
};
use wend_sdk::raw::Call;
use wend_sdk::{Fault, Ticket};

impl Turn<'_> {
    /// Cancels the run `ticket`, unless it is shielded.
    pub(super) fn cancel_run(&mut self, ticket: Ticket, mode: CancelMode) {
        if self.instance.tree.get_run(ticket).is_none_or(|run| run.is_shielded) {
            return;
        }
        self.end_interruption(ticket);
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return;
        };
        let step = &self.definition[run.step];
        match run.state {
            RunState::Pending | RunState::Draining(CloseReason::Restart) => {
                run.cancel_state = CancelState::Sent;
                self.drain_run(ticket, CloseReason::Cancelled);
            }
            RunState::Faulted => {
                run.cancel_state = CancelState::Sent;
                self.drain_run(ticket, CloseReason::Faulted);
            }
            RunState::Draining(_) | RunState::Closed(_) | RunState::Interrupted(_) => {}
            RunState::Waiting if run.is_cancel_sent() => {}
            RunState::Waiting if step.undo.is_some() && mode == CancelMode::Deferrable => {
                run.cancel_state = CancelState::Deferred;
                self.instance.header.deferred_cancels.push_back(ticket);
            }
            RunState::Waiting => {
                run.cancel_state = CancelState::Sent;
                let has_callbacks = step.uses().is_some_and(|uses| !self.definition.info(uses).task);
                if !has_callbacks {
                    return self.drain_run(ticket, CloseReason::Cancelled);
                }
                self.drop_waits(ticket, |wait| {
                    matches!(wait, NodeKind::Receive(_) | NodeKind::SuppressedRequest)
                });
                self.cancel_children(ticket);
                let cause = self.find_cancel_cause(ticket);
                self.call_and_handle_reply(ticket, |state| Call::Cancel(state, cause));
            }
        }
    }

    /// Returns the fault whose unwinding has reached the run `ticket`.
    fn find_cancel_cause(&self, ticket: Ticket) -> Option<Fault> {
        let mut lineage = self.instance.tree.iter_lineage(ticket);
        let unwinding_fault = lineage.find_map(|(_, run)| run.unwinding_fault.as_ref());
        unwinding_fault.or(self.instance.header.fatal_fault.as_ref()).cloned()
    }

    /// Sends the deferred cancel of the run `ticket`, unless a descendant task or request is still in flight.
    pub(super) fn send_deferred_cancel(&mut self, ticket: Ticket) {
        let run = self.instance.tree.get_run(ticket);
        let is_deferred = run.is_some_and(|run| run.cancel_state == CancelState::Deferred);
        if is_deferred && !self.has_effects_in_flight(ticket) {
            self.cancel_run(ticket, CancelMode::Immediate);
        }
    }

    /// Whether the run `ticket` or an unshielded descendant has a task or a request whose result is undelivered.
    pub(super) fn has_effects_in_flight(&self, ticket: Ticket) -> bool {
        let tree = &self.instance.tree;
        let is_in_flight = |wait: &NodeKind| match wait {
            NodeKind::Task(task) => task.attempt_count > 0,
            // A cancellable request is cancelled rather than awaited, unless it has already completed.
            NodeKind::Request(request) => !request.is_cancellable || request.is_completed(),
            _ => false,
        };
        // An interrupted run receives no result until it is cancelled.
        let is_interrupted = tree.get_run(ticket).is_some_and(Run::is_interrupted);
        if !is_interrupted && tree.has_wait(ticket, is_in_flight) {
            return true;
        }
        let is_unshielded = |child: Ticket| tree.get_run(child).is_some_and(|run| !run.is_shielded);
        tree.iter_children(ticket)
            .any(|child| is_unshielded(child) && self.has_effects_in_flight(child))
    }

    /// Iterates over the runs at and above `ticket` whose deferred cancel would otherwise have reached `ticket`.
    fn iter_deferred_cancels(&self, ticket: Ticket) -> impl Iterator<Item = Ticket> {
        let unshielded = self
            .instance
            .tree
            .iter_lineage(ticket)
            .take_while(|(_, run)| !run.is_shielded);
        unshielded
            .filter(|(_, run)| run.cancel_state == CancelState::Deferred)
            .map(|(ticket, _)| ticket)
    }

    /// Whether a deferred cancel prevents the run `ticket` from starting tasks and requests.
    pub(super) fn has_deferred_cancel(&self, ticket: Ticket) -> bool {
        self.iter_deferred_cancels(ticket).next().is_some()
    }

    pub(super) fn cancel_children(&mut self, parent: Ticket) {
        for child in self.instance.tree.iter_children(parent) {
            self.instance.header.enqueue_cancel(child, CancelMode::Deferrable);
        }
    }

    /// Cancels each run in `path`, which is ordered from a fault's origin upwards. Neither a shield nor an undo delays
    /// these cancels.
    pub(super) fn unwind_path(&mut self, path: &[Ticket]) {
        for &ticket in path.iter().rev() {
            if let Some(run) = self.instance.tree.get_run_mut(ticket) {
                run.is_shielded = false;
                self.instance.header.enqueue_cancel(ticket, CancelMode::Immediate);
            }
        }
    }

    /// Drops the waits of `owner` that satisfy `predicate`.
    pub(super) fn drop_waits(&mut self, owner: Ticket, predicate: impl Fn(&NodeKind) -> bool) {
        let tree = &self.instance.tree;
        let waits: Vec<Ticket> = tree
            .iter_waits(owner)
            .filter(|&wait| tree.get_node(wait).is_some_and(&predicate))
            .collect();
        for wait in waits {
            self.drop_wait(wait);
        }
    }

    /// Removes `wait`, and aborts it if it is a running task. A request stays in the tree until its response arrives.
    pub(super) fn drop_wait(&mut self, wait: Ticket) {
        if let Some(NodeKind::Request(request)) = self.instance.tree.get_node(wait) {
            let has_response = matches!(request.pending_result, Some((_, PendingResult::Response(_))));
            if request.is_cancellable && !has_response {
                self.cancel_request(wait, Signal::Abandon);
                self.clear_callee_faults(wait);
            }
            return;
        }
        if self.instance.tree.running_tasks.contains(&wait) {
            self.effects.aborted_tasks.push(wait);
        }
        let Some(Node {
            owner,
            kind: NodeKind::Task(task),
        }) = self.remove_wait(wait)
        else {
            return;
        };
        // The task's step does not complete, so a result that was never delivered also counts as unknown.
        let request_outcome = match task.get_request_outcome() {
            RequestOutcome::Applied => RequestOutcome::Unknown,
            request_outcome => request_outcome,
        };
        Self::ignore_read_error(self.record_request_outcome(owner, task.key, request_outcome));
    }

    /// Tells the host to cancel the request `ticket`. If the request is a call, its callee receives `callee_signal`.
    fn cancel_request(&mut self, ticket: Ticket, callee_signal: Signal) {
        let Some(NodeKind::Request(request)) = self.instance.tree.get_node(ticket) else {
            return;
        };
        if self.is_call(ticket) {
            self.effects.signals.push((ticket, callee_signal));
        } else {
            let operation = request.operation.clone();
            self.effects
                .cancelled_requests
                .push(CancelledRequest { ticket, operation });
        }
    }

    /// Removes the faults that the callee of `request` has reported, except those that only an operator may resolve.
    fn clear_callee_faults(&mut self, request: Ticket) {
        self.clear_faults(self.instance.tree.get_owner(request), |unhandled| {
            unhandled.target == FaultTarget::Callee(request) && unhandled.class != FaultClass::OperatorOnly
        });
    }

    /// Removes `wait` from the tree, and enqueues the deferred cancels that may have been waiting for it.
    pub(super) fn remove_wait(&mut self, wait: Ticket) -> Option<Node> {
        let node = self.instance.tree.remove_node(wait)?;
        if matches!(node.kind, NodeKind::Task(_) | NodeKind::Request(_)) {
            let deferred_runs: Vec<Ticket> = self.iter_deferred_cancels(node.owner).collect();
            self.instance.header.deferred_cancels.extend(deferred_runs);
        }
        Some(node)
    }

    /// Aborts the tasks and cancels the requests of an instance that has ended, and records its unread messages.
    pub(super) fn abort_external_work(&mut self) {
        self.effects.aborted_tasks.extend(&self.instance.tree.running_tasks);
        for request in self.instance.tree.cancellable_requests.clone() {
            self.cancel_request(request, Signal::Terminate("its caller was terminated".into()));
        }
        let tree = &self.instance.tree;
        let unread_count = self.instance.header.inbox.unconsumed_count + tree.redeliverable.len() as u64;
        if unread_count > 0 {
            self.record_notice("unread", &format!("{unread_count} messages were never received"));
        }
    }
}
