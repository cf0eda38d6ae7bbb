//! The test build's versions of the primitives in `storage::sync`. One that is created inside [`check_model`] is
//! scheduled by Shuttle. Any other is native, so that the crate's other tests are unaffected.

use crate::storage::sync::native;
use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

const SEED: u64 = 16;
const ITERATIONS_PER_SCHEDULER: usize = 500;
/// The PCT scheduler targets bugs that need up to this many ordering constraints.
const MAX_BUG_DEPTH: usize = 4;
const STACK_BYTES: usize = 1 << 20;

thread_local! {
    /// Shuttle runs all threads of a model as coroutines on the test's own thread.
    static IS_MODEL_RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `model` under seeded random and PCT schedules, and panics if any execution panics or deadlocks.
pub fn check_model(model: impl Fn() + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    config.stack_size = STACK_BYTES;
    let model = Arc::new(model);
    let model_copy = model.clone();
    IS_MODEL_RUNNING.set(true);
    let random_scheduler = RandomScheduler::new_from_seed(SEED, ITERATIONS_PER_SCHEDULER);
    shuttle::Runner::new(random_scheduler, config.clone()).run(move || model());
    let pct_scheduler = PctScheduler::new_from_seed(SEED, MAX_BUG_DEPTH, ITERATIONS_PER_SCHEDULER);
    shuttle::Runner::new(pct_scheduler, config).run(move || model_copy());
    IS_MODEL_RUNNING.set(false);
}

#[derive(Clone, Copy, PartialEq)]
pub enum ThreadId {
    Native(native::ThreadId),
    Model(shuttle::thread::ThreadId),
}

pub fn get_thread_id() -> ThreadId {
    if IS_MODEL_RUNNING.get() {
        ThreadId::Model(shuttle::thread::current().id())
    } else {
        ThreadId::Native(native::get_thread_id())
    }
}

pub struct Stopwatch;

impl Stopwatch {
    pub fn start() -> Self {
        Self
    }

    /// In a model, the scheduler chooses the result. Elsewhere no time passes, so that the simulation is deterministic.
    pub fn has_reached(&self, _: Duration) -> bool {
        IS_MODEL_RUNNING.get() && thread_rng().gen_ratio(1, 4)
    }
}

pub enum Mutex<T> {
    Native(native::Mutex<T>),
    Model(shuttle::sync::Mutex<T>),
}

pub enum MutexGuard<'a, T> {
    Native(parking_lot::MutexGuard<'a, T>),
    /// It is `None` only during a wait on a condition variable.
    Model(Option<shuttle::sync::MutexGuard<'a, T>>, &'a shuttle::sync::Mutex<T>),
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        if IS_MODEL_RUNNING.get() {
            Self::Model(shuttle::sync::Mutex::new(value))
        } else {
            Self::Native(native::Mutex::new(value))
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        match self {
            Self::Native(mutex) => MutexGuard::Native(mutex.lock()),
            Self::Model(mutex) => MutexGuard::Model(Some(mutex.lock().unwrap_or_else(PoisonError::into_inner)), mutex),
        }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Native(guard) => guard,
            Self::Model(guard, _) => guard.as_ref().expect("the mutex is locked"),
        }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Native(guard) => guard,
            Self::Model(guard, _) => guard.as_mut().expect("the mutex is locked"),
        }
    }
}

pub struct Condvar {
    native: native::Condvar,
    model: Option<shuttle::sync::Condvar>,
}

impl Condvar {
    pub fn new() -> Self {
        Self {
            native: native::Condvar::new(),
            model: IS_MODEL_RUNNING.get().then(shuttle::sync::Condvar::new),
        }
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<T>, condition: impl FnMut(&mut T) -> bool) {
        match guard {
            MutexGuard::Native(guard) => self.native.wait_while(guard, condition),
            MutexGuard::Model(guard, _) => {
                let condvar = self
                    .model
                    .as_ref()
                    .expect("the condition variable belongs to the model");
                let result = condvar.wait_while(guard.take().expect("the mutex is locked"), condition);
                *guard = Some(result.unwrap_or_else(PoisonError::into_inner));
            }
        }
    }

    /// In a model, the timeout expires after the other threads have run for an arbitrary number of steps.
    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<T>,
        mut condition: impl FnMut(&mut T) -> bool,
        timeout: Duration,
    ) {
        if !condition(guard) {
            return;
        }
        match guard {
            MutexGuard::Native(guard) => _ = self.native.wait_while_for(guard, condition, timeout),
            MutexGuard::Model(guard, mutex) => {
                *guard = None;
                shuttle::thread::yield_now();
                *guard = Some(mutex.lock().unwrap_or_else(PoisonError::into_inner));
            }
        }
    }

    pub fn notify_one(&self) {
        match &self.model {
            Some(condvar) => condvar.notify_one(),
            None => _ = self.native.notify_one(),
        }
    }

    pub fn notify_all(&self) {
        match &self.model {
            Some(condvar) => condvar.notify_all(),
            None => _ = self.native.notify_all(),
        }
    }
}
