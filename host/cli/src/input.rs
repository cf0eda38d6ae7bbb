//! Parses JSON arguments.

use anyhow::{Context, Result, anyhow};
use std::path::Path;
use wend_engine::json;
use wend_host::{Json, files, limits};

const MAX_HINT_LENGTH: usize = 40;

/// Parses `argument`, which is JSON text, `@FILE`, or `@-` for standard input. `argument_name` labels the errors in
/// JSON text.
pub fn read_json_argument(argument_name: &str, argument: &str) -> Result<Json> {
    match argument.strip_prefix('@') {
        Some(file_name) => read_json_file(file_name),
        None => parse_json_text(argument).with_context(|| argument_name.to_owned()),
    }
}

/// Like [`read_json_argument`], for an optional `argument`.
pub fn read_optional_json_argument(argument_name: &str, argument: Option<&str>) -> Result<Option<Json>> {
    argument.map(|text| read_json_argument(argument_name, text)).transpose()
}

fn read_json_file(file_name: &str) -> Result<Json> {
    let path = Path::new(if file_name == "-" { "/dev/stdin" } else { file_name });
    let text = files::read_text(path, limits::VALUE_SIZE)?;
    json::parse_value(&text).map_err(|fault| anyhow!("{file_name}: {}", fault.message))
}

fn parse_json_text(text: &str) -> Result<Json> {
    json::parse_value(text).map_err(|fault| {
        if !text.starts_with(char::is_alphabetic) {
            return anyhow!("{}", fault.message);
        }
        let example = json::truncate_text(text, MAX_HINT_LENGTH);
        anyhow!("{}; a string needs double quotes, as in '\"{example}\"'", fault.message)
    })
}
