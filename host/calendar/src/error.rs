//! The errors of building and evaluating a rule.

use std::fmt;

use jiff::Timestamp;

/// The number of characters to which user input is truncated in a message.
const MAX_EXCERPT_CHARACTERS: usize = 200;

/// The normalized Damerau-Levenshtein similarity from which a name is suggested as a correction.
const MIN_SUGGESTION_SIMILARITY: f64 = 0.6;

/// A position in the original text of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourcePosition {
    /// The 1-based line number.
    pub line: usize,
    /// The 1-based column, in characters.
    pub column: usize,
}

impl fmt::Display for SourcePosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, column {}", self.line, self.column)
    }
}

/// An error from building or evaluating a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The cron expression does not parse.
    #[error("invalid cron expression {expression:?}: {reason}")]
    Cron { expression: String, reason: String },
    /// The period of `every` is too short.
    #[error("`every` must be at least 1ms, not {0:?}")]
    Period(std::time::Duration),
    /// The time of `at` does not parse.
    #[error(
        "invalid `at` time {text:?}: write 2030-01-31T09:00:00Z, or 2030-01-31T09:00 for the rule's zone ({reason})"
    )]
    At { text: String, reason: String },
    /// An entry of `except` is not a date.
    #[error("invalid excluded date {0:?}: write a date that exists, as YYYY-MM-DD")]
    ExcludedDate(String),
    /// The zone is neither an IANA name nor an alias.
    #[error("unknown time zone {name:?}; {hint}")]
    Zone { name: String, hint: String },
    /// Part of the rule is over its size limit.
    #[error("{subject} is too large: {size} {unit}, and the limit is {limit}")]
    TooLarge {
        subject: &'static str,
        size: usize,
        limit: usize,
        unit: &'static str,
    },
    /// The script is invalid, threw an exception, or exceeded a limit.
    #[error("script{}: {message}", position.map(|position| format!(" {position}")).unwrap_or_default())]
    Script {
        position: Option<SourcePosition>,
        message: String,
    },
    /// No time satisfies the rule.
    #[error("the rule can never fire: {0}")]
    NeverFires(String),
    /// A preview found that the script's predicates reject every slot after `last_run`.
    #[error(
        "no slot will run again: {reason}, and that depends only on the last run ({last_run}), which stays the same"
    )]
    Stalled { last_run: Timestamp, reason: String },
    /// A preview reached its limit on slots, calendar time or wall-clock time without finding a slot that runs.
    #[error("search limit reached: no slot runs between {after} and {until}; the last was skipped because {reason}")]
    SearchLimit {
        after: Timestamp,
        until: Timestamp,
        reason: String,
    },
}

impl Error {
    /// Fails if `size`, the number of `unit`s in `subject`, exceeds `limit`.
    pub(crate) fn check_size(subject: &'static str, size: usize, limit: usize, unit: &'static str) -> Result<(), Self> {
        if size <= limit {
            return Ok(());
        }
        Err(Self::TooLarge {
            subject,
            size,
            limit,
            unit,
        })
    }

    /// Creates a script error that has no source position.
    pub(crate) fn from_script_message(message: impl Into<String>) -> Self {
        Self::Script {
            position: None,
            message: message.into(),
        }
    }
}

/// Truncates `text` to [`MAX_EXCERPT_CHARACTERS`], for quoting in a message.
pub(crate) fn to_excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_EXCERPT_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Returns the item of `known_names` of which `name` is most likely a misspelling, if any is similar enough.
pub(crate) fn find_closest_name<S: AsRef<str>>(name: &str, known_names: impl IntoIterator<Item = S>) -> Option<S> {
    let name = to_excerpt(name).to_lowercase();
    let mut closest_name = None;
    let mut best_similarity = MIN_SUGGESTION_SIMILARITY;
    for known_name in known_names {
        let similarity = strsim::normalized_damerau_levenshtein(&name, &known_name.as_ref().to_lowercase());
        if similarity >= best_similarity {
            best_similarity = similarity;
            closest_name = Some(known_name);
        }
    }
    closest_name
}
