use crate::{Context, Event, Fault, Json, Outcome, Property, Result, Ticket, Value};
use serde::{Serialize, de::DeserializeOwned};

/// Control flow: a step that starts other steps, sets timers or waits for messages.
///
/// The struct's fields are the step's properties. Each callback receives the state that the previous one returned, and
/// does no I/O. When the activity closes, the engine cancels its remaining children and waits.
///
/// ```
/// use wend_sdk::prelude::*;
///
/// /// Runs its steps after a delay.
/// #[activity(shape = "sequence")]
/// struct Later {
///     /// The steps to run.
///     r#do: Steps,
///     /// How long to wait first.
///     #[property(default = "1m")]
///     after: Expr<Duration>,
/// }
///
/// impl Activity for Later {
///     type State = ();
///
///     fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///         let delay = self.after.get(cx)?;
///         cx.sleep(delay)?;
///         Ok(Status::Waiting(()))
///     }
///
///     fn resume(&self, cx: &mut Context, _: (), event: Event) -> Result<Status<()>> {
///         match event {
///             Event::Child(child) => child.outcome.into(),
///             _ => self.r#do.start(cx, 0).map(|_| Status::Waiting(())),
///         }
///     }
/// }
///
/// plugin!(Later);
/// # assert_eq!(plugin().describe().activities[0].name, "later");
/// ```
///
/// # Errors
/// A fault that a callback returns is raised at this step, and the callback's commands are discarded.
pub trait Activity: Property {
    /// The state that is saved between callbacks. Any serde type.
    type State: Serialize + DeserializeOwned;

    /// Starts the step.
    fn execute(&self, cx: &mut Context) -> Result<Status<Self::State>>;

    /// Handles `event`, the end of a child or a wait. The default closes the activity with the event's outcome.
    fn resume(&self, _cx: &mut Context, _state: Self::State, event: Event) -> Result<Status<Self::State>> {
        match event {
            Event::Child(child) => child.outcome.into(),
            Event::Task(_, outcome) => outcome.into(),
            Event::Message(message) => Ok(Status::Done(message.body)),
            Event::Timer(_) => Ok(Status::Done(Value::null())),
        }
    }

    /// Handles a cancellation. The engine cancels and awaits the children, so only an activity with its own clean-up
    /// overrides this. `cause` is the fault being unwound, if any.
    fn cancel(&self, _cx: &mut Context, _state: Self::State, _cause: Option<Fault>) -> Result<Status<Self::State>> {
        Ok(Status::Cancelled)
    }

    /// Decides whether to handle `fault`, which was raised below `child`. No step has been cancelled yet.
    fn fault(&self, _cx: &mut Context, _state: &mut Self::State, _child: Ticket, _fault: &Fault) -> Verdict {
        Verdict::Pass
    }

    /// Checks constraints that the property types cannot express. Expressions in `properties` are unevaluated.
    fn validate(_properties: &Json) -> Vec<Problem> {
        Vec::new()
    }

    /// Converts `state` that was saved under an earlier `#[activity(state_version = …)]`. The default decodes it
    /// unchanged.
    fn migrate(_from_version: u32, state: &[u8]) -> Result<Self::State> {
        Context::decode_state(state)
    }
}

/// The status of an activity after a callback.
#[derive(Clone, Debug, PartialEq)]
pub enum Status<S> {
    /// The activity waits for a child or an event, with this state.
    Waiting(S),
    /// The activity has completed, with this result.
    Done(Value),
    /// The activity has closed without a result.
    Cancelled,
}

/// Closes an activity with the outcome of its child or task.
impl<S> From<Outcome> for Result<Status<S>> {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Completed(value) => Ok(Status::Done(value)),
            Outcome::Cancelled => Ok(Status::Cancelled),
            Outcome::Faulted(fault) => Err(fault),
        }
    }
}

/// An activity's decision about a fault raised in a descendant.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// /// Runs steps, and returns null if they fault.
/// #[activity]
/// struct Ignore {
///     r#do: Steps,
/// }
///
/// impl Activity for Ignore {
///     type State = ();
///
///     fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///         self.r#do.start(cx, 0).map(|_| Status::Waiting(()))
///     }
///
///     fn fault(&self, _: &mut Context, _: &mut (), _: Ticket, _: &Fault) -> Verdict {
///         Verdict::Handle
///     }
///
///     fn resume(&self, _: &mut Context, _: (), event: Event) -> Result<Status<()>> {
///         match event {
///             Event::Child(Child { outcome: Outcome::Completed(result), .. }) => Ok(Status::Done(result)),
///             _ => Ok(Status::Done(Value::null())),
///         }
///     }
/// }
/// # plugin!(Ignore);
/// let step = Step::new(plugin(), "ignore", json!({})).slot("do", [Answer::fault(Fault::new("busy", ""))]);
/// assert_eq!(step.run().result(), Json::Null);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Offer the fault to the next ancestor.
    Pass,
    /// Cancel the child, then resume this activity with its faulted outcome.
    Handle,
}

/// A validation error in a step, which `wend check` reports with its source location.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// # #[activity] struct Between { low: Expr<f64>, high: Expr<f64> }
/// # impl Activity for Between { type State = ();
/// # fn execute(&self, _: &mut Context) -> Result<Status<()>> { Ok(Status::Cancelled) }
/// fn validate(properties: &Json) -> Vec<Problem> {
///     // A property that holds an expression is a string here.
///     match (properties["low"].as_f64(), properties["high"].as_f64()) {
///         (Some(low), Some(high)) if low > high => vec![Problem::new("low", "`low` exceeds `high`")],
///         _ => Vec::new(),
///     }
/// }
/// # }
/// # plugin!(Between);
/// assert_eq!(Step::new(plugin(), "between", json!({"low": 2, "high": 1})).problems()[0].path, "low");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The path of the invalid property, such as `cases/2/test`, or empty for the whole step.
    pub path: String,
    /// The error and its fix.
    pub message: String,
}

impl Problem {
    /// Creates a problem for the property at `path`.
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}
