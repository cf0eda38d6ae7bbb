//! Line and indentation operations on source text. Offsets are in bytes.

pub fn find_line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Returns the offset of the next newline at or after `offset`, or else the length of `text`.
pub fn find_line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}

/// Returns the zero-based column of `offset`, in characters.
pub fn get_column(text: &str, offset: usize) -> usize {
    text[find_line_start(text, offset)..offset].chars().count()
}

/// Whether only whitespace precedes `offset` on its line.
pub fn is_first_on_line(text: &str, offset: usize) -> bool {
    text[find_line_start(text, offset)..offset].trim_ascii().is_empty()
}

/// Indents every non-empty line of `text` except the first by `column_count` spaces.
pub fn indent_continuation_lines(text: &str, column_count: usize) -> String {
    map_continuation_lines(text, |line| {
        if line.is_empty() {
            String::new()
        } else {
            " ".repeat(column_count) + line
        }
    })
}

/// Removes up to `column_count` leading spaces from every line of `text` except the first.
pub fn dedent_continuation_lines(text: &str, column_count: usize) -> String {
    map_continuation_lines(text, |line| {
        let indent = line.len() - line.trim_start_matches(' ').len();
        line[indent.min(column_count)..].into()
    })
}

fn map_continuation_lines(text: &str, transform_line: impl Fn(&str) -> String) -> String {
    let mut lines = text.split('\n');
    let mut output = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        output.push('\n');
        output.push_str(&transform_line(line));
    }
    output
}
