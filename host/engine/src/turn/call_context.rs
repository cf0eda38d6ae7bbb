//! The host imports of an activity during one call. They validate their arguments and buffer commands, which are
//! applied only if the call returns.

use super::driver::Turn;
use crate::definition::{Property, Use};
use crate::instance::{NO_UNDO, Run, ValueStore};
use crate::json::truncate_text;
use crate::limits::{LOG_LINES, NAME_LENGTH};
use crate::work_key::labels;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_sdk::raw::rules::{self, Violation};
use wend_sdk::raw::{Host, Local, Reply, Saved, Shape};
use wend_sdk::{Fault, Level, Outcome, Ticket, Timestamp, Value};

/// A buffered side effect of a callback.
pub(super) enum GuestCommand {
    Assign {
        name: Arc<str>,
        value: Value,
    },
    SetNote(String),
    StartRun {
        ticket: Ticket,
        run: Box<Run>,
    },
    /// Declares the list whose items the step's slot processes.
    BeginItemLoop(Value),
    Cancel(Ticket),
    CancelChildren,
    CollectUndos,
    StartUndo(Ticket),
    Receive {
        ticket: Ticket,
        queue: Arc<str>,
    },
    Send {
        queue: Arc<str>,
        body: Arc<str>,
    },
    SetTimer {
        ticket: Ticket,
        deadline: Timestamp,
    },
    StartTask {
        ticket: Ticket,
        name: Arc<str>,
        input: Value,
    },
    SendRequest {
        ticket: Ticket,
        operation: Arc<str>,
        arguments: Arc<str>,
    },
}

/// A callback's reply and commands, before any of them is applied.
pub(super) struct CallResult {
    pub reply: Reply,
    pub commands: Vec<GuestCommand>,
    /// The step's properties that the callback evaluated and that read `now()` or `attempt`.
    pub volatile_properties: Vec<String>,
}

pub(super) struct CallContext<'t, 'a> {
    turn: &'t mut Turn<'a>,
    /// The run whose activity is being called.
    ticket: Ticket,
    uses: &'a Use,
    commands: Vec<GuestCommand>,
    /// The variables assigned in this call, which later evaluations in the call can read.
    assigned_variables: BTreeMap<Arc<str>, Value>,
    /// The ids of the blobs that the activity has received. It may not refer to any other blob.
    accessible_blob_ids: Vec<u64>,
    /// The last ticket that was allocated before this call.
    initial_ticket: Ticket,
    wait_count: usize,
    log_line_count: usize,
    /// The total size of the values created in this call, in bytes.
    value_size: usize,
    /// The step's properties that have been evaluated and that read `now()` or `attempt`.
    volatile_properties: Vec<String>,
    /// The first fault of an evaluation.
    evaluation_fault: Option<Fault>,
    /// The first ABI or limit violation, which fails the call regardless of the activity's reply.
    violation: Option<Fault>,
}

/// Returns `name` if it is a valid name for `subject`, and otherwise a `value.name` fault.
fn parse_name(subject: &str, name: &str) -> Result<Arc<str>, Fault> {
    rules::check_name(subject, name)?;
    Ok(name.into())
}

impl<'t, 'a> CallContext<'t, 'a> {
    pub fn new(turn: &'t mut Turn<'a>, ticket: Ticket, uses: &'a Use, accessible_blob_ids: Vec<u64>) -> Self {
        let initial_ticket = turn.instance.get_last_ticket();
        let wait_count = turn.instance.tree.iter_waits(ticket).len();
        Self {
            turn,
            ticket,
            uses,
            commands: Vec::new(),
            assigned_variables: BTreeMap::new(),
            accessible_blob_ids,
            initial_ticket,
            wait_count,
            log_line_count: 0,
            value_size: 0,
            volatile_properties: Vec::new(),
            evaluation_fault: None,
            violation: None,
        }
    }

    /// Takes the first fault of an evaluation in this call.
    pub fn take_evaluation_fault(&mut self) -> Option<Fault> {
        self.evaluation_fault.take()
    }

    /// Validates the activity's `reply`, and returns it with the buffered commands.
    pub fn finish_call(mut self, reply: Result<Reply, Fault>) -> Result<CallResult, Fault> {
        if let Some(violation) = self.violation {
            return Err(violation);
        }
        let reply = match reply? {
            Reply::Waiting(saved) => {
                self.check_saved_state(&saved)?;
                Reply::Waiting(saved)
            }
            Reply::Closed(Outcome::Completed(value)) => {
                let value = self.import_value(value)?;
                let result = self.turn.open_values().freeze_list(self.ticket, value)?;
                Reply::Closed(Outcome::Completed(result))
            }
            other => other,
        };
        Ok(CallResult {
            reply,
            commands: self.commands,
            volatile_properties: self.volatile_properties,
        })
    }

    fn check_saved_state(&mut self, saved: &Saved) -> Result<(), Fault> {
        rules::check_state_size(saved).map_err(|violation| self.record_violation(violation))?;
        for &id in &saved.keeps {
            self.check_value_access(&Value::Held(id))?;
        }
        Ok(())
    }

    /// Fails the call with `violation`, unless it already has one. Returns the fault of the first violation.
    fn record_violation(&mut self, violation: Violation<'_>) -> Fault {
        self.violation
            .get_or_insert_with(|| self.turn.create_violation_fault(self.ticket, violation))
            .clone()
    }

    /// Buffers `command`. An error is also recorded as a violation, so an import that cannot fail may ignore it.
    fn push_command(&mut self, command: GuestCommand) -> Result<(), Fault> {
        rules::check_command(self.commands.len(), self.wait_count, self.turn.instance.tree.len())
            .map_err(|violation| self.record_violation(violation))?;
        self.commands.push(command);
        Ok(())
    }

    /// Allocates the ticket of a new wait, and buffers the command that `create_command` returns for it.
    fn push_wait(&mut self, create_command: impl FnOnce(Ticket) -> GuestCommand) -> Result<Ticket, Fault> {
        let ticket = self.turn.instance.allocate_ticket();
        self.wait_count += 1;
        self.push_command(create_command(ticket))?;
        Ok(ticket)
    }

    fn check_value_size(&mut self) -> Result<(), Fault> {
        if self.value_size <= rules::MAX_VALUE_BYTES_PER_CALL {
            return Ok(());
        }
        Err(self.record_violation(Violation::TooManyValueBytes))
    }

    fn add_value_size(&mut self, size: usize) -> Result<(), Fault> {
        self.value_size += size;
        self.check_value_size()
    }

    fn check_value_access(&mut self, value: &Value) -> Result<(), Fault> {
        match value {
            Value::Held(id) if !self.accessible_blob_ids.contains(id) => {
                Err(self.record_violation(Violation::UnknownValue(*id)))
            }
            _ => Ok(()),
        }
    }

    /// Validates and stores a `value` that the activity passed.
    fn import_value(&mut self, value: Value) -> Result<Value, Fault> {
        self.check_value_access(&value)?;
        let size = match &value {
            Value::Inline(json) => json.len(),
            Value::Held(_) => 0,
        };
        self.add_value_size(size)?;
        self.turn.open_values().store_value(value)
    }

    /// Validates a `value` that the activity passed, and returns its JSON text.
    fn import_json(&mut self, value: &Value) -> Result<Arc<str>, Fault> {
        self.check_value_access(value)?;
        let json = self.turn.open_values().read_json(value)?;
        rules::check_value_size(json.len())?;
        self.add_value_size(json.len())?;
        Ok(json)
    }

    /// Grants the activity access to the value that `create_value` returns.
    fn export_value(
        &mut self,
        create_value: impl FnOnce(&mut ValueStore) -> Result<Value, Fault>,
    ) -> Result<Value, Fault> {
        self.check_value_size()?;
        let initial_written_size = self.turn.data.written_size;
        let value = create_value(&mut self.turn.open_values())?;
        if let Value::Held(id) = value
            && self.accessible_blob_ids.last() != Some(&id)
        {
            self.accessible_blob_ids.push(id);
            let blob_size = self.turn.data.written_size - initial_written_size;
            self.add_value_size(blob_size + rules::HELD_VALUE_OVERHEAD_BYTES)?;
        }
        Ok(value)
    }

    /// Imports the `provided` locals whose names are in `declared_names`, and ignores the rest.
    fn import_locals(
        &mut self,
        declared_names: &[Arc<str>],
        provided: &[Local],
    ) -> Result<Vec<(Arc<str>, Value)>, Fault> {
        let mut locals = Vec::new();
        for name in declared_names {
            if let Some((_, value)) = provided.iter().find(|(provided_name, _)| **provided_name == **name) {
                locals.push((name.clone(), self.import_value(value.clone())?));
            }
        }
        Ok(locals)
    }

    /// Records that the top-level property that contains `path` reads `now()` or `attempt`.
    fn mark_property_volatile(&mut self, path: &str) {
        let property_name = path.split('/').next().unwrap_or_default();
        if !self.volatile_properties.iter().any(|name| name == property_name) {
            self.volatile_properties.push(property_name.into());
        }
    }

    fn get_run(&self) -> Option<&Run> {
        self.turn.instance.tree.get_run(self.ticket)
    }
}

impl Host for CallContext<'_, '_> {
    fn shape(&mut self, path: &str) -> Shape {
        match self.uses.properties.at(path) {
            None => Shape::Absent,
            Some(Property::Value(_) | Property::Steps(_)) => Shape::Leaf,
            Some(Property::List(items)) => Shape::Items(items.len() as u32),
            Some(Property::Map(fields)) => Shape::Keys(fields.keys().cloned().collect()),
        }
    }

    fn evaluate(&mut self, path: &str, locals: &[Local]) -> Result<Value, Fault> {
        let Some(Property::Value(property)) = self.uses.properties.at(path) else {
            return Err(self.record_violation(Violation::UnknownProperty(path)));
        };
        let locals = self.import_locals(&property.provided_names, locals)?;
        self.check_value_size()?;
        let resolve_local = |name: &str| {
            let find_local = || {
                locals
                    .iter()
                    .find(|(local, _)| **local == *name)
                    .map(|(_, value)| value)
            };
            self.assigned_variables.get(name).or_else(find_local).cloned()
        };
        self.turn.has_read_volatile.set(false);
        let value = match self.turn.evaluate_property(self.ticket, path, property, &resolve_local) {
            Ok(value) => value,
            Err(fault) => {
                self.evaluation_fault.get_or_insert_with(|| fault.clone());
                return Err(fault);
            }
        };
        if self.turn.has_read_volatile.get() {
            self.mark_property_volatile(path);
        }
        let value = self.export_value(|values| values.store_value(value))?;
        if self.uses.items_path.as_deref() == Some(path) {
            self.push_command(GuestCommand::BeginItemLoop(value.clone()))?;
        }
        Ok(value)
    }

    fn assign(&mut self, name: &str, value: Value) -> Result<(), Fault> {
        let Some(name) = self.uses.targets.get(name) else {
            return Err(self.record_violation(Violation::UndeclaredVariable(name)));
        };
        let value = self.import_value(value)?;
        self.assigned_variables.insert(name.clone(), value.clone());
        self.push_command(GuestCommand::Assign {
            name: name.clone(),
            value,
        })
    }

    fn now(&mut self) -> Timestamp {
        self.turn.now
    }

    fn random(&mut self) -> u64 {
        let header = &mut self.turn.instance.header;
        header.random_counter += 1;
        let key = header.nonce.derive_child(labels::RANDOM_NUMBER, header.random_counter);
        u128::from_le_bytes(key.0) as u64
    }

    fn log(&mut self, level: Level, message: &str) {
        self.log_line_count += 1;
        if self.log_line_count > LOG_LINES {
            self.record_violation(Violation::TooManyLogLines);
            return;
        }
        self.turn.record_log(self.ticket, level, message);
    }

    fn note(&mut self, text: &str) {
        _ = self.push_command(GuestCommand::SetNote(truncate_text(text, NAME_LENGTH)));
    }

    fn cancel(&mut self, ticket: Ticket) {
        let tree = &self.turn.instance.tree;
        let is_own_ticket = match tree.get_node(ticket) {
            Some(kind) => tree.get_owner(ticket) == self.ticket && kind.is_cancellable(),
            // The node ended after the activity's previous callback.
            None if ticket <= self.initial_ticket => return,
            // A ticket that this call allocated has no node until the commands are applied.
            None => ticket <= self.turn.instance.get_last_ticket(),
        };
        if is_own_ticket {
            _ = self.push_command(GuestCommand::Cancel(ticket));
        } else {
            self.record_violation(Violation::ForeignTicket(ticket));
        }
    }

    fn read(&mut self, value: &Value) -> Result<String, Fault> {
        self.check_value_access(value)?;
        Ok(self.turn.open_values().read_json(value)?.to_string())
    }

    fn length(&mut self, list: &Value) -> Result<u64, Fault> {
        self.check_value_access(list)?;
        self.turn.open_values().get_list_length(list)
    }

    fn item(&mut self, list: &Value, index: u64) -> Result<Value, Fault> {
        self.check_value_access(list)?;
        self.export_value(|values| values.extract_item(list, index))
    }

    fn new_list(&mut self) -> Result<Value, Fault> {
        let ticket = self.ticket;
        self.export_value(|values| Ok(values.create_list(ticket)))
    }

    fn put(&mut self, list: &Value, index: u64, item: Value) -> Result<(), Fault> {
        self.check_value_access(list)?;
        let item = Value::Inline(self.import_json(&item)?);
        self.turn.open_values().put_item(self.ticket, list, index, &item)
    }

    fn start(&mut self, slot: &str, locals: &[Local], occurrence: u64, is_shielded: bool) -> Result<Ticket, Fault> {
        let (Some(&Property::Steps(steps)), Some(parent)) = (self.uses.properties.at(slot), self.get_run()) else {
            return Err(self.record_violation(Violation::UnknownSlot(slot)));
        };
        let key = parent.key.derive_child(slot, occurrence);
        let locals = self.import_locals(&self.turn.definition[steps].sees, locals)?;
        let run = Box::new(Run {
            occurrence,
            is_shielded,
            locals,
            ..Run::new(steps, key, self.turn.now)
        });
        let ticket = self.turn.instance.allocate_ticket();
        self.push_command(GuestCommand::StartRun { ticket, run })?;
        Ok(ticket)
    }

    fn cancel_children(&mut self) {
        if !matches!(self.commands.last(), Some(GuestCommand::CancelChildren)) {
            _ = self.push_command(GuestCommand::CancelChildren);
        }
    }

    fn collect_undos(&mut self) {
        _ = self.push_command(GuestCommand::CollectUndos);
    }

    fn start_next_undo(&mut self) -> Result<Option<Ticket>, Fault> {
        if self
            .commands
            .iter()
            .any(|command| matches!(command, GuestCommand::StartUndo(_)))
        {
            return Err(self.record_violation(Violation::SecondUndo));
        }
        let Some(root) = self.get_run().and_then(|run| run.undo_heap) else {
            return Ok(None);
        };
        let root = self.turn.open_undo_log().prune_heap(root)?;
        self.turn.set_undo_heap(self.ticket, root);
        if root == NO_UNDO {
            return Ok(None);
        }
        self.push_wait(GuestCommand::StartUndo).map(Some)
    }

    fn receive(&mut self, queue: &str) -> Result<Ticket, Fault> {
        if self.get_run().is_some_and(Run::is_cancel_sent) {
            return Err(self.record_violation(Violation::ReceiveAfterCancel));
        }
        let queue = parse_name("a queue", queue)?;
        self.push_wait(|ticket| GuestCommand::Receive { ticket, queue })
    }

    fn send(&mut self, queue: &str, body: Value) -> Result<(), Fault> {
        let queue = parse_name("a queue", queue)?;
        let body = self.import_json(&body)?;
        self.turn
            .check_inbox_capacity(&queue, self.turn.environment.get_inbox_capacity())
            .map_err(|error| Fault::new("limit.inbox", error))?;
        self.push_command(GuestCommand::Send { queue, body })
    }

    fn set_timer(&mut self, deadline: Timestamp) -> Result<Ticket, Fault> {
        self.push_wait(|ticket| GuestCommand::SetTimer { ticket, deadline })
    }

    fn start_task(&mut self, name: &str, input: Value) -> Result<Ticket, Fault> {
        let name = parse_name("a task", name)?;
        let input = self.import_value(input)?;
        self.push_wait(|ticket| GuestCommand::StartTask { ticket, name, input })
    }

    fn request(&mut self, operation: &str, arguments: Value) -> Result<Ticket, Fault> {
        let operation = parse_name("an operation", operation)?;
        self.turn.definition.plugins[self.uses.plugin].permit(&operation)?;
        let arguments = self.import_json(&arguments)?;
        self.push_wait(|ticket| GuestCommand::SendRequest {
            ticket,
            operation,
            arguments,
        })
    }
}
