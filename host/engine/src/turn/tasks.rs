//! Tasks, which a turn creates, the host launches after the commit, and recovery launches again after a crash.

use super::driver::Turn;
use super::fingerprint::create_fingerprint;
use super::reservations::{KeyPlan, RequestContent};
use crate::definition::Use;
use crate::fault_codes::{RequestOutcome, get_request_outcome, is_defect};
use crate::instance::{AssignedKey, NodeKind, PendingResult, TaskNode};
use crate::limits::POISON_AFTER;
use crate::plugin::Task;
use crate::work_key::WorkKey;
use std::borrow::Cow;
use std::sync::Arc;
use wend_sdk::descriptor::ActivityInfo;
use wend_sdk::{Attempt, Fault, Outcome, Ticket, Value};

impl TaskNode {
    /// Resets the task to its unlaunched state.
    pub(super) fn reset_launches(&mut self) {
        self.attempt_count = 0;
        self.crash_count = 0;
        self.pending_result = None;
    }

    /// Returns what is known about the task's side effect when it is removed from the tree.
    pub(super) fn get_request_outcome(&self) -> RequestOutcome {
        match &self.pending_result {
            _ if self.attempt_count == 0 => RequestOutcome::NotApplied,
            Some((_, PendingResult::Response(Outcome::Completed(_)))) => RequestOutcome::Applied,
            // A transient failure of a later launch does not determine the outcome of a launch that a crash
            // interrupted.
            Some((_, PendingResult::Response(Outcome::Faulted(fault))))
                if self.attempt_count > 1 && (fault.retryable || is_defect(fault)) =>
            {
                RequestOutcome::Unknown
            }
            Some((_, PendingResult::Response(Outcome::Faulted(fault)))) => get_request_outcome(fault),
            _ => RequestOutcome::Unknown,
        }
    }
}

impl Turn<'_> {
    /// Starts the task of `run`, whose activity is a plain task, without calling its plugin.
    pub(super) fn start_plain_task(&mut self, run: Ticket, uses: &Use) -> Result<(), Fault> {
        let mut input = String::new();
        self.has_read_volatile.set(false);
        self.write_properties(run, "", &uses.properties, &mut input)?;
        let plan = self.plan_plain_task_key(run, uses, &input)?;
        let input = self.open_values().store_value(Value::Inline(input.into()))?;
        let key = self.assign_key(run, plan)?;
        let ticket = self.instance.allocate_ticket();
        self.add_task(ticket, run, self.definition.info(uses).name.as_str().into(), input, key);
        Ok(())
    }

    fn plan_plain_task_key(&mut self, run: Ticket, uses: &Use, input: &str) -> Result<KeyPlan, Fault> {
        let base = self.get_request_key(run, 0);
        let info = self.definition.get_declared_info(uses);
        if info.ignores_key {
            return Ok(KeyPlan::from_untracked_key(base));
        }
        if self.has_read_volatile.get() {
            let mut frozen_input = String::new();
            self.freezes_volatile = true;
            let is_evaluated = self
                .write_properties(run, "", &uses.properties, &mut frozen_input)
                .is_ok();
            self.freezes_volatile = false;
            let content = if is_evaluated {
                self.describe_task(run, info, &frozen_input, &[])
            } else {
                None
            };
            return self.plan_key(run, base, content);
        }
        let has_own_ledger = self
            .instance
            .tree
            .get_run(run)
            .is_some_and(|run| run.extension.is_some());
        if self.find_key_scope(run) == run && !has_own_ledger {
            // Only an operator's retry can repeat it, so `reserve_faulted_task` records it if it faults.
            return Ok(KeyPlan::from_untracked_key(base));
        }
        self.plan_key(run, base, self.describe_task(run, info, input, &[]))
    }

    /// Returns the content by which a request of `owner` to the task `info` is compared, or `None` if it is not
    /// compared.
    fn describe_task(
        &self,
        owner: Ticket,
        info: &ActivityInfo,
        input: &str,
        volatile_properties: &[String],
    ) -> Option<RequestContent> {
        // Placeholders differ between runs, so they are compared by the name of their secret.
        let mut input = Cow::Borrowed(input);
        for secret in self.get_activity_use(owner).iter().flat_map(|uses| &uses.secrets) {
            input = input.replace(&self.derive_placeholder(owner, secret), secret).into();
        }
        let fingerprint = create_fingerprint(info, &input)?.exclude_volatile_properties(volatile_properties)?;
        Some(RequestContent::new(&info.name, fingerprint))
    }

    /// Reserves the key of a plain task that has faulted, unless that was done when it started.
    pub(super) fn reserve_faulted_task(&mut self, run: Ticket, task: Ticket) -> Result<(), Fault> {
        let (Some(NodeKind::Task(task)), Some(uses)) = (self.instance.tree.get_node(task), self.get_activity_use(run))
        else {
            return Ok(());
        };
        let (input, base) = (task.input.clone(), task.key.base);
        let info = self.definition.get_declared_info(uses);
        if info.ignores_key || self.find_key_scope(run) != run || self.find_reservation(run, base)?.is_some() {
            return Ok(());
        }
        let input = self.open_values().read_json(&input)?;
        let plan = self.plan_key(run, base, self.describe_task(run, info, &input, &[]))?;
        self.reserve_key(run, plan).map(drop)
    }

    /// Chooses the key of the task `name` that the composite `owner` starts.
    pub(super) fn plan_task_key(
        &mut self,
        owner: Ticket,
        base: WorkKey,
        name: &str,
        input: &Value,
        volatile_properties: &[String],
    ) -> Result<KeyPlan, Fault> {
        let plugin = self
            .get_activity_use(owner)
            .map(|uses| &self.definition.plugins[uses.plugin]);
        let info = plugin.and_then(|plugin| plugin.descriptor().activities.iter().find(|info| info.name == name));
        let Some(info) = info.filter(|info| !info.ignores_key) else {
            return Ok(KeyPlan::from_untracked_key(base));
        };
        let input = self.open_values().read_json(input)?;
        self.plan_key(
            owner,
            base,
            self.describe_task(owner, info, &input, volatile_properties),
        )
    }

    /// Counts a task or a request of `owner`, and reserves its key.
    pub(super) fn assign_key(&mut self, owner: Ticket, plan: KeyPlan) -> Result<AssignedKey, Fault> {
        if let Some(run) = self.instance.tree.get_run_mut(owner) {
            run.request_count += 1;
        }
        self.reserve_key(owner, plan)
    }

    /// Reserves the keys of the tasks that an interrupted composite launches again when it continues.
    pub(super) fn reserve_relaunched_tasks(&mut self, owner: Ticket) -> Result<(), Fault> {
        let tree = &self.instance.tree;
        let relaunched: Vec<Ticket> = tree
            .iter_waits(owner)
            .filter(|task| tree.unlaunched_tasks.contains(task))
            .collect();
        for ticket in relaunched {
            let Some(NodeKind::Task(task)) = self.instance.tree.get_node(ticket) else {
                continue;
            };
            let base = task.key.base;
            // The request is the one that was compared when the task was first started.
            let plan = self.plan_key(owner, base, None)?;
            let key = self.reserve_key(owner, plan)?;
            self.update_task(ticket, |task| task.key = key);
        }
        Ok(())
    }

    pub(super) fn add_task(&mut self, ticket: Ticket, owner: Ticket, name: Arc<str>, input: Value, key: AssignedKey) {
        let task = TaskNode {
            name,
            input,
            key,
            attempt_count: 0,
            crash_count: 0,
            pending_result: None,
        };
        self.instance
            .tree
            .insert_node(ticket, owner, NodeKind::Task(Box::new(task)));
    }

    /// Applies `update` to the task `ticket`. Returns `None` if `ticket` is not a task.
    fn update_task<T>(&mut self, ticket: Ticket, update: impl FnOnce(&mut TaskNode) -> T) -> Option<T> {
        self.instance.tree.update_node(ticket, |kind| match kind {
            NodeKind::Task(task) => Some(update(task)),
            _ => None,
        })?
    }

    /// Prevents this turn from launching new tasks, because the instance is waiting for a permit.
    pub fn postpone_tasks(&mut self) {
        self.may_launch_tasks = false;
    }

    /// Declares that a host restart has stopped every task that the snapshot lists as running. Each is launched again,
    /// unless its `crash_count` has reached [`POISON_AFTER`].
    pub fn recover_tasks(&mut self) {
        let now = self.now;
        for ticket in self.instance.tree.running_tasks.clone() {
            let Some(NodeKind::Task(task)) = self.instance.tree.get_node(ticket) else {
                continue;
            };
            if task.crash_count >= POISON_AFTER {
                self.update_task(ticket, |task| task.pending_result = Some((now, PendingResult::Poison)));
            } else {
                self.interrupted_tasks.push(ticket);
            }
        }
    }

    /// Resets the `crash_count` of each running task, because the host is shutting down gracefully.
    pub fn reset_crash_counts(&mut self) {
        for ticket in self.instance.tree.running_tasks.clone() {
            self.update_task(ticket, |task| task.crash_count = 0);
        }
    }

    /// Adds the interrupted tasks and the launchable new tasks to the effects.
    pub(super) fn launch_tasks(&mut self) {
        let tree = &self.instance.tree;
        let mut tickets = std::mem::take(&mut self.interrupted_tasks);
        tickets.retain(|task| tree.running_tasks.contains(task));
        if self.may_launch_tasks {
            let can_launch = |&task: &Ticket| !self.has_deferred_cancel(tree.get_owner(task));
            tickets.extend(tree.unlaunched_tasks.iter().copied().filter(can_launch));
        }
        for ticket in tickets {
            if let Some(task) = self.launch_task(ticket) {
                self.effects.tasks.push(task);
            }
        }
    }

    /// Increments the counters of the task `ticket`, so that they are durable before it runs, and describes the launch.
    fn launch_task(&mut self, ticket: Ticket) -> Option<Task> {
        let (name, input, attempt) = self.update_task(ticket, |task| {
            task.attempt_count += 1;
            task.crash_count += 1;
            let attempt = Attempt {
                idempotency_key: task.key.get_effective_key().to_string(),
                number: task.attempt_count,
            };
            (task.name.clone(), task.input.clone(), attempt)
        })?;
        let owner = self.instance.tree.get_owner(ticket);
        let step = &self.definition[self.instance.tree.get_run(owner)?.step];
        let uses = step.uses()?;
        let secrets = uses
            .secrets
            .iter()
            .map(|secret| (secret.clone(), self.derive_placeholder(owner, secret)))
            .collect();
        Some(Task {
            ticket,
            step: step.label().clone(),
            plugin: self.definition.plugins[uses.plugin].clone(),
            name,
            input: self.open_values().read_json(&input).ok()?,
            attempt,
            secrets,
        })
    }
}
