//! `wend cancel`, `terminate`, `suspend`, `resume`, `retry` and `skip`.

use super::bulk::{BulkAction, TargetArgs, apply_action};
use crate::exit::ExitStatus;
use crate::input::read_json_argument;
use crate::terminal::{escape_controls, print_line};
use anyhow::Result;
use wend_host::{InstanceInfo, Json, Status, json};

/// Sends the signal `action` to `targets`. Prints the status of each instance that was named by id, or else the totals.
pub async fn send_signal(targets: &TargetArgs, action: BulkAction, body: Option<Json>) -> Result<ExitStatus> {
    let client = targets.connection.create_client()?;
    let ids = targets.resolve_ids(&client, action).await?;
    let result = apply_action(&client, &ids, action, body.as_ref(), format_status_line).await?;
    if targets.ids.is_empty() {
        let accepted_count = result.accepted.len();
        print_line(format_args!(
            "{}: {accepted_count} done, {} rejected",
            action.as_str(),
            result.rejected_count
        ))?;
    } else {
        for line in result.accepted {
            print_line(escape_controls(line))?;
        }
    }
    Ok(result.exit_status)
}

fn format_status_line(instance: InstanceInfo) -> String {
    match (instance.status, instance.fault) {
        (Status::Faulted, Some(fault)) => format!("{} faulted at {}", instance.id, fault.step),
        (status, _) => format!("{} {status}", instance.id),
    }
}

#[derive(clap::Args)]
pub struct ReasonArgs {
    /// A reason to store with each instance.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn send_signal_with_reason(args: ReasonArgs, action: BulkAction) -> Result<ExitStatus> {
    send_signal(&args.targets, action, Some(json!({"reason": args.reason}))).await
}

#[derive(clap::Args)]
pub struct RetryArgs {
    /// The id or path of a faulted step, or one activation of it as `wend show` prints it. The default is all faulted
    /// steps.
    #[arg(long)]
    step: Option<String>,
    /// Send the request under a new idempotency key. A service may then execute it a second time.
    #[arg(long)]
    new_key: bool,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn retry_steps(args: RetryArgs) -> Result<ExitStatus> {
    let body = json!({"step": args.step, "new_key": args.new_key});
    send_signal(&args.targets, BulkAction::Retry, Some(body)).await
}

#[derive(clap::Args)]
pub struct SkipArgs {
    /// The id or path of a faulted step, or one activation of it as `wend show` prints it. The default is the step with
    /// the oldest fault.
    #[arg(long)]
    step: Option<String>,
    /// The result of the skipped step.
    #[arg(long, value_name = "JSON|@FILE", default_value = "null", allow_hyphen_values = true)]
    result: String,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn skip_steps(args: SkipArgs) -> Result<ExitStatus> {
    let body = json!({"result": read_json_argument("--result", &args.result)?, "step": args.step});
    send_signal(&args.targets, BulkAction::Skip, Some(body)).await
}
