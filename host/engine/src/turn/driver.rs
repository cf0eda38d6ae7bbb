//! The main loop of a turn, which orders its work and enforces its budget.

use super::calls::CachedGuest;
use super::effects::Effects;
use crate::codec;
use crate::definition::{Definition, StepId};
use crate::environment::{ReadError, TurnEnvironment};
use crate::history::{Entry, HistoryEvent};
use crate::instance::{
    DataOverlay, Instance, InstanceOutcome, NO_OWNER, ROOT, Run, RunState, Snapshot, UndoLog, ValueStore,
};
use crate::json::truncate_text;
use crate::limits::{BUDGET, MAX_TEXT_LENGTH};
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use wend_sdk::{Fault, Level, Ticket, Timestamp, Value};

/// The number of written bytes that uses as much of the budget as one call.
const WRITTEN_BYTES_PER_CALL: usize = 4096;

/// One turn in progress. The host passes it the inputs, runs it until it blocks, and finishes it to get its
/// [`Effects`].
pub struct Turn<'a> {
    pub(super) definition: &'a Definition,
    pub(super) instance: &'a mut Instance,
    pub(super) environment: &'a dyn TurnEnvironment,
    pub(super) data: DataOverlay<'a>,
    pub(super) now: Timestamp,
    pub(super) effects: Effects,
    /// The guests instantiated in this turn, least recently used first.
    pub(super) guests: Vec<CachedGuest>,
    /// The tasks that a crash interrupted, which this turn launches again.
    pub(super) interrupted_tasks: Vec<Ticket>,
    /// Whether an evaluation has read `now()` or `attempt` since this was last reset.
    pub(super) has_read_volatile: Cell<bool>,
    /// Whether evaluations use constants for `now()` and `attempt`.
    pub(super) freezes_volatile: bool,
    /// The number of entries of `effects.history` that have been redacted.
    pub(super) redacted_entry_count: usize,
    pub(super) may_launch_tasks: bool,
    /// The last ticket that was allocated before the turn.
    initial_ticket: Ticket,
    call_count: usize,
    has_yielded: bool,
}

impl<'a> Turn<'a> {
    pub fn new(
        definition: &'a Definition,
        instance: &'a mut Instance,
        environment: &'a dyn TurnEnvironment,
        now: Timestamp,
    ) -> Self {
        Self {
            definition,
            initial_ticket: instance.get_last_ticket(),
            instance,
            environment,
            data: DataOverlay::new(environment),
            now,
            effects: Effects::default(),
            guests: Vec::new(),
            interrupted_tasks: Vec::new(),
            has_read_volatile: Cell::new(false),
            freezes_volatile: false,
            may_launch_tasks: true,
            redacted_entry_count: 0,
            call_count: 0,
            has_yielded: false,
        }
    }

    /// Initializes a new instance with `input`, which the definition must already have validated.
    pub fn begin_instance(&mut self, input: Arc<str>) {
        self.record_event(None, HistoryEvent::Started { input: input.clone() });
        match self.open_values().store_value(Value::Inline(input)) {
            Ok(input) => self.instance.header.input = input,
            Err(fault) => self.effects.outcome = Some(InstanceOutcome::Failed(fault)),
        }
        Self::ignore_read_error(self.collect_password_inputs());
        let root = Run::new(StepId::ROOT, self.instance.header.nonce, self.now);
        self.start_run(ROOT, NO_OWNER, root);
    }

    /// Processes work and delivers events until the instance waits, ends or exhausts the turn's budget.
    pub fn process_work_until_blocked(&mut self) {
        let initial_call_count = self.call_count;
        // Whether the work queues have become empty after at least one call.
        let mut has_been_idle = false;
        while self.can_make_progress() && !self.has_yielded {
            let used_budget = self.call_count + self.data.written_size / WRITTEN_BYTES_PER_CALL;
            let is_time_slice_expired =
                self.call_count > initial_call_count && self.environment.is_time_slice_expired();
            if used_budget >= BUDGET || is_time_slice_expired {
                return self.yield_turn(has_been_idle);
            }
            if self.instance.header.has_work() {
                self.process_next_work();
                continue;
            }
            has_been_idle = self.call_count > 0;
            if used_budget >= BUDGET / 2 {
                self.has_yielded = true;
                return;
            }
            let Some(event) = self.find_next_event() else { return };
            self.deliver_event(event);
        }
    }

    /// Stops the turn although the work queues may not be empty.
    ///
    /// Unless the turn `has_been_idle`, it first delivers one event, so that work that never waits cannot starve
    /// events. Otherwise the queued work keeps its priority, so that no event overtakes a race branch that has just
    /// received its message.
    fn yield_turn(&mut self, has_been_idle: bool) {
        self.process_closes_and_cancels();
        if self.can_make_progress()
            && !has_been_idle
            && let Some(event) = self.find_next_event()
            && !self.is_backdated_timer_before_pending_run(&event)
        {
            self.deliver_event(event);
            self.process_closes_and_cancels();
        }
        self.has_yielded = true;
    }

    /// Whether the instance has ended in this turn.
    pub fn has_ended(&self) -> bool {
        self.effects.outcome.is_some()
    }

    fn can_make_progress(&self) -> bool {
        !self.has_ended() && !self.instance.is_suspended() && self.data.read_error.is_none()
    }

    /// Processes the first entry of the highest-priority work queue that is not empty.
    fn process_next_work(&mut self) {
        let header = &mut self.instance.header;
        if let Some((ticket, mode)) = header.cancel_queue.pop_front() {
            self.cancel_run(ticket, mode);
        } else if let Some(ticket) = header.work_queue.pop_front() {
            self.advance_run(ticket);
        } else if let Some(ticket) = header.deferred_cancels.pop_front() {
            self.send_deferred_cancel(ticket);
        }
        self.count_call();
    }

    /// Processes every queued close and cancel, and leaves the pending runs in the work queue.
    fn process_closes_and_cancels(&mut self) {
        let mut pending_runs = VecDeque::new();
        while self.can_make_progress() && self.instance.header.has_work() {
            let Instance { header, tree, .. } = &mut *self.instance;
            let has_cancels = !header.cancel_queue.is_empty();
            let is_pending = |ticket| {
                tree.get_run(ticket)
                    .is_some_and(|run| matches!(run.state, RunState::Pending))
            };
            match header
                .work_queue
                .pop_front_if(|ticket| !has_cancels && is_pending(*ticket))
            {
                Some(ticket) => pending_runs.push_back(ticket),
                None => self.process_next_work(),
            }
        }
        pending_runs.append(&mut self.instance.header.work_queue);
        self.instance.header.work_queue = pending_runs;
    }

    pub(super) fn count_call(&mut self) {
        self.call_count += 1;
        if self.instance.credentials.is_over_limit() {
            self.redact_history();
        }
        if self.environment.should_reload_between_calls() && !self.has_ended() {
            self.reload_instance();
        }
    }

    /// Serializes and reloads the instance and drops the guests, to test that no state exists only in memory.
    fn reload_instance(&mut self) {
        self.guests.clear();
        self.instance.save_credentials(&mut self.data);
        self.instance.tree.save_pages(&mut self.data);
        let snapshot = codec::decode_record::<Snapshot>(&codec::encode_record(self.instance)).map_err(ReadError::from);
        match snapshot.and_then(|snapshot| snapshot.load_instance(&self.data)) {
            Ok(instance) => *self.instance = instance,
            Err(error) => {
                self.data.record_read_error(error);
            }
        }
        // The writes of a test reload do not count towards the budget.
        self.data.written_size = 0;
    }

    /// Ends the turn. The host must then commit the instance together with the effects, or discard both.
    pub fn finish_turn(mut self) -> Result<Effects, ReadError> {
        if self.has_ended() {
            self.abort_external_work();
            self.effects.summary = Self::ignore_read_error(self.summarize_for_caller());
            self.redact_history();
            self.data.writes.clear();
        } else {
            self.launch_tasks();
            self.redact_history();
            self.save_data_rows();
            let newest_fault = self.instance.tree.faults.last();
            self.effects.has_new_fault = newest_fault.is_some_and(|&fault| fault > self.initial_ticket);
            let has_work = self.instance.header.has_work();
            self.effects.has_more_work = self.can_make_progress() && (has_work || self.find_next_event().is_some());
        }
        if let Some(error) = self.data.read_error {
            return Err(error);
        }
        self.effects.writes = self.data.writes;
        Ok(self.effects)
    }

    fn save_data_rows(&mut self) {
        self.instance.save_credentials(&mut self.data);
        self.open_values().sweep_blobs();
        self.instance.tree.save_pages(&mut self.data);
        self.instance.header.has_data_rows |= !self.data.writes.is_empty();
    }

    pub(super) fn open_values(&mut self) -> ValueStore<'_, 'a> {
        ValueStore {
            instance: self.instance,
            data: &mut self.data,
        }
    }

    pub(super) fn open_undo_log(&mut self) -> UndoLog<'_, 'a> {
        UndoLog {
            values: self.open_values(),
        }
    }

    /// Appends `event` to history, for `run` or for the whole instance. `redact_history` later redacts and truncates
    /// it.
    pub(super) fn record_event(&mut self, run: Option<Ticket>, event: HistoryEvent) {
        if let HistoryEvent::Faulted { fault, .. } = &event {
            self.instance.credentials.collect_from_fault(fault);
        }
        let step = run
            .and_then(|run| self.instance.tree.get_run(run))
            .map(|run| self.definition[run.step].label().clone());
        self.effects.history.push(Entry {
            timestamp: self.now,
            step,
            event,
        });
    }

    /// Appends the log line `message` to the history of `run`.
    pub(super) fn record_log(&mut self, run: Ticket, level: Level, message: &str) {
        let message = truncate_text(message, MAX_TEXT_LENGTH);
        self.record_event(Some(run), HistoryEvent::Log { level, message });
    }

    /// Appends an `action` of an operator or of the host to history.
    pub fn record_notice(&mut self, action: &str, detail: &str) {
        let event = HistoryEvent::Notice {
            action: action.into(),
            detail: truncate_text(detail, MAX_TEXT_LENGTH),
        };
        self.record_event(None, event);
    }

    /// Unwraps a `result` whose only possible failure is a read error. The overlay has recorded that error and fails
    /// the turn, so the default value is never committed.
    pub(super) fn ignore_read_error<T: Default>(result: Result<T, Fault>) -> T {
        result.unwrap_or_default()
    }
}
