//! `wend record`.

use crate::client::connection::ConnectionArgs;
use crate::client::output::{OutputArgs, format_value};
use crate::input::read_json_argument;
use crate::terminal::{print_line, print_table};
use anyhow::Result;
use reqwest::Method;
use wend_engine::json::truncate_text;
use wend_host::Json;
use wend_server::responses::RecordVersion;

const MAX_LISTED_VALUE_LENGTH: usize = 80;

#[derive(clap::Subcommand)]
pub enum RecordCommand {
    /// List the records of a list, with their versions.
    List(ListArgs),
    /// Print a record's value.
    Get(RecordArgs),
    /// Write a record, and print its new version.
    Set(SetArgs),
    /// Delete a record.
    Delete(RecordArgs),
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// The name of the list.
    list: String,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(clap::Args)]
pub struct RecordArgs {
    /// The name of the list.
    list: String,
    /// The record's key.
    key: String,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl RecordArgs {
    fn build_path(&self) -> [&str; 3] {
        ["records", &self.list, &self.key]
    }
}

#[derive(clap::Args)]
pub struct SetArgs {
    #[command(flatten)]
    record: RecordArgs,
    /// The new value.
    #[arg(value_name = "JSON|@FILE", allow_negative_numbers = true, help_heading = None)]
    value: String,
    /// Write only if the record is at VERSION. 0 means that the record must not exist.
    #[arg(long, value_name = "VERSION", help_heading = None)]
    expect: Option<u64>,
}

pub async fn run_command(command: RecordCommand) -> Result<()> {
    match command {
        RecordCommand::List(args) => list_records(args).await,
        RecordCommand::Get(record) => print_record(record).await,
        RecordCommand::Set(args) => write_record(args).await,
        RecordCommand::Delete(record) => {
            record
                .connection
                .create_client()?
                .delete_resource(&record.build_path())
                .await
        }
    }
}

async fn list_records(args: ListArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let records: Vec<Json> = client.fetch_all_items(&["records", &args.list]).await?;
    args.output.print_result(&records, |records| {
        print_table(&["key", "version", "value"], records.iter().map(format_row))
    })
}

fn format_row(record: &Json) -> Vec<String> {
    vec![
        format_value(&record["key"]),
        format_value(&record["version"]),
        truncate_text(&record["value"].to_string(), MAX_LISTED_VALUE_LENGTH),
    ]
}

async fn print_record(record: RecordArgs) -> Result<()> {
    let value: Json = record
        .connection
        .create_client()?
        .get_json(&record.build_path(), &[])
        .await?;
    print_line(value)
}

async fn write_record(args: SetArgs) -> Result<()> {
    let value = read_json_argument("the value", &args.value)?;
    let client = args.record.connection.create_client()?;
    let mut request = client
        .build_request(Method::PUT, &args.record.build_path(), &[])
        .body(value.to_string());
    if let Some(expected_version) = args.expect {
        request = request.header("if-match", format!("\"{expected_version}\""));
    }
    let RecordVersion { version } = client.fetch_json(request).await?;
    print_line(version)
}
