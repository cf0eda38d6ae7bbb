//! Calls an activity's callbacks and handles their replies.

use super::call_context::{CallContext, CallResult};
use super::driver::Turn;
use crate::definition::{StepId, Use};
use crate::instance::{CloseReason, NodeKind, UnhandledFault};
use crate::limits::CANCEL_GRACE;
use std::fmt::Display;
use wend_sdk::descriptor::ActivityInfo;
use wend_sdk::raw::rules::Violation;
use wend_sdk::raw::{Call, Guest, Reply, Saved};
use wend_sdk::{Child, Event, Fault, Outcome, Ticket, Value};

/// The maximum number of guests that one turn caches. Each occupies a slot in the sandbox's pool.
const MAX_CACHED_GUESTS: usize = 4;

/// An instantiated plugin that the current turn can reuse.
pub(super) struct CachedGuest {
    /// The index of the plugin in `Definition::plugins`.
    plugin_index: usize,
    guest: Box<dyn Guest>,
}

impl<'a> Turn<'a> {
    /// Calls the activity of the run `ticket`, and handles its reply.
    pub(super) fn call_and_handle_reply(&mut self, ticket: Ticket, create_call: impl FnOnce(&[u8]) -> Call<'_>) {
        let reply = self.call_activity(ticket, create_call);
        self.handle_reply(ticket, reply);
    }

    pub(super) fn handle_reply(&mut self, ticket: Ticket, reply: Result<Reply, Fault>) {
        match reply {
            Ok(Reply::Closed(Outcome::Completed(value))) => self.drain_run(ticket, CloseReason::Completed(value)),
            Ok(Reply::Closed(Outcome::Cancelled)) => self.drain_run(ticket, CloseReason::Cancelled),
            Ok(Reply::Closed(Outcome::Faulted(fault))) => {
                self.raise_fault(ticket, UnhandledFault::from_activity(fault))
            }
            Err(fault) => self.raise_fault(ticket, UnhandledFault::from_host(fault)),
            Ok(Reply::Waiting(_) | Reply::Pass) => self.check_waiting_run(ticket),
        }
    }

    /// Prevents the run `ticket` from waiting indefinitely. Without children or waits, it closes if it is cancelled and
    /// otherwise raises `plugin.stuck`.
    fn check_waiting_run(&mut self, ticket: Ticket) {
        let tree = &self.instance.tree;
        let Some(run) = tree.get_run(ticket) else { return };
        if !tree.is_leaf(ticket) {
            if run.is_cancel_sent() {
                self.update_cancel_deadline(ticket);
            }
        } else if run.is_cancel_sent() {
            self.drain_run(ticket, CloseReason::Cancelled);
        } else {
            let fault = self.create_violation_fault(ticket, Violation::Stuck);
            self.raise_fault(ticket, UnhandledFault::from_host(fault));
        }
    }

    /// Starts the [`CANCEL_GRACE`] timer of the cancelled run `ticket`, or stops it while the run waits for a child or
    /// for a cancelled request, either of which may take any time to clean up.
    fn update_cancel_deadline(&mut self, ticket: Ticket) {
        let tree = &self.instance.tree;
        let is_deadline = |wait: &NodeKind| matches!(wait, NodeKind::CancelDeadline(_));
        if tree.iter_children(ticket).next().is_some() || tree.has_wait(ticket, NodeKind::is_cancellable_request) {
            self.drop_waits(ticket, is_deadline);
        } else if !tree.has_wait(ticket, is_deadline) {
            let timer = self.instance.allocate_ticket();
            let deadline = NodeKind::CancelDeadline(self.now + CANCEL_GRACE);
            self.instance.tree.insert_node(timer, ticket, deadline);
        }
    }

    /// Creates a fault whose message is the name of the plugin of the run `ticket`, followed by `description`.
    pub(super) fn create_plugin_fault(&self, ticket: Ticket, code: &str, description: impl Display) -> Fault {
        let name = self.get_plugin_name(ticket);
        Fault::new(code, format_args!("plugin `{name}` {description}"))
    }

    /// Creates the fault for a `violation` by the activity of the run `ticket`.
    pub(super) fn create_violation_fault(&self, ticket: Ticket, violation: Violation<'_>) -> Fault {
        violation.to_fault(self.get_plugin_name(ticket))
    }

    fn get_plugin_name(&self, ticket: Ticket) -> &str {
        self.get_activity_use(ticket)
            .map_or("", |uses| &self.definition.plugins[uses.plugin].descriptor().name)
    }

    /// Returns the activity and properties of the run `ticket`, or `None` if its step is a list.
    pub(super) fn get_activity_use(&self, ticket: Ticket) -> Option<&'a Use> {
        self.definition[self.instance.tree.get_run(ticket)?.step].uses()
    }

    /// Returns the descriptor of the activity of `step`, or `None` if `step` is a list.
    pub(super) fn get_activity_info(&self, step: StepId) -> Option<&'a ActivityInfo> {
        self.definition[step].uses().map(|uses| self.definition.info(uses))
    }

    /// Runs `operation` on this turn's guest of the plugin `plugin_index`. The guest is discarded if `operation` fails.
    pub(super) fn with_guest<T>(
        &mut self,
        plugin_index: usize,
        operation: impl FnOnce(&mut Self, &mut dyn Guest) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut guest = match self
            .guests
            .iter()
            .position(|cached| cached.plugin_index == plugin_index)
        {
            Some(index) => self.guests.remove(index).guest,
            None => {
                let eviction_count = self.guests.len().saturating_sub(MAX_CACHED_GUESTS - 1);
                self.guests.drain(..eviction_count);
                self.definition.plugins[plugin_index].clone().guest()?
            }
        };
        let result = operation(self, &mut *guest)?;
        self.guests.push(CachedGuest { plugin_index, guest });
        Ok(result)
    }

    /// Migrates the saved state of the run `ticket` to its plugin's current `state_version`.
    pub(super) fn upgrade_state(&mut self, ticket: Ticket, uses: &Use) -> Result<(), Fault> {
        let info = self.definition.info(uses);
        let Some(run) = self.instance.tree.get_run(ticket) else {
            return Ok(());
        };
        if run.state_version == info.state_version || !run.has_live_state() || info.task {
            return Ok(());
        }
        if run.state_version > info.state_version {
            let description = "is older than the one that saved this step's state";
            return Err(self.create_plugin_fault(ticket, "plugin.state", description));
        }
        let old_version = run.state_version;
        let old_state = run.saved.state.clone();
        let new_state = self.with_guest(uses.plugin, |_, guest| {
            guest.migrate(&info.name, old_version, &old_state)
        })?;
        if let Some(run) = self.instance.tree.get_run_mut(ticket) {
            run.saved.state = new_state;
            run.state_version = info.state_version;
        }
        Ok(())
    }

    /// Calls the activity of the run `ticket`. Unless it faults or passes, saves its state and applies its commands.
    pub(super) fn call_activity(
        &mut self,
        ticket: Ticket,
        create_call: impl FnOnce(&[u8]) -> Call<'_>,
    ) -> Result<Reply, Fault> {
        let result = self.invoke_callback(ticket, create_call)?;
        self.apply_call(ticket, result)
    }

    /// Invokes the callback that `create_call` builds from the run's saved state, without applying the result.
    pub(super) fn invoke_callback(
        &mut self,
        ticket: Ticket,
        create_call: impl FnOnce(&[u8]) -> Call<'_>,
    ) -> Result<CallResult, Fault> {
        let pass_result = CallResult {
            reply: Reply::Pass,
            commands: Vec::new(),
            volatile_properties: Vec::new(),
        };
        let Some(uses) = self.get_activity_use(ticket) else {
            return Ok(pass_result);
        };
        self.upgrade_state(ticket, uses)?;
        let Some(run) = self.instance.tree.get_run(ticket) else {
            return Ok(pass_result);
        };
        let Saved {
            state,
            keeps: mut accessible_blob_ids,
        } = run.saved.clone();
        let call = create_call(&state);
        if let Call::Resume(_, event) = &call {
            accessible_blob_ids.extend(get_event_blob_id(event));
        }
        let activity_name = &self.definition.info(uses).name;
        let step_label = self.definition[run.step].label();
        self.environment
            .notify_activity_call(step_label, activity_name, get_callback_name(&call));

        let is_fault_callback = matches!(call, Call::Fault(..));
        self.with_guest(uses.plugin, |turn, guest| {
            let mut context = CallContext::new(turn, ticket, uses, accessible_blob_ids);
            let reply = guest.call(activity_name, call, &mut context);
            // A `fault` callback cannot return an error, and must not unwind a step because of one.
            let handles_fault = is_fault_callback && matches!(reply, Ok(Reply::Waiting(_)));
            if handles_fault && let Some(fault) = context.take_evaluation_fault() {
                return Err(fault);
            }
            context.finish_call(reply)
        })
    }
}

fn get_callback_name(call: &Call) -> &'static str {
    match call {
        Call::Execute => "execute",
        Call::Resume(..) => "resume",
        Call::Cancel(..) => "cancel",
        Call::Fault(..) => "fault",
    }
}

/// Returns the id of the blob that `event` carries, if it carries one.
fn get_event_blob_id(event: &Event) -> Option<u64> {
    let value = match event {
        Event::Child(Child {
            outcome: Outcome::Completed(value),
            ..
        })
        | Event::Task(_, Outcome::Completed(value)) => value,
        Event::Message(message) => &message.body,
        _ => return None,
    };
    match value {
        Value::Held(id) => Some(*id),
        Value::Inline(_) => None,
    }
}
