//! Compiles a YAML value whose strings may contain expressions.

use super::compile::Compiler;
use super::variables::VariableUse;
use super::yaml::{Data, Node, Pair};
use super::{Problem, Span};
use crate::expr::{Template, TextOptions};
use crate::json::quote_string;
use std::sync::Arc;
use wend_sdk::Json;

impl Compiler<'_> {
    /// Compiles `node`, and adds the names that it reads to `variable_uses`. `provided_names` are those that the
    /// activity provides to this value.
    pub fn compile_template(&mut self, node: &Node, options: TextOptions, provided_names: &[Arc<str>]) -> Template {
        match &node.data {
            Data::Scalar(Json::String(text), _) => self.compile_string(text, &node.span, options, provided_names),
            Data::Scalar(json, _) => Template::Constant(json.to_string().into()),
            Data::List(items) => {
                let compile_item = |item| self.compile_template(item, options, provided_names);
                Template::from_items(items.iter().map(compile_item).collect())
            }
            Data::Map(pairs) => {
                let mut fields = Vec::new();
                for Pair { key, key_span, value } in pairs {
                    let key = self.compile_map_key(key, key_span);
                    fields.push((key, self.compile_template(value, options, provided_names)));
                }
                Template::from_fields(fields)
            }
        }
    }

    /// Returns `key` as a JSON string, with each `$${` unescaped.
    fn compile_map_key(&mut self, key: &str, span: &Span) -> String {
        if key.replace("$${", "").contains("${") {
            let help = "build the map in one expression, as in ${ {name: value} }".to_owned();
            self.report_problem(Problem::error(span, "a key cannot contain an expression").help(help));
        }
        quote_string(&key.replace("$${", "${"))
    }

    fn compile_string(
        &mut self,
        text: &str,
        span: &Span,
        options: TextOptions,
        provided_names: &[Arc<str>],
    ) -> Template {
        let mut references = Vec::new();
        let template = match Template::compile_text(text, options, &mut references) {
            Ok(template) => template,
            Err(error) => {
                let error_span = self.narrow_span(span, &error.source);
                self.report_error(&error_span, error.message);
                Template::Constant("null".into())
            }
        };
        for reference in references {
            let expression_span = self.narrow_span(span, &reference.expression_source);
            self.variable_uses.push(VariableUse {
                step: self.current_step,
                span: self.narrow_span(&expression_span, &reference.name),
                name: reference.name,
                field: reference.field,
                necessity: reference.necessity,
                provided_names: provided_names.to_vec(),
                initializer_index: None,
            });
        }
        template
    }

    /// Returns the span of the first `substring` inside `span`, or `span` itself if YAML escapes or folded lines make
    /// the source differ from the string's value.
    fn narrow_span(&self, span: &Span, substring: &str) -> Span {
        let source_text = self.definition.report.source.get(span.clone());
        let Some(offset) = source_text.and_then(|source_text| source_text.find(substring)) else {
            return span.clone();
        };
        let start = span.start + offset;
        start..start + substring.len()
    }
}
