//! The thread that increments wasmtime's epoch, which interrupts running guests so that their limits are checked.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::Thread;
use std::time::Duration;
use wasmtime::Engine;

pub const TICK_INTERVAL: Duration = Duration::from_millis(5);
/// The thread considers parking only once in this many ticks, so that a busy host rarely has to unpark it.
const TICKS_PER_IDLE_CHECK: usize = 100;

pub struct EpochTicker {
    engine: Engine,
    thread: OnceLock<Thread>,
    guard_count: AtomicUsize,
    /// Set before the thread reads `guard_count`, so that either it sees a new guard or `start_ticking` unparks it.
    is_parking: AtomicBool,
}

/// Prevents the ticker's thread from parking.
pub struct TickerGuard(&'static EpochTicker);

impl EpochTicker {
    pub fn new(engine: Engine) -> Self {
        Self {
            engine,
            thread: OnceLock::new(),
            guard_count: AtomicUsize::new(0),
            is_parking: AtomicBool::new(false),
        }
    }

    /// Ensures that the epoch advances until the returned guard is dropped.
    pub fn start_epoch_ticks(&'static self) -> TickerGuard {
        self.guard_count.fetch_add(1, SeqCst);
        let thread = self
            .thread
            .get_or_init(|| std::thread::spawn(|| self.run_tick_loop()).thread().clone());
        if self.is_parking.load(SeqCst) {
            thread.unpark();
        }
        TickerGuard(self)
    }

    fn run_tick_loop(&self) {
        loop {
            for _ in 0..TICKS_PER_IDLE_CHECK {
                std::thread::sleep(TICK_INTERVAL);
                self.engine.increment_epoch();
            }
            self.is_parking.store(true, SeqCst);
            if self.guard_count.load(SeqCst) == 0 {
                std::thread::park();
            }
            self.is_parking.store(false, SeqCst);
        }
    }
}

impl Drop for TickerGuard {
    fn drop(&mut self) {
        self.0.guard_count.fetch_sub(1, SeqCst);
    }
}
