//! Validates a text body that is sent as JSON.

use serde_json::value::RawValue;
use wend_sdk::http::{BodyFormat, INVALID, PLACEHOLDER};
use wend_sdk::prelude::*;

/// Rejects `body` if `content_type` is JSON and `body` is not. Several values pass, because bulk APIs take one per line.
pub fn validate_text_body(content_type: &str, body: &str) -> Result<()> {
    if BodyFormat::from_content_type(content_type) != BodyFormat::Json {
        return Ok(());
    }
    let body = replace_placeholders(body);
    let mut values = serde_json::Deserializer::from_str(body.trim_prefix('\u{feff}')).into_iter::<&RawValue>();
    let Some(error) = values.find_map(|value| value.err()) else {
        return Ok(());
    };
    let hint = "write `body` as a map, or encode the text with `tojson`";
    let message = format!("`body` is not valid JSON, but its Content-Type is {content_type}: {error}; {hint}");
    Err(Fault::permanent(INVALID, message))
}

/// Replaces each secret's placeholder with a digit, which is valid both inside a string and as a value.
fn replace_placeholders(body: &str) -> String {
    let mut fragments = body.split(PLACEHOLDER);
    let mut replaced = fragments.next().unwrap_or_default().to_owned();
    for fragment in fragments {
        replaced.push('1');
        replaced.push_str(fragment.trim_start_matches(|character: char| character.is_ascii_hexdigit()));
    }
    replaced
}
