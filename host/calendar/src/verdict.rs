//! The result of evaluating a slot.

/// Whether a slot runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The slot runs.
    Run,
    /// The slot is skipped, for the reason in the string.
    Skip(String),
}

/// The reason to skip a slot, and the later slots to which that reason also applies.
pub(crate) struct Rejection {
    pub(crate) reason: String,
    pub(crate) scope: RejectionScope,
}

/// The slots to which a rejection applies. It follows from the parts of the slot that the evaluation read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RejectionScope {
    Slot,
    /// Every slot on the same local date.
    Date,
    /// Every slot until `last_run` changes.
    UntilNextRun,
}
