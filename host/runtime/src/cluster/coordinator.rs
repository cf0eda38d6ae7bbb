//! One host's share of the shards, and its incoming messages. No method waits for a notification.

use crate::model::{OutboxEntry, Result, get_shard};
use crate::scheduler::Driver;
use crate::storage::{KeyKind, StoreKey};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wend_store::{Address, ClusterMessage, ClusterSession, Peer, Row, SHARD_COUNT};

/// How long running tasks may continue when their shard moves to a host that has joined.
const REBALANCE_GRACE: Duration = Duration::from_secs(3);

pub struct ShardCoordinator<'a, D> {
    pub driver: &'a D,
    pub session: &'a Arc<dyn ClusterSession>,
}

impl<D: Driver> ShardCoordinator<'_, D> {
    /// Announces that this host takes work, and claims as much of its share as has no owner.
    pub fn start_accepting_shards(&self, now: Instant) -> Result<()> {
        self.session.set_accepts_shards(true)?;
        self.rebalance_shards(now)
    }

    /// Claims shards, or starts handing some over, to approach this host's share.
    pub fn rebalance_shards(&self, now: Instant) -> Result<()> {
        let share = compute_share(self.session.get_local_peer().address, &self.session.list_peers()?);
        let owned_count = self.list_owned_shards().len();
        if owned_count > share {
            self.begin_handover(owned_count - share, now.checked_add(REBALANCE_GRACE));
        } else if owned_count < share {
            self.claim_shards(share - owned_count)?;
        }
        Ok(())
    }

    fn claim_shards(&self, count: usize) -> Result<()> {
        let shards = self.session.claim_shards(count)?;
        if shards.is_empty() {
            return Ok(());
        }
        let rows = self
            .session
            .recover_published_rows(&shards, &KeyKind::OutboxMessage.to_scan())?;
        let mut messages: Vec<_> = rows.into_iter().filter_map(|row| self.decode_outbox_row(row)).collect();
        messages.retain(|entry| shards.contains(&get_shard(&entry.recipient)));
        self.driver
            .update_state(|state| state.acquire_shards(&shards, messages));
        Ok(())
    }

    /// Announces that this host takes no more work, and starts handing over every shard. Tasks are aborted at
    /// `abort_at`.
    pub fn stop_accepting_shards(&self, abort_at: Option<Instant>) -> Result<()> {
        self.session.set_accepts_shards(false)?;
        self.begin_handover(SHARD_COUNT, abort_at);
        Ok(())
    }

    fn begin_handover(&self, count: usize, abort_at: Option<Instant>) {
        self.driver.update_state(|state| state.begin_handover(count, abort_at));
        let owned_shards = self.list_owned_shards();
        let is_local = |id: &str| owned_shards.binary_search(&get_shard(id)).is_ok();
        self.driver.get_scheduler().watchers.cancel_remote_waits(is_local);
    }

    /// Releases the draining shards that have no work in progress.
    pub fn continue_handover(&self, now: Instant) -> Result<()> {
        let drained_shards = self.driver.update_state(|state| state.continue_handover(now));
        if !drained_shards.is_empty() {
            self.session.release_shards(&drained_shards)?;
        }
        Ok(())
    }

    /// Passes the outbox messages and timers of the owned shards to the scheduler, and returns the RPC payloads.
    pub fn receive_messages(&self) -> Result<Vec<Vec<u8>>> {
        let mut outbox_messages = Vec::new();
        let mut deadlines = Vec::new();
        let mut rpc_payloads = Vec::new();
        for message in self.session.receive_messages(&self.list_owned_shards())? {
            match message {
                ClusterMessage::Payload(payload) => rpc_payloads.push(payload),
                ClusterMessage::Row(row) => match StoreKey::decode(&row.0) {
                    Ok(StoreKey::Timer(deadline, _)) => deadlines.push(deadline),
                    _ => outbox_messages.extend(self.decode_outbox_row(row)),
                },
            }
        }
        self.driver.update_state(|state| {
            state.deliver_messages(outbox_messages);
            if let Some(earliest) = deadlines.into_iter().min() {
                state.notify_deadline(earliest);
            }
        });
        Ok(rpc_payloads)
    }

    fn decode_outbox_row(&self, (key, row): Row) -> Option<OutboxEntry> {
        self.driver
            .get_scheduler()
            .runtime
            .transactions
            .observe_message_key(&key);
        OutboxEntry::decode_row(key, &row)
    }

    fn list_owned_shards(&self) -> Vec<u8> {
        self.driver.get_scheduler().state.lock().list_owned_shards()
    }
}

/// How many shards `host` should own. The shares of the working hosts sum to all shards, and differ by at most one.
fn compute_share(host: Address, peers: &[Peer]) -> usize {
    let working_peers: Vec<_> = peers.iter().filter(|peer| peer.accepts_shards).collect();
    let Some(rank) = working_peers.iter().position(|peer| peer.address == host) else {
        return 0;
    };
    SHARD_COUNT / working_peers.len() + usize::from(rank < SHARD_COUNT % working_peers.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_every_shard_evenly() {
        for working_count in 1..=255 {
            let create_peer = |writer: u8| Peer {
                address: Address(300 + i32::from(writer)),
                writer_id: writer,
                accepts_shards: writer > 0,
            };
            let peers: Vec<_> = (0..=working_count).map(create_peer).collect();
            let shares: Vec<_> = peers.iter().map(|peer| compute_share(peer.address, &peers)).collect();
            assert_eq!(shares[0], 0);
            assert_eq!(shares.iter().sum::<usize>(), SHARD_COUNT);
            assert!(shares[1..].iter().all(|share| share.abs_diff(shares[1]) <= 1));
        }
    }
}
