//! Prints the result of a run, and the command that resumes an unfinished instance.

use crate::exit::ExitStatus;
use crate::formatting::{format_stop_cause, get_output_text};
use crate::terminal::{escape_controls, print_line, quote_for_shell};
use anyhow::Result;
use wend_host::{InstanceInfo, Status, Waiting};

/// The options that a resume command omits, with their values.
const OMITTED_OPTIONS: [&str; 5] = ["--id", "--input", "--send", "--skip", "--step"];
/// The flags that a resume command omits.
const OMITTED_FLAGS: [&str; 5] = ["--retry", "--new-key", "--resume", "--cancel", "--migrate"];

/// Returns this process's command line, rewritten to resume the instance `id` without input, messages or signals.
pub fn format_resume_command(id: &str) -> String {
    let mut arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let mut retained_arguments = Vec::new();
    while let Some(argument) = arguments.next() {
        let name = argument.split_once('=').map_or(argument.as_str(), |(name, _)| name);
        if OMITTED_OPTIONS.contains(&name) {
            let has_separate_value = name == argument;
            if has_separate_value {
                arguments.next();
            }
        } else if !OMITTED_FLAGS.contains(&name) {
            retained_arguments.push(quote_for_shell(&argument));
        }
    }
    // clap would parse a separate value that starts with a hyphen as a flag.
    let separator = if id.starts_with('-') { "=" } else { " " };
    retained_arguments.push(format!("--id{separator}{}", quote_for_shell(id)));
    escape_controls(retained_arguments.join(" "))
}

/// Prints the output of a completed `instance` to stdout. For any other status, prints the cause to stderr.
pub fn report_outcome(instance: &InstanceInfo) -> Result<ExitStatus> {
    if instance.status == Status::Completed {
        print_line(get_output_text(instance))?;
        return Ok(ExitStatus::Success);
    }
    print_status(instance);
    print_resume_hint(instance);
    Ok(ExitStatus::Failure)
}

fn print_status(instance: &InstanceInfo) {
    let status = instance.status;
    if let Some(cause) = format_stop_cause(instance) {
        eprintln!("{status}: {cause}");
    } else if matches!(status, Status::Running | Status::Waiting) {
        for wait in &instance.waiting {
            eprintln!("waiting for {}", escape_controls(wait));
        }
    } else {
        eprintln!("{status}");
    }
}

fn print_resume_hint(instance: &InstanceInfo) {
    let command = format_resume_command(&instance.id);
    let awaited_queue = instance.waiting.iter().find_map(|wait| match wait {
        Waiting::Message { queue, .. } => Some(queue),
        _ => None,
    });
    match (instance.status, awaited_queue) {
        (Status::Faulted, _) => {
            eprintln!("The instance is faulted. To retry (or use --skip JSON or --cancel):\n  {command} --retry");
        }
        (Status::Suspended, _) => eprintln!("The instance is saved. To resume:\n  {command} --resume"),
        (Status::Waiting, Some(queue)) => {
            let message = escape_controls(quote_for_shell(&format!("{queue}=JSON")));
            eprintln!("The instance is saved. To resume:\n  {command} --send {message}");
        }
        (Status::Running | Status::Waiting, _) => eprintln!("The instance is saved. To resume:\n  {command}"),
        _ => {}
    }
}
