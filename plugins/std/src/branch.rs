//! Activities that branch or loop on a condition.

use wend_sdk::prelude::*;

/// Runs `then` if `test` is true, and otherwise `else`. The result is that of the branch, or null.
#[activity(shape = "branches", never_repeats, icon = "?", colour = "#d97706")]
pub struct If {
    /// The condition.
    test: Expr<bool>,
    /// The steps that run if `test` is true.
    then: Steps,
    /// The steps that run if `test` is false.
    r#else: Option<Steps>,
}

impl Activity for If {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let branch = if self.test.get(cx)? {
            Some(&self.then)
        } else {
            self.r#else.as_ref()
        };
        start_branch(cx, branch)
    }
}

/// Runs the first case whose `test` is true, and otherwise `else`. The result is that of the branch, or null.
#[activity(shape = "branches", never_repeats, icon = "⋔", colour = "#d97706")]
pub struct Switch {
    /// The cases, tested in order.
    cases: List<Case>,
    /// The steps that run if no `test` is true.
    r#else: Option<Steps>,
}

#[properties]
struct Case {
    /// The condition.
    test: Expr<bool>,
    /// The steps that run if `test` is true.
    r#do: Steps,
}

impl Activity for Switch {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        for index in 0..self.cases.len() {
            let case = self.cases.get(cx, index);
            if case.test.get(cx)? {
                return start_branch(cx, Some(&case.r#do));
            }
        }
        start_branch(cx, self.r#else.as_ref())
    }
}

fn start_branch(cx: &mut Context, steps: Option<&Steps>) -> Result<Status<()>> {
    match steps {
        Some(steps) => steps.start(cx, 0).map(|_| Status::Waiting(())),
        None => Ok(Status::Done(Value::null())),
    }
}

/// Runs steps while `test` is true. The result is that of the last iteration, or null.
#[activity(shape = "loop", never_repeats, icon = "∞", colour = "#7c3aed")]
pub struct While {
    /// The condition, evaluated before each iteration.
    test: Expr<bool>,
    /// The loop body.
    #[property(nonempty)]
    r#do: Steps,
}

impl While {
    fn start_iteration(&self, cx: &mut Context, iteration: u64, last_result: Value) -> Result<Status<()>> {
        if !self.test.get(cx)? {
            return Ok(Status::Done(last_result));
        }
        self.r#do.start(cx, iteration)?;
        Ok(Status::Waiting(()))
    }
}

impl Activity for While {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        self.start_iteration(cx, 0, Value::null())
    }

    fn resume(&self, cx: &mut Context, _: (), event: Event) -> Result<Status<()>> {
        match event {
            Event::Child(Child {
                outcome: Outcome::Completed(last_result),
                occurrence,
                ..
            }) => self.start_iteration(cx, occurrence + 1, last_result),
            _ => Ok(Status::Cancelled),
        }
    }
}
