//! The `retry` activity. It is an ordinary plugin, and uses only the SDK's public interface.

use wend_sdk::prelude::*;

/// Runs steps again after a fault. With `until`, also polls them until their result satisfies that condition.
///
/// When the attempts are exhausted, the last fault propagates unchanged; after a success, the fault is
/// `retry.exhausted`. After a fault, tasks keep their idempotency keys and unfinished messages are redelivered. After a
/// success, both are new.
#[activity(shape = "loop", icon = "↻", colour = "#059669")]
struct Retry {
    /// The steps to attempt, with `attempt` in scope, which counts from 1.
    #[property(sees = ["attempt"], nonempty_unless = "until")]
    r#do: Steps,
    /// The maximum number of attempts, including the first.
    #[property(default = 3, minimum = 1)]
    attempts: Expr<u32>,
    /// The delay after the first attempt. It is re-evaluated after each attempt, with `attempt` in scope.
    #[property(default = "1s", sees = ["attempt", "fault", "result"])]
    delay: Expr<Duration>,
    /// The factor by which each further attempt multiplies the delay.
    #[property(default = 2, minimum = 1)]
    backoff: Expr<f64>,
    /// The maximum delay. A fault's `Retry-After` can exceed it.
    max_delay: Option<Expr<Duration>>,
    /// The maximum fraction of each delay, from 0 to 1, that is subtracted at random.
    #[property(default = 0, minimum = 0, maximum = 1)]
    jitter: Expr<f64>,
    /// Whether to retry after a `fault`. By default, only a retryable fault is retried.
    #[property(sees = ["attempt", "fault"])]
    when: Option<Expr<bool>>,
    /// Whether a `result` ends the polling.
    #[property(sees = ["attempt", "result"])]
    until: Option<Expr<bool>>,
}

#[data]
struct State {
    attempt: u32,
    /// The successful attempts so far. It is the occurrence, so a poll gets new idempotency keys and a retry keeps
    /// them.
    #[serde(rename = "polls")]
    poll_count: u64,
}

impl Retry {
    fn start_attempt(&self, cx: &mut Context, attempt: u32, poll_count: u64) -> Result<Status<State>> {
        cx.bind("attempt", attempt);
        cx.note(&format!("attempt {attempt}"));
        self.r#do.start(cx, poll_count)?;
        Ok(Status::Waiting(State { attempt, poll_count }))
    }

    fn should_retry(&self, cx: &mut Context, attempt: u32, fault: &Fault) -> Result<bool> {
        cx.bind("attempt", attempt);
        cx.bind("fault", fault);
        Ok(attempt < self.attempts.get(cx)? && cx.optional(&self.when)?.unwrap_or(fault.retryable))
    }

    fn schedule_retry(&self, cx: &mut Context, state: State, min_delay: Duration) -> Result<Status<State>> {
        let delay = self.delay.get(cx)? * self.backoff.get(cx)?.powf(f64::from(state.attempt - 1));
        let delay = cx
            .optional(&self.max_delay)?
            .map_or(delay, |max_delay| delay.min(max_delay));
        let delay = delay * (1.0 - self.jitter.get(cx)? * cx.random());
        cx.note(&format!("backing off before attempt {}", state.attempt + 1));
        cx.sleep(delay.max(min_delay))?;
        Ok(Status::Waiting(state))
    }
}

// The default `cancel` suffices: the engine removes the timer, or cancels the body and awaits it.
impl Activity for Retry {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        self.start_attempt(cx, 1, 0)
    }

    fn fault(&self, cx: &mut Context, state: &mut State, _: Ticket, fault: &Fault) -> Verdict {
        // An error in `when` or `attempts` is raised by the engine, or else by `resume`.
        if self.should_retry(cx, state.attempt, fault) == Ok(false) {
            Verdict::Pass
        } else {
            Verdict::Handle
        }
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(body) = event else {
            return self.start_attempt(cx, state.attempt + 1, state.poll_count);
        };
        cx.bind("attempt", state.attempt);
        match body.outcome {
            Outcome::Faulted(fault) => {
                if let Err(mut error) = self.should_retry(cx, state.attempt, &fault) {
                    error.suppressed.push(fault);
                    return Err(error);
                }
                self.schedule_retry(cx, state, Duration::from_secs_f64(fault.retry_after.unwrap_or(0.0)))
            }
            Outcome::Completed(result) => {
                cx.bind("result", result.clone());
                if cx.optional(&self.until)?.unwrap_or(true) {
                    Ok(Status::Done(result))
                } else if state.attempt < self.attempts.get(cx)? {
                    self.schedule_retry(
                        cx,
                        State {
                            poll_count: state.poll_count + 1,
                            ..state
                        },
                        Duration::ZERO,
                    )
                } else {
                    Err(Fault::new(
                        "retry.exhausted",
                        format_args!("`until` was still false after {} attempts", state.attempt),
                    ))
                }
            }
            Outcome::Cancelled => Ok(Status::Cancelled),
        }
    }
}

plugin!(Retry);

#[cfg(test)]
mod tests {
    use super::*;
    use wend_sdk::testing::assert_state_format;

    #[test]
    fn state_format_is_stable() {
        assert_state_format::<Retry>(json!({"attempt": 2, "polls": 1}));
    }
}
