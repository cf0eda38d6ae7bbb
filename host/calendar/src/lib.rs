//! Calendar rules: when a schedule is due. Cron, `every`, `at` and scripts all build one [`Rule`].
//!
//! ```
//! use wend_calendar::{Cadence, Rule, Spec};
//!
//! let spec = Spec { cadence: Cadence::Cron("30 2 * * *".into()), zone: Some("Europe/Berlin".into()), except: vec![] };
//! let now = "2026-03-28T12:00:00Z".parse()?;
//! let rule = Rule::new(&spec, now)?;
//!
//! // Daylight saving time skips 02:30 on March 29.
//! let first = rule.iter_runs(now).next().unwrap()?;
//! assert_eq!(first.to_string(), "2026-03-29T03:00:00+02:00[Europe/Berlin]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A scheduler waits for [`Rule::find_next_slot`] and then calls [`Rule::evaluate_slot`]. The crate stores nothing and never
//! reads the current date.

mod cron;
mod days;
mod error;
mod pattern;
mod rule;
mod script;
mod slots;
mod times;
mod verdict;
mod zone;

pub use error::{Error, SourcePosition};
pub use rule::{Cadence, Rule, Spec};
pub use verdict::Verdict;
