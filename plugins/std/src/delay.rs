use wend_sdk::prelude::*;

/// Waits for a duration or until a time. The wait uses no memory, and survives restarts.
#[activity(waits, icon = "◷", colour = "#0891b2")]
pub struct Delay {
    /// The duration to wait.
    r#for: Option<Expr<Duration>>,
    /// The time at which to continue.
    until: Option<Expr<Timestamp>>,
}

impl Activity for Delay {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let duration = cx.optional(&self.r#for)?.unwrap_or_default();
        let deadline = cx.optional(&self.until)?.unwrap_or_else(|| cx.now() + duration);
        cx.sleep_until(deadline)?;
        Ok(Status::Waiting(()))
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        match (properties.get("for"), properties.get("until")) {
            (None, None) => vec![Problem::new("", "`delay` needs `for` or `until`")],
            (Some(_), Some(_)) => vec![Problem::new("until", "`delay` takes `for` or `until`, not both")],
            _ => Vec::new(),
        }
    }
}
