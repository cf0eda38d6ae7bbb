//! The options that define when a schedule is due, and `wend schedule next`, which previews them.

use super::bindings::{override_fields, read_spec};
use crate::terminal::print_line;
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;
use wend_host::{Clock, Json, ScheduleSpec, SystemClock, Timestamp, files, json};

const UTC_TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.fZ";
const OFFSET_TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.f%:z";

#[derive(clap::Args)]
pub struct RuleArgs {
    /// A schedule file, in YAML or JSON. Flags override its fields.
    #[arg(required_unless_present = "cadence")]
    pub file: Option<PathBuf>,
    /// A cron expression: five fields, or six with seconds first.
    #[arg(long, value_name = "EXPR", group = "cadence")]
    cron: Option<String>,
    /// A fixed interval.
    #[arg(long, value_name = "DURATION", group = "cadence")]
    every: Option<String>,
    /// A single due time.
    #[arg(long, value_name = "TIME", group = "cadence")]
    at: Option<String>,
    /// A file that contains a calendar rule in JavaScript.
    #[arg(long, value_name = "FILE", group = "cadence")]
    script: Option<PathBuf>,
    /// An IANA time zone. The default is UTC.
    #[arg(long, value_name = "TZ")]
    zone: Option<String>,
    /// A date on which the schedule does not run. Repeatable.
    #[arg(long, value_name = "YYYY-MM-DD")]
    except: Option<Vec<String>>,
}

impl RuleArgs {
    /// Returns the flags as fields of a schedule specification, with the content of the `--script` file.
    pub fn read_overrides(&self) -> Result<Json> {
        let script = self.script.as_deref().map(files::read_source).transpose()?;
        Ok(json!({
            "cron": self.cron,
            "every": self.every,
            "at": self.at,
            "script": script,
            "zone": self.zone,
            "except": self.except,
        }))
    }

    /// Returns the name of the rule's source, for error messages.
    fn get_source_name(&self) -> String {
        match self.script.as_ref().or(self.file.as_ref()) {
            Some(path) => path.display().to_string(),
            None => "the rule".into(),
        }
    }
}

#[derive(clap::Args)]
pub struct NextArgs {
    #[command(flatten)]
    rule: RuleArgs,
    /// The schedule to preview, if FILE is a workflow that declares several.
    #[arg(long)]
    name: Option<String>,
    /// Print the due times after this time, which is also treated as the last run. The default is now.
    #[arg(long, value_name = "RFC3339", value_parser = Timestamp::parse)]
    after: Option<Timestamp>,
    /// The number of due times to print.
    #[arg(long, value_name = "N", default_value_t = 5)]
    count: usize,
}

pub fn print_next_times(args: NextArgs) -> Result<()> {
    let mut file_fields = read_spec(args.rule.file.as_deref())?;
    let is_workflow = file_fields.get("do").is_some();
    if is_workflow {
        file_fields = select_declared_schedule(&file_fields, args.name.as_deref())?;
    }
    let mut fields = json!({});
    override_fields(&mut fields, file_fields);
    override_fields(&mut fields, args.rule.read_overrides()?);

    let get_source_name = || args.rule.get_source_name();
    let spec: ScheduleSpec = serde_json::from_value(fields).with_context(get_source_name)?;
    let after = args.after.unwrap_or_else(|| SystemClock.now());
    let due_times = spec.upcoming(after).with_context(get_source_name)?;
    for time in due_times.take(args.count) {
        let time = time.with_context(get_source_name)?;
        let format = if time.offset().is_zero() {
            UTC_TIME_FORMAT
        } else {
            OFFSET_TIME_FORMAT
        };
        print_line(time.strftime(format))?;
    }
    Ok(())
}

/// Returns the fields of the schedule `requested_name` in `workflow`. Without a name, there must be only one schedule.
fn select_declared_schedule(workflow: &Json, requested_name: Option<&str>) -> Result<Json> {
    let schedules: Vec<(String, Json)> = match workflow["schedules"].clone() {
        Json::Object(schedules_by_name) => schedules_by_name.into_iter().collect(),
        Json::Array(items) => items.into_iter().filter_map(split_name_field).collect(),
        _ => Vec::new(),
    };
    ensure!(!schedules.is_empty(), "the workflow has no `schedules`");
    let mut matches = schedules
        .iter()
        .filter(|(name, _)| requested_name.is_none_or(|requested_name| requested_name == name));
    if let (Some((_, fields)), None) = (matches.next(), matches.next()) {
        return Ok(fields.clone());
    }
    let names: Vec<_> = schedules.iter().map(|(name, _)| name).collect();
    bail!("select one of the schedules {names:?} with --name")
}

/// Returns the `name` of `schedule` and its remaining fields.
fn split_name_field(mut schedule: Json) -> Option<(String, Json)> {
    let name = schedule.as_object_mut()?.shift_remove("name")?;
    Some((name.as_str()?.to_owned(), schedule))
}
