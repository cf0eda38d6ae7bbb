//! A task as a future whose output is an input for its instance.

use crate::context::RuntimeContext;
use crate::executor::begin_task;
use crate::instance::{FinishedTask, Input};
use crate::scheduler::state::action::TaskJob;
use futures_util::FutureExt;
use futures_util::future::{AbortRegistration, Abortable, BoxFuture};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use wend_engine::{TaskExecution, TaskOutput};
use wend_sdk::Ticket;

pub struct RunningTask {
    runtime: Arc<RuntimeContext>,
    instance_id: Arc<str>,
    ticket: Ticket,
    future: Abortable<BoxFuture<'static, TaskOutput>>,
}

impl RunningTask {
    pub fn new(
        runtime: &Arc<RuntimeContext>,
        instance_id: Arc<str>,
        ticket: Ticket,
        future: BoxFuture<'static, TaskOutput>,
        abort_registration: AbortRegistration,
    ) -> Self {
        Self {
            runtime: runtime.clone(),
            instance_id,
            ticket,
            future: Abortable::new(future, abort_registration),
        }
    }

    /// Starts the task of `job` for a multi-threaded tokio runtime.
    pub fn start_task(runtime: &Arc<RuntimeContext>, job: TaskJob) -> Self {
        let ticket = job.task.ticket;
        let future = match begin_task(runtime, &job.instance_id, job.task, None) {
            TaskExecution::Async(future) => future,
            TaskExecution::Blocking(work) => async {
                let result = tokio::task::spawn_blocking(work).await;
                result.unwrap_or_else(|join_error| Err(join_error.into()).into())
            }
            .boxed(),
            TaskExecution::Simulated { duration, output } => async move {
                tokio::time::sleep(duration.into()).await;
                output
            }
            .boxed(),
        };
        Self::new(runtime, job.instance_id, ticket, future, job.abort_registration)
    }
}

impl Future for RunningTask {
    /// The instance's id and its input, or `None` if the task was aborted.
    type Output = Option<(Arc<str>, Input)>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Ok(output) = ready!(self.future.poll_unpin(context)) else {
            return Poll::Ready(None);
        };
        let task = FinishedTask {
            ticket: self.ticket,
            output,
            finished_at: self.runtime.now(),
        };
        Poll::Ready(Some((self.instance_id.clone(), Input::TaskFinished(task))))
    }
}
