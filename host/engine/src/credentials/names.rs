//! Decides whether the name of a field, parameter, header or variable is a credential's.

/// Every singular credential name has one of these suffixes. Testing them rejects most names before anything is allocated.
const NAME_SUFFIXES: [&str; 13] = [
    "token",
    "key",
    "secret",
    "password",
    "passwd",
    "pwd",
    "phrase",
    "cookie",
    "authorization",
    "bearer",
    "jwt",
    "string",
    "credential",
];
/// The suffixes of a field that repeats a credential, as in `password_confirmation`.
const COPY_SUFFIXES: [&str; 6] = ["confirmation", "confirm", "repeat", "again", "value", "2"];

/// The following lists contain names in lower case, without separators.
const PASSWORD_SUFFIXES: [&str; 5] = ["password", "passwd", "pwd", "passphrase", "secret"];
const KEY_SUFFIXES: [&str; 11] = [
    "accesskey",
    "apikey",
    "bearer",
    "credential",
    "encryptionkey",
    "jwt",
    "privatekey",
    "secretkey",
    "secretstring",
    "signingkey",
    "subscriptionkey",
];
/// The words that precede `token` in the name of a cursor or a deduplication id, which grants no access.
const PUBLIC_TOKEN_QUALIFIERS: [&str; 12] = [
    "client",
    "continuation",
    "cursor",
    "delta",
    "idempotency",
    "next",
    "page",
    "pagination",
    "paging",
    "request",
    "skip",
    "sync",
];
/// The words that precede `tokens` in the name of a count or a rate limit.
const TOKEN_COUNT_QUALIFIERS: [&str; 13] = [
    "cached",
    "completion",
    "input",
    "limit",
    "max",
    "min",
    "num",
    "output",
    "prompt",
    "reasoning",
    "remaining",
    "reset",
    "total",
];

/// Names are compared by their last bytes, so this bounds the work for each separator.
const MAX_NAME_LENGTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FieldKind {
    /// The only kind whose value may be a number.
    Password,
    Token,
    /// A scheme followed by the credential.
    Authorization,
    /// Pairs separated by `;`.
    Cookie,
    /// One pair followed by attributes.
    SetCookie,
}

#[derive(Clone, Copy)]
pub(super) struct CredentialName {
    pub kind: FieldKind,
    /// Whether the name denotes a collection, as `access_tokens` does.
    pub is_plural: bool,
}

pub(crate) fn is_credential_name(name: &str) -> bool {
    classify_name(name.as_bytes()).is_some()
}

/// Classifies the name with which `text` ends.
pub(super) fn classify_name(text: &[u8]) -> Option<CredentialName> {
    let (singular, is_plural) = match text {
        [singular @ .., b's' | b'S'] => (singular, true),
        _ => (strip_copy_suffix(text), false),
    };
    let is_suffix = |suffix: &&str| strip_suffix_ignoring_case(singular, suffix).is_some();
    if !NAME_SUFFIXES.iter().any(is_suffix) {
        return None;
    }
    let kind = match &*normalize_name(singular) {
        "authorization" | "proxyauthorization" if !is_plural => FieldKind::Authorization,
        "cookie" => FieldKind::Cookie,
        "setcookie" => FieldKind::SetCookie,
        name if has_suffix(name, &PASSWORD_SUFFIXES) => FieldKind::Password,
        name if has_suffix(name, &KEY_SUFFIXES) => FieldKind::Token,
        name => {
            let qualifier = name.strip_suffix("token")?;
            let is_count = is_plural && has_suffix(qualifier, &TOKEN_COUNT_QUALIFIERS);
            if is_count || has_suffix(qualifier, &PUBLIC_TOKEN_QUALIFIERS) {
                return None;
            }
            FieldKind::Token
        }
    };
    Some(CredentialName { kind, is_plural })
}

/// Returns the name with which `text` ends, in lower case and without separators.
pub(super) fn normalize_name(text: &[u8]) -> String {
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let name_length = text.iter().rev().take(MAX_NAME_LENGTH).take_while(is_name_byte).count();
    let letters = text[text.len() - name_length..]
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric());
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

pub(super) fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| name.ends_with(suffix))
}

pub(super) fn strip_suffix_ignoring_case<'a>(text: &'a [u8], suffix: &str) -> Option<&'a [u8]> {
    let (prefix, ending) = text.split_at(text.len().checked_sub(suffix.len())?);
    ending.eq_ignore_ascii_case(suffix.as_bytes()).then_some(prefix)
}

fn strip_copy_suffix(text: &[u8]) -> &[u8] {
    let strip_suffix = |suffix: &&str| strip_suffix_ignoring_case(text, suffix);
    match COPY_SUFFIXES.iter().find_map(strip_suffix) {
        Some([name @ .., b'_' | b'-'] | name) => name,
        None => text,
    }
}
