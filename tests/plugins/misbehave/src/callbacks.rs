//! An activity with misbehaving callbacks.

use wend_sdk::{http, prelude::*};

/// Runs `behavior` in a callback.
#[activity(waits)]
pub struct InTurn {
    behavior: Expr<String>,
    r#do: Option<Steps>,
}

impl InTurn {
    fn start_body(&self, cx: &mut Context) -> Result<Ticket> {
        self.r#do.as_ref().expect("this behavior requires `do`").start(cx, 0)
    }
}

fn wait_on_timer(cx: &mut Context) -> Result<Status<String>> {
    cx.sleep(Duration::from_secs(10))
        .map(|_| Status::Waiting(String::new()))
}

impl Activity for InTurn {
    type State = String;

    fn execute(&self, cx: &mut Context) -> Result<Status<String>> {
        match &*self.behavior.get(cx)? {
            "huge-state" => return Ok(Status::Waiting("x".repeat(2 << 20))),
            "flood-logs" => repeat_past_limit(|| cx.log(Level::Info, "repeated line")),
            "flood-timers" => repeat_past_limit(|| _ = cx.sleep(Duration::from_secs(1))),
            "flood-children" => repeat_past_limit(|| _ = self.start_body(cx)),
            "forge-ticket" => cx.cancel(Ticket(u64::MAX)),
            "cancel-others" => {
                // In a `parallel`, the previous ticket is live and cancellable, but has another owner.
                let own_ticket = cx.sleep(Duration::from_secs(10))?;
                cx.cancel(Ticket(own_ticket.0 - 1));
                return Ok(Status::Done(Json::Null.into()));
            }
            "forge-value" => {
                for id in 0..100 {
                    _ = cx.read::<Json>(&Value::Held(id));
                }
            }
            "return-forged-value" => return Ok(Status::Done(Value::Held(1))),
            "bad-json" => return Ok(Status::Done(Value::Inline("{\"half\": ".into()))),
            "wait-on-nothing" => {}
            "ignore-cancel" | "trap-in-cancel" => return wait_on_timer(cx),
            "trap-in-fault" => _ = self.start_body(cx)?,
            url if url.starts_with("http:") => _ = http::get(url).send()?,
            behavior => return Ok(Status::Done(crate::behaviors::run_behavior(behavior)?.into())),
        }
        Ok(Status::Waiting(String::new()))
    }

    fn resume(&self, cx: &mut Context, _: String, _: Event) -> Result<Status<String>> {
        wait_on_timer(cx)
    }

    fn cancel(&self, cx: &mut Context, _: String, _: Option<Fault>) -> Result<Status<String>> {
        assert!(self.behavior.get(cx)? != "trap-in-cancel", "injected panic in `cancel`");
        wait_on_timer(cx)
    }

    fn fault(&self, _: &mut Context, _: &mut String, _: Ticket, _: &Fault) -> Verdict {
        panic!("injected panic in `fault`")
    }
}

/// Calls `call_import` more often than any limit per callback allows, and ignores its errors.
fn repeat_past_limit(mut call_import: impl FnMut()) {
    for _ in 0..26_000 {
        call_import();
    }
}
