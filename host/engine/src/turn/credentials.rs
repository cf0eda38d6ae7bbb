//! Collects credentials from the values in a turn, and redacts the turn's history.

use super::driver::Turn;
use crate::credentials::{REDACTED, has_password, is_credential_name};
use crate::definition::Step;
use crate::json::quote_string;
use std::collections::HashSet;
use std::sync::Arc;
use wend_sdk::{Fault, Json, Ticket, Value};

impl Turn<'_> {
    /// Adds the `credentials` that another instance found in the data that it sends to this instance.
    pub fn import_credentials(&mut self, credentials: &[Arc<str>]) {
        self.instance.credentials.insert_values(credentials, &Value::null());
    }

    /// Collects the parts of the instance's input that are declared as `format: password`.
    pub(super) fn collect_password_inputs(&mut self) -> Result<(), Fault> {
        let inputs = self.definition.inputs.iter().flatten();
        let password_inputs: Vec<_> = inputs.filter(|input| has_password(&input.schema)).collect();
        if password_inputs.is_empty() {
            return Ok(());
        }
        let stored = self.instance.header.input.clone();
        let values: Json = serde_json::from_str(&self.open_values().read_json(&stored)?)?;
        for input in password_inputs {
            self.instance
                .credentials
                .collect_passwords(&input.schema, &values[&input.name], &stored);
        }
        Ok(())
    }

    /// Collects `value` if `run` is sensitive, or if `name` is a credential name.
    pub(super) fn collect_from_variable(&mut self, run: Ticket, name: &str, value: &Value) -> Result<(), Fault> {
        if self.is_sensitive_run(run) {
            return self.collect_sensitive_value(value);
        }
        if is_credential_name(name) {
            let json = self.open_values().read_json(value)?;
            self.instance.credentials.collect_string(&json, value);
        }
        Ok(())
    }

    /// Collects the data of `fault` if `run` is sensitive.
    pub(super) fn collect_sensitive_fault(&mut self, run: Ticket, fault: &Fault) {
        if self.is_sensitive_run(run) {
            self.instance.credentials.collect_sensitive_fault(fault);
        }
    }

    fn is_sensitive_run(&self, run: Ticket) -> bool {
        self.instance
            .tree
            .get_run(run)
            .is_some_and(|run| self.definition[run.step].is_sensitive)
    }

    /// Returns the JSON to put in history for the result `value` of `step`.
    pub(super) fn describe_result(&mut self, step: &Step, value: &Value) -> Arc<str> {
        if !step.is_sensitive {
            return self.instance.describe_value(value);
        }
        Self::ignore_read_error(self.collect_sensitive_value(value));
        quote_string(REDACTED).into()
    }

    /// Returns the JSON to put in history for a message. It is recorded before any step receives it.
    pub(super) fn describe_message(&mut self, queue: &str, body: &Arc<str>) -> Arc<str> {
        if self.definition.has_sensitive_receiver(queue) {
            return quote_string(REDACTED).into();
        }
        self.instance.credentials.collect_named_fields(body, &Value::null());
        body.clone()
    }

    pub(super) fn collect_sensitive_value(&mut self, value: &Value) -> Result<(), Fault> {
        if let Value::Inline(json) = value {
            self.instance.credentials.collect_short_scalar(json);
        }
        self.open_values().mark_value_sensitive(value.clone()).map(drop)
    }

    /// Redacts and truncates the history recorded since the last call, and then prunes the credential set.
    ///
    /// This is deferred because a credential can be recognized after it is recorded: a task's printed lines precede
    /// its result.
    pub(super) fn redact_history(&mut self) {
        if self.instance.header.credentials.needs_scan {
            self.instance.header.credentials.needs_scan = false;
            Self::ignore_read_error(self.scan_upgraded_instance());
        }
        for entry in &mut self.effects.history[self.redacted_entry_count..] {
            self.instance.credentials.redact_event(&mut entry.event);
        }
        self.redacted_entry_count = self.effects.history.len();
        // The reason for a suspension is stored only to be displayed.
        if let Some(reason) = &mut self.instance.header.suspension_reason {
            self.instance.credentials.redact_text(reason);
        }
        if self.instance.credentials.is_over_limit() {
            self.instance.prune_credentials();
        }
    }

    /// Collects the credentials in the existing values of an instance that 0.1.0 stored.
    fn scan_upgraded_instance(&mut self) -> Result<(), Fault> {
        self.collect_password_inputs()?;
        let input = &self.instance.header.input;
        let values: Vec<Value> = self.instance.iter_live_values().chain([input]).cloned().collect();
        let mut scanned_blob_ids = HashSet::new();
        for value in values {
            if self.instance.credentials.is_over_limit() {
                self.instance.prune_credentials();
            }
            let is_first_occurrence = match value {
                Value::Held(id) => scanned_blob_ids.insert(id),
                Value::Inline(_) => true,
            };
            if is_first_occurrence {
                let json = self.open_values().read_json(&value)?;
                self.instance.credentials.collect_named_fields(&json, &value);
            }
        }
        Ok(())
    }
}
