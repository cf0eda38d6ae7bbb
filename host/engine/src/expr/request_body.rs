//! A text body with interpolated values. If it is sent as JSON, a value cannot change its structure.

use super::expression::NameResolver;
use super::output::check_size;
use super::template::{Template, TextPart, render_parts};
use crate::json::{MAX_EXCERPT_BYTES, quote_string, truncate_text};
use serde::de::IgnoredAny;
use wend_sdk::{Fault, Json};

/// The text of a property whose descriptor has `content-type-from`.
pub struct RequestBody {
    pub parts: Vec<TextPart>,
    /// Evaluates to the map of headers, which may itself come from an expression.
    pub headers: Template,
}

impl RequestBody {
    pub fn render_text(&self, resolver: &mut dyn NameResolver) -> Result<String, Fault> {
        if !self.is_sent_as_json(resolver)? {
            return render_parts(&self.parts, resolver);
        }
        let mut text = String::new();
        let mut position = JsonPosition::default();
        for part in &self.parts {
            let mut fragment = String::new();
            part.write_text(resolver, &mut fragment)?;
            if let TextPart::Interpolation { expression, .. } = part {
                fragment = position
                    .encode_value(fragment)
                    .map_err(|fault| expression.add_context(fault))?;
            }
            position.advance_past_fragment(&fragment);
            text.push_str(&fragment);
            check_size(&text)?;
        }
        Ok(text)
    }

    fn is_sent_as_json(&self, resolver: &mut dyn NameResolver) -> Result<bool, Fault> {
        let mut headers = String::new();
        self.headers.write_json(resolver, &mut headers, 0)?;
        let Ok(Json::Object(headers)) = serde_json::from_str(&headers) else {
            return Ok(false);
        };
        let mut content_types = headers
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        Ok(content_types.any(|(_, value)| match value {
            Json::Array(values) => values.iter().any(is_json_content_type),
            value => is_json_content_type(value),
        }))
    }
}

/// Also true of the types that contain JSON, such as `application/x-ndjson` and `application/x-amz-json-1.1`.
fn is_json_content_type(value: &Json) -> bool {
    let media_type = value.as_str().and_then(|content_type| content_type.split(';').next());
    media_type.is_some_and(|media_type| media_type.to_ascii_lowercase().contains("json"))
}

#[derive(Clone, Copy, Default)]
enum LexerState {
    #[default]
    OutsideString,
    InsideString,
    AfterBackslash,
}

/// The lexical context at the end of the JSON text that has been rendered so far.
#[derive(Default)]
struct JsonPosition {
    state: LexerState,
    /// The number of open objects and arrays.
    depth: usize,
}

impl JsonPosition {
    fn advance_past_fragment(&mut self, fragment: &str) {
        for byte in fragment.bytes() {
            match (self.state, byte) {
                (LexerState::AfterBackslash, _) | (LexerState::OutsideString, b'"') => {
                    self.state = LexerState::InsideString;
                }
                (LexerState::InsideString, b'\\') => self.state = LexerState::AfterBackslash,
                (LexerState::InsideString, b'"') => self.state = LexerState::OutsideString,
                (LexerState::OutsideString, b'{' | b'[') => self.depth += 1,
                (LexerState::OutsideString, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    /// Returns `value` as it must be written at this position, or a fault if it would change the structure.
    fn encode_value(&self, value: String) -> Result<String, Fault> {
        match self.state {
            LexerState::InsideString => {
                let quoted = quote_string(&value);
                Ok(quoted[1..quoted.len() - 1].to_owned())
            }
            LexerState::OutsideString if self.accepts_unquoted_value(&value) => Ok(value),
            LexerState::OutsideString => {
                let value = quote_string(&truncate_text(&value, MAX_EXCERPT_BYTES));
                let remedy = "put the expression in double quotes, or write the body as a map";
                let message = format!("the body is sent as JSON, but {value} is not a JSON value; {remedy}");
                Err(Fault::new("expression", message))
            }
            LexerState::AfterBackslash => Err(Fault::new(
                "expression",
                "the body is sent as JSON, so a value cannot follow an unescaped backslash",
            )),
        }
    }

    fn accepts_unquoted_value(&self, value: &str) -> bool {
        // The `05` of `${euros}.${cents}` is not a JSON value by itself.
        let is_digits = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit());
        if is_digits {
            return true;
        }
        // Newline-delimited JSON has any number of values at the top level.
        if self.depth == 0 {
            return serde_json::Deserializer::from_str(value)
                .into_iter::<IgnoredAny>()
                .all(|item| item.is_ok());
        }
        serde_json::from_str::<IgnoredAny>(value).is_ok()
    }
}
