//! Evaluates a script's `When` and `Skip` functions for a slot.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::calls::PredicateResult;
use super::source::Source;
use super::worker::Worker;
use crate::error::{Error, SourcePosition};
use crate::verdict::{Rejection, RejectionScope};

/// A script that has `When` or `Skip` functions. It stores the source and no engine, so that a rule is small and `Send`.
#[derive(Clone, Debug)]
pub(crate) struct Predicates {
    pub(super) source: Source,
    /// The position of each `When` or `Skip` call, in call order.
    pub(super) positions: Vec<Option<SourcePosition>>,
}

impl Predicates {
    pub(crate) fn start_worker(&self, zone: &TimeZone) -> Result<Worker, Error> {
        Worker::spawn_thread(&self.source, zone)
    }

    /// Returns the rejection by the first predicate that skips `slot`. Fails if any predicate returns no value.
    pub(crate) fn find_rejection(
        &self,
        worker: &mut Worker,
        slot: Timestamp,
        last_run: Timestamp,
    ) -> Result<Option<Rejection>, Error> {
        let results = worker.run_job(move |engine| engine.evaluate_predicates(slot, last_run))?;
        let mut rejection = None;
        for (index, result) in results.iter().enumerate() {
            let method_name = if result.is_skip { "Skip" } else { "When" };
            let position = self.positions.get(index).copied().flatten();
            let Some(value) = result.value else {
                let message = format!("the {method_name} function must return true or false");
                return Err(Error::Script { position, message });
            };
            let skips_slot = value == result.is_skip;
            if skips_slot && rejection.is_none() {
                let location = position.map_or_default(|position| format!(" on line {}", position.line));
                rejection = Some(Rejection {
                    reason: format!("the script's {method_name} function{location} returned {value}"),
                    scope: get_rejection_scope(result),
                });
            }
        }
        Ok(rejection)
    }
}

fn get_rejection_scope(result: &PredicateResult) -> RejectionScope {
    if result.has_read_time {
        RejectionScope::Slot
    } else if result.has_read_date {
        RejectionScope::Date
    } else {
        RejectionScope::UntilNextRun
    }
}
