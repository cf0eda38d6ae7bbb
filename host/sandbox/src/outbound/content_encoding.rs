//! Negotiates and decodes `Content-Encoding`. The size limit applies to the decoded body.

use super::body_budget::{BodyBudget, BodyBuffer, BodyKind};
use brotli_decompressor::{BrotliDecoderParameter, Decompressor};
use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use std::{fmt::Display, io::Read};
use wend_sdk::Fault;

/// The maximum number of codings that one response may have.
const MAX_CODING_COUNT: usize = 4;
const READ_BUFFER_SIZE: usize = 32 << 10;
/// The window size that RFC 9659 requires a decoder of the `zstd` coding to support.
const REQUIRED_ZSTD_WINDOW_SIZE: usize = 8 << 20;

/// The `Accept-Encoding` for a request. The ranges and lengths of a compressed representation would be misleading.
pub fn choose_accept_encoding(method: &Method, headers: &HeaderMap) -> HeaderValue {
    let needs_identity = method == Method::HEAD || headers.contains_key(header::RANGE);
    HeaderValue::from_static(if needs_identity {
        "identity"
    } else {
        "gzip, deflate, br, zstd"
    })
}

/// Decodes the body of `response` and updates its headers. A partial body or an unknown coding is left encoded.
pub async fn decode_response(mut response: Response<Bytes>, budget: &BodyBudget) -> Result<Response<Bytes>, Fault> {
    let codings = parse_codings(response.headers()).unwrap_or_default();
    if codings.is_empty() || response.body().is_empty() || response.status() == StatusCode::PARTIAL_CONTENT {
        return Ok(response);
    }
    if codings.len() > MAX_CODING_COUNT {
        let message = format!(
            "the response has {} content codings; the limit is {MAX_CODING_COUNT}",
            codings.len()
        );
        return Err(Fault::new("http.protocol", message));
    }
    let encoded = std::mem::take(response.body_mut());
    let budget = budget.clone();
    let decoded = tokio::task::spawn_blocking(move || remove_codings(encoded, &codings, &budget))
        .await
        .map_err(|error| Fault::new("http.protocol", format!("decoding the response failed: {error}")))??;
    response.headers_mut().remove(header::CONTENT_ENCODING);
    response
        .headers_mut()
        .insert(header::CONTENT_LENGTH, decoded.len().into());
    *response.body_mut() = decoded;
    Ok(response)
}

fn remove_codings(mut body: Bytes, codings: &[ContentCoding], budget: &BodyBudget) -> Result<Bytes, Fault> {
    for coding in codings.iter().rev() {
        body = coding.decode_body(&body, budget)?;
    }
    Ok(body)
}

/// The codings in the order in which the server applied them, or `None` if one is unknown.
fn parse_codings(headers: &HeaderMap) -> Option<Vec<ContentCoding>> {
    let mut codings = Vec::new();
    for value in headers.get_all(header::CONTENT_ENCODING) {
        for name in value.to_str().ok()?.split(',') {
            match &*name.trim().to_ascii_lowercase() {
                "" | "identity" => {}
                "gzip" | "x-gzip" => codings.push(ContentCoding::Gzip),
                "deflate" => codings.push(ContentCoding::Deflate),
                "br" => codings.push(ContentCoding::Brotli),
                "zstd" => codings.push(ContentCoding::Zstd),
                _ => return None,
            }
        }
    }
    Some(codings)
}

#[derive(Clone, Copy)]
enum ContentCoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl ContentCoding {
    fn decode_body(self, encoded: &[u8], budget: &BodyBudget) -> Result<Bytes, Fault> {
        let mut output = budget.create_buffer(BodyKind::DecodedResponse);
        match self {
            Self::Gzip => self.copy_decoded_bytes(MultiGzDecoder::new(encoded), &mut output)?,
            Self::Deflate if has_zlib_header(encoded) => {
                self.copy_decoded_bytes(ZlibDecoder::new(encoded), &mut output)?
            }
            // RFC 9110, section 8.4.1.2, notes that some servers omit the zlib wrapper.
            Self::Deflate => self.copy_decoded_bytes(DeflateDecoder::new(encoded), &mut output)?,
            Self::Brotli => {
                let mut decoder = Decompressor::new(encoded, READ_BUFFER_SIZE);
                // This extension of RFC 7932 would let a server allocate 1 GiB.
                decoder.set_parameter(BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
                self.copy_decoded_bytes(decoder, &mut output)?;
            }
            Self::Zstd => self.decode_zstd_frames(encoded, &mut output)?,
        }
        Ok(output.into_bytes())
    }

    fn decode_zstd_frames(self, mut remaining: &[u8], output: &mut BodyBuffer) -> Result<(), Fault> {
        // The decoder buffers a whole window before it yields any output.
        let max_window_size = output.get_size_limit().max(REQUIRED_ZSTD_WINDOW_SIZE) as u64;
        while !remaining.is_empty() {
            let skipped_length = match StreamingDecoder::new_with_max_window_size(&mut remaining, max_window_size) {
                Ok(mut stream) => {
                    self.copy_decoded_bytes(&mut stream, output)?;
                    let expected_checksum = stream.decoder.get_checksum_from_data();
                    if expected_checksum.is_some() && expected_checksum != stream.decoder.get_calculated_checksum() {
                        return Err(self.create_fault("checksum mismatch"));
                    }
                    0
                }
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => length,
                Err(FrameDecoderError::WindowSizeTooBig { .. }) => return Err(output.create_size_fault()),
                Err(error) => return Err(self.create_fault(error)),
            };
            remaining = remaining
                .get(skipped_length as usize..)
                .ok_or_else(|| self.create_fault("truncated frame"))?;
        }
        Ok(())
    }

    fn copy_decoded_bytes(self, mut decoder: impl Read, output: &mut BodyBuffer) -> Result<(), Fault> {
        let mut chunk = vec![0; READ_BUFFER_SIZE];
        loop {
            match decoder.read(&mut chunk).map_err(|error| self.create_fault(error))? {
                0 => return Ok(()),
                length => output.append_bytes(&chunk[..length])?,
            }
        }
    }

    fn create_fault(self, cause: impl Display) -> Fault {
        let name = match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
            Self::Brotli => "br",
            Self::Zstd => "zstd",
        };
        Fault::new(
            "http.protocol",
            format!("the response body is not valid for Content-Encoding {name}: {cause}"),
        )
    }
}

/// RFC 1950: the compression method is 8, and the first two bytes are a multiple of 31.
fn has_zlib_header(encoded: &[u8]) -> bool {
    encoded
        .first_chunk()
        .is_some_and(|&header: &[u8; 2]| header[0] & 0x0f == 8 && u16::from_be_bytes(header) % 31 == 0)
}
