//! Recognizes credentials in an instance's data, and redacts them from what is displayed.
//!
//! A credential is first recognized by its context: a field's name, an input's schema, or a `sensitive` step. The
//! instance then tracks its value, so a copy is redacted in any other context. The data itself never changes.

mod fields;
mod matching;
mod names;
mod redaction;
mod schema;
mod set;
mod structures;
#[cfg(test)]
mod tests;
mod xml;

pub(crate) use matching::has_occurrence;
pub(crate) use names::is_credential_name;
pub(crate) use schema::has_password;
pub use set::CredentialSet;
pub(crate) use set::{Coverage, Credential, Retention};

/// The text that is displayed instead of a credential.
pub const REDACTED: &str = "[redacted]";
