//! Errors and warnings about a file, with their source spans.

use crate::json::strip_byte_order_mark;
use crate::suggestion::suggest;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;
use std::{fmt, sync::Arc};

/// A range of bytes in a file.
pub type Span = std::ops::Range<usize>;

/// The number of problems that a report prints. It gives only a count of the rest.
const MAX_DISPLAYED_PROBLEMS: usize = 100;

/// The help for an unknown name lists the valid names if there are at most this many.
const MAX_LISTED_NAMES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// An error or a warning about a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// The path of the step that has the problem, such as `do/1/retry/do/0`.
    pub step: Option<Arc<str>>,
}

impl Problem {
    pub fn error(span: &Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span: span.clone(),
            message: message.into(),
            help: None,
            step: None,
        }
    }

    pub fn warning(span: &Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(span, message)
        }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self {
            help: help.into(),
            ..self
        }
    }

    /// Creates the error "unknown `noun` `name`". Its help suggests the closest name in `known`, or lists them all.
    pub fn unknown<'a>(span: &Span, noun: &str, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        let help = suggest(name, known.clone()).or_else(|| list_expected_names(known));
        Self::error(span, format!("unknown {noun} `{name}`")).help(help)
    }

    /// Whether `help` is a spelling suggestion, of the form "did you mean …?".
    pub(super) fn has_suggestion(&self) -> bool {
        self.help.as_ref().is_some_and(|help| help.ends_with('?'))
    }
}

fn list_expected_names<'a>(known_names: impl Iterator<Item = &'a str>) -> Option<String> {
    let names: Vec<&str> = known_names.take(MAX_LISTED_NAMES + 1).collect();
    if names.is_empty() || names.len() > MAX_LISTED_NAMES {
        return None;
    }
    Some(format!("expected one of `{}`", names.join("`, `")))
}

/// The problems of one file. `Display` prints them with excerpts of `source`.
#[derive(Clone, Debug)]
pub struct Report {
    pub file: String,
    pub source: Arc<str>,
    pub problems: Vec<Problem>,
}

impl Report {
    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Error)
    }

    /// Returns the 1-based line and column at which `problem` starts.
    pub fn position(&self, problem: &Problem) -> (usize, usize) {
        let preceding_text = &self.source[..self.source.floor_char_boundary(problem.span.start)];
        let line_prefix = preceding_text.rsplit('\n').next().unwrap_or_default();
        (
            preceding_text.matches('\n').count() + 1,
            strip_byte_order_mark(line_prefix).chars().count() + 1,
        )
    }

    /// Returns the first 100 problems as JSON objects, for editors and other tools.
    pub fn to_json(&self) -> Vec<wend_sdk::Json> {
        let to_json = |problem: &Problem| {
            let (line, column) = self.position(problem);
            wend_sdk::json!({
                "file": self.file,
                "line": line,
                "column": column,
                "severity": problem.severity,
                "message": problem.message,
                "help": problem.help,
                "step": problem.step,
            })
        };
        self.problems.iter().take(MAX_DISPLAYED_PROBLEMS).map(to_json).collect()
    }

    /// Formats the problems with excerpts of the file. `colour` enables ANSI styles.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let displayed = self.problems.iter().take(MAX_DISPLAYED_PROBLEMS);
        let mut paragraphs: Vec<String> = displayed
            .map(|problem| self.render_problem(&renderer, problem))
            .collect();
        if self.problems.len() > MAX_DISPLAYED_PROBLEMS {
            let omitted_count = self.problems.len() - MAX_DISPLAYED_PROBLEMS;
            paragraphs.push(format!("and {omitted_count} more problems"));
        }
        paragraphs.join("\n\n")
    }

    fn render_problem(&self, renderer: &Renderer, problem: &Problem) -> String {
        let level = match problem.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        // A step's span can cover many lines, so only the first is annotated.
        let start = self.source.floor_char_boundary(problem.span.start);
        let end = self.source.floor_char_boundary(problem.span.end).max(start);
        let first_line = self.source[start..end].lines().next().unwrap_or_default();
        let annotation = AnnotationKind::Primary.span(start..start + first_line.len());
        let excerpt = Snippet::source(&*self.source).path(&self.file).annotation(annotation);
        let help = problem.help.iter().map(|help| Level::HELP.message(help));
        renderer.render(&[level.primary_title(&problem.message).element(excerpt).elements(help)])
    }
}

impl std::error::Error for Report {}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(false))
    }
}
