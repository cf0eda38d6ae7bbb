//! Selects between JSON and text output.

use crate::terminal::{escape_controls, print_json, print_line};
use anyhow::Result;
use serde::Serialize;
use wend_host::Json;

#[derive(clap::Args, Clone, Copy)]
pub struct OutputArgs {
    /// Print the result as JSON.
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// Prints `result` as JSON if `--json` is set, and otherwise with `print_text`.
    pub fn print_result<T: Serialize>(self, result: &T, print_text: impl FnOnce(&T) -> Result<()>) -> Result<()> {
        if self.json {
            print_json(result)
        } else {
            print_text(result)
        }
    }
}

/// Formats a string `value` without quotes, null as the empty string, and any other value as JSON.
pub fn format_value(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

/// Prints each of `ids` to stdout, or a notice to stderr if there are none.
pub fn print_started_ids(ids: &[String]) -> Result<()> {
    if ids.is_empty() {
        eprintln!("nothing was started");
    }
    for id in ids {
        print_line(escape_controls(id))?;
    }
    Ok(())
}
