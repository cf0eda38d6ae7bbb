//! Locks between hosts, as a FIFO queue per resource in the table `wend_locks`.
//!
//! A lock belongs to a lease rather than to a connection, as an advisory lock would. So the lease check of a commit
//! also covers its locks, and one connection serves any number of waiters. Requests and releases are batched into one
//! call of `wend_update_locks`, which `schema/2.sql` defines. A blocked request is repeated after each notification.

use super::connection::{Connection, Parameters, read_column};
use crate::cluster_session::Address;
use crate::error::Result;
use crate::lock::{Lock, LockMode, LockTicket};
use std::collections::HashSet;
use tokio::sync::{Notify, mpsc, oneshot};

/// It bounds the advisory locks that one statement takes, which share a fixed-size table of the server.
const MAX_COMMANDS_PER_STATEMENT: usize = 128;

const UPDATE_LOCKS: &str = "SELECT * FROM wend_update_locks($1, $2, $3, $4, $5)";

pub enum LockCommand {
    Acquire(LockRequest),
    Release(LockTicket, Lock),
}

pub struct LockRequest {
    pub ticket: LockTicket,
    pub locks: Vec<Lock>,
    pub on_conflict: ConflictPolicy,
    pub response: oneshot::Sender<LockResponse>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ConflictPolicy {
    Wait,
    Report,
}

#[derive(PartialEq)]
pub enum LockResponse {
    Granted,
    /// The request remains queued until the caller releases its locks.
    Blocked,
}

/// The array arguments of `wend_update_locks`, with one element for each lock.
#[derive(Default)]
struct LockUpdates {
    ids: Vec<i64>,
    tickets: Vec<i64>,
    exclusive_flags: Vec<bool>,
    release_flags: Vec<bool>,
}

impl LockUpdates {
    fn add_request(&mut self, request: &LockRequest) {
        for &lock in &request.locks {
            self.push_lock(request.ticket, lock);
            self.release_flags.push(false);
        }
    }

    fn add_release(&mut self, ticket: LockTicket, lock: Lock) {
        self.push_lock(ticket, lock);
        self.release_flags.push(true);
    }

    fn push_lock(&mut self, ticket: LockTicket, lock: Lock) {
        self.ids.push(lock.id.0.cast_signed());
        self.tickets.push(ticket.0.cast_signed());
        self.exclusive_flags.push(lock.mode == LockMode::Exclusive);
    }

    /// Applies the updates for `host`, and returns the tickets of the requests that are blocked.
    async fn apply_updates(&self, connection: &Connection, host: Address) -> Result<HashSet<LockTicket>> {
        if self.ids.is_empty() {
            return Ok(HashSet::new());
        }
        let parameters: &Parameters = &[
            &host.0,
            &self.ids,
            &self.tickets,
            &self.exclusive_flags,
            &self.release_flags,
        ];
        let mut blocked_tickets = HashSet::new();
        for row in connection.run_query(UPDATE_LOCKS, parameters).await? {
            let ticket: i64 = read_column(&row, 0)?;
            blocked_tickets.insert(LockTicket(ticket.cast_unsigned()));
        }
        Ok(blocked_tickets)
    }
}

/// Whether the notification `payload` on the channel `wend_locks` concerns `host`. An empty one concerns every host.
pub fn is_notification_for(payload: &str, host: Address) -> bool {
    payload.is_empty() || payload.parse() == Ok(host.0)
}

/// Executes `commands` until a statement fails. `lock_released` is notified when a blocked request may be grantable.
pub async fn run_lock_loop(
    connection: &Connection,
    host: Address,
    mut commands: mpsc::UnboundedReceiver<LockCommand>,
    lock_released: &Notify,
) -> Result<()> {
    let mut blocked_requests = Vec::new();
    loop {
        let mut new_commands = Vec::new();
        let mut requests = Vec::new();
        tokio::select! {
            command_count = commands.recv_many(&mut new_commands, MAX_COMMANDS_PER_STATEMENT) => {
                if command_count == 0 {
                    return Ok(());
                }
            }
            () = lock_released.notified() => requests.append(&mut blocked_requests),
        }

        let mut updates = LockUpdates::default();
        for command in new_commands {
            match command {
                LockCommand::Acquire(request) => requests.push(request),
                LockCommand::Release(ticket, lock) => updates.add_release(ticket, lock),
            }
        }
        for request in &requests {
            updates.add_request(request);
        }
        let blocked_tickets = updates.apply_updates(connection, host).await?;

        for request in requests {
            if !blocked_tickets.contains(&request.ticket) {
                _ = request.response.send(LockResponse::Granted);
            } else if request.on_conflict == ConflictPolicy::Report {
                _ = request.response.send(LockResponse::Blocked);
            } else {
                blocked_requests.push(request);
            }
        }
    }
}
