//! Finds the fields that a workflow writes literally in a property and that the property's schema does not declare.
//!
//! JSON Schema permits undeclared fields by default, and serde drops them. This check treats an object schema that has
//! `properties` as closed, unless it allows more with `additionalProperties` or a similar keyword.

use crate::definition::Problem;
use crate::definition::yaml::{Data, Node, Pair};
use wend_sdk::Json;

/// Bounds the work for one value, whatever references a plugin's schema contains.
const MAX_ALTERNATIVES: usize = 1_000;

/// The keyword under which `#[data]` lists the `#[serde(alias)]` names of a field.
const ALIASES_KEYWORD: &str = "x-aliases";

/// The keywords that can allow fields which this check cannot enumerate.
const UNSUPPORTED_KEYWORDS: [&str; 3] = ["if", "dependentSchemas", "patternProperties"];

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Checks `node`, the value of the property at `path`. A string is not inspected, so a value that comes whole from an
/// expression may have any fields.
pub fn find_unknown_fields(schema: &Json, node: &Node, path: &str) -> Vec<Problem> {
    let mut checker = Checker {
        root: schema,
        problems: Vec::new(),
    };
    checker.check_node(vec![schema], node, path);
    checker.problems
}

struct Checker<'s> {
    root: &'s Json,
    problems: Vec<Problem>,
}

impl<'s> Checker<'s> {
    /// Checks `node`, which any of `schemas` may describe.
    fn check_node(&mut self, schemas: Vec<&'s Json>, node: &Node, path: &str) {
        if matches!(node.data, Data::Scalar(..)) {
            return;
        }
        let Some(schemas) = self.expand_schemas(schemas, node) else {
            return;
        };
        match &node.data {
            Data::Map(pairs) => {
                for pair in pairs {
                    self.check_field(&schemas, pair, path);
                }
            }
            Data::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    let get_item_schema = |schema: &&'s Json| schema["prefixItems"].get(index).or(schema.get("items"));
                    let item_schemas = schemas.iter().filter_map(get_item_schema).collect();
                    self.check_node(item_schemas, item, &format!("{path}/{index}"));
                }
            }
            Data::Scalar(..) => {}
        }
    }

    fn check_field(&mut self, schemas: &[&'s Json], Pair { key, key_span, value }: &Pair, path: &str) {
        let mut field_schemas: Vec<&Json> = schemas
            .iter()
            .filter_map(|schema| find_declared_field(schema, key))
            .collect();
        field_schemas.extend(schemas.iter().filter_map(|schema| get_undeclared_field_schema(schema)));
        if !field_schemas.is_empty() {
            return self.check_node(field_schemas, value, &format!("{path}/{key}"));
        }
        let declared = schemas
            .iter()
            .filter_map(|schema| schema["properties"].as_object())
            .flatten();
        let mut names: Vec<&str> = declared.map(|(name, _)| &**name).collect();
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() {
            let problem = Problem::unknown(key_span, "field", key, names.into_iter());
            self.problems.push(Problem {
                message: format!("{} of `{path}`", problem.message),
                ..problem
            });
        }
    }

    /// Follows references and combinators to every schema that can apply to `node`. Returns `None` if that is unknown.
    fn expand_schemas(&self, mut pending: Vec<&'s Json>, node: &Node) -> Option<Vec<&'s Json>> {
        let mut expanded = Vec::new();
        for _ in 0..MAX_ALTERNATIVES {
            let Some(schema) = pending.pop() else {
                return Some(expanded);
            };
            if !can_apply_schema(schema, node) {
                continue;
            }
            if let Some(reference) = schema["$ref"].as_str() {
                pending.push(self.root.pointer(reference.strip_prefix('#')?)?);
            }
            if UNSUPPORTED_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some()) {
                return None;
            }
            for subschemas in COMBINATORS.iter().filter_map(|keyword| schema[keyword].as_array()) {
                pending.extend(subschemas);
            }
            expanded.push(schema);
        }
        None
    }
}

/// Whether `schema` allows the type of `node`, and the tag in it, if `schema` is a variant of a tagged enum.
fn can_apply_schema(schema: &Json, node: &Node) -> bool {
    let node_type = if matches!(node.data, Data::Map(_)) {
        "object"
    } else {
        "array"
    };
    let allows_type = match &schema["type"] {
        Json::String(name) => name == node_type,
        Json::Array(names) => names.iter().any(|name| name == node_type),
        _ => *schema != false && schema.get("const").is_none() && schema.get("enum").is_none(),
    };
    let has_other_tag = |(name, field): (&String, &Json)| {
        let written = node.get(name).and_then(Node::text).filter(|text| !text.contains("${"));
        written
            .zip(field["const"].as_str())
            .is_some_and(|(written, tag)| written != tag)
    };
    let mut declared_fields = schema["properties"].as_object().into_iter().flatten();
    allows_type && !declared_fields.any(has_other_tag)
}

fn find_declared_field<'s>(schema: &'s Json, name: &str) -> Option<&'s Json> {
    let fields = schema["properties"].as_object()?;
    let has_alias = |field: &&Json| {
        let aliases = field[ALIASES_KEYWORD].as_array();
        aliases.is_some_and(|aliases| aliases.iter().any(|alias| alias == name))
    };
    fields.get(name).or_else(|| fields.values().find(has_alias))
}

/// Returns the schema of the fields that `schema` does not declare, if it allows any.
fn get_undeclared_field_schema(schema: &Json) -> Option<&Json> {
    if let Some(additional) = schema
        .get("additionalProperties")
        .or(schema.get("unevaluatedProperties"))
    {
        return (*additional != false).then_some(additional);
    }
    let mut constraints = ["properties", "$ref"].iter().chain(&COMBINATORS);
    constraints
        .all(|keyword| schema.get(keyword).is_none())
        .then_some(&Json::Bool(true))
}
