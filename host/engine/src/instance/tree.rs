//! An instance's nodes, with indexes that are rebuilt on loading.
//!
//! A small tree is stored inline in the snapshot. A large tree is stored in data rows, one page each, and a turn
//! writes only the pages that it changed.

use super::data_overlay::{DataKey, DataOverlay};
use super::dequeued_message::{DequeuedMessage, MessageState};
use super::fault::UnhandledFault;
use super::node::{NO_OWNER, Node, NodeKind};
use super::run::{Run, RunExtension, RunState};
use crate::codec;
use crate::environment::{ReadError, TurnEnvironment};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use wend_sdk::{Ticket, Timestamp, Value};

/// The number of tickets in a page. A tree is paged from when it has more nodes than this until it has at most half.
const PAGE_LENGTH: u64 = 32;

const MAX_TICKET: Ticket = Ticket(u64::MAX);

#[derive(Default)]
pub struct Tree {
    nodes: BTreeMap<Ticket, Node>,
    /// `None` while the nodes are inline in the snapshot.
    pages: Option<Pages>,
    children: BTreeSet<(Ticket, Ticket)>,
    waits: BTreeMap<Ticket, BTreeSet<Ticket>>,
    receivers: BTreeSet<(Arc<str>, Ticket)>,
    variables: BTreeMap<(Ticket, Arc<str>), Ticket>,
    pub timers: BTreeSet<(Timestamp, Ticket)>,
    /// The tasks and requests that have a pending result, by its arrival time.
    pub pending_results: BTreeSet<(Timestamp, Ticket)>,
    pub unlaunched_tasks: BTreeSet<Ticket>,
    /// The launched tasks that have not returned a result.
    pub running_tasks: BTreeSet<Ticket>,
    pub blobs: BTreeSet<Ticket>,
    pub cancellable_requests: BTreeSet<Ticket>,
    /// Requests, other than calls whose callee is faulted with no live branch.
    live_requests: BTreeSet<Ticket>,
    /// Unhandled faults, oldest first.
    pub faults: BTreeSet<Ticket>,
    /// Unhandled faults, by the run that they have stopped.
    faults_by_owner: BTreeSet<(Ticket, Ticket)>,
    /// Dequeued messages, by the run that owns them.
    dequeued: BTreeSet<(Ticket, Ticket)>,
    /// Dequeued messages that wait for a receiver, by message number.
    pub redeliverable: BTreeSet<(u64, Ticket)>,
    /// Interrupted runs. Their waits are excluded from the indexes that drive event delivery and task launches.
    interrupted_runs: BTreeSet<Ticket>,
}

/// The page numbers of a paged tree.
#[derive(Default)]
struct Pages {
    stored: BTreeSet<u64>,
    dirty: BTreeSet<u64>,
}

/// Inserts `item` into `set` if `is_member` is true, and otherwise removes it.
fn set_membership<T: Ord>(set: &mut BTreeSet<T>, item: T, is_member: bool) {
    if is_member {
        set.insert(item);
    } else {
        set.remove(&item);
    }
}

/// Iterates over the tickets that `index` pairs with `key`, in ascending order.
fn iter_indexed_tickets<K: Ord + Clone>(
    index: &BTreeSet<(K, Ticket)>,
    key: K,
) -> impl DoubleEndedIterator<Item = Ticket> {
    index
        .range((key.clone(), NO_OWNER)..=(key, MAX_TICKET))
        .map(|&(_, ticket)| ticket)
}

impl Tree {
    /// Builds a tree from `inline_nodes`, or from the pages in `environment` if that is `None`.
    pub fn load_nodes(
        inline_nodes: Option<BTreeMap<Ticket, Node>>,
        environment: &dyn TurnEnvironment,
    ) -> Result<Self, ReadError> {
        let mut tree = Self::default();
        if let Some(nodes) = inline_nodes {
            for (ticket, node) in nodes {
                tree.insert_node(ticket, node.owner, node.kind);
            }
            return Ok(tree);
        }
        for (_, page) in environment.scan_rows(DataKey::NODE_PAGE_PREFIX)? {
            for (ticket, node) in codec::decode_record::<Vec<(Ticket, Node)>>(&page)? {
                tree.insert_node(ticket, node.owner, node.kind);
            }
        }
        tree.pages = Some(Pages {
            stored: tree.list_page_numbers(),
            ..Pages::default()
        });
        Ok(tree)
    }

    /// Returns the nodes to serialize in the snapshot, or `None` if the tree is paged.
    pub fn get_inline_nodes(&self) -> Option<&BTreeMap<Ticket, Node>> {
        self.pages.is_none().then_some(&self.nodes)
    }

    /// Switches between inline and paged storage if the node count requires it, and writes the dirty pages to `data`.
    pub fn save_pages(&mut self, data: &mut DataOverlay) {
        let node_count = self.nodes.len() as u64;
        if node_count <= PAGE_LENGTH / 2 {
            for page in self.pages.take().unwrap_or_default().stored {
                data.delete_record(DataKey::NodePage(page));
            }
            return;
        }
        if self.pages.is_none() && node_count > PAGE_LENGTH {
            self.pages = Some(Pages {
                dirty: self.list_page_numbers(),
                ..Pages::default()
            });
        }
        let Some(pages) = &mut self.pages else { return };
        for page in std::mem::take(&mut pages.dirty) {
            let tickets = Ticket(page * PAGE_LENGTH)..Ticket((page + 1) * PAGE_LENGTH);
            let nodes: Vec<_> = self.nodes.range(tickets).collect();
            if !nodes.is_empty() {
                pages.stored.insert(page);
                data.put_record(DataKey::NodePage(page), &nodes);
                continue;
            }
            let was_stored = pages.stored.remove(&page);
            if was_stored {
                data.delete_record(DataKey::NodePage(page));
            }
        }
    }

    fn list_page_numbers(&self) -> BTreeSet<u64> {
        self.nodes.keys().map(|ticket| ticket.0 / PAGE_LENGTH).collect()
    }

    fn mark_page_dirty(&mut self, ticket: Ticket) {
        if let Some(pages) = &mut self.pages {
            pages.dirty.insert(ticket.0 / PAGE_LENGTH);
        }
    }

    /// Adds `node` to the indexes if `is_present` is true, and otherwise removes it from them.
    fn update_indexes(&mut self, ticket: Ticket, node: &Node, is_present: bool) {
        self.mark_page_dirty(ticket);
        let owner = node.owner;
        match &node.kind {
            NodeKind::Run(run) => {
                set_membership(&mut self.interrupted_runs, ticket, is_present && run.is_interrupted());
                set_membership(&mut self.children, (owner, ticket), is_present);
            }
            NodeKind::Fault(_) => {
                set_membership(&mut self.faults, ticket, is_present);
                set_membership(&mut self.faults_by_owner, (owner, ticket), is_present);
            }
            NodeKind::Dequeued(message) => {
                let is_redeliverable = is_present && message.state == MessageState::Redeliverable;
                set_membership(&mut self.redeliverable, (message.number, ticket), is_redeliverable);
                set_membership(&mut self.dequeued, (owner, ticket), is_present);
            }
            NodeKind::Blob(_) => set_membership(&mut self.blobs, ticket, is_present),
            NodeKind::Variable(name, _) if is_present => {
                self.variables.insert((owner, name.clone()), ticket);
            }
            NodeKind::Variable(name, _) => {
                self.variables.remove(&(owner, name.clone()));
            }
            NodeKind::Timer(_)
            | NodeKind::CancelDeadline(_)
            | NodeKind::Receive(_)
            | NodeKind::Task(_)
            | NodeKind::Request(_)
            | NodeKind::SuppressedRequest => self.update_wait_indexes(ticket, node, is_present),
        }
    }

    fn update_wait_indexes(&mut self, ticket: Ticket, Node { owner, kind }: &Node, is_present: bool) {
        let is_deliverable = is_present && !self.interrupted_runs.contains(owner);
        match kind {
            NodeKind::Timer(deadline) | NodeKind::CancelDeadline(deadline) => {
                set_membership(&mut self.timers, (*deadline, ticket), is_deliverable);
            }
            NodeKind::Receive(queue) => set_membership(&mut self.receivers, (queue.clone(), ticket), is_deliverable),
            NodeKind::Task(task) if task.attempt_count == 0 => {
                set_membership(&mut self.unlaunched_tasks, ticket, is_deliverable);
            }
            NodeKind::Task(task) if task.pending_result.is_none() => {
                set_membership(&mut self.running_tasks, ticket, is_present);
            }
            NodeKind::Request(request) => {
                set_membership(
                    &mut self.cancellable_requests,
                    ticket,
                    is_present && request.is_cancellable,
                );
                set_membership(&mut self.live_requests, ticket, is_present && !request.is_callee_idle);
            }
            _ => {}
        }
        if let Some((arrived_at, _)) = kind.get_pending_result() {
            set_membership(&mut self.pending_results, (*arrived_at, ticket), is_deliverable);
        }
        let waits = self.waits.entry(*owner).or_default();
        set_membership(waits, ticket, is_present);
        if waits.is_empty() {
            self.waits.remove(owner);
        }
    }

    pub fn insert_node(&mut self, ticket: Ticket, owner: Ticket, kind: NodeKind) {
        let node = Node { owner, kind };
        self.update_indexes(ticket, &node, true);
        self.nodes.insert(ticket, node);
    }

    /// Removes the node `ticket`. Removing a run also removes its variables.
    pub fn remove_node(&mut self, ticket: Ticket) -> Option<Node> {
        let node = self.nodes.remove(&ticket)?;
        self.update_indexes(ticket, &node, false);
        if let NodeKind::Run(_) = node.kind {
            let variables: Vec<Ticket> = self.iter_variables(ticket).map(|(_, variable)| variable).collect();
            for variable in variables {
                self.remove_node(variable);
            }
        }
        Some(node)
    }

    /// Applies `update` to the node `ticket`, which must not be a run, and reindexes it.
    pub fn update_node<T>(&mut self, ticket: Ticket, update: impl FnOnce(&mut NodeKind) -> T) -> Option<T> {
        let mut node = self.nodes.remove(&ticket)?;
        self.update_indexes(ticket, &node, false);
        let result = update(&mut node.kind);
        self.insert_node(ticket, node.owner, node.kind);
        Some(result)
    }

    /// Sets the state of a run that enters or leaves [`RunState::Interrupted`], and reindexes its waits.
    pub fn set_run_state(&mut self, ticket: Ticket, state: RunState) {
        set_membership(
            &mut self.interrupted_runs,
            ticket,
            matches!(state, RunState::Interrupted(_)),
        );
        if let Some(run) = self.get_run_mut(ticket) {
            run.state = state;
        }
        let waits: Vec<Ticket> = self.iter_waits(ticket).collect();
        for wait in waits {
            self.update_node(wait, |_| ());
        }
    }

    /// Whether a timer, message, task or request can still produce an event.
    pub fn has_live_wait(&self) -> bool {
        let has_task = !self.running_tasks.is_empty() || !self.unlaunched_tasks.is_empty();
        let has_event_source =
            !self.timers.is_empty() || !self.receivers.is_empty() || !self.pending_results.is_empty();
        has_task || has_event_source || !self.live_requests.is_empty()
    }

    pub fn get_fault(&self, ticket: Ticket) -> Option<&UnhandledFault> {
        match self.get_node(ticket)? {
            NodeKind::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// Returns the unhandled faults that have stopped `run`.
    pub fn list_faults(&self, run: Ticket) -> Vec<Ticket> {
        iter_indexed_tickets(&self.faults_by_owner, run).collect()
    }

    /// Iterates over the dequeued messages that `run` owns, in dequeue order.
    pub fn iter_dequeued_messages(&self, run: Ticket) -> impl DoubleEndedIterator<Item = (Ticket, &DequeuedMessage)> {
        iter_indexed_tickets(&self.dequeued, run).filter_map(|ticket| match self.get_node(ticket)? {
            NodeKind::Dequeued(message) => Some((ticket, &**message)),
            _ => None,
        })
    }

    pub fn get_extension_mut(&mut self, ticket: Ticket) -> Option<&mut RunExtension> {
        self.get_run_mut(ticket).map(Run::get_extension_mut)
    }

    /// Whether `ticket` is the run `ancestor` or one of its descendants.
    pub fn is_within(&self, ticket: Ticket, ancestor: Ticket) -> bool {
        self.iter_lineage(ticket).any(|(run, _)| run == ancestor)
    }

    /// Whether the run `ticket` or one of its ancestors is shielded from cancellation.
    pub fn is_in_cleanup(&self, ticket: Ticket) -> bool {
        self.iter_lineage(ticket).any(|(_, run)| run.is_shielded)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &Node)> {
        self.nodes.iter().map(|(ticket, node)| (*ticket, node))
    }

    pub fn get_node(&self, ticket: Ticket) -> Option<&NodeKind> {
        self.nodes.get(&ticket).map(|node| &node.kind)
    }

    pub fn get_owner(&self, ticket: Ticket) -> Ticket {
        self.nodes.get(&ticket).map_or(NO_OWNER, |node| node.owner)
    }

    pub fn get_run(&self, ticket: Ticket) -> Option<&Run> {
        match self.get_node(ticket)? {
            NodeKind::Run(run) => Some(run),
            _ => None,
        }
    }

    pub fn get_run_mut(&mut self, ticket: Ticket) -> Option<&mut Run> {
        self.mark_page_dirty(ticket);
        match &mut self.nodes.get_mut(&ticket)?.kind {
            NodeKind::Run(run) => Some(run),
            _ => None,
        }
    }

    /// Iterates over the run `ticket` and its ancestors, innermost first.
    pub fn iter_lineage(&self, ticket: Ticket) -> impl Iterator<Item = (Ticket, &Run)> {
        let mut next_ticket = ticket;
        std::iter::from_fn(move || {
            let ticket = next_ticket;
            let node = self.nodes.get(&ticket)?;
            let NodeKind::Run(run) = &node.kind else { return None };
            next_ticket = node.owner;
            Some((ticket, &**run))
        })
    }

    /// Like [`iter_lineage`](Self::iter_lineage), but stops before the first run that is an undo.
    pub fn iter_lineage_below_undo(&self, ticket: Ticket) -> impl Iterator<Item = (Ticket, &Run)> {
        self.iter_lineage(ticket)
            .take_while(|(_, run)| run.undo_target.is_none())
    }

    /// Returns the runs among `ticket` and its ancestors that satisfy `predicate`, innermost first.
    pub fn filter_lineage(&self, ticket: Ticket, predicate: impl Fn(&Run) -> bool) -> Vec<Ticket> {
        let matches = self.iter_lineage(ticket).filter(|(_, run)| predicate(run));
        matches.map(|(ticket, _)| ticket).collect()
    }

    pub fn iter_children(&self, parent: Ticket) -> impl DoubleEndedIterator<Item = Ticket> {
        iter_indexed_tickets(&self.children, parent)
    }

    /// Iterates over the timers, receives, tasks and requests of the run `owner`.
    pub fn iter_waits(&self, owner: Ticket) -> impl ExactSizeIterator<Item = Ticket> {
        self.waits.get(&owner).map(BTreeSet::iter).unwrap_or_default().copied()
    }

    /// Whether a wait of the run `owner` satisfies `predicate`.
    pub fn has_wait(&self, owner: Ticket, predicate: impl Fn(&NodeKind) -> bool) -> bool {
        self.iter_waits(owner)
            .any(|wait| self.get_node(wait).is_some_and(&predicate))
    }

    /// Iterates over the runs that have waits, oldest first.
    pub fn iter_waiting_runs(&self) -> impl Iterator<Item = Ticket> {
        self.waits.keys().copied()
    }

    /// Whether `run` has neither children nor waits.
    pub fn is_leaf(&self, run: Ticket) -> bool {
        !self.waits.contains_key(&run) && self.iter_children(run).next().is_none()
    }

    /// Iterates over the waits on `queue`, oldest first.
    pub fn iter_receivers(&self, queue: &Arc<str>) -> impl Iterator<Item = Ticket> {
        iter_indexed_tickets(&self.receivers, queue.clone())
    }

    /// Returns the ticket and the value of the variable `name` in the run `scope`.
    pub fn get_variable(&self, scope: Ticket, name: &Arc<str>) -> Option<(Ticket, &Value)> {
        let ticket = *self.variables.get(&(scope, name.clone()))?;
        match self.get_node(ticket)? {
            NodeKind::Variable(_, value) => Some((ticket, value)),
            _ => None,
        }
    }

    /// Iterates over the name and the ticket of each variable in the run `scope`.
    pub fn iter_variables(&self, scope: Ticket) -> impl Iterator<Item = (&Arc<str>, Ticket)> {
        self.variables
            .range((scope, Arc::default())..)
            .take_while(move |((owner, _), _)| *owner == scope)
            .map(|((_, name), ticket)| (name, *ticket))
    }
}
