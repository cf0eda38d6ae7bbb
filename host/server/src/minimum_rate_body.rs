//! A request body with an idle timeout and a minimum transfer rate.

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::time::{Instant, Sleep, sleep};

const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_BYTES_PER_SECOND: f64 = 16_384.0;

/// Fails with [`io::ErrorKind::TimedOut`] if `body` is idle for [`IDLE_TIMEOUT`], or averages less than
/// [`MIN_BYTES_PER_SECOND`].
pub struct MinimumRateBody {
    body: Incoming,
    /// Created when `body` first returns `Pending`, so that an already buffered body allocates no timer.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl MinimumRateBody {
    pub fn new(body: Incoming) -> Self {
        Self { body, deadline: None }
    }

    /// Extends the deadline by the time that `byte_count` bytes take at the minimum rate, to at most [`IDLE_TIMEOUT`]
    /// from now.
    fn extend_deadline(&mut self, byte_count: usize) {
        let Some(deadline) = &mut self.deadline else {
            return;
        };
        let extension = Duration::from_secs_f64(byte_count as f64 / MIN_BYTES_PER_SECOND);
        let new_deadline = (deadline.deadline() + extension).min(Instant::now() + IDLE_TIMEOUT);
        deadline.as_mut().reset(new_deadline);
    }

    fn poll_timeout(&mut self, context: &mut Context) -> Poll<io::Error> {
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(IDLE_TIMEOUT)));
        ready!(deadline.as_mut().poll(context));
        let message =
            format!("request body timed out: idle for {IDLE_TIMEOUT:?} or below {MIN_BYTES_PER_SECOND} bytes/s");
        Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, message))
    }
}

impl Body for MinimumRateBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match Pin::new(&mut self.body).poll_frame(context) {
            Poll::Ready(Some(Ok(frame))) => {
                self.extend_deadline(frame.data_ref().map_or(0, Bytes::len));
                Poll::Ready(Some(Ok(frame)))
            }
            Poll::Ready(Some(Err(error))) => Poll::Ready(Some(Err(io::Error::other(error)))),
            Poll::Ready(None) => Poll::Ready(None),
            Poll::Pending => {
                let error = ready!(self.poll_timeout(context));
                Poll::Ready(Some(Err(error)))
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
