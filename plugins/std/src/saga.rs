use wend_sdk::prelude::*;

/// Runs steps. On a fault or a cancellation, runs the `undo` of each completed step, newest first, and then re-raises
/// the fault, marked as `compensated`. A programming or configuration error runs no undo.
#[activity(shape = "sequence", collects_undos, reraises, icon = "↶", colour = "#db2777")]
pub struct Saga {
    /// The steps to compensate on failure.
    #[property(nonempty)]
    r#do: Steps,
}

#[data]
pub enum State {
    Running,
    Cancelling,
    /// Contains the saga's final outcome.
    Undoing(Outcome),
}

impl Activity for Saga {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        cx.collect_undos();
        self.r#do.start(cx, 0)?;
        Ok(Status::Waiting(State::Running))
    }

    fn fault(&self, _: &mut Context, _: &mut State, _: Ticket, _: &Fault) -> Verdict {
        Verdict::Handle
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(child) = event else {
            return Ok(Status::Waiting(state));
        };
        let final_outcome = match (state, child.outcome) {
            (State::Running, Outcome::Completed(result)) => return Ok(Status::Done(result)),
            (State::Cancelling, Outcome::Completed(_)) => Outcome::Cancelled,
            (State::Undoing(final_outcome), _) | (_, final_outcome) => final_outcome,
        };
        if cx.start_next_undo()?.is_none() {
            return final_outcome.into();
        }
        cx.note("undoing");
        Ok(Status::Waiting(State::Undoing(final_outcome)))
    }

    fn cancel(&self, _: &mut Context, state: State, _: Option<Fault>) -> Result<Status<State>> {
        match state {
            State::Running => Ok(Status::Waiting(State::Cancelling)),
            state => Ok(Status::Waiting(state)),
        }
    }
}
