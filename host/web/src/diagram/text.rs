//! Prepares text for SVG, which has no wrapping or clipping of its own.

use crate::outline::PropertySummary;

pub const MAX_TOOLTIP_COLUMNS: i32 = 600;
/// Characters from this code point, where the CJK blocks start, count as two columns.
const FIRST_WIDE_CHARACTER: char = '\u{2e80}';

pub struct TruncatedText {
    pub text: String,
    pub column_count: i32,
}

/// Truncates `text` to `max_columns` with an ellipsis. Replaces control characters and the noncharacters that XML
/// forbids with spaces.
pub fn truncate_text(text: &str, max_columns: i32) -> TruncatedText {
    let mut truncated = String::new();
    let mut column_count = 0;
    for character in text.chars() {
        let character_width = if character >= FIRST_WIDE_CHARACTER { 2 } else { 1 };
        if column_count + character_width > max_columns {
            truncated.pop();
            truncated.push('…');
            break;
        }
        let is_forbidden = character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
        truncated.push(if is_forbidden { ' ' } else { character });
        column_count += character_width;
    }
    TruncatedText {
        text: truncated,
        column_count,
    }
}

/// Formats `summaries` as `name value, name value`. The name is omitted if it is empty or equals `implicit_name`.
pub fn format_summaries<'s>(
    summaries: impl IntoIterator<Item = &'s PropertySummary>,
    implicit_name: Option<&str>,
) -> String {
    let mut entries = Vec::new();
    for PropertySummary { name, value } in summaries {
        if name.is_empty() || Some(name.as_str()) == implicit_name {
            entries.push(value.clone());
        } else {
            entries.push(format!("{name} {value}"));
        }
    }
    entries.join(", ")
}
