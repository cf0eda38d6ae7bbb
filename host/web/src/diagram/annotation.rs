//! Per-step information that is not in the workflow's source: an instance's progress, or a draft's problems.

use std::collections::HashMap;

/// Annotations by step path.
pub type StepAnnotations = HashMap<String, StepAnnotation>;

#[derive(Clone, Default)]
pub struct StepAnnotation {
    pub state: StepState,
    /// A short label on the card's bottom edge, such as `attempt 2`.
    pub note: String,
    /// The deadline of a countdown that follows `note`.
    pub deadline: Option<jiff::Timestamp>,
    /// Text appended to the card's tooltip.
    pub tooltip: String,
}

/// Variants are in ascending priority: a step in several states displays the greatest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepState {
    #[default]
    Completed,
    Cancelled,
    Waiting,
    Running,
    Faulted,
    Warning,
    Error,
}

impl StepState {
    /// Returns the value of the `data-state` attribute.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Cancelled => "cancelled",
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Faulted => "faulted",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    /// Returns a glyph that identifies the state without relying on color.
    pub fn to_symbol(self) -> &'static str {
        match self {
            Self::Completed => "✓",
            Self::Cancelled => "–",
            Self::Waiting => "•",
            Self::Running => "▸",
            Self::Faulted | Self::Error => "!",
            Self::Warning => "?",
        }
    }
}
