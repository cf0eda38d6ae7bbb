//! The diagnostics of a source file, as they appear in responses.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value as Json;
use std::borrow::Cow;
use wend_engine::definition::Report;

/// One item of [`Report::to_json`], which `wend check --json` also prints.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Diagnostic(pub Json);

pub fn list_diagnostics(report: &Report) -> Vec<Diagnostic> {
    report.to_json().into_iter().map(Diagnostic).collect()
}

impl JsonSchema for Diagnostic {
    fn schema_name() -> Cow<'static, str> {
        "Diagnostic".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An error or a warning in a source file.",
            "type": "object",
            "properties": {
                "file": {"type": "string"},
                "line": {"type": "integer", "minimum": 1},
                "column": {"type": "integer", "minimum": 1},
                "severity": {"type": "string", "enum": ["error", "warning"]},
                "message": {"type": "string"},
                "help": {"type": ["string", "null"], "description": "A suggested correction."},
                "step": {"type": ["string", "null"], "description": "The step's path, such as `do/1/retry/do/0`."},
            },
            "required": ["file", "line", "column", "severity", "message", "help", "step"],
        })
    }
}
