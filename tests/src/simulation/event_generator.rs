//! Chooses the next event of a case. In each function, `number` must differ from that of every earlier event.

use super::choices::ChoiceSequence;
use super::harness::{Event, ROOT_ID, list_running_tasks};
use super::idle_state::IdleState;
use super::program::{Program, QUEUES};
use std::sync::Arc;
use wend_host::{Fault, Signal, Status, Timestamp, Waiting};

/// The JSON result of a step that an operator skips.
pub const SKIPPED_RESULT: &str = "\"skipped\"";
const MICROSECONDS_PER_SECOND: i64 = 1_000_000;

/// Returns the events that would let an instance in `state` make progress. A faulted instance gets `fault_resolution`.
fn list_awaited_events(state: &IdleState, number: usize, fault_resolution: Signal) -> Vec<Event> {
    let running_tasks = list_running_tasks();
    let mut events = Vec::new();
    for instance in state.iter_generated_instances() {
        let id = &instance.id;
        if instance.status == Status::Faulted {
            events.push(Event::Signal(id.clone(), fault_resolution.clone()));
        }
        // After a crash, the tasks of a suspended instance are not launched again until it is resumed.
        let is_suspended = instance.reason.is_some();
        if is_suspended {
            events.push(Event::Signal(id.clone(), Signal::Resume));
            continue;
        }
        for task in running_tasks.iter().filter(|task| *task.instance_id == **id) {
            events.push(Event::FinishTask(task.clone(), None));
        }
        for wait in &instance.waiting {
            match wait {
                Waiting::Timer { until, .. } => events.push(Event::SetClock((*until).into())),
                Waiting::Message { queue, .. } => {
                    events.push(Event::Send {
                        id: id.clone(),
                        queue: queue.clone(),
                        number,
                        is_large: false,
                    });
                }
                _ => {}
            }
        }
    }
    events
}

/// Chooses an event that an instance in `state` is waiting for, if there is one.
pub fn choose_awaited_event(choices: &mut ChoiceSequence, state: &IdleState, number: usize) -> Option<Event> {
    let fault_resolution = choices.choose_item(&[Signal::Skip(SKIPPED_RESULT.into()), Signal::Retry]);
    let events = list_awaited_events(state, number, fault_resolution);
    if events.is_empty() {
        return None;
    }
    let mut event = choices.choose_item(&events);
    if let Event::FinishTask(_, fault) = &mut event {
        let retryable = Fault::new("a", "retryable fault");
        let permanent = Fault::permanent("b", "permanent fault");
        *fault = choices.choose_item(&[None, None, None, Some(retryable), Some(permanent)]);
    }
    Some(event)
}

/// Chooses an event that no instance has to be waiting for, and that can be applied while the host has work.
pub fn choose_arbitrary_event(
    choices: &mut ChoiceSequence,
    program: &Program,
    state: &IdleState,
    now: Timestamp,
    number: usize,
) -> Event {
    let mut ids: Vec<Arc<str>> = vec![ROOT_ID.into()];
    ids.extend(state.iter_generated_instances().map(|instance| instance.id.clone()));
    let id = choices.choose_item(&ids);
    match choices.choose_index(22) {
        0..=4 => Event::Send {
            id,
            queue: choices.choose_item(&QUEUES).into(),
            number,
            is_large: choices.choose_bool(1, 4),
        },
        5..=8 => {
            let offset_seconds = choices.choose_item(&[1, 60, 7200, -1, -3600]);
            Event::SetClock(Timestamp(now.0 + MICROSECONDS_PER_SECOND * offset_seconds))
        }
        9..=12 => Event::Signal(id, Signal::Cancel),
        13 => Event::Signal(id, Signal::Terminate("by an operator".into())),
        14 | 15 => Event::Signal(id, Signal::Suspend("by an operator".into())),
        16 => {
            let signals = [Signal::Resume, Signal::Retry, Signal::Skip(SKIPPED_RESULT.into())];
            Event::Signal(id, choices.choose_item(&signals))
        }
        17 => Event::Start {
            workflow: "main",
            id: ROOT_ID,
        },
        18 | 19 => Event::Migrate(program.create_revision()),
        _ => Event::Emit(number),
    }
}

/// Chooses an awaited event that moves a cancelled case towards its end. The choice is uniform, so that a recurring
/// wait cannot starve the others.
pub fn choose_closing_event(state: &IdleState, number: usize) -> Option<Event> {
    let events = list_awaited_events(state, number, Signal::Skip(SKIPPED_RESULT.into()));
    let index = fastrand::Rng::with_seed(number as u64).usize(..events.len().max(1));
    events.get(index).cloned()
}
