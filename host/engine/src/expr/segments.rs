//! Splitting a string into literal text and `${…}` expressions.

/// A part of a string.
pub enum Segment<'a> {
    /// Text in which each `$${` has been replaced by `${`. It is never empty.
    Literal(String),
    /// The source between `${` and `}`.
    Expression(&'a str),
}

/// A `${` has no closing brace.
pub struct UnclosedExpression;

pub fn split_segments(text: &str) -> Result<Vec<Segment<'_>>, UnclosedExpression> {
    let mut segments = Vec::new();
    let mut literal = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            literal.extend([before, "${"]);
            rest = after;
            continue;
        }
        literal.push_str(before);
        if !literal.is_empty() {
            segments.push(Segment::Literal(std::mem::take(&mut literal)));
        }
        let end = find_closing_brace(after).ok_or(UnclosedExpression)?;
        segments.push(Segment::Expression(&after[..end]));
        rest = &after[end + 1..];
    }
    literal.push_str(rest);
    if !literal.is_empty() {
        segments.push(Segment::Literal(literal));
    }
    Ok(segments)
}

/// The index of the `}` that ends an expression, skipping string and map literals.
fn find_closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (index, byte) in text.bytes().enumerate() {
        match (open_quote, byte) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), b'\\') => is_escaped = true,
            (Some(quote), _) if byte == quote => open_quote = None,
            (None, b'"' | b'\'') => open_quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') if depth == 0 => return Some(index),
            (None, b'}') => depth -= 1,
            _ => {}
        }
    }
    None
}
