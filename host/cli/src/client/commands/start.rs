//! `wend start` and `wend send`, which can both wait for the instance's output.

use crate::client::api::{ApiClient, with_idempotency_key};
use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::exit::ExitStatus;
use crate::formatting::{format_stop_cause, get_output_text};
use crate::input::{read_json_argument, read_optional_json_argument};
use crate::terminal::{escape_controls, print_line};
use anyhow::Result;
use reqwest::Method;
use wend_host::{InstanceInfo, Status, json};
use wend_server::responses::StartedInstance;

/// The value of `?wait=` in each long poll.
const LONG_POLL_TIMEOUT: &str = "30s";

#[derive(clap::Args)]
struct WaitArgs {
    /// Wait until the instance ends or faults, and print its output.
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl WaitArgs {
    /// Prints the id of `instance`. With `--wait`, waits for its outcome and prints that instead.
    async fn report_instance(&self, client: &ApiClient, mut instance: InstanceInfo) -> Result<ExitStatus> {
        if !self.wait {
            self.output
                .print_result(&instance, |instance| print_line(escape_controls(&instance.id)))?;
            return Ok(ExitStatus::Success);
        }
        while !instance.status.is_settled() {
            let query = [("wait", Some(LONG_POLL_TIMEOUT))];
            instance = client.get_json(&["instances", &instance.id], &query).await?;
        }
        self.output.print_result(&instance, print_outcome)?;
        Ok(match instance.status {
            Status::Completed => ExitStatus::Success,
            _ => ExitStatus::Failure,
        })
    }
}

fn print_outcome(instance: &InstanceInfo) -> Result<()> {
    let status = instance.status;
    if status == Status::Completed {
        return print_line(get_output_text(instance));
    }
    let id = escape_controls(&instance.id);
    let verb = if status == Status::Failed { "has" } else { "is" };
    match format_stop_cause(instance) {
        Some(cause) => eprintln!("{id} {verb} {status}: {cause}"),
        None => eprintln!("{id} {verb} {status}"),
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// The name of a deployed workflow.
    workflow: String,
    /// The instance's input.
    #[arg(long, value_name = "JSON|@FILE", allow_hyphen_values = true)]
    input: Option<String>,
    /// The instance id. If an instance with this id exists, no instance is started.
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    wait_args: WaitArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn start_instance(args: StartArgs) -> Result<ExitStatus> {
    let input = read_optional_json_argument("--input", args.input.as_deref())?;
    let client = args.connection.create_client()?;
    let body = json!({"id": args.id, "input": input});
    let path = ["workflows", &args.workflow, "instances"];
    let StartedInstance {
        instance,
        input_differs,
    } = client.post_json(&path, Some(&body)).await?;
    if input_differs {
        let id = escape_controls(&instance.id);
        eprintln!("warning: instance {id} already exists with another input; --input is ignored");
    }
    args.wait_args.report_instance(&client, instance).await
}

#[derive(clap::Args)]
pub struct SendArgs {
    /// The instance id.
    id: String,
    /// The name of the queue.
    queue: String,
    /// The message.
    #[arg(value_name = "JSON|@FILE", default_value = "null", allow_negative_numbers = true)]
    message: String,
    /// An idempotency key. The queue ignores later messages with the same key.
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    wait_args: WaitArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn send_message(args: SendArgs) -> Result<ExitStatus> {
    let message = read_json_argument("the message", &args.message)?;
    let client = args.connection.create_client()?;
    let request = client.build_request(Method::POST, &["instances", &args.id, "queues", &args.queue], &[]);
    let request = with_idempotency_key(request, args.key.as_deref()).body(message.to_string());
    let instance = client.fetch_json(request).await?;
    args.wait_args.report_instance(&client, instance).await
}
