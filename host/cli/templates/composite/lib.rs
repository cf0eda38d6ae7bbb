//! A composite implements control flow. Its callbacks do no I/O, and only the state that they return is saved.

use wend_sdk::prelude::*;

/// Runs steps several times, with a pause between. The result is that of the last round.
#[activity(name = "NAME", shape = "loop")]
struct Repeat {
    /// The steps to run. `round` is in scope, and counts from 1.
    #[property(sees = ["round"])]
    r#do: Steps,
    /// The number of rounds.
    #[property(default = 2, minimum = 1)]
    times: Expr<u64>,
    /// The delay between rounds.
    #[property(default = "1s")]
    pause: Expr<Duration>,
}

#[data]
struct State {
    round: u64,
}

impl Repeat {
    fn start_round(&self, cx: &mut Context, round: u64) -> Result<Status<State>> {
        cx.bind("round", round);
        // Each round is new work, so its tasks get new idempotency keys.
        self.r#do.start(cx, round)?;
        Ok(Status::Waiting(State { round }))
    }
}

// The default `cancel` closes the step, and the default `fault` propagates the fault.
impl Activity for Repeat {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        self.start_round(cx, 1)
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(child) = event else {
            return self.start_round(cx, state.round + 1);
        };
        if child.outcome == Outcome::Cancelled || state.round >= self.times.get(cx)? {
            return child.outcome.into();
        }
        let pause = self.pause.get(cx)?;
        cx.sleep(pause)?;
        Ok(Status::Waiting(state))
    }
}

plugin!(Repeat);

#[cfg(test)]
mod tests {
    use super::*;
    use wend_sdk::testing::{Answer, Ending, Step};

    fn create_step() -> Step {
        let properties = json!({"times": 3, "pause": "1h"});
        let rounds = [Answer::result("first"), Answer::result("later")];
        Step::new(plugin(), "NAME", properties).slot("do", rounds)
    }

    #[test]
    fn rounds_are_separated_by_pause() {
        let report = create_step().run();
        assert_eq!(report.result(), "later");
        assert_eq!(report.children[2].sees, json!({"round": 3}));
        assert_eq!(report.elapsed, Duration::from_secs(2 * 3600));
    }

    #[test]
    fn cancel_prevents_further_rounds() {
        let report = create_step().cancel_at("30m").run();
        assert_eq!(report.ending, Ending::Cancelled);
        assert_eq!(report.children.len(), 1);
    }
}
