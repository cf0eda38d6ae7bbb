use crate::occurrence::{decode_index, encode_occurrence};
use std::collections::VecDeque;
use wend_sdk::prelude::*;

/// How far in the past a timer is set so that it fires before any message is delivered.
const TIMER_BACKDATING_MICROS: i64 = 100 * 365 * 86_400 * 1_000_000;

/// Runs steps, and concurrently handles recurring events, one at a time. The result is that of `do`.
///
/// When the steps complete, every message that was accepted until then is still processed. Later messages stay in their
/// queues.
#[activity(shape = "branches", never_repeats, backdates_timers, icon = "☎", colour = "#0891b2")]
pub struct Handle {
    /// The main steps.
    #[property(nonempty)]
    r#do: Steps,
    /// The events to handle.
    events: List<EventHandler>,
}

#[properties]
struct EventHandler {
    /// The steps whose completion is the event. They restart when the handler has completed.
    #[property(nonempty, races)]
    wait: Steps,
    /// The handler, with the wait's result as `event`.
    #[property(sees = ["event"], iterates = "wait")]
    r#do: Steps,
}

#[data]
pub struct State {
    body: Ticket,
    /// The body's result, once it has completed.
    result: Option<Value>,
    /// The latest wait of each event, by index.
    waits: Vec<Ticket>,
    #[serde(rename = "waiting")]
    running_wait_count: u64,
    /// The index and the value of each event that has occurred and has not been handled, oldest first.
    #[serde(rename = "due")]
    pending_events: VecDeque<(u64, Value)>,
    #[serde(rename = "serving")]
    running_handler: Option<Ticket>,
    /// The children started so far. It makes each child's occurrence, and so its idempotency keys, unique.
    #[serde(rename = "started")]
    child_count: u64,
    /// Set when the body ends.
    #[serde(default)]
    drain: Option<Drain>,
}

/// Processes the messages that were accepted before the body ended.
///
/// Events are delivered oldest first. So a wait that completes before a timer at `cutoff` fires has taken such a
/// message, and one that is still running then has none left.
#[data]
struct Drain {
    /// The time at which the body ended.
    cutoff: Timestamp,
    timer: Option<Ticket>,
    /// Waits that have been restarted and may not have blocked yet. While there are any, `timer` precedes every event.
    /// One that completes before it fires has waited for nothing, and would repeat for ever.
    restarted_waits: Vec<Ticket>,
}

impl Drain {
    fn set_timer(&mut self, cx: &mut Context) -> Result<()> {
        if let Some(timer) = self.timer {
            cx.cancel(timer);
        }
        let offset = if self.restarted_waits.is_empty() {
            0
        } else {
            TIMER_BACKDATING_MICROS
        };
        self.timer = Some(cx.sleep_until(Timestamp(self.cutoff.0.saturating_sub(offset)))?);
        Ok(())
    }
}

impl Handle {
    fn start_wait(&self, cx: &mut Context, state: &mut State, index: u64) -> Result<Ticket> {
        state.running_wait_count += 1;
        self.events
            .get(cx, index)
            .wait
            .start(cx, state.allocate_occurrence(index))
    }

    fn start_next_handler(&self, cx: &mut Context, state: &mut State) -> Result<()> {
        let Some((index, event)) = state.pending_events.pop_front() else {
            return Ok(());
        };
        cx.bind("event", event);
        let handler = self.events.get(cx, index).r#do;
        state.running_handler = Some(handler.start(cx, state.allocate_occurrence(index))?);
        Ok(())
    }

    /// Restarts the wait of the event `index`, whose handler has completed.
    fn restart_wait(&self, cx: &mut Context, state: &mut State, index: u64) -> Result<()> {
        // State from 0.1.0 has no drain after the body has ended.
        if state.result.is_some() && state.drain.is_none() {
            return Ok(());
        }
        let wait = self.start_wait(cx, state, index)?;
        state.waits[index as usize] = wait;
        let Some(drain) = &mut state.drain else { return Ok(()) };
        drain.restarted_waits.push(wait);
        drain.set_timer(cx)
    }
}

impl State {
    /// Returns a new occurrence for a child of the event at `index`.
    fn allocate_occurrence(&mut self, index: u64) -> u64 {
        self.child_count += 1;
        encode_occurrence(self.child_count, index)
    }

    fn close_wait(&mut self, wait: Child) {
        self.running_wait_count -= 1;
        let was_immediate = self
            .drain
            .as_ref()
            .is_some_and(|drain| drain.restarted_waits.contains(&wait.ticket));
        if !was_immediate && let Outcome::Completed(event) = wait.outcome {
            self.pending_events.push_back((decode_index(wait.occurrence), event));
        }
    }

    fn begin_drain(&mut self, cx: &mut Context, result: Value) -> Result<()> {
        self.result = Some(result);
        let drain = self.drain.insert(Drain {
            cutoff: cx.now(),
            timer: None,
            restarted_waits: Vec::new(),
        });
        drain.set_timer(cx)
    }

    fn advance_drain(&mut self, cx: &mut Context) -> Result<()> {
        let Some(drain) = &mut self.drain else { return Ok(()) };
        drain.timer = None;
        if !drain.restarted_waits.is_empty() {
            drain.restarted_waits.clear();
            return drain.set_timer(cx);
        }
        for &wait in &self.waits {
            cx.cancel(wait);
        }
        Ok(())
    }
}

impl Activity for Handle {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        let mut state = State {
            body: self.r#do.start(cx, 0)?,
            result: None,
            waits: Vec::new(),
            running_wait_count: 0,
            pending_events: VecDeque::new(),
            running_handler: None,
            child_count: 0,
            drain: None,
        };
        for index in 0..self.events.len() {
            let wait = self.start_wait(cx, &mut state, index)?;
            state.waits.push(wait);
        }
        Ok(Status::Waiting(state))
    }

    fn resume(&self, cx: &mut Context, mut state: State, event: Event) -> Result<Status<State>> {
        match event {
            Event::Child(child) if child.ticket == state.body => match child.outcome {
                Outcome::Completed(result) => state.begin_drain(cx, result)?,
                outcome => return outcome.into(),
            },
            Event::Child(child) if Some(child.ticket) == state.running_handler => match child.outcome {
                Outcome::Completed(_) => {
                    state.running_handler = None;
                    self.restart_wait(cx, &mut state, decode_index(child.occurrence))?;
                }
                outcome => return outcome.into(),
            },
            Event::Child(wait) => state.close_wait(wait),
            _ => state.advance_drain(cx)?,
        }
        if state.running_handler.is_none() {
            self.start_next_handler(cx, &mut state)?;
        }
        let is_idle = state.running_handler.is_none() && state.running_wait_count == 0;
        match state.result {
            Some(result) if is_idle => Ok(Status::Done(result)),
            _ => Ok(Status::Waiting(state)),
        }
    }
}
