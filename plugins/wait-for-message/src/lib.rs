//! A minimal activity that waits.

use wend_sdk::prelude::*;

/// Waits for a message. The result is the message.
#[activity(consumes, icon = "✉")]
struct WaitForMessage {
    /// The name of the queue.
    #[property(default = "messages")]
    queue: Expr<String>,
}

impl Activity for WaitForMessage {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let queue = self.queue.get(cx)?;
        cx.receive(&queue)?;
        Ok(Status::Waiting(()))
    }
}

plugin!(WaitForMessage);

#[cfg(test)]
mod tests {
    use super::*;
    use wend_sdk::testing::assert_state_format;

    #[test]
    fn state_format_is_stable() {
        assert_state_format::<WaitForMessage>(Json::Null);
    }
}
