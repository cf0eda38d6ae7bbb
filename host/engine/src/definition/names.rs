//! The syntax of workflow names, step ids and variable names.

use super::compile::Compiler;
use super::yaml::Node;
use super::{Problem, Span};
use crate::expr::exceeds_depth_limit;
use crate::limits::NAME_LENGTH;
use minijinja::machinery::{ast::Expr, parse_expr};
use std::sync::Arc;

/// The keywords, functions and built-in variables of expressions.
const RESERVED_NAMES: [&str; 21] = [
    "input", "instance", "secret", "now", "_now", "range", "dict", "null", "none", "true", "false", "None", "True",
    "False", "and", "or", "not", "in", "is", "if", "else",
];

impl Compiler<'_> {
    /// Returns the text of `node` if it is safe in a URL, a path and a command line. Otherwise reports an error that
    /// starts with `subject`.
    pub fn parse_name(&mut self, subject: &str, node: &Node) -> Option<Arc<str>> {
        if let Some(name) = node.text()
            && is_valid_name(name)
        {
            return Some(name.into());
        }
        let message = format!(
            "{subject} has up to {NAME_LENGTH} letters, digits, `-`, `_` and `.`, and starts with a letter or digit"
        );
        self.report_error(&node.span, message);
        None
    }

    /// Reports an error at `span` unless an expression can read a variable called `name`. Returns `name` in both cases.
    pub fn validate_variable_name(&mut self, name: &str, span: &Span) -> Arc<str> {
        if RESERVED_NAMES.contains(&name) {
            self.report_error(span, format!("`{name}` is reserved, so it cannot name a variable"));
        } else if !is_identifier(name) {
            let help = "use letters, digits and `_`, and do not start with a digit".to_owned();
            self.report_problem(Problem::error(span, format!("invalid variable name `{name}`")).help(help));
        }
        name.into()
    }
}

fn is_valid_name(name: &str) -> bool {
    let is_word_character =
        |character: char| !character.is_control() && !character.is_whitespace() && !character.is_ascii_punctuation();
    (1..=NAME_LENGTH).contains(&name.len())
        && name.starts_with(is_word_character)
        && name
            .chars()
            .all(|character| is_word_character(character) || "-_.".contains(character))
}

fn is_identifier(name: &str) -> bool {
    name.len() <= NAME_LENGTH
        && !exceeds_depth_limit(name)
        && matches!(parse_expr(name), Ok(Expr::Var(variable)) if variable.id == name)
}
