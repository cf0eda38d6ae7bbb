//! Terminal output. Text from a workflow, a plugin or a message is escaped, so it cannot inject control sequences.

use anyhow::Result;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use tracing_subscriber::EnvFilter;

/// Whether stderr is a terminal and `NO_COLOR` is unset or empty.
pub fn has_colour() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Logs to stderr with the filter in `WEND_LOG`, or at `default_level` if that is unset or invalid.
pub fn start_logging(default_level: tracing::Level) {
    let filter =
        EnvFilter::try_from_env("WEND_LOG").unwrap_or_else(|_| EnvFilter::new(format!("wend={default_level}")));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(has_colour())
        .with_writer(std::io::stderr)
        .init();
}

/// Prints `text` and a newline to stdout. Unlike `println!`, returns an error if stdout is closed.
pub fn print_line(text: impl Display) -> Result<()> {
    writeln!(std::io::stdout().lock(), "{text}")?;
    Ok(())
}

/// Prints `value` to stdout as indented JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_line(serde_json::to_string_pretty(value)?)
}

/// Prints `rows` to stdout in aligned columns under `headers`. Each cell is escaped.
pub fn print_table(headers: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.set_header(headers.iter().map(|header| header.to_uppercase()));
    for row in rows {
        table.add_row(row.into_iter().map(escape_controls));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    print_line(table.trim_fmt())
}

/// Replaces each control character in `text`, including newlines, with its escape sequence.
pub fn escape_controls(text: impl Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        if character.is_control() {
            escaped.extend(character.escape_debug());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Like [`escape_controls`], but preserves the line breaks in `text`.
pub fn escape_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(escape_controls).collect();
    lines.join("\n")
}

/// Quotes `argument` for a POSIX shell, unless it contains only characters that need no quoting.
pub fn quote_for_shell(argument: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "-_./:=@,+".contains(character);
    if !argument.is_empty() && argument.chars().all(is_safe) {
        return argument.into();
    }
    format!("'{}'", argument.replace('\'', r"'\''"))
}
