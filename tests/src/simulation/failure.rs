//! The report of an invariant violation.

use super::case::Case;
use super::faulty_store::ScheduledOutage;
use super::harness::Event;
use std::fmt;

/// A seed that violates an invariant.
pub struct Failure {
    pub seed: u64,
    /// The name of the invariant, followed by a colon and the details.
    pub cause: String,
    /// A description of each event. A deployment is described by its workflow's source.
    pub events: Vec<String>,
    outages: Vec<ScheduledOutage>,
    /// The choices that generated the workflows, the events and the outages, in that order.
    pub(super) choice_sequences: [Vec<u32>; 3],
}

impl Failure {
    pub(super) fn new(
        seed: u64,
        case: &Case,
        cause: anyhow::Error,
        outages: Vec<ScheduledOutage>,
        outage_choices: Vec<u32>,
    ) -> Box<Self> {
        let describe_event = |event: &Event| match event {
            Event::Deploy(source) => source.clone(),
            _ => format!("{event:?}"),
        };
        Box::new(Self {
            seed,
            cause: format!("{cause:#}"),
            events: case.events.iter().map(describe_event).collect(),
            outages,
            choice_sequences: [
                case.choices.program.clone(),
                case.choices.events.clone(),
                outage_choices,
            ],
        })
    }

    /// Returns the name of the violated invariant.
    pub fn get_invariant(&self) -> &str {
        self.cause.split(':').next().unwrap_or_default()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "seed {}: {}", self.seed, self.cause)?;
        for event in &self.events {
            writeln!(formatter, "  {event}")?;
        }
        for ScheduledOutage { commit_count, outage } in self.outages.iter().rev() {
            writeln!(formatter, "  with {outage:?} after {commit_count} commits")?;
        }
        Ok(())
    }
}
