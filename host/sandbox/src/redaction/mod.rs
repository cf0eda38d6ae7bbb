//! Removes the values of secrets from responses and from a task's output, without corrupting the surrounding data.

mod body;
mod json;
mod pattern;
mod redactor;
#[cfg(test)]
mod tests;
mod words;

pub use pattern::{SecretPattern, ShortSecrets, is_long_secret};
pub use redactor::{SecretRedactor, format_marker};
