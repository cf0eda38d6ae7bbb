//! The error that Wend's filters and tests return to minijinja.

use minijinja::{Error, ErrorKind};

/// Creates an error that becomes an `expression` fault with `message`.
pub fn create_error(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}
