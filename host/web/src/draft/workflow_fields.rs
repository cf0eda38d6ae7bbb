//! Field descriptions for the keys that the workflow language defines, as opposed to those that plugins define.

use wend_sdk::descriptor::{Field, Kind};
use wend_sdk::{Json, json};

/// Returns the top-level keys that the designer can edit.
pub fn list_workflow_fields() -> Vec<Field> {
    let input_schema = json!({"examples": [{"type": "string"}, {"type": "integer"}, {"type": "boolean"}]});
    vec![
        Field {
            required: true,
            ..create_value_field(
                "name",
                "Deploying an existing name adds a version.",
                json!({"type": "string"}),
            )
        },
        create_value_field("description", "", json!({"type": "string"})),
        create_map_field(
            "inputs",
            "A JSON Schema for each input. An input without a default is required.",
            input_schema,
        ),
        create_map_field("vars", "Instance-wide variables and their initial values.", json!({})),
        Field {
            required: true,
            ..create_field("do", "", Kind::Steps)
        },
        create_value_field(
            "output",
            "The workflow's result. The default is the result of the last step.",
            json!({}),
        ),
        create_value_field(
            "concurrency",
            "The maximum number of instances that run concurrently.",
            json!({"type": "integer"}),
        ),
    ]
}

/// Returns the keys that a step may have in addition to its activity.
pub fn list_step_fields() -> Vec<Field> {
    vec![
        create_value_field(
            "id",
            "A stable identifier, used in history and for migrating instances to a new version.",
            json!({"type": "string"}),
        ),
        create_value_field(
            "as",
            "The variable to which the step's result is assigned.",
            json!({"type": "string"}),
        ),
        create_value_field(
            "key",
            "An expression from which the step's idempotency key is derived.",
            json!(true),
        ),
        create_value_field(
            "sensitive",
            "Redacts the step's result wherever it is displayed.",
            json!({"type": "boolean"}),
        ),
        create_field(
            "undo",
            "Steps that reverse this step if the enclosing saga fails.",
            Kind::Steps,
        ),
    ]
}

pub fn create_field(name: &str, doc: &str, kind: Kind) -> Field {
    Field {
        name: name.into(),
        doc: doc.into(),
        holds: kind,
        ..Field::default()
    }
}

fn create_value_field(name: &str, doc: &str, schema: Json) -> Field {
    create_field(name, doc, Kind::Value { schema })
}

fn create_map_field(name: &str, doc: &str, item_schema: Json) -> Field {
    let kind = Kind::Map {
        item: Box::new(Kind::Value { schema: item_schema }),
        assigns: false,
    };
    create_field(name, doc, kind)
}
