use wend_sdk::prelude::*;

/// Runs branches concurrently. The result is the list of their results, in source order.
#[activity(shape = "branches", never_repeats, icon = "∥", colour = "#7c3aed")]
pub struct Parallel {
    /// The branches. Each is a step or a list of steps.
    #[property(concurrent)]
    branches: List<Steps>,
}

#[data]
pub struct State {
    results: Value,
    #[serde(rename = "left")]
    running_count: u64,
}

impl State {
    fn into_status(self) -> Result<Status<Self>> {
        Ok(if self.running_count == 0 {
            Status::Done(self.results)
        } else {
            Status::Waiting(self)
        })
    }
}

impl Activity for Parallel {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        for index in 0..self.branches.len() {
            self.branches.get(cx, index).start(cx, index)?;
        }
        State {
            results: cx.new_list()?,
            running_count: self.branches.len(),
        }
        .into_status()
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(Child {
            outcome: Outcome::Completed(result),
            occurrence: index,
            ..
        }) = event
        else {
            return Ok(Status::Cancelled);
        };
        cx.put(&state.results, index, result)?;
        State {
            running_count: state.running_count - 1,
            ..state
        }
        .into_status()
    }
}
