//! Two-phase fault handling: a search for a handler leaves the tree intact, and unwinding then cancels the runs.

use super::call_context::CallResult;
use super::driver::Turn;
use super::fault_limits::{add_fault, truncate_fault};
use crate::definition::SlotRole;
use crate::fault_codes::is_defect;
use crate::history::HistoryEvent;
use crate::instance::{
    FaultClass, FaultTarget, Instance, NO_OWNER, NodeKind, ROOT, Redelivery, Run, RunState, UnhandledFault,
};
use wend_sdk::raw::{Call, Reply};
use wend_sdk::{Fault, Outcome, Ticket};

/// The result of a handler search. Each variant refers to the last run on the [`SearchPath`].
enum Disposition {
    /// The run is already being unwound or cancelled.
    Absorb,
    /// The run's parent handles the fault, with this result of its `fault` callback.
    Handle(CallResult),
    /// The `fault` callback of the run's parent has itself faulted.
    HandlerFaulted(Fault),
    /// The fault has no handler, and the instance fails.
    Fail,
    /// The fault has no handler, and its step stops until an operator acts.
    Stop,
}

/// The runs that a handler search has visited.
#[derive(Default)]
struct SearchPath {
    /// Ordered from the fault's origin upwards.
    runs: Vec<Ticket>,
    /// The length that `runs` had when the search passed the first activity that cleans up after a fault.
    cleanup_depth: Option<usize>,
    is_from_cleanup: bool,
}

/// The action that a handler search takes at one ancestor.
enum Visit {
    Skip,
    /// Skips the ancestor's handler, but runs its clean-up if the fault unwinds it.
    CleanUpOnly,
    CallHandler,
    Stop,
}

impl UnhandledFault {
    fn from_step_fault(fault: Fault, class: FaultClass) -> Self {
        Self {
            fault,
            class,
            target: FaultTarget::Step,
        }
    }

    /// Classifies a `fault` that the host or a task raised.
    pub(super) fn from_host(fault: Fault) -> Self {
        let class = if is_defect(&fault) {
            FaultClass::Defect
        } else {
            FaultClass::Business
        };
        Self::from_step_fault(fault, class)
    }

    /// Classifies a `fault` that an activity returned. Only a retryable one can be a propagated host defect.
    pub(super) fn from_activity(fault: Fault) -> Self {
        if fault.retryable {
            Self::from_host(fault)
        } else {
            Self::from_step_fault(fault, FaultClass::Business)
        }
    }

    pub(super) fn is_defect(&self) -> bool {
        matches!(self.class, FaultClass::Defect | FaultClass::DefectWithUndos)
    }
}

impl Turn<'_> {
    /// Stops the run `origin`, which a retry executes again, and searches for a handler.
    pub(super) fn raise_fault(&mut self, origin: Ticket, mut raised: UnhandledFault) {
        let Some(run) = self.instance.tree.get_run_mut(origin) else {
            return;
        };
        run.state = RunState::Faulted;
        if run.get_extension().has_compensated && !raised.is_defect() {
            raised.fault.compensated = true;
        }
        self.record_fault(origin, &mut raised.fault);
        self.drop_waits(origin, |wait| !matches!(wait, NodeKind::Request(_)));
        self.search_for_handler(origin, raised);
    }

    /// Truncates `fault`, sets its `step`, and appends it to the history of the run `origin`.
    pub(super) fn record_fault(&mut self, origin: Ticket, fault: &mut Fault) {
        truncate_fault(fault);
        let Some(run) = self.instance.tree.get_run(origin) else {
            return;
        };
        if fault.step.is_empty() {
            fault.step = self.definition[run.step].label().to_string();
        }
        let event = HistoryEvent::Faulted {
            duration: self.now - run.started_at,
            fault: fault.clone(),
        };
        self.record_event(Some(origin), event);
        if let Some(uses) = self.get_activity_use(origin) {
            self.effects
                .faulted_plugins
                .push(self.definition.plugins[uses.plugin].clone());
        }
    }

    /// Searches the ancestors of `origin` for a handler of `raised`, innermost first, and applies the disposition.
    pub(super) fn search_for_handler(&mut self, origin: Ticket, mut raised: UnhandledFault) {
        self.collect_sensitive_fault(origin, &raised.fault);
        let mut path = SearchPath::default();
        let disposition = self.find_disposition(origin, &mut raised, &mut path);
        let Some(&last_run) = path.runs.last() else { return };
        let parent = self.instance.tree.get_owner(last_run);
        match (disposition, path.cleanup_depth) {
            (Disposition::Stop, _) => {
                if path.is_from_cleanup {
                    raised.class = FaultClass::OperatorOnly;
                } else if raised.is_defect() && self.may_compensate_in_call_tree(origin) {
                    raised.class = FaultClass::DefectWithUndos;
                }
                self.stop_step(origin, raised);
            }
            (Disposition::HandlerFaulted(trap), _) => self.interrupt_handler(parent, trap, origin, raised),
            // The activity that cleans up raises the fault again, and the next search reaches the same result.
            (_, Some(depth)) => self.unwind_to_parent(&path.runs[..depth], raised.fault),
            (Disposition::Absorb, None) => {
                self.attach_fault(last_run, raised.fault);
                self.unwind_path(&path.runs);
            }
            (Disposition::Handle(result), None) => match self.apply_call(parent, result) {
                Ok(_) => self.unwind_to_parent(&path.runs, raised.fault),
                Err(trap) => self.interrupt_handler(parent, trap, origin, raised),
            },
            (Disposition::Fail, None) => {
                self.instance.header.fatal_fault = Some(raised.fault);
                self.unwind_path(&path.runs);
            }
        }
    }

    fn find_disposition(&mut self, origin: Ticket, raised: &mut UnhandledFault, path: &mut SearchPath) -> Disposition {
        let mut child = origin;
        while let Some(run) = self.instance.tree.get_run(child) {
            path.runs.push(child);
            path.is_from_cleanup |= run.is_shielded;
            // A fault in an undo is never handled, because the handler would continue as if the step had been undone.
            if run.undo_target.is_some() || raised.class == FaultClass::OperatorOnly {
                return Disposition::Stop;
            }
            if run.unwinding_fault.is_some() && path.is_from_cleanup && raised.is_defect() {
                return Disposition::Stop;
            }
            if run.unwinding_fault.is_some() || (run.is_cancel_requested() && !path.is_from_cleanup) {
                return Disposition::Absorb;
            }
            let parent = self.instance.tree.get_owner(child);
            match self.plan_visit(parent, child, origin, raised) {
                Visit::Skip => {}
                Visit::Stop => return Disposition::Stop,
                Visit::CleanUpOnly => {
                    path.cleanup_depth.get_or_insert(path.runs.len());
                }
                Visit::CallHandler => {
                    if let Some(disposition) = self.call_fault_handler(parent, child, &raised.fault) {
                        return disposition;
                    }
                    if self.has_cleanup_for_child(parent, child) {
                        path.cleanup_depth.get_or_insert(path.runs.len());
                    }
                }
            }
            child = parent;
        }
        let is_final = raised.fault.compensated || !(raised.is_defect() || raised.fault.retryable);
        if is_final && !path.is_from_cleanup {
            Disposition::Fail
        } else {
            Disposition::Stop
        }
    }

    fn plan_visit(&mut self, parent: Ticket, child: Ticket, origin: Ticket, raised: &mut UnhandledFault) -> Visit {
        let (Some(run), Some(uses)) = (self.instance.tree.get_run(parent), self.get_activity_use(parent)) else {
            return Visit::Skip;
        };
        if run.is_interrupted() && !run.is_cancel_requested() {
            // `parent` may be the handler, and cannot be called until an operator has retried it.
            return Visit::Stop;
        }
        if !run.can_handle_faults() {
            return Visit::Skip;
        }
        let info = self.definition.info(uses);
        let has_remote_undos = raised.class == FaultClass::DefectWithUndos;
        if !info.collects_undos {
            let is_harmful_retry = uses.is_retry
                && raised.is_defect()
                && (has_remote_undos || self.would_compensate_run(child) || self.has_other_callee(child, origin));
            return if is_harmful_retry {
                Visit::Skip
            } else {
                Visit::CallHandler
            };
        }
        let would_compensate = self.would_compensate_run(parent);
        if raised.is_defect() && (would_compensate || has_remote_undos) {
            return Visit::Skip;
        }
        if let Some(names) = self.find_missing_results(origin) {
            let names = names.join("`, `");
            raised.class = FaultClass::DefectWithUndos;
            raised.fault.message += &format!(
                ". The step may have taken effect, but its undo reads `{names}`, which it did not set, so nothing was \
                 compensated. Retry it, or skip it with its actual result"
            );
            return Visit::Stop;
        }
        if info.reraises && !would_compensate {
            Visit::CleanUpOnly
        } else {
            Visit::CallHandler
        }
    }

    /// Calls the `fault` callback of `parent`, without applying its result. Returns `None` if it passes.
    fn call_fault_handler(&mut self, parent: Ticket, child: Ticket, fault: &Fault) -> Option<Disposition> {
        let result = match self.invoke_callback(parent, |state| Call::Fault(state, child, fault.clone())) {
            Ok(result) => result,
            Err(trap) => return Some(Disposition::HandlerFaulted(trap)),
        };
        match result.reply {
            Reply::Waiting(_) => Some(Disposition::Handle(result)),
            Reply::Closed(Outcome::Faulted(handler_fault)) => Some(Disposition::HandlerFaulted(handler_fault)),
            _ => None,
        }
    }

    /// Whether `parent` has a clean-up slot to run after a fault in `child`.
    fn has_cleanup_for_child(&self, parent: Ticket, child: Ticket) -> bool {
        let child_role = self
            .instance
            .tree
            .get_run(child)
            .map(|run| &self.definition[run.step].role);
        self.get_activity_use(parent).is_some_and(|uses| uses.has_cleanup) && child_role != Some(&SlotRole::Cleanup)
    }

    /// Unwinds `path`, so that the parent of its last run receives `fault`.
    fn unwind_to_parent(&mut self, path: &[Ticket], fault: Fault) {
        if let Some(run) = path
            .last()
            .and_then(|&last_run| self.instance.tree.get_run_mut(last_run))
        {
            run.unwinding_fault = Some(fault);
        }
        self.unwind_path(path);
    }

    /// Raises `trap` at `handler`, whose `fault` callback faulted while it processed the fault `raised` of `origin`.
    fn interrupt_handler(&mut self, handler: Ticket, mut trap: Fault, origin: Ticket, raised: UnhandledFault) {
        trap.suppressed.push(raised.fault.clone());
        self.interrupt_run(
            handler,
            UnhandledFault::from_host(trap),
            Redelivery::Fault(origin, Box::new(raised)),
        );
    }

    /// Adds `fault`, raised at or below `ticket`, to the `suppressed` list of the fault that is being unwound there.
    pub(super) fn attach_fault(&mut self, ticket: Ticket, fault: Fault) {
        let Instance { header, tree, .. } = &mut *self.instance;
        let unwinding_run = tree
            .iter_lineage(ticket)
            .find(|(_, run)| run.unwinding_fault.is_some())
            .map_or(NO_OWNER, |(ancestor, _)| ancestor);
        let is_cancelling = tree.get_run(ROOT).is_some_and(Run::is_cancel_requested);
        let primary = match tree.get_run_mut(unwinding_run) {
            Some(run) => &mut run.unwinding_fault,
            None if header.fatal_fault.is_some() => &mut header.fatal_fault,
            None if is_cancelling => &mut header.cancellation_fault,
            // Only history records the fault of, for example, a branch that lost its race.
            None => return,
        };
        add_fault(primary, fault);
    }

    /// Leaves the run `origin` stopped on `unhandled` until an operator acts.
    pub(super) fn stop_step(&mut self, origin: Ticket, unhandled: UnhandledFault) {
        self.record_notice("parked", &unhandled.fault.to_string());
        let ticket = self.instance.allocate_ticket();
        self.instance
            .tree
            .insert_node(ticket, origin, NodeKind::Fault(Box::new(unhandled)));
        self.effects.faults_changed = true;
    }

    /// Removes the unhandled faults of `run` that `is_selected` accepts.
    pub(super) fn clear_faults(&mut self, run: Ticket, is_selected: impl Fn(&UnhandledFault) -> bool) {
        for ticket in self.instance.tree.list_faults(run) {
            if self.instance.tree.get_fault(ticket).is_some_and(&is_selected) {
                self.remove_fault(ticket);
            }
        }
    }

    pub(super) fn remove_fault(&mut self, ticket: Ticket) {
        let removed = self.instance.tree.remove_node(ticket);
        self.effects.faults_changed |= removed.is_some();
    }
}
