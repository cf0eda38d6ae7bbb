//! Write activities for the Wend workflow engine.
//!
//! A **task** performs side effects. It is one function, whose arguments are the step's properties:
//!
//! ```
//! use wend_sdk::prelude::*;
//!
//! /// Greets somebody.
//! #[task]
//! fn greet(
//!     /// Who to greet.
//!     name: String,
//! ) -> Result<String> {
//!     Ok(format!("Hello, {name}!"))
//! }
//!
//! plugin!(greet);
//! # assert_eq!(plugin().describe().activities[0].name, "greet");
//! ```
//!
//! An [`Activity`] implements control flow: it starts steps, sets timers and waits for messages. Build either with
//! `wend plugin build`, or pass `plugin()` to an embedded host.
//!
//! | To | See |
//! |---|---|
//! | Call a service | [`task`], [`http`], [`Attempt`] |
//! | Write control flow | [`Activity`], [`Context`], [`Event`] |
//! | Declare properties | [`Expr`], [`Steps`], [`List`], [`Map`], [`Assignments`], [`properties`] |
//! | Raise an error | [`Fault`] |
//! | Declare capabilities | [`plugin!`] |
//! | Test with `cargo test` | [`testing`] |

// The macros name this crate by its full path.
#[cfg(test)]
extern crate self as wend_sdk;

mod activity;
mod context;
pub mod descriptor;
mod event;
mod fault;
pub mod http;
mod plugin;
mod property;
mod rate;
pub mod raw;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod time;
#[cfg(not(target_arch = "wasm32"))]
mod time_text;
mod value;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod wasm;

pub use activity::{Activity, Problem, Status, Verdict};
pub use context::{Context, Level};
pub use event::{Attempt, Child, Event, Message, Outcome, Ticket};
pub use fault::{Fault, FaultInfo, Result};
pub use plugin::Plugin;
pub use property::{Assignments, Expr, List, Map, Property, Steps};
pub use rate::Rate;
pub use serde_json::{Value as Json, json};
pub use time::{Duration, Timestamp};
pub use value::Value;

/// # Example
/// ```
/// # use wend_sdk::{prelude::*, testing::Step};
/// /// Waits for a duration.
/// #[activity(waits, icon = "z")]
/// struct Sleep {
///     #[property(default = "20m")]
///     r#for: Expr<Duration>,
/// }
///
/// impl Activity for Sleep {
///     type State = ();
///
///     fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///         let duration = self.r#for.get(cx)?;
///         cx.sleep(duration).map(|_| Status::Waiting(()))
///     }
/// }
/// plugin!(Sleep);
///
/// assert_eq!(Step::new(plugin(), "sleep", json!({})).run().elapsed.to_string(), "20m");
/// ```
pub use wend_sdk_macros::activity;

/// # Example
/// ```
/// # use wend_sdk::{prelude::*, testing::Step};
/// #[data]
/// #[serde(rename_all = "lowercase")]
/// enum Size { Small, Large }
///
/// #[data]
/// struct Quote { cents: u32 }
///
/// #[task]
/// fn quote(size: Size) -> Result<Quote> {
///     Ok(Quote { cents: if let Size::Large = size { 900 } else { 400 } })
/// }
/// plugin!(quote);
///
/// assert_eq!(Step::new(plugin(), "quote", json!({"size": "large"})).run().result(), json!({"cents": 900}));
/// ```
pub use wend_sdk_macros::data;

/// # Example
/// ```
/// # use wend_sdk::{prelude::*, testing::{Answer, Step}};
/// #[properties]
/// struct Route {
///     code: Expr<String>,
///     r#do: Steps,
/// }
///
/// #[activity]
/// struct Dispatch {
///     code: Expr<String>,
///     routes: List<Route>,
/// }
///
/// impl Activity for Dispatch {
///     type State = ();
///
///     fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///         for index in 0..self.routes.len() {
///             let route = self.routes.get(cx, index);
///             if route.code.get(cx)? == self.code.get(cx)? {
///                 return route.r#do.start(cx, 0).map(|_| Status::Waiting(()));
///             }
///         }
///         Ok(Status::Done(Value::null()))
///     }
/// }
/// plugin!(Dispatch);
///
/// let step = Step::new(plugin(), "dispatch", json!({"code": "b", "routes": [{"code": "a"}, {"code": "b"}]}));
/// let step = step.slot("routes/0/do", [Answer::result(1)]).slot("routes/1/do", [Answer::result(2)]);
/// assert_eq!(step.run().result(), 2);
/// ```
pub use wend_sdk_macros::properties;

/// # Example
/// ```
/// # use wend_sdk::{prelude::*, testing::Step};
/// /// Pads a number with zeros.
/// #[task]
/// fn zero_pad(
///     /// The number.
///     number: u64,
///     /// The minimum number of digits.
///     #[property(default = 4, maximum = 20)]
///     width: usize,
///     /// The text before the digits.
///     prefix: Option<String>,
/// ) -> Result<String> {
///     Ok(format!("{}{number:0width$}", prefix.unwrap_or_default()))
/// }
/// plugin!(zero_pad);
///
/// assert_eq!(Step::new(plugin(), "zero-pad", json!({"number": 42})).run().result(), "0042");
/// ```
pub use wend_sdk_macros::task;

/// The items that most plugins use.
pub mod prelude {
    pub use crate::{
        Activity, Assignments, Attempt, Child, Context, Duration, Event, Expr, Fault, Json, Level, List, Map, Outcome,
        Problem, Result, Status, Steps, Ticket, Timestamp, Value, Verdict, activity, data, json, plugin, properties,
        task,
    };
}

/// Items that the expansions of this crate's macros reference.
#[doc(hidden)]
pub mod __private {
    pub use crate::plugin::{Entry, Export, run_task};
    pub use {schemars, serde, serde_json};
}
