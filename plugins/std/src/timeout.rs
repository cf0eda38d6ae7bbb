use wend_sdk::prelude::*;

/// Runs steps. If they exceed the duration `after`, cancels them and raises `timeout`.
#[activity(shape = "sequence", icon = "◔", colour = "#d97706")]
pub struct Timeout {
    /// The maximum duration of the steps.
    after: Expr<Duration>,
    /// The steps to run.
    #[property(nonempty)]
    r#do: Steps,
}

impl Activity for Timeout {
    /// Whether the timer has fired.
    type State = bool;

    fn execute(&self, cx: &mut Context) -> Result<Status<bool>> {
        let timeout = self.after.get(cx)?;
        cx.sleep(timeout)?;
        self.r#do.start(cx, 0)?;
        Ok(Status::Waiting(false))
    }

    fn resume(&self, cx: &mut Context, has_expired: bool, event: Event) -> Result<Status<bool>> {
        match event {
            Event::Child(Child {
                outcome: Outcome::Cancelled,
                ..
            }) if has_expired => Err(Fault::new("timeout", "the steps in `do` timed out")),
            Event::Child(child) => child.outcome.into(),
            _ => {
                cx.cancel_children();
                Ok(Status::Waiting(true))
            }
        }
    }
}
