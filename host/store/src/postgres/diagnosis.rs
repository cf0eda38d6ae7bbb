//! Classifies the driver's errors as configuration errors or outages, and names their remedies.

use crate::error::Error;
use rustls::CertificateError;
use std::error::Error as _;
use std::io;
use tokio_postgres::error::{DbError, SqlState};

/// The SQLSTATE codes that only a change to the URL, the role or the database resolves.
const CONFIGURATION_CODES: [SqlState; 9] = [
    SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
    SqlState::INVALID_PASSWORD,
    SqlState::INVALID_CATALOG_NAME,
    SqlState::INVALID_SCHEMA_NAME,
    SqlState::INSUFFICIENT_PRIVILEGE,
    // Another application's table has the name of one of Wend's.
    SqlState::DUPLICATE_TABLE,
    // The URL's `options` are invalid.
    SqlState::UNDEFINED_OBJECT,
    SqlState::INVALID_PARAMETER_VALUE,
    SqlState::SYNTAX_ERROR,
];

/// PgBouncer reports outages and configuration errors with one SQLSTATE, so only the message distinguishes them.
const PGBOUNCER_CONFIGURATION_MESSAGES: [&str; 5] = [
    "authentication failed",
    "no such database",
    "no such user",
    "unsupported startup parameter",
    "SSL required",
];

/// The phase in which a connection is used, which determines how its errors are classified.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// A configuration error is reported as [`Error::Misconfigured`].
    Startup,
    /// The configuration has worked before, so every error is a possibly temporary outage.
    Running,
}

impl Phase {
    pub fn classify_errors(self, errors: &[tokio_postgres::Error], message: String) -> Error {
        if self == Self::Startup && errors.iter().all(is_configuration_error) {
            return Error::Misconfigured(message);
        }
        Error::Unavailable(message)
    }
}

/// Converts `error` to an outage.
pub fn convert_error(error: impl std::error::Error + 'static) -> Error {
    Error::Unavailable(format!("PostgreSQL: {}", format_error_chain(&error)))
}

/// Formats `error` and its sources on one line.
pub fn format_error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let messages: Vec<String> = chain.map(ToString::to_string).collect();
    messages.join(": ")
}

/// Whether a retry will fail with `error` until an operator changes the configuration.
fn is_configuration_error(error: &tokio_postgres::Error) -> bool {
    if let Some(rejection) = error.as_db_error() {
        return is_configuration_rejection(rejection);
    }
    if let Some(certificate_error) = find_certificate_error(error) {
        return !is_time_dependent(certificate_error);
    }
    // The driver's remaining errors with a cause are its own checks, such as "password missing".
    error.source().is_some_and(|cause| !cause.is::<io::Error>())
}

fn is_configuration_rejection(rejection: &DbError) -> bool {
    if *rejection.code() == SqlState::PROTOCOL_VIOLATION {
        return PGBOUNCER_CONFIGURATION_MESSAGES
            .iter()
            .any(|message| rejection.message().contains(message));
    }
    CONFIGURATION_CODES.contains(rejection.code())
}

/// Whether a synchronized clock or a renewed certificate resolves `error`.
fn is_time_dependent(error: &CertificateError) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(
        error,
        Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }
    )
}

fn find_certificate_error(error: &tokio_postgres::Error) -> Option<&CertificateError> {
    let io_error = error.source()?.downcast_ref::<io::Error>()?;
    match io_error.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(certificate_error) => Some(certificate_error),
        _ => None,
    }
}

/// Formats `error` with its causes and, for a rejected certificate, the remedy.
pub fn format_connection_error(error: &tokio_postgres::Error) -> String {
    let remedy = match find_certificate_error(error).filter(|error| !is_time_dependent(error)) {
        None => "",
        Some(CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }) => {
            "; connect by a host name that the certificate lists, or set `sslmode=verify-ca` with `sslrootcert`"
        }
        Some(_) => "; set `sslrootcert` in the URL, or PGSSLROOTCERT, to the PEM file of the CA that issued it",
    };
    format!("{}{remedy}", format_error_chain(error))
}
