//! `wend list`.

use crate::client::api::QueryParameter;
use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::client::pagination::ItemRange;
use crate::formatting::format_timestamp;
use crate::terminal::{escape_controls, print_table, quote_for_shell};
use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use std::num::NonZeroUsize;
use wend_engine::json::truncate_text;
use wend_host::{InstanceInfo, Page, Status};

const MAX_FAULT_LENGTH: usize = 60;

#[derive(clap::Args)]
#[group(id = "filter", multiple = true)]
pub struct FilterArgs {
    /// Select the instances of this workflow.
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    workflow: Option<String>,
    /// Select the instances with this status: running, waiting, suspended, faulted, completed, failed, cancelled or
    /// terminated.
    #[arg(long)]
    pub status: Option<Status>,
    /// Select the instances whose ids start with TEXT.
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    prefix: Option<String>,
}

impl FilterArgs {
    /// Returns the query parameters of this filter, with `status` in place of `--status`.
    pub fn build_query(&self, status: Option<Status>) -> [QueryParameter<'_>; 3] {
        [
            ("workflow", self.workflow.as_deref()),
            ("status", status.map(Status::as_str)),
            ("prefix", self.prefix.as_deref()),
        ]
    }
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// The maximum number of instances to list.
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// Continue from the cursor that a previous list printed.
    #[arg(long, value_name = "CURSOR", allow_hyphen_values = true)]
    after: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn list_instances(args: ListArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let query = args.filter.build_query(args.filter.status);
    let range = ItemRange {
        after: args.after,
        limit: args.limit.get(),
    };
    let page = client.fetch_range(&["instances"], &query, range).await?;
    args.output.print_result(&page, print_page)
}

fn print_page(page: &Page<InstanceInfo>) -> Result<()> {
    let headers = ["id", "workflow", "status", "created", "updated", "fault"];
    print_table(&headers, page.items.iter().map(format_row))?;
    if let Some(cursor) = &page.next {
        eprintln!("for more, add --after {}", escape_controls(quote_for_shell(cursor)));
    }
    Ok(())
}

fn format_row(instance: &InstanceInfo) -> Vec<String> {
    let fault = instance.fault.as_ref().map(ToString::to_string).unwrap_or_default();
    vec![
        instance.id.to_string(),
        instance.workflow.to_string(),
        instance.status.to_string(),
        format_timestamp(instance.created_at),
        format_timestamp(instance.updated_at),
        truncate_text(&fault, MAX_FAULT_LENGTH),
    ]
}
