//! One request and response over `wasi:http`.

use super::{INVALID, Request, Response, url::Url};
use crate::{Fault, Result};
use std::{io::Write, time::Duration};
use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::{poll::poll, streams::StreamError};

/// Returns `None` if `timeout` expires. The host returns a response only once it has received the whole body.
pub(super) fn exchange_request(request: &Request, url: &Url, timeout: Duration) -> Result<Option<Response>> {
    let deadline = monotonic_clock::subscribe_duration(timeout.as_nanos().try_into().unwrap_or(u64::MAX));
    let outgoing = create_outgoing_request(request, url)?;
    let body = outgoing.body().map_err(create_protocol_fault)?;
    let pending = outgoing_handler::handle(outgoing, None).map_err(convert_host_error)?;
    // If the host stops reading the body, its response has the error.
    if body
        .write()
        .map_err(create_protocol_fault)?
        .write_all(&request.body)
        .is_ok()
    {
        _ = OutgoingBody::finish(body, None);
    }
    poll(&[&pending.subscribe(), &deadline]);
    let Some(result) = pending.get() else { return Ok(None) };
    let incoming = result.map_err(create_protocol_fault)?.map_err(convert_host_error)?;
    read_response(incoming).map(Some)
}

fn create_outgoing_request(request: &Request, url: &Url) -> Result<OutgoingRequest> {
    let create_fault = |part, text: &str| Fault::permanent(INVALID, format_args!("the {part} {text:?} cannot be sent"));
    let headers = Fields::new();
    for (name, value) in request.headers.iter().filter(|(name, _)| name != "content-length") {
        headers
            .append(name, value.trim().as_bytes())
            .map_err(|_| create_fault("header", name))?;
    }
    let outgoing = OutgoingRequest::new(headers);
    outgoing
        .set_method(&Method::Other(request.method.clone()))
        .map_err(|()| create_fault("method", &request.method))?;
    outgoing
        .set_scheme(Some(if url.https { &Scheme::Https } else { &Scheme::Http }))
        .map_err(create_protocol_fault)?;
    outgoing
        .set_authority(Some(&url.authority))
        .map_err(|()| create_fault("host", &url.authority))?;
    outgoing
        .set_path_with_query(Some(&url.target))
        .map_err(|()| create_fault("path", url.path()))?;
    Ok(outgoing)
}

fn read_response(incoming: IncomingResponse) -> Result<Response> {
    let decode_latin1 = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect();
    let decode_header = |bytes| String::from_utf8(bytes).unwrap_or_else(|error| decode_latin1(error.as_bytes()));
    let headers = incoming
        .headers()
        .entries()
        .into_iter()
        .map(|(name, value)| (name, decode_header(value)))
        .collect();
    let mut response = Response {
        status: incoming.status(),
        headers,
        body: Vec::new(),
    };
    let body = incoming.consume().map_err(create_protocol_fault)?;
    let stream = body.stream().map_err(create_protocol_fault)?;
    loop {
        match stream.blocking_read(1 << 20) {
            Ok(chunk) => response.body.extend(chunk),
            Err(StreamError::Closed) => return Ok(response),
            Err(StreamError::LastOperationFailed(_)) => return Err(create_protocol_fault(())),
        }
    }
}

/// The host reports a failure as `CODE: MESSAGE`.
fn convert_host_error(error: ErrorCode) -> Fault {
    let ErrorCode::InternalError(Some(text)) = error else {
        return Fault::permanent(
            INVALID,
            "the host rejected the request; only a task can send HTTP requests",
        );
    };
    let (code, message) = text.split_once(": ").unwrap_or((INVALID, &text));
    if code == INVALID {
        Fault::permanent(code, message)
    } else {
        Fault::new(code, message)
    }
}

fn create_protocol_fault((): ()) -> Fault {
    Fault::new("http.protocol", "the `wasi:http` stream to the host failed")
}
