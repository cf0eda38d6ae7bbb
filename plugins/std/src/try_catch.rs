use wend_sdk::prelude::*;

/// Runs steps, catches their faults, and cleans up. The result is that of `do`, or of the handler that ran.
#[activity(shape = "sequence", never_repeats, icon = "⚠", colour = "#dc2626")]
pub struct Try {
    /// The guarded steps.
    #[property(nonempty_unless = "finally")]
    r#do: Steps,
    /// The handlers. The first that matches runs, once the guarded steps have been cancelled.
    catch: Option<List<Catch>>,
    /// The steps that run when the step ends, after success, a fault or a cancellation. They do not run while a nested
    /// step is `faulted`, and are shielded from cancellation.
    #[property(cleanup)]
    finally: Option<Steps>,
}

#[properties]
struct Catch {
    /// A fault's code, or a pattern such as `http.*`. Without it, every fault matches.
    #[property(literal)]
    code: Option<Expr<String>>,
    /// The handler, with `fault` in scope.
    #[property(sees = ["fault"])]
    r#do: Steps,
}

#[data]
pub struct State {
    phase: Phase,
    #[serde(rename = "cancelled")]
    is_cancelled: bool,
}

#[data]
enum Phase {
    Body,
    Handler,
    /// Contains the step's final outcome.
    Finally(Outcome),
}

impl Try {
    /// Returns the steps of the first `catch` whose `code` matches `fault`.
    fn find_handler(&self, cx: &mut Context, fault: &Fault) -> Option<Steps> {
        let handlers = self.catch.as_ref()?;
        for index in 0..handlers.len() {
            let handler = handlers.get(cx, index);
            let Ok(pattern) = cx.optional(&handler.code) else {
                continue;
            };
            if pattern.is_none_or(|pattern| fault.matches(&pattern)) {
                return Some(handler.r#do);
            }
        }
        None
    }
}

impl Activity for Try {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        self.r#do.start(cx, 0)?;
        Ok(Status::Waiting(State {
            phase: Phase::Body,
            is_cancelled: false,
        }))
    }

    fn fault(&self, cx: &mut Context, state: &mut State, _: Ticket, fault: &Fault) -> Verdict {
        match state.phase {
            Phase::Body if self.find_handler(cx, fault).is_some() => Verdict::Handle,
            _ => Verdict::Pass,
        }
    }

    fn resume(&self, cx: &mut Context, State { phase, is_cancelled }: State, event: Event) -> Result<Status<State>> {
        let Event::Child(Child { outcome, .. }) = event else {
            return Ok(Status::Waiting(State { phase, is_cancelled }));
        };
        if !is_cancelled
            && let (Phase::Body, Outcome::Faulted(fault)) = (&phase, &outcome)
            && let Some(handler) = self.find_handler(cx, fault)
        {
            cx.bind("fault", fault);
            handler.start(cx, 0)?;
            return Ok(Status::Waiting(State {
                phase: Phase::Handler,
                is_cancelled,
            }));
        }
        match (phase, &self.finally) {
            // If an operator aborts `finally`, the step has not completed.
            (Phase::Finally(Outcome::Completed(_)), _) if outcome == Outcome::Cancelled => Ok(Status::Cancelled),
            (Phase::Finally(final_outcome), _) => final_outcome.into(),
            (_, None) => outcome.into(),
            (_, Some(finally)) => {
                finally.start_shielded(cx, 0)?;
                Ok(Status::Waiting(State {
                    phase: Phase::Finally(outcome),
                    is_cancelled,
                }))
            }
        }
    }

    fn cancel(&self, _: &mut Context, state: State, _: Option<Fault>) -> Result<Status<State>> {
        Ok(Status::Waiting(State {
            is_cancelled: true,
            ..state
        }))
    }
}
