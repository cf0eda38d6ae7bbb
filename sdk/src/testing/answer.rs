use crate::{Duration, Fault, Json, Timestamp};
use std::collections::VecDeque;

/// The outcome of a stub for a slot, a task or a request.
///
/// ```
/// # use wend_sdk::{Fault, testing::Answer};
/// let fault_then_result = [Answer::fault(Fault::new("http.503", "unavailable")).after("30s"), Answer::result(42)];
/// ```
#[derive(Clone, Debug)]
pub struct Answer {
    pub(super) result: Result<Json, Fault>,
    /// `None` if the stub never ends.
    delay: Option<Duration>,
    pub(super) undo: Option<Box<Answer>>,
}

impl Answer {
    /// The stub completes immediately with `result`.
    pub fn result(result: impl Into<Json>) -> Self {
        Self {
            result: Ok(result.into()),
            delay: Some(Duration::ZERO),
            undo: None,
        }
    }

    /// The stub raises `fault` immediately.
    pub fn fault(fault: Fault) -> Self {
        Self {
            result: Err(fault),
            ..Self::result(())
        }
    }

    /// The stub runs until it is cancelled.
    pub fn never() -> Self {
        Self {
            delay: None,
            ..Self::result(())
        }
    }

    /// Postpones the outcome by `delay`, a duration in workflow syntax.
    ///
    /// # Panics
    /// `delay` is not a duration.
    #[track_caller]
    pub fn after(self, delay: &str) -> Self {
        Self {
            delay: Some(parse_duration(delay)),
            ..self
        }
    }

    /// Makes the stubbed steps register an undo before they end. `undo` is the outcome of that undo.
    pub fn with_undo(self, undo: Self) -> Self {
        Self {
            undo: Some(undo.into()),
            ..self
        }
    }

    /// Returns when a stub that starts at `started_at` ends, or `None` if it never does.
    pub(super) fn get_due_time(&self, started_at: Timestamp) -> Option<Timestamp> {
        self.delay.map(|delay| started_at + delay)
    }
}

/// The answers of one stub, in order. The last one repeats.
pub(super) struct AnswerSequence(VecDeque<Answer>);

impl AnswerSequence {
    #[track_caller]
    pub fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers = VecDeque::from_iter(answers);
        assert!(!answers.is_empty(), "`answers` must contain at least one answer");
        Self(answers)
    }

    pub fn take_next_answer(&mut self) -> Answer {
        let answer = self.0[0].clone();
        if self.0.len() > 1 {
            self.0.pop_front();
        }
        answer
    }
}

#[track_caller]
pub(super) fn parse_duration(text: &str) -> Duration {
    match Duration::parse(text) {
        Ok(duration) => duration,
        Err(cause) => panic!("{cause}"),
    }
}
