//! The secrets that a task can read directly, through a granted variable or directory.

use super::loaded::Component;
use crate::policy::{Secret, SecretSource};
use crate::redaction::{SecretRedactor, is_long_secret};
use std::path::Path;
use wend_engine::json::strip_byte_order_mark;
use wend_sdk::Fault;

impl Component {
    /// Returns a redactor for each declared secret whose value this plugin's tasks can read.
    pub(super) fn create_output_redactor(&self) -> Result<SecretRedactor, Fault> {
        let mut redactor = SecretRedactor::default();
        let needs = &self.descriptor.needs;
        if needs.env.is_empty() && needs.folders.is_empty() {
            return Ok(redactor);
        }
        let variable_values: Vec<String> = needs.env.iter().filter_map(|name| std::env::var(name).ok()).collect();
        for (name, secret) in self.secrets.iter() {
            let Ok(value) = secret.read_value() else { continue };
            let is_in_variable = variable_values
                .iter()
                .any(|variable_value| contains_secret(variable_value, &value));
            if is_in_variable || self.can_read_secret_file(secret) {
                redactor.add_secret(name, self.secrets.get_pattern(&value)?);
            }
        }
        Ok(redactor)
    }

    fn can_read_secret_file(&self, secret: &Secret) -> bool {
        let SecretSource::File(path) = &secret.source else {
            return false;
        };
        let contains_file = |directory: &Path| match (path.canonicalize(), directory.canonicalize()) {
            (Ok(file), Ok(directory)) => file.starts_with(directory),
            _ => false,
        };
        self.grant.folders.values().any(|granted| contains_file(&granted.path))
    }
}

/// Comparing values also finds a secret that is declared under another variable's name, or is part of a URL.
fn contains_secret(variable_value: &str, secret_value: &str) -> bool {
    if is_long_secret(secret_value) {
        return variable_value.contains(secret_value);
    }
    strip_byte_order_mark(variable_value).trim() == secret_value.trim()
}
