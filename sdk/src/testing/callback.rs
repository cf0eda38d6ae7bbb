//! The imports that the activity under test calls during one callback. They buffer commands for the mock host.

use super::mock_host::{GuestCommand, MockHost, WaitSource};
use super::properties::{PropertyNode, convert_formatted_value};
use super::report::{Asked, Started};
use crate::raw::rules::{self, Violation};
use crate::raw::{Host, Local, Reply, Shape};
use crate::{Fault, Json, Level, Outcome, Result, Ticket, Timestamp, Value};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// What a callback returned, after validation.
pub enum CallResult {
    Waiting,
    Completed(Json),
    Cancelled,
    Pass,
}

pub struct Callback<'a> {
    host: &'a mut MockHost,
    commands: Vec<GuestCommand>,
    /// The held values that the activity may reference.
    known_value_ids: BTreeSet<u64>,
    wait_count: usize,
    log_line_count: usize,
    value_byte_count: usize,
    /// The first fault that `evaluate` returned.
    pub evaluation_fault: Option<Fault>,
    /// The first violation, which faults the callback regardless of its reply.
    violation: Option<Fault>,
}

impl<'a> Callback<'a> {
    /// `event_value_id` is the held value in the callback's event, if any.
    pub fn new(host: &'a mut MockHost, event_value_id: Option<u64>) -> Self {
        let known_value_ids = host.saved.keeps.iter().copied().chain(event_value_id).collect();
        let wait_count = host
            .waits
            .values()
            .filter(|wait| !matches!(wait.source, WaitSource::Child(_)))
            .count();
        Self {
            host,
            commands: Vec::new(),
            known_value_ids,
            wait_count,
            log_line_count: 0,
            value_byte_count: 0,
            evaluation_fault: None,
            violation: None,
        }
    }

    /// Validates `reply`. Saves the state and applies the commands, unless the callback faulted or passed.
    pub fn finish(mut self, reply: Result<Reply>) -> Result<CallResult> {
        if let Some(violation) = self.violation.take() {
            return Err(violation);
        }
        let result = match reply? {
            Reply::Pass => return Ok(CallResult::Pass),
            Reply::Closed(Outcome::Faulted(fault)) => return Err(fault),
            Reply::Closed(Outcome::Cancelled) => CallResult::Cancelled,
            Reply::Closed(Outcome::Completed(value)) => CallResult::Completed(self.import_value(&value)?),
            Reply::Waiting(saved) => {
                rules::check_state_size(&saved).map_err(|violation| self.record_violation(violation))?;
                for &id in &saved.keeps {
                    self.check_reference(&Value::Held(id))?;
                }
                self.host.saved = saved;
                CallResult::Waiting
            }
        };
        for command in self.commands {
            self.host.apply_command(command);
        }
        Ok(result)
    }

    fn record_violation(&mut self, violation: Violation<'_>) -> Fault {
        self.violation
            .get_or_insert_with(|| self.host.create_violation_fault(violation))
            .clone()
    }

    fn push_command(&mut self, command: GuestCommand) -> Result<()> {
        rules::check_command(self.commands.len(), self.wait_count, self.host.waits.len())
            .map_err(|violation| self.record_violation(violation))?;
        self.commands.push(command);
        Ok(())
    }

    fn push_wait(&mut self, create_command: impl FnOnce(Ticket) -> GuestCommand) -> Result<Ticket> {
        let ticket = self.host.allocate_ticket();
        self.wait_count += 1;
        self.push_command(create_command(ticket))?;
        Ok(ticket)
    }

    fn charge_value_bytes(&mut self, byte_count: usize) -> Result<()> {
        self.value_byte_count += byte_count;
        if self.value_byte_count > rules::MAX_VALUE_BYTES_PER_CALL {
            return Err(self.record_violation(Violation::TooManyValueBytes));
        }
        Ok(())
    }

    fn check_reference(&mut self, value: &Value) -> Result<()> {
        match *value {
            Value::Held(id) if !self.known_value_ids.contains(&id) => {
                Err(self.record_violation(Violation::UnknownValue(id)))
            }
            _ => Ok(()),
        }
    }

    /// Accepts a value from the activity that a host stores by reference if it is already held.
    fn import_value(&mut self, value: &Value) -> Result<Json> {
        self.check_reference(value)?;
        if !self.host.values.is_held_by_host(value) {
            self.charge_value_bytes(self.host.values.get_byte_count(value))?;
        }
        Ok(self.host.values.get_json(value)?.into_owned())
    }

    /// Accepts a value from the activity that a host copies.
    fn copy_value(&mut self, value: &Value) -> Result<Json> {
        self.check_reference(value)?;
        let json = self.host.values.get_json(value)?.into_owned();
        self.charge_value_bytes(self.host.values.get_byte_count(value))?;
        Ok(json)
    }

    /// Lets the activity reference `value`, and charges what a host would to store it.
    fn export_value(&mut self, value: Value) -> Result<Value> {
        if let Value::Held(id) = value {
            self.known_value_ids.insert(id);
        }
        if self.host.values.is_held_by_host(&value) {
            self.charge_value_bytes(self.host.values.get_byte_count(&value) + rules::HELD_VALUE_OVERHEAD_BYTES)?;
        }
        Ok(value)
    }

    fn export_json(&mut self, json: Json) -> Result<Value> {
        let value = self.host.values.insert(json)?;
        self.export_value(value)
    }

    /// Returns an object of the `locals` whose names are in `declared_names`.
    fn select_locals(&mut self, declared_names: &[String], locals: &[Local]) -> Result<Json> {
        let mut selected = serde_json::Map::new();
        for name in declared_names {
            if let Some((_, value)) = locals.iter().find(|(local_name, _)| local_name == name) {
                selected.insert(name.clone(), self.import_value(value)?);
            }
        }
        Ok(selected.into())
    }

    fn create_report_entry(&self, name: &str, value: Json) -> Asked {
        Asked {
            name: name.into(),
            at: self.host.get_elapsed_time(),
            value,
        }
    }
}

impl Host for Callback<'_> {
    fn shape(&mut self, path: &str) -> Shape {
        self.host.properties.get_shape(path)
    }

    fn evaluate(&mut self, path: &str, locals: &[Local]) -> Result<Value> {
        let Some(PropertyNode::Value(property)) = self.host.properties.nodes.get(path).cloned() else {
            return Err(self.record_violation(Violation::UnknownProperty(path)));
        };
        let scope = self.select_locals(&property.local_names, locals)?;
        let result = match self.host.step.expressions.get_mut(path) {
            Some(evaluate_expression) => evaluate_expression(&scope),
            None => Ok(property.literal),
        };
        match result.and_then(|json| convert_formatted_value(path, &property.format, json)) {
            Ok(json) => self.export_json(json),
            Err(fault) => {
                self.evaluation_fault.get_or_insert_with(|| fault.clone());
                Err(fault)
            }
        }
    }

    fn assign(&mut self, name: &str, value: Value) -> Result<()> {
        if !self.host.properties.assignment_targets.contains(name) {
            return Err(self.record_violation(Violation::UndeclaredVariable(name)));
        }
        let json = self.import_value(&value)?;
        self.push_command(GuestCommand::Assign(name.into(), json))
    }

    fn now(&mut self) -> Timestamp {
        self.host.now
    }

    fn random(&mut self) -> u64 {
        self.host.random_draw_count += 1;
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.host.random_draw_count)
    }

    fn log(&mut self, level: Level, message: &str) {
        self.log_line_count += 1;
        if self.log_line_count > rules::MAX_LOG_LINES_PER_CALL {
            self.record_violation(Violation::TooManyLogLines);
            return;
        }
        self.host
            .report
            .logs
            .push((level, rules::truncate_text(message, rules::MAX_TEXT_BYTES)));
    }

    fn note(&mut self, text: &str) {
        _ = self.push_command(GuestCommand::Note(rules::truncate_text(text, rules::MAX_NAME_BYTES)));
    }

    fn cancel(&mut self, ticket: Ticket) {
        if ticket > self.host.newest_ticket {
            self.record_violation(Violation::ForeignTicket(ticket));
            return;
        }
        _ = self.push_command(GuestCommand::Cancel(ticket));
    }

    fn read(&mut self, value: &Value) -> Result<String> {
        self.check_reference(value)?;
        Ok(self.host.values.get_json(value)?.to_string())
    }

    fn length(&mut self, list: &Value) -> Result<u64> {
        self.check_reference(list)?;
        Ok(self.host.values.get_items(list)?.len() as u64)
    }

    fn item(&mut self, list: &Value, index: u64) -> Result<Value> {
        self.check_reference(list)?;
        let Some(item) = self.host.values.get_items(list)?.get(index as usize).cloned() else {
            return Err(Fault::new("value.index", format_args!("the list has no item {index}")));
        };
        self.export_json(item)
    }

    fn new_list(&mut self) -> Result<Value> {
        let list = self.host.values.create_list();
        self.export_value(list)
    }

    fn put(&mut self, list: &Value, index: u64, item: Value) -> Result<()> {
        self.check_reference(list)?;
        let item = self.copy_value(&item)?;
        self.host.values.put_item(list, index, item)
    }

    fn start(&mut self, slot: &str, locals: &[Local], occurrence: u64, shielded: bool) -> Result<Ticket> {
        let Some(PropertyNode::Steps { local_names }) = self.host.properties.nodes.get(slot).cloned() else {
            return Err(self.record_violation(Violation::UnknownSlot(slot)));
        };
        let child = Started {
            slot: slot.into(),
            occurrence,
            shielded,
            sees: self.select_locals(&local_names, locals)?,
            ..Started::default()
        };
        let ticket = self.host.allocate_ticket();
        self.push_command(GuestCommand::StartChild(ticket, child))?;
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

    fn start_next_undo(&mut self) -> Result<Option<Ticket>> {
        if self
            .commands
            .iter()
            .any(|command| matches!(command, GuestCommand::StartUndo(_)))
        {
            return Err(self.record_violation(Violation::SecondUndo));
        }
        if !self.host.has_pending_undo() {
            return Ok(None);
        }
        self.push_wait(GuestCommand::StartUndo).map(Some)
    }

    fn receive(&mut self, queue: &str) -> Result<Ticket> {
        if self.host.is_cancelled {
            return Err(self.record_violation(Violation::ReceiveAfterCancel));
        }
        rules::check_name("a queue", queue)?;
        self.push_wait(|ticket| GuestCommand::Receive(ticket, queue.into()))
    }

    fn send(&mut self, queue: &str, body: Value) -> Result<()> {
        rules::check_name("a queue", queue)?;
        let body = self.copy_value(&body)?;
        self.host.inbox.check_capacity(queue)?;
        self.push_command(GuestCommand::Send(self.create_report_entry(queue, body)))
    }

    fn set_timer(&mut self, deadline: Timestamp) -> Result<Ticket> {
        self.push_wait(|ticket| GuestCommand::SetTimer(ticket, deadline))
    }

    fn start_task(&mut self, name: &str, input: Value) -> Result<Ticket> {
        rules::check_name("a task", name)?;
        let input = self.import_value(&input)?;
        let task = self.create_report_entry(name, input);
        self.push_wait(|ticket| GuestCommand::StartTask(ticket, task))
    }

    fn request(&mut self, operation: &str, arguments: Value) -> Result<Ticket> {
        rules::check_name("an operation", operation)?;
        let declared_operations = (self.host.step.plugin.needs)().operations;
        if !declared_operations.iter().any(|declared| declared == operation) {
            let message = format!("operation `{operation}` is not in the `operations` list of `plugin!`");
            return Err(Fault::new("plugin.misuse", message));
        }
        let arguments = self.copy_value(&arguments)?;
        let request = self.create_report_entry(operation, arguments);
        self.push_wait(|ticket| GuestCommand::Request(ticket, request))
    }
}
