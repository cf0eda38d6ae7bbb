//! The plugin under test: an activity whose callbacks each test supplies, and the stub for its slots in a host.

use parking_lot::Mutex;
use wend_sdk::prelude::*;

pub type CallResult = Result<Status<State>>;

/// The callbacks of a [`Scripted`] step.
#[derive(Clone, Copy)]
pub struct Script {
    pub execute: fn(&Scripted, &mut Context) -> CallResult,
    pub resume: fn(&Scripted, &mut Context, State, Event) -> CallResult,
    pub cancel: fn(&Scripted, &mut Context, State) -> CallResult,
    pub fault: fn(&Scripted, &mut Context) -> Verdict,
}

/// Waits for `State::pending_count` events and passes every fault.
pub const DEFAULT_SCRIPT: Script = Script {
    execute: |_, _| complete_with_result(Value::null()),
    resume: |_, _, state, _| count_event(state),
    cancel: |_, _, _| Ok(Status::Cancelled),
    fault: |_, _| Verdict::Pass,
};

/// Indexed by the `script` property.
static SCRIPTS: Mutex<Vec<Script>> = Mutex::new(Vec::new());

/// Returns the value of the `script` property that selects `script`.
pub fn register_script(script: Script) -> usize {
    let mut scripts = SCRIPTS.lock();
    scripts.push(script);
    scripts.len() - 1
}

#[data]
#[derive(Default)]
pub struct State {
    pub pending_count: u64,
    pub value: Option<Value>,
    /// The id of a held value, which is not listed in `keeps`.
    pub untracked_value_id: u64,
    pub text: String,
    /// Fails to serialize if it is `Some`.
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "fail_serialization",
        default
    )]
    #[schemars(skip)]
    pub unserializable: Option<()>,
}

fn fail_serialization<S: serde::Serializer>(_: &Option<()>, _: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom("injected serialization error"))
}

pub fn complete_with_result(result: impl Into<Value>) -> CallResult {
    Ok(Status::Done(result.into()))
}

pub fn wait_for_events(pending_count: u64) -> CallResult {
    Ok(Status::Waiting(State {
        pending_count,
        ..State::default()
    }))
}

/// Completes with `null` on the last pending event.
pub fn count_event(state: State) -> CallResult {
    match state.pending_count {
        0 | 1 => complete_with_result(Value::null()),
        count => Ok(Status::Waiting(State {
            pending_count: count - 1,
            ..state
        })),
    }
}

/// Logs each callback with its time and its argument, and then runs its [`Script`].
#[activity(waits, consumes, collects_undos)]
pub struct Scripted {
    script: Expr<usize>,
    #[property(sees = ["local"], concurrent)]
    pub branches: Option<List<Steps>>,
    #[property(sees = ["local"])]
    pub value: Option<Expr>,
    #[property(default = "1m")]
    pub delay: Expr<Duration>,
    pub set: Option<Assignments>,
}

impl Scripted {
    pub fn get_branch(&self, cx: &mut Context, index: u64) -> Steps {
        self.branches
            .as_ref()
            .expect("the case stubs `branches`")
            .get(cx, index)
    }

    /// Logs `entry` with the current time, and returns the step's script.
    fn begin_callback(&self, cx: &mut Context, entry: &str) -> Script {
        let now = cx.now();
        cx.log(Level::Debug, &format!("{now} {entry}"));
        let index = self.script.get(cx).expect("`script` is a literal index");
        SCRIPTS.lock()[index]
    }
}

fn format_outcome(cx: &mut Context, outcome: &Outcome) -> Result<String> {
    Ok(match outcome {
        Outcome::Completed(value) => cx.read::<Json>(value)?.to_string(),
        Outcome::Cancelled => "cancelled".into(),
        Outcome::Faulted(fault) => fault.code.clone(),
    })
}

fn format_event(cx: &mut Context, event: &Event) -> Result<String> {
    Ok(match event {
        Event::Child(child) => format!("child {} {}", child.occurrence, format_outcome(cx, &child.outcome)?),
        Event::Task(_, outcome) => format!("task {}", format_outcome(cx, outcome)?),
        Event::Message(message) => {
            format!(
                "message {} {} {}",
                message.number,
                message.accepted_at,
                cx.read::<Json>(&message.body)?
            )
        }
        _ => "timer".into(),
    })
}

impl Activity for Scripted {
    type State = State;

    fn execute(&self, cx: &mut Context) -> CallResult {
        (self.begin_callback(cx, "execute").execute)(self, cx)
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> CallResult {
        let entry = format_event(cx, &event)?;
        (self.begin_callback(cx, &entry).resume)(self, cx, state, event)
    }

    fn cancel(&self, cx: &mut Context, state: State, cause: Option<Fault>) -> CallResult {
        let entry = format!("cancel {}", cause.as_ref().map_or("-", |fault| &fault.code));
        (self.begin_callback(cx, &entry).cancel)(self, cx, state)
    }

    fn fault(&self, cx: &mut Context, _: &mut State, _: Ticket, fault: &Fault) -> Verdict {
        (self.begin_callback(cx, &format!("fault {}", fault.code)).fault)(self, cx)
    }
}

/// [`Scripted`], with the flag `backdates_timers`.
#[activity(waits, consumes, backdates_timers)]
pub struct Backdating(Scripted);

impl Activity for Backdating {
    type State = State;

    fn execute(&self, cx: &mut Context) -> CallResult {
        self.0.execute(cx)
    }

    fn resume(&self, cx: &mut Context, state: State, event: Event) -> CallResult {
        self.0.resume(cx, state, event)
    }
}

/// The equivalent of a `testing::Answer` in a workflow. Logs `start NAME` and `cancel NAME`.
#[activity(waits)]
pub struct StubStep {
    name: Expr<String>,
    delay: Expr<Duration>,
    result: Option<Expr>,
    fault: Option<Expr>,
}

impl StubStep {
    fn close_step(&self, cx: &mut Context) -> Result<Status<()>> {
        match cx.optional(&self.fault)? {
            Some(fault) => Err(serde_json::from_value::<Fault>(fault)?),
            None => cx.or_null(&self.result).map(Status::Done),
        }
    }

    fn log_action(&self, cx: &mut Context, action: &str) -> Result<()> {
        let name = self.name.get(cx)?;
        cx.log(Level::Info, &format!("{action} {name}"));
        Ok(())
    }
}

impl Activity for StubStep {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        self.log_action(cx, "start")?;
        let delay = self.delay.get(cx)?;
        if delay == Duration::ZERO {
            return self.close_step(cx);
        }
        cx.sleep(delay)?;
        Ok(Status::Waiting(()))
    }

    fn resume(&self, cx: &mut Context, (): (), _: Event) -> Result<Status<()>> {
        self.close_step(cx)
    }

    fn cancel(&self, cx: &mut Context, (): (), _: Option<Fault>) -> Result<Status<()>> {
        self.log_action(cx, "cancel")?;
        Ok(Status::Cancelled)
    }
}

#[task]
fn double_number(number: i64) -> Result<i64> {
    Ok(number * 2)
}

plugin!(Scripted, Backdating, StubStep, double_number; operations = ["call", "emit"]);
