//! Blocks a thread on a future of the PostgreSQL driver.

use crate::error::{Error, Result};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// The maximum duration of one statement or one wait for locks.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

struct ThreadWaker(Thread);

impl Wake for ThreadWaker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks on `future`, which must not need a runtime. Unlike tokio's `block_on`, it may be called inside a runtime.
pub fn block_on_future<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let waker = Waker::from(Arc::new(ThreadWaker(std::thread::current())));
    let deadline = Instant::now() + RESPONSE_TIMEOUT;
    let mut future = std::pin::pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        let Some(remaining_time) = deadline.checked_duration_since(Instant::now()) else {
            return Err(Error::Unavailable(format!(
                "a PostgreSQL request timed out after {RESPONSE_TIMEOUT:?}"
            )));
        };
        std::thread::park_timeout(remaining_time);
    }
}
