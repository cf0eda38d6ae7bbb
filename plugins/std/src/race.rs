use wend_sdk::prelude::*;

/// Starts every branch's `wait`. The first to complete wins: the rest are cancelled, and then its `do` runs.
///
/// The result is that of the `do`, or of the `wait` where there is none.
#[activity(shape = "branches", never_repeats, icon = "⚑", colour = "#7c3aed")]
pub struct Race {
    /// The competing branches.
    branches: List<Branch>,
}

#[properties]
struct Branch {
    /// The steps that compete to complete first.
    #[property(races, nonempty)]
    wait: Steps,
    /// The steps that run if this branch wins, with the wait's result as `event`.
    #[property(sees = ["event"])]
    r#do: Option<Steps>,
}

#[data]
pub enum State {
    Racing {
        #[serde(rename = "left")]
        running_count: u64,
        /// The index and the result of the first wait that completed.
        winner: Option<(u64, Value)>,
    },
    #[serde(rename = "Won")]
    RunningWinner,
}

impl Activity for Race {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        for index in 0..self.branches.len() {
            self.branches.get(cx, index).wait.start(cx, index)?;
        }
        Ok(Status::Waiting(State::Racing {
            running_count: self.branches.len(),
            winner: None,
        }))
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(child) = event else {
            return Ok(Status::Waiting(state));
        };
        let State::Racing {
            running_count,
            mut winner,
        } = state
        else {
            return child.outcome.into();
        };
        if let (None, Outcome::Completed(result)) = (&winner, child.outcome) {
            winner = Some((child.occurrence, result));
            cx.cancel_children();
        }
        if running_count > 1 {
            return Ok(Status::Waiting(State::Racing {
                running_count: running_count - 1,
                winner,
            }));
        }
        let Some((index, result)) = winner else {
            return Ok(Status::Cancelled);
        };
        let Some(steps) = self.branches.get(cx, index).r#do else {
            return Ok(Status::Done(result));
        };
        cx.bind("event", result);
        steps.start(cx, 0)?;
        Ok(Status::Waiting(State::RunningWinner))
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        if properties["branches"] == json!([]) {
            return vec![Problem::new("branches", "`race` requires at least one branch")];
        }
        Vec::new()
    }
}
