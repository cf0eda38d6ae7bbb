//! An example of control flow that is implemented entirely in a plugin.

use wend_sdk::prelude::*;

/// Runs branches concurrently until `need` of them have an accepted result, and cancels the rest.
///
/// The result is the list of accepted results, in completion order. A branch that faults is not accepted. As soon as
/// too few branches remain, the fault is `quorum.unreachable`.
#[activity(shape = "branches", never_repeats, icon = "⅔", colour = "#ea580c")]
struct Quorum {
    /// The branches. Each is a step or a list of steps.
    #[property(concurrent)]
    branches: List<Steps>,
    /// The required number of accepted results.
    #[property(minimum = 1)]
    need: Expr<u64>,
    /// Whether to accept a branch's `result`, with its `index` also in scope. By default, every result is accepted.
    #[property(sees = ["result", "index"])]
    accept: Option<Expr<bool>>,
}

#[data]
struct QuorumState {
    #[serde(rename = "need")]
    required_count: u64,
    #[serde(rename = "running")]
    running_count: u64,
    /// The host stores both lists, so the size of the state is independent of the number of branches.
    accepted: Value,
    /// The codes of the branches that faulted.
    faults: Value,
}

fn append_item(cx: &mut Context, list: &Value, item: Value) -> Result<()> {
    let length = cx.length(list)?;
    cx.put(list, length, item)
}

impl QuorumState {
    fn into_status(self, cx: &mut Context) -> Result<Status<Self>> {
        let accepted_count = cx.length(&self.accepted)?;
        let required_count = self.required_count;
        if accepted_count >= required_count {
            return Ok(Status::Done(self.accepted));
        }
        if accepted_count + self.running_count < required_count {
            let fault = Fault::permanent(
                "quorum.unreachable",
                format_args!(
                    "{accepted_count} results were accepted, and too few branches remain to reach {required_count}"
                ),
            );
            let faults: Json = cx.read(&self.faults)?;
            return Err(fault.with_data(json!({"accepted": accepted_count, "need": required_count, "faults": faults})));
        }
        cx.note(&format!("{accepted_count} of {required_count}"));
        Ok(Status::Waiting(self))
    }
}

impl Activity for Quorum {
    type State = QuorumState;

    fn execute(&self, cx: &mut Context) -> Result<Status<QuorumState>> {
        for index in 0..self.branches.len() {
            self.branches.get(cx, index).start(cx, index)?;
        }
        let accepted = cx.new_list()?;
        let faults = cx.new_list()?;
        QuorumState {
            required_count: self.need.get(cx)?,
            running_count: self.branches.len(),
            accepted,
            faults,
        }
        .into_status(cx)
    }

    fn fault(&self, _: &mut Context, _: &mut QuorumState, _: Ticket, _: &Fault) -> Verdict {
        Verdict::Handle
    }

    fn resume(&self, cx: &mut Context, mut state: QuorumState, event: Event) -> Result<Status<QuorumState>> {
        let Event::Child(branch) = event else {
            return Ok(Status::Waiting(state));
        };
        state.running_count -= 1;
        match branch.outcome {
            Outcome::Completed(result) => {
                cx.bind("result", result.clone());
                cx.bind("index", branch.occurrence);
                if cx.optional(&self.accept)?.unwrap_or(true) {
                    append_item(cx, &state.accepted, result)?;
                }
            }
            Outcome::Faulted(fault) => append_item(cx, &state.faults, fault.code.as_str().into())?,
            Outcome::Cancelled => {}
        }
        state.into_status(cx)
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        let branch_count = properties["branches"].as_array().map_or(0, Vec::len) as u64;
        match properties["need"].as_u64() {
            Some(need) if need > branch_count => {
                vec![Problem::new(
                    "need",
                    format!("`need` is {need}, but there are only {branch_count} branches"),
                )]
            }
            _ => Vec::new(),
        }
    }
}

plugin!(Quorum);

#[cfg(test)]
mod tests {
    use super::*;
    use wend_sdk::testing::assert_state_format;

    #[test]
    fn state_format_is_stable() {
        assert_state_format::<Quorum>(json!({"need": 2, "running": 3, "accepted": {"Held": 4}, "faults": {"Held": 5}}));
    }
}
