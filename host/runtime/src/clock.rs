use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use wend_sdk::{Duration, Timestamp};

/// A host's source of the current time.
pub trait Clock: Send + Sync + 'static {
    /// The current time. It may jump in either direction.
    fn now(&self) -> Timestamp;

    /// Called when an instance has used a whole turn's budget and has more steps to run.
    fn busy(&self) {}
}

/// The operating system's wall clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        jiff::Timestamp::now().into()
    }
}

/// A clock that changes only when it is set or advanced. Its clones share one time.
///
/// A turn that uses its whole budget takes a millisecond, so that a loop which never waits still meets its timeout.
#[derive(Clone, Debug)]
pub struct VirtualClock(Arc<AtomicI64>);

impl VirtualClock {
    /// A clock whose time is `now`.
    pub fn at(now: Timestamp) -> Self {
        Self(Arc::new(AtomicI64::new(now.0)))
    }

    /// Sets the time to `now`.
    pub fn set(&self, now: Timestamp) {
        self.0.store(now.0, SeqCst);
    }

    /// Advances the time by `duration`.
    pub fn advance(&self, duration: Duration) {
        self.set(self.now() + duration);
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.load(SeqCst))
    }

    fn busy(&self) {
        self.advance(Duration::from_millis(1));
    }
}
