//! The arguments and output that schedules and triggers share. A binding is either of the two.

use crate::client::connection::ConnectionArgs;
use crate::client::output::{OutputArgs, format_value};
use crate::terminal::{escape_controls, print_json, print_line, print_table};
use anyhow::{Result, ensure};
use std::path::Path;
use wend_host::{Firing, Json, files, json};
use wend_server::responses::List;

#[derive(clap::Args)]
pub struct NameArgs {
    /// The name of the schedule or trigger.
    pub name: String,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The name of the schedule or trigger.
    name: String,
    /// The maximum number of log entries to show.
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The field names are also the keys in a binding's specification.
#[derive(clap::Args, serde::Serialize)]
pub struct CommonSpecArgs {
    /// The workflow to start.
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Start an instance only if this expression is true.
    #[arg(long, value_name = "EXPR")]
    when: Option<String>,
    /// The policy that applies while an earlier instance is still running.
    #[arg(long, value_parser = ["skip", "queue", "replace", "allow"])]
    overlap: Option<String>,
    /// The maximum number of concurrent instances.
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
}

/// Reads the JSON object in the file at `path`. Without a path, returns an empty object.
pub fn read_spec(path: Option<&Path>) -> Result<Json> {
    let Some(path) = path else {
        return Ok(json!({}));
    };
    let spec = files::parse_yaml(&path.display().to_string(), &files::read_source(path)?)?;
    ensure!(spec.is_object(), "{} must contain a mapping", path.display());
    Ok(spec)
}

/// Copies each non-null field of the object `overrides` to the object `spec`.
pub fn override_fields(spec: &mut Json, overrides: Json) {
    let Json::Object(fields) = overrides else {
        return;
    };
    for (name, value) in fields {
        if !value.is_null() {
            spec[name] = value;
        }
    }
}

/// Prints the fields and the log of a binding in `collection`, which is `schedules` or `triggers`.
pub async fn show_binding(collection: &str, args: ShowArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let mut binding: Json = client.get_json(&[collection, &args.name], &[]).await?;
    let limit = args.limit.to_string();
    let log: List<Firing> = client
        .get_json(&[collection, &args.name, "log"], &[("limit", Some(&limit))])
        .await?;
    if args.output.json {
        binding["log"] = json!(log.items);
        return print_json(&binding);
    }
    print_fields(&binding["spec"])?;
    print_fields(&binding)?;
    print_line("")?;
    print_table(&["at", "outcome"], log.items.iter().map(format_log_row))
}

/// Prints each non-null field of `object`, except `name` and `spec`.
fn print_fields(object: &Json) -> Result<()> {
    for (name, value) in object.as_object().into_iter().flatten() {
        if name != "name" && name != "spec" && !value.is_null() {
            print_line(escape_controls(format_args!("{name:<12} {}", format_value(value))))?;
        }
    }
    Ok(())
}

fn format_log_row(firing: &Firing) -> Vec<String> {
    let outcome = match &firing.subject {
        Some(subject) => format!("{subject}: {}", format_outcome(firing)),
        None => format_outcome(firing),
    };
    vec![firing.at.to_string(), outcome]
}

fn format_outcome(firing: &Firing) -> String {
    if let Some(id) = &firing.instance {
        return format!("started {id}");
    }
    let (label, reason) = match &firing.deferred {
        Some(reason) => ("deferred", reason.as_str()),
        None => ("skipped", firing.skipped.as_deref().unwrap_or_default()),
    };
    match firing.count {
        1 => format!("{label}: {reason}"),
        count => format!("{label} {count} times, through {}: {reason}", firing.through),
    }
}
