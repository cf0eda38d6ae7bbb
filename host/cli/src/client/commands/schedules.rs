//! `wend schedule`.

use super::bindings::{CommonSpecArgs, ListArgs, NameArgs, ShowArgs, override_fields, read_spec, show_binding};
use super::schedule_rule::{NextArgs, RuleArgs, print_next_times};
use crate::client::output::print_started_ids;
use crate::formatting::{format_relative_time, format_timestamp};
use crate::input::read_optional_json_argument;
use crate::terminal::{print_line, print_table};
use anyhow::Result;
use wend_engine::json::truncate_text;
use wend_host::{Clock, Json, ScheduleInfo, ScheduleSpec, SystemClock, json};
use wend_server::responses::StartedInstanceIds;

const COLLECTION: &str = "schedules";
const MAX_RULE_PART_LENGTH: usize = 40;

#[derive(clap::Subcommand)]
pub enum ScheduleCommand {
    /// Print the next due times of a rule. No server is required.
    Next(NextArgs),
    /// List the schedules.
    List(ListArgs),
    /// Show a schedule, and the outcomes of its latest slots.
    Show(ShowArgs),
    /// Create or replace a schedule.
    #[command(alias = "add")]
    Set(Box<SetArgs>),
    /// Pause a schedule. Slots that are due while it is paused never run.
    Pause(NameArgs),
    /// Resume a schedule.
    Resume(NameArgs),
    /// Start an instance now, and print its id.
    Run(NameArgs),
    /// Run the past slots that have not run, in order, and print the instance ids.
    Backfill(BackfillArgs),
    /// Remove a schedule. Its instances continue.
    Remove(NameArgs),
}

#[derive(clap::Args)]
pub struct SetArgs {
    #[command(flatten)]
    schedule: NameArgs,
    #[command(flatten, next_help_heading = "Schedule")]
    rule: RuleArgs,
    #[command(flatten)]
    common: CommonSpecArgs,
    /// The workflow's input.
    #[arg(long, value_name = "JSON|@FILE")]
    input: Option<String>,
    /// The missed slots to run after downtime.
    #[arg(long, value_parser = ["none", "latest", "all"])]
    catch_up: Option<String>,
}

#[derive(clap::Args)]
pub struct BackfillArgs {
    #[command(flatten)]
    schedule: NameArgs,
    /// The start of the time range.
    #[arg(long, value_name = "RFC3339", help_heading = None)]
    from: String,
    /// The end of the time range. The default is now.
    #[arg(long, value_name = "RFC3339", help_heading = None)]
    to: Option<String>,
}

pub async fn run_command(command: ScheduleCommand) -> Result<()> {
    match command {
        ScheduleCommand::Next(args) => print_next_times(args),
        ScheduleCommand::List(args) => list_schedules(args).await,
        ScheduleCommand::Show(args) => show_binding(COLLECTION, args).await,
        ScheduleCommand::Set(args) => put_schedule(*args).await,
        ScheduleCommand::Pause(schedule) => change_pause_state(schedule, "pause").await,
        ScheduleCommand::Resume(schedule) => change_pause_state(schedule, "resume").await,
        ScheduleCommand::Run(schedule) => start_instances(schedule, "run", None).await,
        ScheduleCommand::Backfill(BackfillArgs { schedule, from, to }) => {
            start_instances(schedule, "backfill", Some(&json!({"from": from, "to": to}))).await
        }
        ScheduleCommand::Remove(NameArgs { name, connection }) => {
            connection.create_client()?.delete_resource(&[COLLECTION, &name]).await
        }
    }
}

async fn list_schedules(args: ListArgs) -> Result<()> {
    let schedules: Vec<ScheduleInfo> = args.connection.create_client()?.fetch_all_items(&[COLLECTION]).await?;
    args.output.print_result(&schedules, |schedules| {
        print_table(
            &["name", "workflow", "rule", "next", "last run"],
            schedules.iter().map(format_row),
        )
    })
}

async fn put_schedule(args: SetArgs) -> Result<()> {
    let input = read_optional_json_argument("--input", args.input.as_deref())?;
    let mut spec = read_spec(args.rule.file.as_deref())?;
    override_fields(&mut spec, args.rule.read_overrides()?);
    override_fields(&mut spec, json!(args.common));
    override_fields(&mut spec, json!({"input": input, "catch-up": args.catch_up}));
    let client = args.schedule.connection.create_client()?;
    let schedule = client.put_json(&[COLLECTION, &args.schedule.name], &spec).await?;
    print_line(format_args!("next: {}", format_next_run(&schedule)))
}

/// `action` is the last segment of the API path: `pause` or `resume`.
async fn change_pause_state(args: NameArgs, action: &str) -> Result<()> {
    let client = args.connection.create_client()?;
    let schedule = client.post_json(&[COLLECTION, &args.name, action], None).await?;
    print_line(format_args!("next: {}", format_next_run(&schedule)))
}

/// `action` is the last segment of the API path: `run` or `backfill`.
async fn start_instances(args: NameArgs, action: &str, body: Option<&Json>) -> Result<()> {
    let client = args.connection.create_client()?;
    let started: StartedInstanceIds = client.post_json(&[COLLECTION, &args.name, action], body).await?;
    print_started_ids(&started.instances)
}

fn format_next_run(schedule: &ScheduleInfo) -> String {
    match schedule.next {
        Some(time) => format_relative_time(time, SystemClock.now()),
        None if schedule.paused => "paused".into(),
        None => "never".into(),
    }
}

fn format_row(schedule: &ScheduleInfo) -> Vec<String> {
    vec![
        schedule.name.clone(),
        schedule.spec.workflow.as_deref().unwrap_or("(one step)").into(),
        format_rule(&schedule.spec),
        format_next_run(schedule),
        schedule.last_run.map(format_timestamp).unwrap_or_default(),
    ]
}

fn format_rule(spec: &ScheduleSpec) -> String {
    let fields = [
        ("", &spec.cron),
        ("every ", &spec.every),
        ("at ", &spec.at),
        ("", &spec.script),
        ("in ", &spec.zone),
    ];
    let mut parts = Vec::new();
    for (prefix, value) in fields {
        if let Some(value) = value {
            parts.push(format!("{prefix}{}", truncate_text(value, MAX_RULE_PART_LENGTH)));
        }
    }
    parts.join(" ")
}
