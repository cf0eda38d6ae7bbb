//! `wend show`.

use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::formatting::{MAX_VALUE_LENGTH, format_fault, format_relative_time};
use crate::terminal::{escape_controls, print_line, quote_for_shell};
use anyhow::Result;
use std::fmt::Display;
use wend_engine::json::truncate_text;
use wend_host::{Clock, InstanceDetail, InstanceInfo, LiveStep, Phase, Status, SystemClock, Timestamp, Waiting};

const MAX_LOCAL_VALUE_LENGTH: usize = 40;

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The instance id.
    id: String,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn show_instance(args: ShowArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let detail = client.get_json(&["instances", &args.id, "tree"], &[]).await?;
    args.output
        .print_result(&detail, |detail| print_line(format_detail(detail, SystemClock.now())))
}

/// The lines of the output. Values are escaped as they are added.
#[derive(Default)]
struct DetailText {
    lines: Vec<String>,
}

impl DetailText {
    fn add_field(&mut self, name: &str, value: impl Display) {
        self.lines.push(format!("{name:<10} {}", escape_controls(value)));
    }

    fn add_optional_field(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.add_field(name, value);
        }
    }

    /// Adds `title` and the indented `rows`, unless there are no rows.
    fn add_section(&mut self, title: &str, rows: impl IntoIterator<Item = String>) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            self.lines.push(format!("\n{title}"));
            self.lines.extend(rows.map(|row| format!("  {}", escape_controls(row))));
        }
    }

    fn add_summary(&mut self, instance: &InstanceInfo, now: Timestamp) {
        let version = instance.version.as_deref().unwrap_or("none");
        let permit_wait = instance
            .waiting
            .iter()
            .find(|wait| matches!(wait, Waiting::Turn { .. }));
        let blocker = instance
            .waiting
            .iter()
            .find(|wait| matches!(wait, Waiting::Blocker { .. }));
        let output = instance
            .output
            .as_ref()
            .map(|output| truncate_text(output.get(), MAX_VALUE_LENGTH));
        self.add_field("id", &instance.id);
        self.add_field("workflow", format_args!("{}, version {version:.12}", instance.workflow));
        self.add_field("status", instance.status);
        self.add_optional_field("reason", instance.reason.as_ref().filter(|reason| !reason.is_empty()));
        self.add_optional_field("waits for", permit_wait);
        self.add_optional_field("blocked by", blocker);
        self.add_optional_field("called by", instance.caller.as_ref());
        self.add_field("created", format_relative_time(instance.created_at, now));
        self.add_field("updated", format_relative_time(instance.updated_at, now));
        self.add_optional_field("output", output);
        if let Some(fault) = &instance.fault {
            // `format_fault` escapes each of its lines.
            let indented_fault = format_fault(fault).replace('\n', "\n         ");
            self.lines.push(format!("{:<10} {indented_fault}", "fault"));
        }
    }
}

fn format_detail(detail: &InstanceDetail, now: Timestamp) -> String {
    let mut text = DetailText::default();
    text.add_summary(&detail.instance, now);

    let mut step_rows: Vec<_> = detail.steps.iter().flat_map(|step| format_step(step, now)).collect();
    if detail.truncated {
        step_rows.push("and more".into());
    }
    text.add_section("live steps", step_rows);

    let faulted_steps = &detail.instance.faulted_steps;
    if faulted_steps.len() > 1 {
        let rows = faulted_steps
            .iter()
            .map(|step| format!("{}  {}", step.activation, step.code));
        text.add_section("faulted steps (for --step)", rows);
    }
    let variable_rows = detail.variables.iter().map(|(name, value)| format!("{name} = {value}"));
    text.add_section("variables", variable_rows);
    let queue_rows = detail
        .queues
        .iter()
        .map(|(queue, count)| format!("{count} on {queue:?}"));
    text.add_section("queued messages", queue_rows);
    text.add_section("to continue", list_suggestions(detail));
    text.lines.join("\n")
}

/// Returns the advice and the commands that resolve a fault or a suspension.
fn list_suggestions(detail: &InstanceDetail) -> Vec<String> {
    let id = quote_for_shell(&detail.instance.id);
    let mut suggestions = Vec::new();
    match detail.instance.status {
        Status::Faulted => {
            suggestions.extend(detail.advice.clone());
            if detail.outdated {
                suggestions.push(format!(
                    "wend migrate {id}    # first, to use the changed workflow or plugin"
                ));
            }
            suggestions.push(format!("wend retry {id}"));
            suggestions.push(format!("wend skip {id} --result JSON"));
            suggestions.push(format!("wend cancel {id}"));
        }
        Status::Suspended => suggestions.push(format!("wend resume {id}")),
        _ => {}
    }
    suggestions
}

/// Returns one line for `step`, and one for each of its waits.
fn format_step(step: &LiveStep, now: Timestamp) -> Vec<String> {
    let indent = "  ".repeat(step.depth);
    let mut parts = vec![format!("{indent}{} [{}]", step.activity, step.step)];
    if step.phase != Phase::Active {
        parts.push(format!("{:?}", step.phase).to_lowercase());
    }
    parts.extend(step.note.clone());
    for (name, value) in &step.names {
        parts.push(format!("{name} = {}", truncate_text(value, MAX_LOCAL_VALUE_LENGTH)));
    }
    let mut lines = vec![parts.join(", ")];
    for wait in &step.waiting {
        lines.push(match wait {
            Waiting::Timer { until, .. } => format!("{indent}  waits until {}", format_relative_time(*until, now)),
            other => format!("{indent}  waits for {other}"),
        });
    }
    lines
}
