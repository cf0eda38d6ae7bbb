//! Serializes values as single-line, flow-style YAML.

use wend_engine::definition::yaml::{self, Data, Node};
use wend_engine::json;
use wend_sdk::Json;

/// The style of the collection that contains a scalar. In a flow collection, `,[]{}` require quotes.
#[derive(Clone, Copy, PartialEq)]
pub enum ScalarContext {
    Block,
    Flow,
}

pub fn format_flow_value(node: &Node) -> String {
    match &node.data {
        Data::Scalar(Json::String(text), _) => format_string(text, ScalarContext::Flow),
        Data::Scalar(Json::Null, _) => "null".into(),
        Data::Scalar(_, source_text) => source_text.clone(),
        Data::List(items) => {
            let items: Vec<String> = items.iter().map(format_flow_value).collect();
            format!("[{}]", items.join(", "))
        }
        Data::Map(pairs) => {
            let mut entries = Vec::new();
            for pair in pairs {
                let key = format_string(&pair.key, ScalarContext::Flow);
                entries.push(format!("{key}: {}", format_flow_value(&pair.value)));
            }
            format!("{{{}}}", entries.join(", "))
        }
    }
}

/// Returns `text` as a plain scalar if that parses back to the same string, and double-quoted otherwise.
pub fn format_string(text: &str, context: ScalarContext) -> String {
    if is_valid_plain_scalar(text, context) {
        text.into()
    } else {
        json::quote_string(text)
    }
}

fn is_valid_plain_scalar(text: &str, context: ScalarContext) -> bool {
    let has_safe_start = text.starts_with(|first: char| first.is_alphanumeric() || "$/_".contains(first));
    let has_flow_indicator = context == ScalarContext::Flow && text.contains([',', '[', ']', '{', '}']);
    if !has_safe_start || has_flow_indicator || text.contains(char::is_control) {
        return false;
    }
    let Ok(node) = yaml::parse(text) else {
        return false;
    };
    matches!(node.data, Data::Scalar(Json::String(parsed_text), _) if parsed_text == text)
}
