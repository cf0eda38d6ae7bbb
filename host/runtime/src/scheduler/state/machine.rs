//! Mailboxes and the run queue.

use super::action::{Action, TurnJob};
use super::idle_cache::IdleCache;
use super::load::LoadCounts;
use super::mailbox::Mailbox;
use super::policy::{RunScope, SchedulerPolicy};
use super::quarantine::{Quarantine, QuarantineStatus};
use super::shard_table::{ShardState, ShardTable};
use super::wake_sources::WakeSources;
use crate::instance::{Input, InstanceEntry, TurnMode};
use crate::model::{OutboxEntry, Overload, Result, get_root_id};
use std::collections::{HashMap, VecDeque, hash_map::Entry};
use std::sync::Arc;
use std::time::Instant;

/// The mailbox table is not shrunk below this capacity.
const MIN_MAILBOX_CAPACITY: usize = 1_024;

/// Every scheduling decision of one host. After any change, a driver calls [`take_action`](Self::take_action) until it
/// returns `None`.
pub struct SchedulerState {
    pub(super) policy: SchedulerPolicy,
    pub(super) scope: RunScope,
    pub(super) phase: HostPhase,
    /// The time of the last [`advance_time`](Self::advance_time).
    pub(super) monotonic_now: Instant,
    pub(super) shards: ShardTable,
    /// An instance that only waits for a timer or a message has no mailbox, and so uses no memory.
    pub(super) mailboxes: HashMap<Arc<str>, Mailbox>,
    /// The instances that need a turn, by the arrival of their oldest input.
    run_queue: VecDeque<Arc<str>>,
    executing_count: usize,
    pub(super) load: LoadCounts,
    pub(super) idle_cache: IdleCache,
    pub(super) quarantine: Quarantine,
    pub(super) wake_sources: WakeSources,
    /// The wakes that have been admitted and are not durable yet.
    pub(super) active_wake_count: usize,
    /// Whether one more wake may be admitted although too many instances are in memory.
    pub(super) has_throttle_credit: bool,
    /// The actions that have been decided and not taken.
    pub(super) actions: VecDeque<Action>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HostPhase {
    Serving,
    /// Turns only apply their inputs, and running tasks continue.
    Draining,
    Stopped,
}

impl SchedulerState {
    pub fn new(policy: SchedulerPolicy, is_store_shared: bool, monotonic_now: Instant) -> Self {
        Self {
            policy,
            scope: RunScope::All,
            phase: HostPhase::Serving,
            monotonic_now,
            shards: ShardTable::new(is_store_shared),
            mailboxes: HashMap::new(),
            run_queue: VecDeque::new(),
            executing_count: 0,
            load: LoadCounts::new(),
            idle_cache: IdleCache::default(),
            quarantine: Quarantine::default(),
            wake_sources: WakeSources::new(),
            active_wake_count: 0,
            has_throttle_credit: false,
            actions: VecDeque::new(),
        }
    }

    /// Adds `input` to the mailbox of the instance `id`. Returns it instead if this host does not run that instance.
    pub fn enqueue_input(&mut self, id: Arc<str>, input: Input) -> Option<Input> {
        let shard = self.shards.find_shard(&id);
        let is_accepted = match self.shards.get_state(shard) {
            ShardState::Owned => true,
            ShardState::Draining { .. } => {
                matches!(input, Input::TaskFinished(_) | Input::TasksAborted) && self.mailboxes.contains_key(&id)
            }
            ShardState::Remote => false,
        };
        if !is_accepted {
            return Some(input);
        }
        let mailbox = self.queue_turn(id, shard);
        if let Input::TaskFinished(task) = &input {
            mailbox.tasks.remove(&task.ticket);
        }
        mailbox.inputs.push(input);
        None
    }

    /// Enqueues outbox messages. One for an instance of another host stays in the store for that host.
    pub fn deliver_messages(&mut self, entries: Vec<OutboxEntry>) {
        for OutboxEntry {
            key,
            recipient,
            message,
        } in entries
        {
            self.enqueue_input(recipient, Input::Message(key, message));
        }
    }

    /// Puts the instance `id` in the run queue, unless it is there, and returns its mailbox.
    pub(super) fn queue_turn(&mut self, id: Arc<str>, shard: u8) -> &mut Mailbox {
        let mailbox = match self.mailboxes.entry(id.clone()) {
            Entry::Occupied(occupied) => occupied.into_mut(),
            Entry::Vacant(vacant) => {
                let mut mailbox = Mailbox::new(id.clone(), shard);
                if self.shards.is_store_shared {
                    self.actions.extend(mailbox.entry.take().map(Action::FetchRow));
                }
                vacant.insert(mailbox)
            }
        };
        if let Some(key) = mailbox.idle_cache_key.take() {
            self.idle_cache.remove(key);
        }
        if !mailbox.is_queued {
            mailbox.is_queued = true;
            self.run_queue.push_back(id);
            self.load.update_counts(mailbox);
        }
        mailbox
    }

    /// Returns the `entry` of an [`Action::FetchRow`], and queues its turn.
    pub fn complete_fetch(&mut self, entry: Box<InstanceEntry>) {
        let id = entry.id.clone();
        // The mailbox is missing only if the host has stopped.
        if let Some(mailbox) = self.mailboxes.get_mut(&id) {
            mailbox.entry = Some(entry);
            let shard = mailbox.shard;
            self.queue_turn(id, shard);
        }
    }

    /// The next action. Queued turns come before further wakes, so timers and recovery cannot displace clients.
    pub fn take_action(&mut self) -> Option<Action> {
        loop {
            if let Some(action) = self.actions.pop_front() {
                return Some(action);
            }
            if let Some(job) = self.take_turn_job() {
                return Some(Action::RunTurn(job));
            }
            if !self.admit_next_wake() {
                return self.wake_sources.take_poll_request().then_some(Action::PollWakeSources);
            }
        }
    }

    fn take_turn_job(&mut self) -> Option<TurnJob> {
        while self.executing_count < self.policy.max_running {
            let id = self.run_queue.pop_front()?;
            let is_runnable = self.is_runnable(&id);
            let mailbox = self.mailboxes.get_mut(&id).expect("a queued instance has a mailbox");
            mailbox.is_queued = false;
            // An instance has one turn at a time. The end of the turn or fetch in progress queues it again.
            let Some(entry) = mailbox.entry.take() else { continue };
            let inputs = std::mem::take(&mut mailbox.inputs);
            if inputs.iter().any(|input| matches!(input, Input::TasksAborted)) {
                mailbox.tasks.clear();
            }
            mailbox.served_wake_count = std::mem::take(&mut mailbox.pending_wake_count);
            let mode = if !is_runnable || !self.shards.is_owned(mailbox.shard) {
                TurnMode::InputsOnly
            } else if self.policy.quarantines_suspects && mailbox.quarantine != QuarantineStatus::Admitted {
                TurnMode::ExecuteWithoutSuspects
            } else {
                TurnMode::Execute
            };
            self.executing_count += 1;
            return Some(TurnJob { entry, inputs, mode });
        }
        None
    }

    /// Records that a turn has executed, which lets another execute while it commits.
    pub fn finish_execution(&mut self) {
        self.executing_count -= 1;
    }

    /// Whether the phase and the scope let the instance `id` run steps, if this host owns its shard.
    pub(super) fn is_runnable(&self, id: &str) -> bool {
        let is_in_scope = match &self.scope {
            RunScope::All => true,
            RunScope::CallTree(root_id) => get_root_id(id) == &**root_id,
            RunScope::Nothing => false,
        };
        let is_selected = self
            .policy
            .only_instance
            .as_ref()
            .is_none_or(|root_id| get_root_id(id) == root_id);
        self.phase == HostPhase::Serving && is_in_scope && is_selected
    }

    pub fn set_scope(&mut self, scope: RunScope) {
        self.scope = scope;
    }

    /// Expires the idle cache and the quarantine's observation.
    pub fn advance_time(&mut self, monotonic_now: Instant) {
        self.monotonic_now = monotonic_now;
        self.evict_idle_instances();
        self.expire_observation();
        self.mailboxes
            .shrink_to(MIN_MAILBOX_CAPACITY.max(2 * self.mailboxes.len()));
    }

    /// Lets no further step run, and no further timer fire.
    pub fn begin_drain(&mut self) {
        if self.phase == HostPhase::Serving {
            self.phase = HostPhase::Draining;
        }
    }

    /// Rejects all further inputs. Dropping the result aborts every task and drops every pending command.
    pub fn stop_scheduling(&mut self) -> impl Sized + use<> {
        self.phase = HostPhase::Stopped;
        self.shards
            .set_states(&self.shards.list_shards(|_| true), ShardState::Remote);
        self.run_queue.clear();
        self.load = LoadCounts::new();
        let abandoned = (std::mem::take(&mut self.mailboxes), std::mem::take(&mut self.actions));
        self.actions.push_back(Action::NotifyQuiescent);
        abandoned
    }

    /// Rejects a request that may start instances, if the limit on instances in memory has been reached.
    pub fn check_capacity(&self) -> Result<(), Overload> {
        let limit = self.policy.max_resident;
        if self.mailboxes.len() >= limit {
            return Err(Overload::ResidentInstances { limit });
        }
        Ok(())
    }

    pub fn is_serving(&self) -> bool {
        self.phase == HostPhase::Serving
    }

    /// Whether no instance has a turn or a task in progress.
    pub fn is_quiescent(&self) -> bool {
        self.load.busy_count == 0
    }

    pub fn has_queued_turns(&self) -> bool {
        !self.run_queue.is_empty()
    }

    pub fn has_executing_turns(&self) -> bool {
        self.executing_count > 0
    }

    /// The number of instances with a turn that is queued, executing or committing.
    pub fn count_active_turns(&self) -> usize {
        self.load.turn_count
    }

    pub fn count_resident(&self) -> usize {
        self.mailboxes.len()
    }

    /// The instance `id`, if it is in memory and not in a turn.
    pub fn get_entry(&self, id: &str) -> Option<&InstanceEntry> {
        self.mailboxes.get(id)?.entry.as_deref()
    }
}
