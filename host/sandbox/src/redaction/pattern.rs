//! Matches one secret in its literal and escaped encodings. A server may escape any character of it.

use super::words::is_whole_word;
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use percent_encoding::percent_decode_str;
use regex::bytes::{Regex, RegexBuilder};
use std::ops::Range;

/// A value with fewer characters than this can occur in other data by coincidence.
const MIN_LONG_SECRET_LENGTH: usize = 8;
const MAX_COMPILED_REGEX_BYTES: usize = 64 << 20;

pub fn is_long_secret(value: &str) -> bool {
    value.chars().count() >= MIN_LONG_SECRET_LENGTH
}

/// Whether to search for secrets of under 8 characters, which also occur by coincidence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShortSecrets {
    MatchWholeWords,
    Ignore,
}

/// The encodings of one secret's value.
pub struct SecretPattern {
    /// The forms that match anywhere.
    long_forms: Option<Regex>,
    /// The forms that match only as a whole word.
    short_forms: Option<Regex>,
    /// The length of the value, in bytes.
    pub(super) value_length: usize,
}

impl SecretPattern {
    pub fn compile_pattern(value: &str) -> Result<Self, regex::Error> {
        let is_long = |form: &String| is_long_secret(form);
        // A server trims the whitespace around a header's value.
        let mut forms = vec![value.to_owned(), value.trim().to_owned()];
        forms.retain(|form| !form.is_empty());
        let mut derived_forms = encode_base64_forms(value);
        for url_part in extract_url_parts(value).unwrap_or_default() {
            derived_forms.extend(encode_base64_forms(&url_part));
            derived_forms.push(url_part);
        }
        forms.extend(derived_forms.into_iter().filter(is_long));
        let (long_forms, short_forms) = forms.into_iter().partition(is_long);
        Ok(Self {
            long_forms: compile_forms(long_forms)?,
            short_forms: compile_forms(short_forms)?,
            value_length: value.len(),
        })
    }

    pub(super) fn may_match_text(&self, text: &[u8]) -> bool {
        self.long_forms
            .iter()
            .chain(&self.short_forms)
            .any(|forms| forms.is_match(text))
    }

    pub(super) fn find_ranges(&self, text: &[u8], short_secrets: ShortSecrets) -> Vec<Range<usize>> {
        let long_matches = self.long_forms.iter().flat_map(|forms| forms.find_iter(text));
        let mut ranges: Vec<_> = long_matches.map(|regex_match| regex_match.range()).collect();
        let (Some(short_forms), ShortSecrets::MatchWholeWords) = (&self.short_forms, short_secrets) else {
            return ranges;
        };
        let mut search_start = 0;
        while let Some(regex_match) = short_forms.find_at(text, search_start) {
            if is_whole_word(text, regex_match.range()) {
                ranges.push(regex_match.range());
                search_start = regex_match.end();
            } else {
                search_start = regex_match.start() + 1;
            }
        }
        ranges
    }
}

/// A pattern that prefers the longest of `forms`, or `None` if there are none.
fn compile_forms(mut forms: Vec<String>) -> Result<Option<Regex>, regex::Error> {
    if forms.is_empty() {
        return Ok(None);
    }
    forms.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
    forms.dedup();
    let alternatives: Vec<_> = forms.iter().map(|form| build_form_pattern(form)).collect();
    RegexBuilder::new(&alternatives.join("|"))
        .unicode(false)
        .size_limit(MAX_COMPILED_REGEX_BYTES)
        .build()
        .map(Some)
}

/// Returns the parts of a secret URL that a server receives, and can echo separately. `None` if `value` is not a URL.
fn extract_url_parts(value: &str) -> Option<Vec<String>> {
    let url = url::Url::parse(value).ok().filter(|url| url.has_host())?;
    let decode_part = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let username = decode_part(url.username());
    let password = decode_part(url.password().unwrap_or_default());
    let path_and_query = &url[url::Position::BeforePath..url::Position::AfterQuery];
    Some(vec![
        format!("{username}:{password}"),
        password,
        path_and_query.into(),
        url.path().trim_end_matches('/').into(),
        url.query().unwrap_or_default().into(),
    ])
}

/// Encodes `value` in both Base64 alphabets: alone, and at each alignment in a longer text, such as Basic credentials.
fn encode_base64_forms(value: &str) -> Vec<String> {
    let mut forms = vec![STANDARD_NO_PAD.encode(value)];
    for prefix_length in 0..3_usize {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..prefix_length], value.as_bytes()].concat());
        // The characters outside this range also encode bits of the adjacent text.
        let start = (prefix_length * 4).div_ceil(3);
        let end = (prefix_length + value.len()) * 4 / 3;
        forms.push(encoded.get(start..end).unwrap_or_default().into());
    }
    let url_safe_forms: Vec<_> = forms
        .iter()
        .map(|form| form.replace('+', "-").replace('/', "_"))
        .collect();
    forms.extend(url_safe_forms);
    forms
}

/// Returns the regex for `form`. A zero byte may separate two characters, as in UTF-16.
fn build_form_pattern(form: &str) -> String {
    let groups: Vec<_> = form
        .chars()
        .map(|character| format!("(?:{})", list_character_patterns(character).join("|")))
        .collect();
    groups.join(r"\x00?")
}

/// Returns the regexes for `character`: percent-encoded, JSON-escaped any number of times, as an HTML entity, in
/// UTF-8, and in Latin-1.
fn list_character_patterns(character: char) -> Vec<String> {
    let utf8 = character.to_string().into_bytes();
    let code = u32::from(character);
    let literal = utf8.iter().map(|byte| format!(r"\x{byte:02x}")).collect();
    if character.is_ascii_alphanumeric() {
        return vec![literal];
    }
    let mut patterns = vec![
        utf8.iter().map(|byte| format!("%(?:25)?(?i:{byte:02x})")).collect(),
        character
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!(r"\\+u(?i:{unit:04x})"))
            .collect(),
        format!("&#0*{code};|(?i:&#x0*{code:x};)"),
    ];
    let named_escapes = match character {
        '"' => r#"\\+"|&quot;"#,
        '\\' => r"\\+",
        '/' => r"\\+/",
        '\n' => r"\\+n",
        '\r' => r"\\+r",
        '\t' => r"\\+t",
        ' ' => r"\+",
        '\'' => "&apos;",
        '&' => "&amp;",
        '<' => "&lt;",
        '>' => "&gt;",
        _ => "",
    };
    if !named_escapes.is_empty() {
        patterns.push(named_escapes.into());
    }
    patterns.push(literal);
    if (0x80..0x100).contains(&code) {
        patterns.push(format!(r"\x{code:02x}"));
    }
    patterns
}
