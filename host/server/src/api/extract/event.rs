//! The request of `POST /v1/events`: Wend's own JSON, or a CloudEvent in structured or binary mode.

use super::body::{JsonBody, ObjectBody, read_raw_value};
use super::body_budget::BodyPermit;
use crate::api::openapi::describe_parameters;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::ParamLocation;
use axum::extract::{FromRequest, Request};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use schemars::json_schema;
use wend_host::{Event, Json, json};

const ATTRIBUTE_PREFIX: &str = "ce-";

/// The subtypes and suffixes, other than JSON and `text/*`, whose data is text.
const TEXT_SUBTYPES: [&str; 4] = ["xml", "yaml", "x-ndjson", "x-www-form-urlencoded"];

pub struct EventRequest {
    pub event: Event,
    _permit: BodyPermit,
}

/// An event, or a CloudEvent in JSON.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct PostedEvent {
    #[serde(flatten)]
    event: Event,
    /// Replaces `event.data`, because `flatten` cannot buffer an integer of over 64 bits.
    #[serde(default)]
    #[schemars(skip)]
    data: Json,
    /// Marks a CloudEvent, whose other attributes are ignored.
    specversion: Option<String>,
    /// A CloudEvent's binary data, in base64. `data` is set to this string, without decoding.
    data_base64: Option<String>,
    #[serde(flatten)]
    other_fields: serde_json::Map<String, Json>,
}

impl FromRequest<SharedState> for EventRequest {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        if is_binary_mode(request.headers()) {
            read_binary_event(request, state).await
        } else {
            read_structured_event(request, state).await
        }
    }
}

/// A structured CloudEvent may repeat its attributes as headers, so its media type takes precedence.
fn is_binary_mode(headers: &HeaderMap) -> bool {
    let content_type = headers
        .get(CONTENT_TYPE)
        .map(|value| value.as_bytes().to_ascii_lowercase());
    let is_structured = content_type.is_some_and(|value| value.starts_with(b"application/cloudevents"));
    !is_structured && headers.keys().any(|name| name.as_str().starts_with(ATTRIBUTE_PREFIX))
}

async fn read_structured_event(request: Request, state: &SharedState) -> Result<EventRequest> {
    let ObjectBody { fields, permit } = ObjectBody::from_request(request, state).await?;
    let PostedEvent {
        mut event,
        data,
        specversion,
        data_base64,
        other_fields,
    } = fields;
    if specversion.is_none()
        && let Some(unknown_field) = other_fields.keys().next()
    {
        return Err(Problem::from_invalid_input(format_args!(
            "unknown field {unknown_field:?}; an event has `type`, `subject`, `data`, `id` and `source`"
        )));
    }
    event.data = data_base64.map_or(data, Into::into);
    Ok(EventRequest { event, _permit: permit })
}

async fn read_binary_event(request: Request, state: &SharedState) -> Result<EventRequest> {
    let headers = request.headers();
    require_attribute(headers, "ce-specversion")?;
    let mut event = Event::default();
    event.kind = require_attribute(headers, "ce-type")?;
    event.id = Some(require_attribute(headers, "ce-id")?);
    event.source = Some(require_attribute(headers, "ce-source")?);
    event.subject = read_attribute(headers, "ce-subject")?;

    let format = DataFormat::from_headers(headers)?;
    let (data, permit) = format.read_data(request, state).await?;
    event.data = data;
    Ok(EventRequest { event, _permit: permit })
}

fn require_attribute(headers: &HeaderMap, name: &str) -> Result<String> {
    read_attribute(headers, name)?.ok_or_else(|| {
        Problem::from_invalid_input(format_args!(
            "the header {name} is missing or empty; a CloudEvent in binary mode requires it"
        ))
    })
}

/// Decodes the header `name`, which may be a quoted string and is percent-encoded. An empty header counts as absent.
fn read_attribute(headers: &HeaderMap, name: &str) -> Result<Option<String>> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(Problem::from_invalid_input(format_args!(
            "the header {name} occurs more than once"
        )));
    }
    let unquoted = remove_quotes(value.as_bytes());
    let decoded = percent_encoding::percent_decode(&unquoted).decode_utf8();
    let decoded =
        decoded.map_err(|_| Problem::from_invalid_input(format_args!("the header {name} does not decode to UTF-8")))?;
    Ok(Some(decoded.into_owned()).filter(|value| !value.is_empty()))
}

/// Removes the quotes and backslash escapes of a `quoted-string` (RFC 9110). Any other value is unchanged.
fn remove_quotes(value: &[u8]) -> Vec<u8> {
    let [b'"', content @ .., b'"'] = value else {
        return value.into();
    };
    let mut unescaped = Vec::with_capacity(content.len());
    let mut bytes = content.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => unescaped.extend(bytes.next()),
            _ => unescaped.push(byte),
        }
    }
    unescaped
}

/// How the body of a CloudEvent in binary mode becomes the event's `data`.
#[derive(Clone, Copy)]
enum DataFormat {
    Json,
    Text(&'static Encoding),
    /// A base64 string, as for `data_base64` in structured mode.
    Binary,
}

impl DataFormat {
    fn from_headers(headers: &HeaderMap) -> Result<Self> {
        let create_unsupported_problem = |detail: String| Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail);
        if let Some(coding) = headers.get(CONTENT_ENCODING).filter(|coding| *coding != "identity") {
            return Err(create_unsupported_problem(format!(
                "the Content-Encoding {coding:?} is not supported"
            )));
        }
        // The JSON event format defines data without a `datacontenttype` as JSON.
        let Some(content_type) = headers.get(CONTENT_TYPE) else {
            return Ok(Self::Json);
        };
        let Ok(Ok(media_type)) = content_type.to_str().map(str::parse::<Mime>) else {
            return Err(Problem::from_invalid_input(format!(
                "the Content-Type {content_type:?} is invalid"
            )));
        };
        let syntax = media_type.suffix().unwrap_or(media_type.subtype());
        if syntax == mime::JSON {
            return Ok(Self::Json);
        }
        if media_type.type_() != mime::TEXT && !TEXT_SUBTYPES.iter().any(|subtype| syntax == *subtype) {
            return Ok(Self::Binary);
        }
        let Some(charset) = media_type.get_param(mime::CHARSET) else {
            return Ok(Self::Text(UTF_8));
        };
        let encoding = Encoding::for_label(charset.as_str().as_bytes());
        encoding
            .map(Self::Text)
            .ok_or_else(|| create_unsupported_problem(format!("the charset `{charset}` is not supported")))
    }

    /// Reads the body of `request`. An empty body means that the event has no data.
    async fn read_data(self, request: Request, state: &SharedState) -> Result<(Json, BodyPermit)> {
        if let Self::Json = self {
            let JsonBody { value, permit } = JsonBody::from_request(request, state).await?;
            return Ok((value.unwrap_or_default(), permit));
        }
        let (bytes, permit) = read_raw_value(request, state).await?;
        if bytes.is_empty() {
            return Ok((Json::Null, permit));
        }
        let Self::Text(encoding) = self else {
            return Ok((BASE64_STANDARD.encode(bytes).into(), permit));
        };
        let (text, encoding, is_malformed) = encoding.decode(&bytes);
        if is_malformed {
            return Err(Problem::from_invalid_input(format_args!(
                "the request body is not valid {}",
                encoding.name()
            )));
        }
        Ok((text.into(), permit))
    }
}

impl OperationInput for EventRequest {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        ObjectBody::<PostedEvent>::operation_input(context, operation);
        let mut headers = serde_json::Map::new();
        for attribute in ["specversion", "type", "id", "source", "subject"] {
            let description = format!("The `{attribute}` of a CloudEvent in binary mode, whose data is the body.");
            let schema = json!({"type": "string", "description": description});
            headers.insert(format!("{ATTRIBUTE_PREFIX}{attribute}"), schema);
        }
        describe_parameters(
            context,
            operation,
            ParamLocation::Header,
            json_schema!({"properties": headers}),
        );
    }
}
