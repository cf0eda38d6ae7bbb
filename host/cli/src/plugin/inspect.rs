//! `wend plugin inspect` and `wend plugin list`.

use super::property_table;
use crate::config::ConfigArgs;
use crate::terminal::{escape_controls, escape_lines, print_line, print_table};
use anyhow::Result;
use std::path::PathBuf;
use wend_host::sdk::descriptor::{ActivityInfo, Needs};
use wend_host::{Host, Json, Plugin, json};

const ACTIVITY_NAMES_PER_ROW: usize = 6;

#[derive(clap::Args)]
pub struct InspectArgs {
    /// The component. If a host would reject it, the command prints the cause and exits with status 2.
    file: PathBuf,
    /// Print the descriptor and the digest as JSON.
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    config: ConfigArgs,
    /// Print the descriptors and the digests as JSON.
    #[arg(long)]
    json: bool,
}

pub fn inspect_plugin(args: InspectArgs) -> Result<()> {
    let plugin = Host::builder().library()?.inspect(&args.file)?;
    if args.json {
        return print_line(format_args!("{:#}", serialize_plugin(&*plugin)));
    }
    let descriptor = plugin.descriptor();
    print_line(escape_controls(
        format!("{} {}", descriptor.name, descriptor.version).trim_end(),
    ))?;
    if !descriptor.doc.is_empty() {
        print_line(escape_lines(&descriptor.doc))?;
    }
    let digest = plugin.sha256().unwrap_or_default();
    let needs = escape_controls(format_needs(&descriptor.needs));
    print_line(format_args!(
        "\nABI:    {}\nDigest: sha256:{digest}\nNeeds:  {needs}",
        descriptor.abi
    ))?;
    for activity in &descriptor.activities {
        print_activity(activity)?;
    }
    Ok(())
}

fn print_activity(activity: &ActivityInfo) -> Result<()> {
    let kind = if activity.task { "task" } else { "activity" };
    print_line(format_args!("\n{} ({kind})", activity.name))?;
    if !activity.doc.is_empty() {
        print_line(escape_lines(&activity.doc))?;
    }
    let rows = property_table::list_rows(&activity.properties);
    if rows.is_empty() {
        return Ok(());
    }
    print_line("")?;
    print_table(&["PROPERTY", "TYPE", "DEFAULT", "ABOUT"], rows)
}

pub fn list_plugins(args: ListArgs) -> Result<()> {
    let plugins = args.config.load_library()?.plugins();
    if args.json {
        let descriptors: Json = plugins.iter().map(|plugin| serialize_plugin(&**plugin)).collect();
        return print_line(format_args!("{descriptors:#}"));
    }
    let mut rows = Vec::new();
    for plugin in plugins.iter() {
        let descriptor = plugin.descriptor();
        let names: Vec<&str> = descriptor.activities.iter().map(|activity| &*activity.name).collect();
        let mut name_lines = names.chunks(ACTIVITY_NAMES_PER_ROW).map(|names| names.join(" "));
        let first_line = name_lines.next().unwrap_or_default();
        rows.push(vec![
            descriptor.name.clone(),
            descriptor.version.clone(),
            plugin.origin().into(),
            first_line,
        ]);
        rows.extend(name_lines.map(|line| vec![String::new(), String::new(), String::new(), line]));
    }
    print_table(&["PLUGIN", "VERSION", "FROM", "ACTIVITIES"], rows)
}

/// Returns the descriptor of `plugin`, with its digests and its origin added.
fn serialize_plugin(plugin: &dyn Plugin) -> Json {
    let mut descriptor = json!(plugin.descriptor());
    descriptor["sha256"] = json!(plugin.sha256());
    descriptor["digest"] = json!(plugin.digest().map(|digest| digest.to_string()));
    descriptor["origin"] = plugin.origin().into();
    descriptor
}

fn format_needs(needs: &Needs) -> String {
    let Needs {
        http,
        folders,
        env,
        operations,
    } = needs;
    let mut parts = Vec::new();
    for (kind, names) in [
        ("http", http),
        ("folders", folders),
        ("env", env),
        ("operations", operations),
    ] {
        if !names.is_empty() {
            parts.push(format!("{kind} {}", names.join(", ")));
        }
    }
    if parts.is_empty() {
        "nothing".into()
    } else {
        parts.join("; ")
    }
}
