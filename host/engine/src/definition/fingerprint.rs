//! A record of how a workflow's source was parsed.
//!
//! The store keeps a workflow as source, and a live instance refers to its steps by index. A release that parsed the
//! source differently would attach the instance's state to other steps, or evaluate other expressions. Comparing
//! fingerprints at each load detects that.

use super::yaml::{self, Data, Node};
use super::{Action, Definition};
use crate::expr::format_template;
use crate::json::quote_string;
use crate::plugin::Digest;
use serde::{Deserialize, Serialize};
use wend_sdk::Json;

/// The top-level keys whose strings an instance evaluates.
const EVALUATED_KEYS: [&str; 3] = ["vars", "do", "output"];

/// The result of parsing a workflow, as text with one item on each line.
///
/// Stored fingerprints hash this text, so it must never change for a source that an earlier release accepted.
pub struct CanonicalForm {
    /// Each YAML node in pre-order, after aliases and merges have been expanded.
    pub document: String,
    /// The index, path and activity of each step.
    pub steps: String,
    /// The syntax tree of each string that contains an expression.
    pub expressions: String,
}

/// The digests of the parts of a [`CanonicalForm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    document: Digest,
    steps: Digest,
    expressions: Digest,
}

impl Definition {
    pub fn to_canonical_form(&self) -> CanonicalForm {
        let mut document = String::new();
        let mut expressions = String::new();
        if let Ok(root) = yaml::parse(&self.report.source) {
            write_document(&root, &mut document);
            for node in EVALUATED_KEYS.into_iter().filter_map(|key| root.get(key)) {
                write_expressions(node, &mut expressions);
            }
        }
        CanonicalForm {
            document,
            steps: self.format_steps(),
            expressions,
        }
    }

    pub fn compute_fingerprint(&self) -> Fingerprint {
        let CanonicalForm {
            document,
            steps,
            expressions,
        } = self.to_canonical_form();
        Fingerprint {
            document: Digest::of(document.as_bytes()),
            steps: Digest::of(steps.as_bytes()),
            expressions: Digest::of(expressions.as_bytes()),
        }
    }

    fn format_steps(&self) -> String {
        let lines = self.steps.iter().enumerate().map(|(index, step)| match &step.action {
            Action::List(_) => format!("{index} {}\n", quote_string(&step.path)),
            Action::Activity(uses) => format!("{index} {} {}\n", quote_string(&step.path), self.info(uses).name),
        });
        lines.collect()
    }
}

impl Fingerprint {
    /// Names the first part that differs from `other`.
    pub fn find_difference(&self, other: &Self) -> Option<&'static str> {
        if self.document != other.document {
            Some("YAML structure")
        } else if self.steps != other.steps {
            Some("step numbering")
        } else if self.expressions != other.expressions {
            Some("expression syntax")
        } else {
            None
        }
    }
}

fn write_document(node: &Node, output: &mut String) {
    match &node.data {
        Data::Scalar(Json::String(text), _) => *output += &format!("string {}\n", quote_string(text)),
        Data::Scalar(Json::Bool(value), _) => *output += &format!("boolean {value}\n"),
        Data::Scalar(Json::Null, _) => *output += "null\n",
        Data::Scalar(_, digits) => *output += &format!("number {digits}\n"),
        Data::List(items) => {
            *output += &format!("list {}\n", items.len());
            for item in items {
                write_document(item, output);
            }
        }
        Data::Map(pairs) => {
            *output += &format!("map {}\n", pairs.len());
            for pair in pairs {
                *output += &format!("key {}\n", quote_string(&pair.key));
                write_document(&pair.value, output);
            }
        }
    }
}

fn write_expressions(node: &Node, output: &mut String) {
    match &node.data {
        Data::Scalar(Json::String(text), _) if text.contains("${") => {
            *output += &format!("{}\n", format_template(text));
        }
        Data::Scalar(..) => {}
        Data::List(items) => {
            for item in items {
                write_expressions(item, output);
            }
        }
        Data::Map(pairs) => {
            for pair in pairs {
                write_expressions(&pair.value, output);
            }
        }
    }
}
