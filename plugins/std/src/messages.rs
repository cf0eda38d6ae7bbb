use crate::operations::{PendingRequest, cancel_request, wait_for_response};
use wend_sdk::prelude::*;

/// Dequeues the next message from one of this instance's queues, and waits if the queue is empty.
#[activity(consumes, icon = "✉", colour = "#0891b2")]
pub struct Receive {
    /// The name of the queue. Queues are created on first use.
    queue: Expr<String>,
    /// The maximum wait, after which the step raises `receive.timeout`.
    timeout: Option<Expr<Duration>>,
}

impl Activity for Receive {
    /// The name of the queue.
    type State = String;

    fn execute(&self, cx: &mut Context) -> Result<Status<String>> {
        let queue = self.queue.get(cx)?;
        cx.receive(&queue)?;
        if let Some(timeout) = cx.optional(&self.timeout)? {
            cx.sleep(timeout)?;
        }
        Ok(Status::Waiting(queue))
    }

    fn resume(&self, _: &mut Context, queue: String, event: Event) -> Result<Status<String>> {
        match event {
            Event::Message(message) => Ok(Status::Done(message.body)),
            _ => Err(Fault::new(
                "receive.timeout",
                format_args!("timed out waiting for a message on queue `{queue}`"),
            )),
        }
    }
}

/// Sends a message to a queue. Raises `send.refused` if the target instance does not exist, has ended or has a full
/// inbox.
#[activity(icon = "➤", colour = "#0891b2")]
pub struct Send {
    /// The name of the queue.
    queue: Expr<String>,
    /// The message body.
    value: Option<Expr>,
    /// The id of the target instance. The default is this instance.
    to: Option<Expr<String>>,
}

impl Activity for Send {
    type State = PendingRequest;

    fn execute(&self, cx: &mut Context) -> Result<Status<PendingRequest>> {
        #[data]
        struct Arguments {
            to: String,
            queue: String,
            value: Value,
        }
        let queue = self.queue.get(cx)?;
        let value = cx.or_null(&self.value)?;
        match cx.optional(&self.to)? {
            Some(to) => Ok(wait_for_response(cx.request("send", &Arguments { to, queue, value })?)),
            None => cx.send(&queue, value).map(|()| Status::Done(Value::null())),
        }
    }

    fn cancel(&self, cx: &mut Context, request: PendingRequest, _: Option<Fault>) -> Result<Status<PendingRequest>> {
        Ok(cancel_request(cx, request))
    }
}
