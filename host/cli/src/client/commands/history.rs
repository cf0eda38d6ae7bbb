//! `wend history`.

use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::client::pagination::ItemRange;
use crate::formatting::format_history_entry;
use crate::terminal::{print_json, print_line};
use anyhow::Result;
use std::num::NonZeroUsize;
use wend_host::HistoryEntry;

#[derive(clap::Args)]
pub struct HistoryArgs {
    /// The instance id.
    id: String,
    /// Start after the entry with this number.
    #[arg(long, value_name = "N")]
    after: Option<u64>,
    /// The maximum number of entries to print. By default, there is no limit.
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn print_history(args: HistoryArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let path = ["instances", &args.id, "history"];
    let range = ItemRange {
        after: args.after.map(|number| number.to_string()),
        limit: args.limit.map_or(usize::MAX, NonZeroUsize::get),
    };
    if args.output.json {
        return print_json(&client.fetch_range::<HistoryEntry>(&path, &[], range).await?);
    }
    client.visit_pages(&path, &[], range, print_entries).await?;
    Ok(())
}

/// Prints `entries` with one write.
fn print_entries(entries: Vec<HistoryEntry>) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let format_line = |entry: &HistoryEntry| format!("{:>4} {}", entry.number, format_history_entry(entry));
    let lines: Vec<_> = entries.iter().map(format_line).collect();
    print_line(lines.join("\n"))
}
