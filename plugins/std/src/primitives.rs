//! Activities with no branching and no state.

use wend_sdk::prelude::*;

/// Runs steps in order. The result is that of the last step.
#[activity(shape = "sequence", never_repeats, icon = "≡", colour = "#64748b")]
pub struct Sequence {
    /// The steps to run.
    r#do: Steps,
}

impl Activity for Sequence {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        self.r#do.start(cx, 0)?;
        Ok(Status::Waiting(()))
    }
}

/// Assigns variables, in source order, as in `set: {total: 0, tax: "${total * 0.2}"}`. The result is null.
#[activity(icon = "=", colour = "#64748b")]
pub struct Set(Assignments);

impl Activity for Set {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        self.0.apply(cx)?;
        Ok(Status::Done(Value::null()))
    }
}

/// Writes a line to the instance's history.
#[activity(icon = "¶", colour = "#64748b")]
pub struct Log {
    /// The text to log. Any other value is written as JSON.
    message: Expr,
    /// The severity.
    #[property(default = "info")]
    level: Expr<Level>,
}

impl Activity for Log {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let level = self.level.get(cx)?;
        match self.message.get(cx)? {
            Json::String(text) => cx.log(level, &text),
            other => cx.log(level, &other.to_string()),
        }
        Ok(Status::Done(Value::null()))
    }
}

/// Raises a fault.
#[activity(icon = "!", colour = "#dc2626")]
pub struct Throw {
    /// The fault code that handlers match, such as `order.late`.
    code: Expr<String>,
    /// A human-readable description.
    message: Option<Expr<String>>,
    /// Structured details for handlers.
    data: Option<Expr>,
    /// Whether a retry may succeed.
    #[property(default = false)]
    retryable: Expr<bool>,
}

impl Activity for Throw {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let mut fault = Fault::new(self.code.get(cx)?, cx.optional(&self.message)?.unwrap_or_default());
        fault.retryable = self.retryable.get(cx)?;
        Err(fault.with_data(cx.optional(&self.data)?.unwrap_or_default()))
    }
}
