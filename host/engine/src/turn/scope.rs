//! Resolves names, assigns variables and evaluates expressions in the scope of a run.

use super::driver::Turn;
use crate::definition::{ATTEMPT, Property, SlotRole, ValueProperty};
use crate::expr::{NameResolver, Template};
use crate::instance::{NO_OWNER, NodeKind, Run};
use crate::json::quote_string;
use crate::limits::{VALUE_SIZE, create_value_size_fault};
use std::sync::Arc;
use wend_sdk::{Fault, Ticket, Timestamp, Value};

/// The value of `now()` while a request is evaluated for comparison: 2000-01-01T00:00:00Z.
const FROZEN_TIME: Timestamp = Timestamp(946_684_800_000_000);

/// Resolves the local names that an activity adds to an evaluation.
type LocalResolver<'r> = &'r dyn Fn(&str) -> Option<Value>;

impl Turn<'_> {
    /// Returns the value of `name` in the scope of `run`.
    pub(super) fn resolve_name(&self, run: Ticket, name: &Arc<str>) -> Option<Value> {
        match &**name {
            "input" => return Some(self.instance.header.input.clone()),
            "instance" => return Some(Value::Inline(self.environment.get_instance_json().into())),
            _ => {}
        }
        let tree = &self.instance.tree;
        for (ticket, run) in tree.iter_lineage(run) {
            let has_variables = self.definition[run.step].scope || run.undo_target.is_some();
            if has_variables && let Some((_, value)) = tree.get_variable(ticket, name) {
                return Some(value.clone());
            }
            if let Some((_, value)) = run.locals.iter().find(|(local, _)| local == name) {
                return Some(value.clone());
            }
            if run.get_extension().unset_variables.contains(name) {
                return None;
            }
        }
        tree.get_variable(NO_OWNER, name).map(|(_, value)| value.clone())
    }

    pub(super) fn assign_variable(&mut self, run: Ticket, name: &Arc<str>, value: Value) {
        self.track_assigned_result(run, name);
        Self::ignore_read_error(self.collect_from_variable(run, name, &value));
        let scope = self.find_variable_scope(run, name);
        let variable = NodeKind::Variable(name.clone(), value);
        match self.instance.tree.get_variable(scope, name) {
            Some((ticket, _)) => {
                self.instance.tree.update_node(ticket, |kind| *kind = variable);
            }
            None => {
                let ticket = self.instance.allocate_ticket();
                self.instance.tree.insert_node(ticket, scope, variable);
            }
        }
    }

    /// Returns the run in which an assignment to `name` from `run` is stored, or `NO_OWNER` for the workflow's scope.
    fn find_variable_scope(&self, run: Ticket, name: &Arc<str>) -> Ticket {
        let tree = &self.instance.tree;
        let is_unset_in = |run: &Run| run.get_extension().unset_variables.contains(name);
        if self.definition.vars.contains_key(name) && !tree.iter_lineage(run).any(|(_, run)| is_unset_in(run)) {
            return NO_OWNER;
        }
        // An undo has its own copy of each name that it captured.
        let is_captured_by = |run: &Run| run.undo_target.is_some() && run.locals.iter().any(|(local, _)| local == name);
        tree.iter_lineage(run)
            .find(|(_, run)| self.definition[run.step].scope || is_captured_by(run) || is_unset_in(run))
            .map_or(NO_OWNER, |(scope, _)| scope)
    }

    /// Whether a retry that encloses `run` provides the name `attempt`.
    fn is_in_attempt(&self, run: Ticket) -> bool {
        self.instance
            .tree
            .iter_lineage(run)
            .any(|(_, run)| self.definition[run.step].role == SlotRole::Attempt)
    }

    /// Assigns the initial value to each of the workflow's `vars` that has no value.
    pub(super) fn initialize_variables(&mut self) -> Result<(), Fault> {
        for (name, template) in &self.definition.vars {
            if self.instance.tree.get_variable(NO_OWNER, name).is_some() {
                continue;
            }
            let result = self.evaluate_template(NO_OWNER, template, &|_| None);
            match result.and_then(|value| self.open_values().store_value(value)) {
                Ok(value) => self.assign_variable(NO_OWNER, name, value),
                Err(mut fault) => {
                    fault.step = format!("vars/{name}");
                    return Err(fault);
                }
            }
        }
        Ok(())
    }

    /// Evaluates `template` in the scope of `run`. The names that `resolve_local` resolves shadow those of the run.
    pub(super) fn evaluate_template(
        &mut self,
        run: Ticket,
        template: &Template,
        resolve_local: LocalResolver,
    ) -> Result<Value, Fault> {
        let mut scope = EvaluationScope {
            turn: self,
            run,
            resolve_local,
            has_read_sensitive_value: false,
        };
        let value = template.compute_value(&mut scope)?;
        if scope.has_read_sensitive_value {
            self.open_values().mark_value_sensitive(value)
        } else {
            Ok(value)
        }
    }

    pub(super) fn evaluate_property(
        &mut self,
        run: Ticket,
        path: &str,
        property: &ValueProperty,
        resolve_local: LocalResolver,
    ) -> Result<Value, Fault> {
        let value = self.evaluate_template(run, &property.template, resolve_local)?;
        let Some(convert) = property.conversion else {
            return Ok(value);
        };
        let converted = convert.convert_json(&self.open_values().read_json(&value)?);
        converted
            .map(|json| Value::Inline(json.into()))
            .map_err(|cause| Fault::new("value.type", format_args!("`{path}`: {cause}")))
    }

    /// Evaluates `property` and all its nested properties, and appends the result to `output` as one JSON value.
    pub(super) fn write_properties(
        &mut self,
        run: Ticket,
        name: &str,
        property: &Property,
        output: &mut String,
    ) -> Result<(), Fault> {
        match property {
            Property::Value(property) => {
                let value = self.evaluate_property(run, name, property, &|_| None)?;
                output.push_str(&self.open_values().read_json(&value)?);
            }
            Property::Steps(_) => output.push_str("null"),
            Property::List(items) => {
                output.push('[');
                for (index, item) in items.iter().enumerate() {
                    output.push_str(if index > 0 { "," } else { "" });
                    self.write_properties(run, name, item, output)?;
                }
                output.push(']');
            }
            Property::Map(fields) => {
                output.push('{');
                for (index, (name, field)) in fields.iter().enumerate() {
                    output.extend([if index > 0 { "," } else { "" }, &quote_string(name), ":"]);
                    self.write_properties(run, name, field, output)?;
                }
                output.push('}');
            }
        }
        if output.len() > VALUE_SIZE {
            return Err(create_value_size_fault());
        }
        Ok(())
    }

    /// Returns the placeholder that represents `secret` in the values of `run`.
    pub(super) fn derive_placeholder(&self, run: Ticket, secret: &str) -> String {
        let run = self.instance.tree.get_run(run);
        let key = run.map_or(self.instance.header.nonce, |run| run.key);
        key.to_secret_placeholder(secret)
    }
}

struct EvaluationScope<'s, 'a> {
    turn: &'s mut Turn<'a>,
    run: Ticket,
    resolve_local: LocalResolver<'s>,
    /// Whether the evaluation has read a sensitive value whose parts are not tracked individually.
    has_read_sensitive_value: bool,
}

impl NameResolver for EvaluationScope<'_, '_> {
    fn find_variable(&mut self, name: &Arc<str>) -> Option<Value> {
        if &**name == ATTEMPT && self.turn.is_in_attempt(self.run) {
            self.turn.has_read_volatile.set(true);
            if self.turn.freezes_volatile {
                return Some(Value::from(1_u64));
            }
        }
        (self.resolve_local)(name).or_else(|| self.turn.resolve_name(self.run, name))
    }

    fn load_object(&mut self, value: &Value) -> Result<minijinja::Value, Fault> {
        self.has_read_sensitive_value |= self.turn.instance.header.credentials.is_sensitive(value);
        self.turn.open_values().read_object(value)
    }

    fn get_current_time(&self) -> Timestamp {
        self.turn.has_read_volatile.set(true);
        if self.turn.freezes_volatile {
            FROZEN_TIME
        } else {
            self.turn.now
        }
    }

    fn create_secret_placeholder(&self, secret: &str) -> String {
        self.turn.derive_placeholder(self.run, secret)
    }
}
