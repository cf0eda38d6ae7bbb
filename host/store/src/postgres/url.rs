//! Parses a `postgres://` URL. No error message contains its password.

use super::diagnosis::format_error_chain;
use super::tls::{Parameter, SslMode, build_client_config};
use rustls::ClientConfig;
use std::ffi::OsString;
use std::net::IpAddr;
use std::time::Duration;
use tokio_postgres::config::{Config, Host, TargetSessionAttrs};

/// The time without a TCP acknowledgement after which a connection is closed.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PORT: u16 = 5432;

/// The connection settings of one database.
pub struct ConnectionTarget {
    pub config: Config,
    pub tls: ClientConfig,
    ssl_mode: SslMode,
}

impl ConnectionTarget {
    /// Parses `url`. As in libpq, an environment variable applies where the URL lacks the corresponding parameter.
    pub fn parse(url: &str, get_variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        check_url_syntax(url)?;
        let (base, query) = split_query(url);
        let read_variable = |name| {
            let value = get_variable(name).filter(|value| !value.is_empty())?;
            Some(Parameter {
                name,
                value: value.to_string_lossy().into_owned(),
            })
        };
        let mut ssl_mode = read_variable("PGSSLMODE");
        let mut root_certificate = read_variable("PGSSLROOTCERT");
        let mut driver_parameters = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => ssl_mode = Some(decode_parameter("sslmode", value)),
                Some(("sslrootcert", value)) => root_certificate = Some(decode_parameter("sslrootcert", value)),
                _ => driver_parameters.push(parameter),
            }
        }
        let driver_url = format!("{base}?{}", driver_parameters.join("&"));
        let mut config: Config = driver_url.parse().map_err(|error| format_error_chain(&error))?;
        let ssl_mode = match ssl_mode.as_ref().map(SslMode::parse).transpose()? {
            // PostgreSQL has no TLS on Unix sockets, and libpq ignores `sslmode` there.
            _ if has_only_unix_sockets(&config) => SslMode::Disable,
            Some(ssl_mode) => ssl_mode,
            None if root_certificate.is_none() && is_local(&config) => SslMode::Disable,
            None => SslMode::VerifyFull,
        };
        config.ssl_mode(ssl_mode.get_negotiation());
        apply_defaults(&mut config, get_variable("PGPASSWORD"));
        let tls = build_client_config(ssl_mode, root_certificate.as_ref())?;
        Ok(Self { config, tls, ssl_mode })
    }

    /// The configuration of a second connection attempt, if `sslmode` makes one.
    pub fn build_fallback_config(&self) -> Option<Config> {
        let mut config = self.config.clone();
        config.ssl_mode(self.ssl_mode.get_fallback_negotiation()?);
        Some(config)
    }

    /// Formats the target as `HOST:PORT/DATABASE`, for error messages.
    pub fn format_address(&self) -> String {
        let mut endpoints = Vec::new();
        for (index, host) in self.config.get_hosts().iter().enumerate() {
            let port = self.config.get_ports().get(index).unwrap_or(&DEFAULT_PORT);
            endpoints.push(match host {
                Host::Tcp(name) => format!("{name}:{port}"),
                #[cfg(unix)]
                Host::Unix(directory) => format!("{}:{port}", directory.display()),
            });
        }
        let database_name = self.config.get_dbname().unwrap_or_default();
        format!("{}/{database_name}", endpoints.join(","))
    }
}

/// Rejects a `url` that the driver would parse so that part of its password appears in an error message.
fn check_url_syntax(url: &str) -> Result<(), String> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err("the URL does not start with postgres://".into());
    }
    let Some((scheme_and_user, remainder)) = url.split_once('@') else {
        return Ok(());
    };
    if remainder.contains('@') {
        return Err("the URL has more than one `@`; in a password, write `@` as %40".into());
    }
    if scheme_and_user.matches('/').count() > 2 {
        return Err(
            "the URL has a `/` before its `@`; in a name or a password, write `/` as %2F and `@` as %40".into(),
        );
    }
    Ok(())
}

/// Splits `url` at the `?` that starts its query. A password may also contain a `?`.
fn split_query(url: &str) -> (&str, &str) {
    let host_offset = url.find('@').unwrap_or(0);
    let Some(query_offset) = url[host_offset..].find('?') else {
        return (url, "");
    };
    let (base, query) = url.split_at(host_offset + query_offset);
    (base, query.trim_start_matches('?'))
}

fn decode_parameter(name: &'static str, encoded_value: &str) -> Parameter {
    let value = percent_encoding::percent_decode_str(encoded_value).decode_utf8_lossy();
    Parameter {
        name,
        value: value.into_owned(),
    }
}

fn has_only_unix_sockets(config: &Config) -> bool {
    config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)))
}

fn is_local(config: &Config) -> bool {
    let is_local_host = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local_host) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn apply_defaults(config: &mut Config, default_password: Option<OsString>) {
    if let (None, Some(password)) = (config.get_password(), default_password) {
        config.password(password.as_encoded_bytes());
    }
    if config.get_application_name().is_none() {
        config.application_name("wend");
    }
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(NETWORK_TIMEOUT / 2));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(NETWORK_TIMEOUT));
    config.keepalives_idle(config.get_keepalives_idle().min(NETWORK_TIMEOUT));
    // If the URL lists several hosts, this selects the primary.
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ssl_mode_defaults_to_verify_full_for_remote_hosts() {
        let parse_mode = |url: &str| ConnectionTarget::parse(url, |_| None).unwrap().ssl_mode;
        assert_eq!(parse_mode("postgres://db.example.com/wend"), SslMode::VerifyFull);
        assert_eq!(
            parse_mode("postgres://localhost/wend?hostaddr=192.0.2.1"),
            SslMode::VerifyFull
        );
        assert_eq!(
            parse_mode("postgres://db.example.com/wend?sslmode=disable&user=a"),
            SslMode::Disable
        );
        assert_eq!(parse_mode("postgres://127.0.0.1/wend"), SslMode::Disable);
        assert_eq!(parse_mode("postgresql://%2Frun%2Fpostgresql/wend"), SslMode::Disable);
        assert_eq!(
            parse_mode("postgres://localhost/wend?sslmode=verify-full"),
            SslMode::VerifyFull
        );
    }

    #[test]
    fn pgsslmode_applies_unless_the_url_has_sslmode_or_a_unix_socket() {
        let parse = |url: &str, value: &str| {
            ConnectionTarget::parse(url, |name| (name == "PGSSLMODE").then(|| value.into()))
                .map(|target| target.ssl_mode)
        };
        assert_eq!(parse("postgres://localhost/wend", "allow"), Ok(SslMode::Allow));
        assert_eq!(
            parse("postgres://localhost/wend?sslmode=prefer", "allow"),
            Ok(SslMode::Prefer)
        );
        assert_eq!(parse("postgres://localhost/wend", ""), Ok(SslMode::Disable));
        assert_eq!(
            parse("postgres://%2Frun%2Fpostgresql/wend", "require"),
            Ok(SslMode::Disable)
        );
        assert!(
            parse("postgres://localhost/wend", "maybe")
                .unwrap_err()
                .contains("`PGSSLMODE` must be one of")
        );
    }

    #[test]
    fn errors_and_address_omit_the_password() {
        let target =
            ConnectionTarget::parse("postgres://me:sec?ret@localhost:7/wend?sslmode=disable", |_| None).unwrap();
        assert_eq!(target.config.get_password(), Some(&b"sec?ret"[..]));
        assert_eq!(target.format_address(), "localhost:7/wend");
        for (url, expected_fragment) in [
            ("mysql://me:secret@localhost/wend", "postgres://"),
            ("postgres://me:a@secret@localhost/wend", "%40"),
            ("postgres://localhost/wend?password=a@secret", "%40"),
            ("postgres://me:secret@localhost:port/wend", "port"),
            ("postgres://me:secret@localhost/wend?sslmode=maybe", "verify-full"),
            ("postgres://me:secret@localhost/wend?colour=blue", "colour"),
            ("postgres://me:secret@localhost/wend?sslrootcert=no%20file", "no file"),
        ] {
            let error = ConnectionTarget::parse(url, |_| None).err().unwrap();
            assert!(
                error.contains(expected_fragment) && !error.contains("secret"),
                "{error}"
            );
        }
    }
}
