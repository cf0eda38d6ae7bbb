//! Runs one activity or task under plain `cargo test`, with no host and no WebAssembly.
//!
//! Create a [`Step`], add its stubs and external events, run it, and assert on the [`Report`]. The clock is virtual, so
//! a timer fires without delay.
//!
//! ```
//! use wend_sdk::prelude::*;
//! use wend_sdk::testing::{Answer, Ending, Step};
//!
//! /// Runs its steps once somebody has approved.
//! #[activity(consumes)]
//! struct Approved {
//!     #[property(sees = ["approval"])]
//!     r#do: Steps,
//! }
//!
//! impl Activity for Approved {
//!     type State = ();
//!
//!     fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
//!         cx.receive("approvals").map(|_| Status::Waiting(()))
//!     }
//!
//!     fn resume(&self, cx: &mut Context, _: (), event: Event) -> Result<Status<()>> {
//!         match event {
//!             Event::Message(message) => {
//!                 cx.bind("approval", message.body);
//!                 self.r#do.start(cx, 0).map(|_| Status::Waiting(()))
//!             }
//!             Event::Child(child) => child.outcome.into(),
//!             _ => Ok(Status::Waiting(())),
//!         }
//!     }
//! }
//!
//! plugin!(Approved);
//!
//! let report = Step::new(plugin(), "approved", json!({}))
//!     .slot("do", [Answer::result("shipped").after("1h")])
//!     .message("7d", "approvals", json!({"by": "accounts"}))
//!     .run();
//! assert_eq!(report.ending, Ending::Completed(json!("shipped")));
//! assert_eq!(report.elapsed.to_string(), "7d 1h");
//! assert_eq!(report.children[0].sees["approval"]["by"], "accounts");
//! ```
//!
//! The kit behaves as a host does for the only step of a workflow. It saves and decodes the state between callbacks,
//! discards the commands of a callback that faults, and applies the limits and checks in
//! [`raw::rules`](crate::raw::rules). It passes every string, list and map by reference, as a host does for large ones.
//!
//! The kit does not evaluate `${…}`, check schemas, or apply grants and the sandbox's limits. A scenario file, which
//! `wend test` runs on the built component, does.

mod answer;
mod callback;
mod driver;
mod event_order;
mod inbox;
mod mock_host;
mod properties;
mod report;
mod state_format;
mod step;
#[cfg(test)]
mod tests;
mod values;

pub use answer::Answer;
pub use report::{Asked, Ending, Report, Started};
pub use state_format::assert_state_format;
pub use step::Step;
