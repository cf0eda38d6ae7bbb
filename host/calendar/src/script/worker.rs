//! Runs an [`Engine`] on a dedicated thread.
//!
//! QuickJS cannot be interrupted inside some built-ins, such as `join` on a sparse array of length 2³² − 1, so its
//! interrupt handler cannot guarantee a timeout. A caller can abandon a thread, which also has a known stack size.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::tz::TimeZone;

use super::engine::Engine;
use super::limits::{EXECUTION_TIMEOUT, MAX_STACK_BYTES, describe_timeout};
use super::source::Source;
use crate::error::Error;

const THREAD_STACK_BYTES: usize = 8 * MAX_STACK_BYTES;

/// Longer than [`EXECUTION_TIMEOUT`], so that the engine's own error, which has a position, normally arrives first.
const RESPONSE_TIMEOUT: Duration = EXECUTION_TIMEOUT.saturating_mul(2);

/// The threads that exceeded [`RESPONSE_TIMEOUT`]. Their scripts are rejected until they exit, so that each script
/// occupies at most one thread.
static ABANDONED_THREADS: Mutex<Vec<AbandonedThread>> = Mutex::new(Vec::new());

struct AbandonedThread {
    source: Source,
    handle: JoinHandle<()>,
}

type Job = Box<dyn FnOnce(&Engine) + Send>;

/// A handle to an engine's thread, which exits when the handle is dropped.
pub(crate) struct Worker {
    job_sender: Sender<Job>,
    /// `None` after the thread has been abandoned.
    thread: Option<JoinHandle<()>>,
    source: Source,
}

impl Worker {
    /// Starts a thread that compiles `source` for `zone`, and waits for the result.
    pub(super) fn spawn_thread(source: &Source, zone: &TimeZone) -> Result<Self, Error> {
        let is_still_running = lock_abandoned_threads()
            .iter()
            .any(|thread| thread.source.code() == source.code());
        if is_still_running {
            return Err(Error::from_script_message(describe_timeout()));
        }
        let (job_sender, job_receiver) = mpsc::channel();
        let (startup_sender, startup_receiver) = mpsc::channel();
        let thread_source = source.clone();
        let thread_zone = zone.clone();
        let thread = thread::Builder::new()
            .name("wend-script".to_owned())
            .stack_size(THREAD_STACK_BYTES)
            .spawn(move || run_engine(&thread_source, &thread_zone, &startup_sender, job_receiver))
            .map_err(|error| Error::from_script_message(format!("cannot start the engine's thread: {error}")))?;
        let mut worker = Self {
            job_sender,
            thread: Some(thread),
            source: source.clone(),
        };
        worker.wait_for_response(&startup_receiver)?;
        Ok(worker)
    }

    /// Runs `job` on the engine's thread, and waits up to [`RESPONSE_TIMEOUT`] for its result.
    pub(super) fn run_job<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Engine) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (response_sender, response_receiver) = mpsc::channel();
        // If the thread has exited, `response_sender` is dropped, and `wait_for_response` reports that.
        _ = self
            .job_sender
            .send(Box::new(move |engine| _ = response_sender.send(job(engine))));
        self.wait_for_response(&response_receiver)
    }

    fn wait_for_response<T>(&mut self, receiver: &Receiver<Result<T, Error>>) -> Result<T, Error> {
        match receiver.recv_timeout(RESPONSE_TIMEOUT) {
            Ok(response) => response,
            Err(RecvTimeoutError::Disconnected) => Err(Error::from_script_message("the JavaScript engine stopped")),
            Err(RecvTimeoutError::Timeout) => {
                if let Some(handle) = self.thread.take() {
                    let source = self.source.clone();
                    lock_abandoned_threads().push(AbandonedThread { source, handle });
                }
                Err(Error::from_script_message(describe_timeout()))
            }
        }
    }
}

/// Compiles `source`, sends the result to `startup_sender`, and runs `jobs` until their sender is dropped.
fn run_engine(source: &Source, zone: &TimeZone, startup_sender: &Sender<Result<(), Error>>, jobs: Receiver<Job>) {
    match Engine::new(source, zone) {
        Ok(engine) => {
            _ = startup_sender.send(Ok(()));
            for job in jobs {
                job(&engine);
            }
        }
        Err(error) => _ = startup_sender.send(Err(error)),
    }
}

/// Locks [`ABANDONED_THREADS`], and removes the threads that have exited.
fn lock_abandoned_threads() -> MutexGuard<'static, Vec<AbandonedThread>> {
    let mut threads = ABANDONED_THREADS.lock().unwrap_or_else(PoisonError::into_inner);
    threads.retain(|thread| !thread.handle.is_finished());
    threads
}
