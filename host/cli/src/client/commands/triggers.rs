//! `wend trigger`.

use super::bindings::{CommonSpecArgs, ListArgs, NameArgs, ShowArgs, override_fields, read_spec, show_binding};
use crate::formatting::format_timestamp;
use crate::terminal::print_table;
use anyhow::Result;
use std::path::PathBuf;
use wend_host::{TriggerInfo, json};

const COLLECTION: &str = "triggers";

#[derive(clap::Subcommand)]
pub enum TriggerCommand {
    /// List the triggers.
    List(ListArgs),
    /// Show a trigger, and the outcomes of its latest events.
    Show(ShowArgs),
    /// Create or replace a trigger.
    #[command(alias = "add")]
    Set(SetArgs),
    /// Remove a trigger. Its instances continue.
    Remove(NameArgs),
}

#[derive(clap::Args)]
pub struct SetArgs {
    #[command(flatten)]
    trigger: NameArgs,
    /// A trigger file, in YAML or JSON. Flags override its fields.
    #[arg(required_unless_present = "event", help_heading = None)]
    file: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Trigger")]
    common: CommonSpecArgs,
    /// An event type, or a pattern such as `order.*`.
    #[arg(long, value_name = "TYPE")]
    event: Option<String>,
    /// Also match the events that this trigger's own instances cause.
    #[arg(long)]
    allow_self: bool,
}

pub async fn run_command(command: TriggerCommand) -> Result<()> {
    match command {
        TriggerCommand::List(args) => list_triggers(args).await,
        TriggerCommand::Show(args) => show_binding(COLLECTION, args).await,
        TriggerCommand::Set(args) => put_trigger(args).await,
        TriggerCommand::Remove(NameArgs { name, connection }) => {
            connection.create_client()?.delete_resource(&[COLLECTION, &name]).await
        }
    }
}

async fn list_triggers(args: ListArgs) -> Result<()> {
    let triggers: Vec<TriggerInfo> = args.connection.create_client()?.fetch_all_items(&[COLLECTION]).await?;
    args.output.print_result(&triggers, |triggers| {
        print_table(
            &["name", "workflow", "event", "last run"],
            triggers.iter().map(format_row),
        )
    })
}

fn format_row(trigger: &TriggerInfo) -> Vec<String> {
    vec![
        trigger.name.clone(),
        trigger.spec.workflow.clone().unwrap_or_default(),
        trigger.spec.event.clone(),
        trigger.last_run.map(format_timestamp).unwrap_or_default(),
    ]
}

async fn put_trigger(args: SetArgs) -> Result<()> {
    let mut spec = read_spec(args.file.as_deref())?;
    override_fields(&mut spec, json!(args.common));
    // Without `--allow-self`, the field is null, so the file's value is retained.
    override_fields(
        &mut spec,
        json!({"event": args.event, "allow-self": args.allow_self.then_some(true)}),
    );
    let client = args.trigger.connection.create_client()?;
    client
        .put_json::<TriggerInfo>(&[COLLECTION, &args.trigger.name], &spec)
        .await?;
    Ok(())
}
