//! The connections of one cluster session. None is ever reopened: the outcome of a statement on a lost connection is
//! unknown, so the host starts a new session.

use super::connection::Connection;
use super::database::Database;
use super::lease::{self, LEASE_DURATION, RENEWAL_INTERVAL};
use super::locks;
use super::messages::{NotificationListener, WakeReason};
use crate::cluster_session::{Address, Peer};
use crate::error::{Error, Result};
use std::sync::{Arc, OnceLock};
use tokio::sync::Notify;
use tokio::time::timeout;

pub struct ConnectionSet {
    pub local_peer: Peer,
    pub reads: Arc<Connection>,
    pub commits: Connection,
    pub locks: Connection,
    pub lease: Connection,
    pub messages: Connection,
    pub listener: Arc<NotificationListener>,
    /// Notified when a blocked lock request of this host may have become grantable.
    pub lock_released: Arc<Notify>,
    close_cause: OnceLock<Error>,
}

impl ConnectionSet {
    /// Opens the connections, and acquires a lease for them.
    pub fn open(database: &Database) -> Result<Self> {
        let listener = Arc::new(NotificationListener::default());
        let lock_released = Arc::new(Notify::new());
        let local_address = Arc::new(OnceLock::new());

        let reads = Arc::new(database.open_connection()?);
        let commits = database.open_connection()?;
        let lease = database.open_connection()?;
        let messages = database.open_listening_connection({
            let listener = listener.clone();
            move |payload| listener.handle_notification(payload)
        })?;
        let locks = database.open_listening_connection({
            let lock_released = lock_released.clone();
            let local_address = local_address.clone();
            move |payload| {
                if let Some(&address) = local_address.get()
                    && locks::is_notification_for(payload, address)
                {
                    lock_released.notify_one();
                }
            }
        })?;
        // Leases, messages and locks need not survive a crash of the database, so they do not wait for a WAL flush.
        lease.run_script("SET synchronous_commit = off")?;
        messages.run_script("SET synchronous_commit = off; LISTEN wend")?;
        locks.run_script("SET synchronous_commit = off; LISTEN wend_locks")?;

        super::schema::read_schema_version(&lease)?;
        let local_peer = lease::acquire_lease(&lease, &[&reads, &commits, &locks, &lease, &messages])?;
        local_address.get_or_init(|| local_peer.address);
        Ok(Self {
            local_peer,
            reads,
            commits,
            locks,
            lease,
            messages,
            listener,
            lock_released,
            close_cause: OnceLock::new(),
        })
    }

    pub fn get_local_address(&self) -> Address {
        self.local_peer.address
    }

    fn list_connections(&self) -> [&Connection; 5] {
        [&self.reads, &self.commits, &self.locks, &self.lease, &self.messages]
    }

    /// Fails with the cause of the first [`close_connections`](Self::close_connections), if there has been one.
    pub fn check_connections_open(&self) -> Result<()> {
        match self.close_cause.get() {
            Some(cause) => Err(cause.clone()),
            None => Ok(()),
        }
    }

    /// Stores `cause` unless an earlier one is set, closes every connection, and wakes every waiter.
    pub fn close_connections(&self, cause: Error) {
        _ = self.close_cause.set(cause);
        for connection in self.list_connections() {
            connection.close_socket();
        }
        self.listener.wake_receiver(WakeReason::Messages);
        self.listener.membership_changed.notify_one();
    }

    /// Renews the lease periodically and after each membership change, until that fails or a connection closes.
    pub async fn run_renewal_loop(&self) -> Result<()> {
        while !self.list_connections().into_iter().any(Connection::is_closed) {
            self.check_connections_open()?;
            let renewal = lease::renew_lease(&self.lease, self.get_local_address());
            match timeout(LEASE_DURATION, renewal).await {
                Ok(result) => result?,
                Err(_) => return Err(lease::create_lease_error()),
            }
            self.listener.wake_receiver(WakeReason::LeaseRenewed);
            _ = timeout(RENEWAL_INTERVAL, self.listener.membership_changed.notified()).await;
        }
        Err(Error::Unavailable("a connection to PostgreSQL has been lost".into()))
    }
}
