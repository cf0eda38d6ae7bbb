//! Messages between hosts, and the notifications that wake their recipients.
//!
//! The payload of a notification lists the addresses that have messages, or is empty if hosts or shards have changed.
//! A commit sends no notification, because PostgreSQL serializes notifying transactions, including their WAL flush.

use super::connection::{Connection, Parameters, read_column};
use super::rows::decode_rows;
use crate::cluster_session::{Address, ClusterMessage, RPC_TIMEOUT};
use crate::error::Result;
use crate::scan::Scan;
use crate::store::Row;
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::sync::{Notify, mpsc, oneshot};

const MAX_COMMANDS_PER_STATEMENT: usize = 256;

const SEND_MESSAGES: &str = "
    WITH sent AS (INSERT INTO wend_mail (address, message) SELECT * FROM unnest($1::integer[], $2::bytea[]))
    SELECT pg_notify('wend', $3)";

/// An evicted host receives nothing, because another host may own its shards.
const RECEIVE_MESSAGES: &str = "
    WITH fence AS (SELECT FROM wend_hosts WHERE address = $1 FOR KEY SHARE),
    received AS (DELETE FROM wend_mail WHERE address = ANY($2) AND EXISTS (SELECT FROM fence) RETURNING *)
    SELECT key, coalesce(message, (SELECT value FROM wend_rows WHERE key = received.key)) FROM received
    WHERE key IS NOT NULL OR sent > now() - make_interval(secs => $3) ORDER BY number";

const RECOVER_PUBLISHED_ROWS: &str = "
    WITH fence AS (SELECT FROM wend_hosts WHERE address = $1 FOR KEY SHARE),
    dropped AS (DELETE FROM wend_mail WHERE address = ANY($2) AND key IS NOT NULL AND EXISTS (SELECT FROM fence))
    SELECT key, value FROM wend_rows WHERE key >= $3 AND key < $4 ORDER BY key";

pub enum SendCommand {
    Message {
        recipient: Address,
        payload: Vec<u8>,
    },
    /// Notifies this address of messages that a commit has inserted.
    Notify(Address),
    /// Receives a response once all earlier commands have been executed.
    Flush(oneshot::Sender<()>),
}

/// The cause of a wake-up. If several are pending, the greatest is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WakeReason {
    Messages,
    LeaseRenewed,
}

/// Passes notifications to the thread that waits for messages.
#[derive(Default)]
pub struct NotificationListener {
    /// The addresses whose messages this host receives.
    subscriptions: Mutex<BTreeSet<Address>>,
    pending_reason: Mutex<Option<WakeReason>>,
    reason_changed: Condvar,
    /// Notified when hosts or shards have changed.
    pub membership_changed: Notify,
}

impl NotificationListener {
    pub fn handle_notification(&self, payload: &str) {
        if payload.is_empty() {
            self.membership_changed.notify_one();
            return;
        }
        let mut addresses = payload.split(' ').filter_map(|address| address.parse().ok());
        if addresses.any(|address| self.is_subscribed(Address(address))) {
            self.wake_receiver(WakeReason::Messages);
        }
    }

    pub fn is_subscribed(&self, address: Address) -> bool {
        self.subscriptions.lock().contains(&address)
    }

    pub fn wake_receiver(&self, reason: WakeReason) {
        let mut pending_reason = self.pending_reason.lock();
        *pending_reason = Option::max(*pending_reason, Some(reason));
        drop(pending_reason);
        self.reason_changed.notify_one();
    }

    /// Blocks until a wake-up is pending, and consumes it. Returns `None` after `timeout`.
    pub fn wait_for_wake(&self, timeout: Duration) -> Option<WakeReason> {
        let mut pending_reason = self.pending_reason.lock();
        self.reason_changed
            .wait_while_for(&mut pending_reason, |reason| reason.is_none(), timeout);
        pending_reason.take()
    }
}

/// Executes the commands of `queue` in batches, until a statement fails.
pub async fn run_send_loop(connection: &Connection, mut queue: mpsc::UnboundedReceiver<SendCommand>) -> Result<()> {
    let mut commands = Vec::new();
    while queue.recv_many(&mut commands, MAX_COMMANDS_PER_STATEMENT).await > 0 {
        let mut recipients = Vec::new();
        let mut payloads = Vec::new();
        let mut notified_addresses = BTreeSet::new();
        let mut flush_responses = Vec::new();
        for command in commands.drain(..) {
            match command {
                SendCommand::Message { recipient, payload } => {
                    recipients.push(recipient.0);
                    payloads.push(payload);
                    notified_addresses.insert(recipient);
                }
                SendCommand::Notify(address) => _ = notified_addresses.insert(address),
                SendCommand::Flush(response) => flush_responses.push(response),
            }
        }
        let address_texts: Vec<String> = notified_addresses.iter().map(|address| address.0.to_string()).collect();
        let parameters: &Parameters = &[&recipients, &payloads, &address_texts.join(" ")];
        connection.run_query(SEND_MESSAGES, parameters).await?;
        for response in flush_responses {
            _ = response.send(());
        }
    }
    Ok(())
}

fn list_shard_addresses(shards: &[u8]) -> Vec<i32> {
    shards.iter().map(|&shard| Address::from_shard(shard).0).collect()
}

/// Removes and returns the messages for `host` and `shards`, and subscribes `listener` to the same addresses.
pub fn receive_messages(
    connection: &Connection,
    listener: &NotificationListener,
    host: Address,
    shards: &[u8],
) -> Result<Vec<ClusterMessage>> {
    let mut addresses = list_shard_addresses(shards);
    addresses.push(host.0);
    *listener.subscriptions.lock() = addresses.iter().copied().map(Address).collect();
    let mut messages = Vec::new();
    for row in connection.run_blocking_query(RECEIVE_MESSAGES, &[&host.0, &addresses, &RPC_TIMEOUT.as_secs_f64()])? {
        match (read_column(&row, 0)?, read_column(&row, 1)?) {
            (Some(key), Some(value)) => messages.push(ClusterMessage::Row((key, value))),
            (None, Some(payload)) => messages.push(ClusterMessage::Payload(payload)),
            // The row was deleted after it was published.
            (_, None) => {}
        }
    }
    Ok(messages)
}

pub fn recover_published_rows(connection: &Connection, host: Address, shards: &[u8], range: &Scan) -> Result<Vec<Row>> {
    let parameters: &Parameters = &[&host.0, &list_shard_addresses(shards), &range.from, &range.to];
    decode_rows(&connection.run_blocking_query(RECOVER_PUBLISHED_ROWS, parameters)?)
}
