//! Finds the parts of well-formed JSON that a value cannot represent.

/// Levels of lists and maps in a value.
pub const MAX_NESTING_DEPTH: usize = 100;

/// Why well-formed JSON cannot be a value.
pub enum JsonViolation<'a> {
    /// Lists and maps are nested too deeply.
    Nesting,
    /// A number that would be rounded or infinite, or a string with an unpaired surrogate.
    Token(&'a str),
}

/// Returns the first violation in the well-formed text `json`, which may nest `max_depth` levels. Builds no tree.
pub fn find_json_violation(json: &str, max_depth: usize) -> Option<JsonViolation<'_>> {
    let bytes = json.as_bytes();
    let mut position = 0;
    let mut depth = 0_usize;
    while let Some(&first_byte) = bytes.get(position) {
        let token_start = position;
        position += 1;
        match first_byte {
            b'[' | b'{' if depth == max_depth => return Some(JsonViolation::Nesting),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                let mut has_escape = false;
                while let Some(&byte) = bytes.get(position)
                    && byte != b'"'
                {
                    has_escape |= byte == b'\\';
                    position += if byte == b'\\' { 2 } else { 1 };
                }
                position += 1;
                if has_escape {
                    let token = json.get(token_start..position)?;
                    if serde_json::from_str::<String>(token).is_err() {
                        return Some(JsonViolation::Token(token));
                    }
                }
            }
            b'-' | b'0'..=b'9' => {
                let is_number_byte = |byte: &&u8| b"0123456789+-.eE".contains(byte);
                position += bytes[position..].iter().take_while(is_number_byte).count();
                let token = &json[token_start..position];
                if !is_supported_number(token) {
                    return Some(JsonViolation::Token(token));
                }
            }
            _ => {}
        }
    }
    None
}

/// Whether a value can represent the JSON number `number`. An integer of over 64 bits requires `exact-numbers`.
pub fn is_supported_number(number: &str) -> bool {
    if cfg!(feature = "exact-numbers") || number.contains(['.', 'e', 'E']) {
        return number.parse().is_ok_and(f64::is_finite);
    }
    number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok()
}
