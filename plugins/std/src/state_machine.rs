use crate::occurrence::{decode_index, encode_occurrence};
use wend_sdk::prelude::*;
use wend_sdk::raw::join_path;

/// States that one callback enters before it yields, so that a cycle of empty states does not block the turn.
const MAX_STATES_PER_CALL: u8 = 16;

/// State names that a validation message lists.
const MAX_LISTED_STATES: usize = 20;

/// Transitions between named states until it enters one with no transitions. The result is that state's name.
///
/// A transition cancels the other waits, then runs the state's `exit`, the transition's `do` and
/// the next state's `enter`.
#[activity(shape = "states", never_repeats, icon = "◎", colour = "#7c3aed")]
pub struct StateMachine {
    /// The name of the initial state.
    #[property(literal)]
    start: Expr<String>,
    /// The states, by name.
    states: Map<StateDefinition>,
}

#[properties]
struct StateDefinition {
    /// The steps that run on entry. `event` is the result of the transition's wait, or null.
    #[property(sees = ["event"])]
    enter: Option<Steps>,
    /// The steps that run on exit, with `event` in scope.
    #[property(sees = ["event"])]
    exit: Option<Steps>,
    /// The outgoing transitions.
    transitions: Option<List<Transition>>,
}

#[properties]
struct Transition {
    /// The steps whose completion triggers the transition. Transitions without `wait` are tested first, in order, on
    /// entry.
    #[property(races, nonempty)]
    wait: Option<Steps>,
    /// The guard condition, with the wait's result as `event`. If it is false, only this wait restarts.
    #[property(sees = ["event"])]
    test: Option<Expr<bool>>,
    /// The steps that run between `exit` and `enter`, with `event` in scope.
    #[property(sees = ["event"])]
    r#do: Option<Steps>,
    /// The name of the target state.
    #[property(literal)]
    to: Expr<String>,
}

#[data]
pub struct MachineState {
    #[serde(rename = "at")]
    state_name: String,
    phase: Phase,
    /// The running waits. While this is above zero, the machine has no other child.
    #[serde(rename = "waits")]
    wait_count: u64,
    /// The children started so far. It makes each child's occurrence, and so its idempotency keys, unique.
    #[serde(rename = "started")]
    child_count: u64,
    /// The states entered in the current callback.
    #[serde(skip)]
    entered_state_count: u8,
}

/// The fields of a variant are the index of the selected transition and the result of its wait.
#[data]
enum Phase {
    Entering,
    Waiting,
    #[serde(rename = "Stopping")]
    CancellingWaits(u64, Value),
    Exiting(u64, Value),
    #[serde(rename = "Moving")]
    Transitioning(u64, Value),
}

impl MachineState {
    fn start_child(&mut self, cx: &mut Context, steps: &Steps, transition_index: u64) -> Result<()> {
        self.child_count += 1;
        steps.start(cx, encode_occurrence(self.child_count, transition_index))?;
        Ok(())
    }

    fn start_wait(&mut self, cx: &mut Context, wait: &Steps, transition_index: u64) -> Result<()> {
        self.wait_count += 1;
        self.start_child(cx, wait, transition_index)
    }
}

impl StateMachine {
    fn get_state(&self, cx: &mut Context, state_name: &str) -> Result<StateDefinition> {
        let state = self.states.get(cx, state_name);
        state.ok_or_else(|| Fault::permanent("state-machine.state", format_args!("there is no state `{state_name}`")))
    }

    fn get_transition(&self, cx: &mut Context, state_name: &str, index: u64) -> Result<Transition> {
        let Some(transitions) = self.get_state(cx, state_name)?.transitions else {
            let message = format!("state `{state_name}` has no `transitions` property");
            return Err(Fault::permanent("state-machine.state", message));
        };
        Ok(transitions.get(cx, index))
    }

    /// Starts the `steps` of `phase`. Without steps, finishes the phase in this callback or after a zero-length timer.
    fn begin_phase(
        &self,
        cx: &mut Context,
        mut machine: MachineState,
        phase: Phase,
        steps: Option<Steps>,
    ) -> Result<Status<MachineState>> {
        machine.phase = phase;
        match steps {
            Some(steps) => machine.start_child(cx, &steps, 0)?,
            None if machine.entered_state_count > MAX_STATES_PER_CALL => {
                cx.sleep(Duration::ZERO)?;
            }
            None => return self.finish_phase(cx, machine),
        }
        Ok(Status::Waiting(machine))
    }

    fn enter_state(
        &self,
        cx: &mut Context,
        mut machine: MachineState,
        state_name: String,
        event: Value,
    ) -> Result<Status<MachineState>> {
        cx.note(&state_name);
        cx.bind("event", event);
        let steps = self.get_state(cx, &state_name)?.enter;
        machine.state_name = state_name;
        machine.entered_state_count += 1;
        self.begin_phase(cx, machine, Phase::Entering, steps)
    }

    /// Begins the phase that follows `machine.phase`.
    fn finish_phase(&self, cx: &mut Context, mut machine: MachineState) -> Result<Status<MachineState>> {
        match std::mem::replace(&mut machine.phase, Phase::Waiting) {
            Phase::Entering => self.start_transitions(cx, machine),
            Phase::Waiting => Ok(Status::Cancelled),
            Phase::CancellingWaits(index, event) => {
                cx.bind("event", event.clone());
                let steps = self.get_state(cx, &machine.state_name)?.exit;
                self.begin_phase(cx, machine, Phase::Exiting(index, event), steps)
            }
            Phase::Exiting(index, event) => {
                cx.bind("event", event.clone());
                let steps = self.get_transition(cx, &machine.state_name, index)?.r#do;
                self.begin_phase(cx, machine, Phase::Transitioning(index, event), steps)
            }
            Phase::Transitioning(index, event) => {
                let target = self.get_transition(cx, &machine.state_name, index)?.to.get(cx)?;
                self.enter_state(cx, machine, target, event)
            }
        }
    }

    /// Takes the first transition that has no `wait` and whose `test` passes. Otherwise starts every `wait`.
    fn start_transitions(&self, cx: &mut Context, mut machine: MachineState) -> Result<Status<MachineState>> {
        let transitions = self.get_state(cx, &machine.state_name)?.transitions;
        let Some(transitions) = transitions.filter(|transitions| !transitions.is_empty()) else {
            return Ok(Status::Done(machine.state_name.into()));
        };
        cx.bind("event", Value::null());
        let mut waits = Vec::new();
        for index in 0..transitions.len() {
            let transition = transitions.get(cx, index);
            if let Some(wait) = transition.wait {
                waits.push((index, wait));
            } else if cx.optional(&transition.test)?.unwrap_or(true) {
                machine.phase = Phase::CancellingWaits(index, Value::null());
                return self.finish_phase(cx, machine);
            }
        }
        if waits.is_empty() {
            let message = format!("state `{}` has no enabled transition", machine.state_name);
            return Err(Fault::permanent("state-machine.stuck", message));
        }
        for (index, wait) in waits {
            machine.start_wait(cx, &wait, index)?;
        }
        Ok(Status::Waiting(machine))
    }

    /// Selects the transition at `index`, whose wait returned `event`. Restarts that wait if its `test` is false.
    fn trigger_transition(&self, cx: &mut Context, machine: &mut MachineState, index: u64, event: Value) -> Result<()> {
        let transition = self.get_transition(cx, &machine.state_name, index)?;
        cx.bind("event", event.clone());
        let is_enabled = cx.optional(&transition.test)?.unwrap_or(true);
        if !is_enabled && let Some(wait) = transition.wait {
            return machine.start_wait(cx, &wait, index);
        }
        cx.cancel_children();
        machine.phase = Phase::CancellingWaits(index, event);
        Ok(())
    }
}

impl Activity for StateMachine {
    type State = MachineState;

    fn execute(&self, cx: &mut Context) -> Result<Status<MachineState>> {
        let initial_state = self.start.get(cx)?;
        let machine = MachineState {
            state_name: String::new(),
            phase: Phase::Entering,
            wait_count: 0,
            child_count: 0,
            entered_state_count: 0,
        };
        self.enter_state(cx, machine, initial_state, Value::null())
    }

    fn resume(&self, cx: &mut Context, mut machine: MachineState, event: Event) -> Result<Status<MachineState>> {
        let Event::Child(child) = event else {
            return self.finish_phase(cx, machine);
        };
        if machine.wait_count > 0 {
            machine.wait_count -= 1;
            if let (Phase::Waiting, Outcome::Completed(event)) = (&machine.phase, child.outcome) {
                self.trigger_transition(cx, &mut machine, decode_index(child.occurrence), event)?;
            }
        } else if child.outcome == Outcome::Cancelled {
            return Ok(Status::Cancelled);
        }
        if machine.wait_count > 0 {
            return Ok(Status::Waiting(machine));
        }
        self.finish_phase(cx, machine)
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        let Some(states) = properties["states"].as_object() else {
            return Vec::new();
        };
        let mut problems = Vec::new();
        let mut check_target = |path: String, target: &Json| {
            if let Some(name) = target.as_str()
                && !states.contains_key(name)
            {
                let state_names: Vec<&str> = states.keys().take(MAX_LISTED_STATES).map(String::as_str).collect();
                let message = format!(
                    "there is no state `{name}`; the states are `{}`",
                    state_names.join("`, `")
                );
                problems.push(Problem::new(path, message));
            }
        };
        check_target("start".into(), &properties["start"]);
        for (name, state) in states {
            let Some(transitions) = state["transitions"].as_array() else {
                continue;
            };
            let state_path = join_path("states", name.clone());
            for (index, transition) in transitions.iter().enumerate() {
                check_target(format!("{state_path}/transitions/{index}/to"), &transition["to"]);
            }
        }
        problems
    }
}
