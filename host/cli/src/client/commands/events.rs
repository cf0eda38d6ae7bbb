//! `wend emit`.

use crate::client::api::with_idempotency_key;
use crate::client::connection::ConnectionArgs;
use crate::client::output::print_started_ids;
use crate::input::read_json_argument;
use crate::terminal::escape_controls;
use anyhow::Result;
use reqwest::Method;
use wend_host::{Dispatched, json};

#[derive(clap::Args)]
pub struct EmitArgs {
    /// The event's type, such as `order.paid`.
    #[arg(value_name = "TYPE")]
    event_type: String,
    /// The event's data.
    #[arg(value_name = "JSON|@FILE", default_value = "null", allow_negative_numbers = true)]
    payload: String,
    /// The event's subject. A trigger processes the events of one subject sequentially.
    #[arg(long)]
    subject: Option<String>,
    /// An idempotency key. Later events with the same key are ignored.
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn emit_event(args: EmitArgs) -> Result<()> {
    let data = read_json_argument("the data", &args.payload)?;
    let event = json!({"type": args.event_type, "subject": args.subject, "data": data});
    let client = args.connection.create_client()?;
    let request = client.build_request(Method::POST, &["events"], &[]);
    let request = with_idempotency_key(request, args.key.as_deref()).body(event.to_string());
    let dispatched: Dispatched = client.fetch_json(request).await?;

    if !dispatched.deferred.is_empty() {
        for deferral in &dispatched.deferred {
            let message = format!("deferred for trigger `{}`: {}", deferral.trigger, deferral.reason);
            eprintln!("{}", escape_controls(message));
        }
        eprintln!("the event is stored and starts its instances after the repair; do not send it again");
        if dispatched.instances.is_empty() {
            return Ok(());
        }
    }
    print_started_ids(&dispatched.instances)
}
