//! The synchronization primitives of group commit and locking. Test builds substitute primitives that a model checker
//! can schedule.

#[cfg(test)]
pub use super::model_check::primitives::{Condvar, Mutex, Stopwatch, ThreadId, get_thread_id};
#[cfg(not(test))]
pub use native::{Condvar, Mutex, Stopwatch, ThreadId, get_thread_id};

pub mod native {
    #[cfg(not(test))]
    use std::time::{Duration, Instant};

    pub use parking_lot::{Condvar, Mutex};
    pub use std::thread::ThreadId;

    pub fn get_thread_id() -> ThreadId {
        std::thread::current().id()
    }

    #[cfg(not(test))]
    pub struct Stopwatch(Instant);

    #[cfg(not(test))]
    impl Stopwatch {
        pub fn start() -> Self {
            Self(Instant::now())
        }

        pub fn has_reached(&self, limit: Duration) -> bool {
            self.0.elapsed() >= limit
        }
    }
}
