//! Replaces the placeholders in one request with the values of secrets, and records the values to redact.

use super::body_budget::BodyBuffer;
use super::escaping::Escaping;
use super::secret_registry::SecretRegistry;
use crate::policy::Destination;
use crate::redaction::{SecretRedactor, ShortSecrets, format_marker};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use regex::bytes::Regex;
use std::sync::LazyLock;
use url::Url;
use wend_sdk::Fault;
use wend_sdk::http::{INVALID, PLACEHOLDER};

/// The maximum size of a path, a query or a header value, after injection.
const MAX_FIELD_BYTES: usize = 32 << 10;
const BASIC_SCHEME: &[u8] = b"basic ";

static PLACEHOLDER_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{PLACEHOLDER}[0-9a-f]{{32}}")).expect("the placeholder pattern is valid"));

/// A secret that a task's step references, and the placeholder that the guest receives instead of its value.
pub struct StepSecret {
    name: String,
    placeholder: String,
}

impl From<&(String, String)> for StepSecret {
    fn from((name, placeholder): &(String, String)) -> Self {
        Self {
            name: name.clone(),
            placeholder: placeholder.clone(),
        }
    }
}

/// A path, a query or a header value that contained placeholders.
struct InjectedField<'a> {
    bytes: Vec<u8>,
    last_secret_name: &'a str,
}

pub struct SecretInjector<'a> {
    registry: &'a SecretRegistry,
    step_secrets: &'a [StepSecret],
    pub destination: Destination,
    /// Whether the request leaves this machine without TLS.
    is_cleartext: bool,
    /// The secrets to redact from the response.
    pub redactor: SecretRedactor,
}

impl<'a> SecretInjector<'a> {
    /// Resolves `uri`, whose host may be the placeholder of a secret URL. Returns the injector for its destination, and
    /// the URL, whose path and query still contain their placeholders.
    pub fn resolve_uri(
        registry: &'a SecretRegistry,
        step_secrets: &'a [StepSecret],
        uri: &Uri,
    ) -> Result<(Self, Url), Fault> {
        let base_url_secret = step_secrets
            .iter()
            .find(|secret| uri.host() == Some(&secret.placeholder));
        let url = match base_url_secret {
            Some(StepSecret { name, .. }) => join_base_url(&registry.read_value(name)?, uri)
                .ok_or_else(|| Fault::permanent(INVALID, format_args!("the secret {name} is not an HTTP URL")))?,
            None => parse_literal_url(uri)?,
        };
        let destination =
            Destination::from_url(&url).ok_or_else(|| Fault::permanent(INVALID, "the URL has no host"))?;
        let is_loopback = match destination.get_ip_address() {
            Some(address) => address.is_loopback(),
            None => url.host_str() == Some("localhost"),
        };
        let mut injector = Self {
            registry,
            step_secrets,
            destination,
            is_cleartext: url.scheme() == "http" && !is_loopback,
            redactor: SecretRedactor::default(),
        };
        injector.register_bound_secrets()?;
        if let Some(secret) = base_url_secret {
            injector.read_authorized_value(&secret.name)?;
        }
        Ok((injector, url))
    }

    pub fn inject_into_url(&mut self, url: &mut Url) -> Result<(), Fault> {
        if let Some(path) = self.inject_into_field(url.path().as_bytes(), Escaping::UrlPath)? {
            url.set_path(&String::from_utf8_lossy(&path.bytes));
        }
        if let Some(query) = self.inject_into_field(url.query().unwrap_or_default().as_bytes(), Escaping::UrlQuery)? {
            url.set_query(Some(&String::from_utf8_lossy(&query.bytes)));
        }
        Ok(())
    }

    pub fn inject_into_headers(&mut self, headers: &mut HeaderMap) -> Result<(), Fault> {
        if headers.get_all(header::AUTHORIZATION).iter().count() > 1 {
            return Err(Fault::permanent(
                INVALID,
                "a request can have only one Authorization header",
            ));
        }
        for (name, value) in headers.iter_mut() {
            self.inject_into_header(name, value)?;
        }
        Ok(())
    }

    /// Writes `body` to `output`. Each value is escaped for the `Content-Type` in `headers`.
    pub fn inject_into_body(&mut self, headers: &HeaderMap, body: &[u8], output: &mut BodyBuffer) -> Result<(), Fault> {
        let escaping = Escaping::from_content_type(headers);
        self.replace_placeholders(body, escaping, |part| output.append_bytes(part))?;
        Ok(())
    }

    /// Redacts a `Location` header. The step's own secrets become placeholders, so that the redirect can be followed.
    pub fn redact_location(&self, location: &[u8]) -> Option<Vec<u8>> {
        let get_replacement = |name: &str| match self.step_secrets.iter().find(|secret| secret.name == name) {
            Some(secret) => secret.placeholder.clone(),
            None => format_marker(name),
        };
        self.redactor
            .replace_secrets(location, ShortSecrets::MatchWholeWords, get_replacement)
    }

    /// Registers every secret that is bound to the destination, which may return a value that another step sent.
    fn register_bound_secrets(&mut self) -> Result<(), Fault> {
        for (name, secret) in self.registry.iter() {
            if secret.is_bound_to(&self.destination)
                && let Ok(value) = secret.read_value()
            {
                self.register_for_redaction(name, &value)?;
            }
        }
        Ok(())
    }

    fn register_for_redaction(&mut self, name: &str, value: &str) -> Result<(), Fault> {
        self.redactor.add_secret(name, self.registry.get_pattern(value)?);
        Ok(())
    }

    /// Returns the value of the secret `name` and registers it for redaction, if it may be sent to the destination.
    fn read_authorized_value(&mut self, name: &str) -> Result<String, Fault> {
        let value = self.registry.read_value(name)?;
        let destination = &self.destination;
        let Some(secret) = self
            .registry
            .get_secret(name)
            .filter(|secret| secret.is_bound_to(destination))
        else {
            return Err(Fault::new("grant.missing", describe_unbound_secret(name, destination)));
        };
        if self.is_cleartext && !secret.plain_http {
            let message = format!(
                "the secret {name} may not be sent to {destination} without TLS; to allow it, add `plain-http = true` \
                 under [secrets.{name}] in wend.toml"
            );
            return Err(Fault::new("grant.missing", message));
        }
        self.register_for_redaction(name, &value)?;
        Ok(value)
    }

    fn inject_into_header(&mut self, header_name: &HeaderName, value: &mut HeaderValue) -> Result<(), Fault> {
        let basic_credentials = decode_basic_credentials(header_name, value);
        let template = basic_credentials.as_deref().unwrap_or(value.as_bytes());
        let Some(mut field) = self.inject_into_field(template, Escaping::Verbatim)? else {
            return Ok(());
        };
        let secret_name = field.last_secret_name;
        if basic_credentials.is_some() {
            let encoded = STANDARD.encode(field.bytes);
            self.register_for_redaction(secret_name, encoded.trim_end_matches('='))?;
            field.bytes = format!("Basic {encoded}").into();
        }
        *value = HeaderValue::from_bytes(&field.bytes).map_err(|_| {
            let message =
                format!("the secret {secret_name} contains a line break, so the header {header_name} is invalid");
            Fault::new("secret.missing", message)
        })?;
        value.set_sensitive(true);
        Ok(())
    }

    /// Returns `None` if `template` contains none of the step's placeholders.
    fn inject_into_field(&mut self, template: &[u8], escaping: Escaping) -> Result<Option<InjectedField<'a>>, Fault> {
        let mut bytes = Vec::new();
        let last_secret_name = self.replace_placeholders(template, escaping, |part| {
            bytes.extend(part);
            if bytes.len() > MAX_FIELD_BYTES {
                let message = format!(
                    "a header or the URL exceeds the size limit of {} KiB",
                    MAX_FIELD_BYTES >> 10
                );
                return Err(Fault::permanent(INVALID, message));
            }
            Ok(())
        })?;
        Ok(last_secret_name.map(|last_secret_name| InjectedField {
            bytes,
            last_secret_name,
        }))
    }

    /// Passes `template` to `write_part`, with each of the step's placeholders replaced by its escaped value. Returns
    /// the name of the last secret that was inserted.
    fn replace_placeholders(
        &mut self,
        template: &[u8],
        escaping: Escaping,
        mut write_part: impl FnMut(&[u8]) -> Result<(), Fault>,
    ) -> Result<Option<&'a str>, Fault> {
        let step_secrets = self.step_secrets;
        let mut escaped_values = vec![None; step_secrets.len()];
        let mut written_until = 0;
        let mut last_secret_name = None;
        for candidate in PLACEHOLDER_PATTERN.find_iter(template) {
            let is_match = |secret: &StepSecret| secret.placeholder.as_bytes() == candidate.as_bytes();
            let Some(index) = step_secrets.iter().position(is_match) else {
                continue;
            };
            let name = step_secrets[index].name.as_str();
            let escaped_value = match &mut escaped_values[index] {
                Some(escaped_value) => escaped_value,
                empty_entry => empty_entry.insert(escaping.escape_value(&self.read_authorized_value(name)?)),
            };
            write_part(&template[written_until..candidate.start()])?;
            write_part(escaped_value.as_bytes())?;
            written_until = candidate.end();
            last_secret_name = Some(name);
        }
        write_part(&template[written_until..])?;
        Ok(last_secret_name)
    }
}

/// Returns the error message for a secret `name` whose `hosts` do not match `destination`.
pub fn describe_unbound_secret(name: &str, destination: &Destination) -> String {
    format!(
        "the secret {name} may not be sent to {destination}; to allow it, add \"{destination}\" to `hosts` under \
         [secrets.{name}] in wend.toml"
    )
}

/// Returns the decoded `USER:PASSWORD`, if the header is `Authorization` with the Basic scheme.
fn decode_basic_credentials(name: &HeaderName, value: &HeaderValue) -> Option<Vec<u8>> {
    let (scheme, encoded) = value.as_bytes().split_at_checked(BASIC_SCHEME.len())?;
    if name != header::AUTHORIZATION || !scheme.eq_ignore_ascii_case(BASIC_SCHEME) {
        return None;
    }
    STANDARD.decode(encoded).ok()
}

fn parse_literal_url(uri: &Uri) -> Result<Url, Fault> {
    if uri.host().is_some_and(|host| host.contains(PLACEHOLDER)) {
        let message = "a secret can be the whole base of a URL, but not a part of its host";
        return Err(Fault::permanent(INVALID, message));
    }
    Url::parse(&uri.to_string())
        .map_err(|error| Fault::permanent(INVALID, format_args!("the URL is not valid: {error}")))
}

/// Appends the path and the query of `uri` to `base_url`. Returns `None` if `base_url` is not an HTTP URL.
fn join_base_url(base_url: &str, uri: &Uri) -> Option<Url> {
    let mut url = Url::parse(base_url).ok()?;
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    if uri.path() != "/" {
        url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), uri.path()));
    }
    let query_parts: Vec<_> = url.query().into_iter().chain(uri.query()).collect();
    let query = query_parts.join("&");
    url.set_query(if query.is_empty() { None } else { Some(&query) });
    Some(url)
}
