//! Normalizes a script's line endings and C# quoting, and maps positions in the result back to the original text.

use std::sync::Arc;

use crate::error::{Error, SourcePosition};

const MAX_SCRIPT_BYTES: usize = 64 * 1024;

/// JavaScript that is ready to compile.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    code: Arc<str>,
    /// Whether each `"` in `code` was `""` in the original text.
    has_doubled_quotes: bool,
}

/// A 1-based position in a [`Source`]'s `code`.
#[derive(Clone, Copy)]
pub(super) struct CodePosition {
    pub(super) line: usize,
    pub(super) byte_column: usize,
}

impl Source {
    pub(super) fn new(text: &str) -> Result<Self, Error> {
        Error::check_size("the script", text.len(), MAX_SCRIPT_BYTES, "bytes")?;
        // A script also arrives as a JSON string through the API, so no file reader has removed its byte order mark.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let Some((declaration, content)) = split_verbatim_literal(&text) else {
            return Ok(Self {
                code: text.into(),
                has_doubled_quotes: false,
            });
        };
        // Spaces replace the declaration and `@"`, which preserves the positions in `content`.
        let padding = declaration.replace(|character| character != '\n', " ");
        Ok(Self::from_verbatim_content(&format!("{padding}  {content}")))
    }

    /// Interprets this source as the content of a C# verbatim string, if it has quotes and they are all doubled.
    pub(super) fn to_unescaped(&self) -> Option<Self> {
        let has_only_doubled_quotes = self.code.contains('"') && !self.code.replace("\"\"", "").contains('"');
        (has_only_doubled_quotes && !self.has_doubled_quotes).then(|| Self::from_verbatim_content(&self.code))
    }

    fn from_verbatim_content(content: &str) -> Self {
        Self {
            code: content.replace("\"\"", "\"").into(),
            has_doubled_quotes: true,
        }
    }

    pub(super) fn code(&self) -> &str {
        &self.code
    }

    /// Maps `position` to the original text. Returns `None` if its line is past the end of `code`.
    pub(super) fn to_source_position(&self, position: CodePosition) -> Option<SourcePosition> {
        let CodePosition { line, byte_column } = position;
        let line_text = self.code.split('\n').nth(line.checked_sub(1)?)?;
        let mut column = 1;
        for (_, character) in line_text
            .char_indices()
            .take_while(|(index, _)| index + 1 < byte_column)
        {
            column += if self.has_doubled_quotes && character == '"' {
                2
            } else {
                1
            };
        }
        Some(SourcePosition { line, column })
    }

    /// Returns the position at the end of the last line that is not blank.
    pub(super) fn get_end_position(&self) -> Option<SourcePosition> {
        self.to_source_position(CodePosition {
            line: self.code.trim_end().split('\n').count(),
            byte_column: usize::MAX,
        })
    }
}

/// Splits `var script = @"…";` into the text before `@"` and the literal's content. The declaration and the semicolon
/// are optional.
fn split_verbatim_literal(text: &str) -> Option<(&str, &str)> {
    let (declaration, literal) = text.split_once("@\"")?;
    let is_declaration_character =
        |character: char| character.is_alphanumeric() || character.is_whitespace() || matches!(character, '_' | '=');
    if !declaration.chars().all(is_declaration_character) {
        return None;
    }
    let literal = literal.trim_end_matches(|character: char| character == ';' || character.is_whitespace());
    Some((declaration, literal.strip_suffix('"')?))
}
