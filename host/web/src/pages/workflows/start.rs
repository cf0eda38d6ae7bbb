//! The form that starts an instance, and its handler.

use crate::draft::parse_form_value;
use crate::pages::error::{RequestError, Result};
use crate::pages::form_field::FormField;
use crate::pages::response::ActionResponse;
use crate::pages::urls::ResourceKind;
use axum::extract::Path;
use axum::{Extension, Form};
use maud::{Markup, Render, html};
use std::collections::HashMap;
use wend_engine::Definition;
use wend_engine::definition::Input;
use wend_host::{Json, Start, json};
use wend_service::Service;

/// The submitted text of each field, by field name.
type FormValues = HashMap<String, String>;

pub fn render_start_form(definition: &Definition) -> Markup {
    let url = format!("{}/start", ResourceKind::Workflow.build_url(&definition.name));
    let input_description = "Any JSON value, because the workflow declares no inputs.";
    let id_description = "Optional. If an instance with this id exists, no new instance is started.";
    html! {
        form.padded method="post" action=(url) data-async-submit data-preserve {
            @match &definition.inputs {
                Some(inputs) => { @for input in inputs { (render_input_field(input)) } },
                None => (FormField::new("input", "Input", input_description, &json!({}))),
            }
            (FormField::new("id", "Instance id", id_description, &json!({"type": "string"})))
            p.error role="alert" {}
            button.primary { "Start" }
        }
    }
}

fn render_input_field(input: &Input) -> Markup {
    let schema = &input.schema;
    let label = schema["title"].as_str().unwrap_or(&input.name);
    let description = schema["description"].as_str().unwrap_or_default();
    let field_name = format_field_name(input);
    let field = FormField {
        default: schema.get("default"),
        is_required: schema.get("default").is_none() && !accepts_empty_text(schema),
        ..FormField::new(&field_name, label, description, schema)
    };
    field.render()
}

pub async fn start_instance(
    Extension(service): Extension<Service>,
    Path(name): Path<String>,
    Form(form_values): Form<FormValues>,
) -> Result<ActionResponse> {
    let workflow = service.get_version(&name, None).await?;
    let mut start = Start::new().input(parse_input(&workflow.definition, &form_values)?);
    if let Some(id) = get_non_empty_value(&form_values, "id") {
        start = start.id(id.trim());
    }
    let started = service.start_instance(&name, start).await?;
    let id = &started.instance.id;
    if started.input_differs {
        let message = format!("instance `{id}` already exists with a different `input`");
        return Err(RequestError::new_bad_request(message));
    }
    Ok(ActionResponse::NavigateTo(ResourceKind::Instance.build_url(id)))
}

/// Builds the instance's input from the `input` field and the fields of the declared inputs.
fn parse_input(definition: &Definition, form_values: &FormValues) -> Result<Json> {
    let mut input_json = match get_non_empty_value(form_values, "input") {
        Some(text) => parse_field("input", text, &json!({}))?,
        None => json!({}),
    };
    for input in definition.inputs.iter().flatten() {
        let Some(text) = form_values.get(&format_field_name(input)) else {
            continue;
        };
        if text.is_empty() && !accepts_empty_text(&input.schema) {
            continue;
        }
        let value = parse_field(&input.name, text, &input.schema)?;
        if let Some(fields) = input_json.as_object_mut() {
            fields.insert(input.name.clone(), value);
        }
    }
    Ok(input_json)
}

fn parse_field(input_name: &str, text: &str, schema: &Json) -> Result<Json> {
    parse_form_value(text, schema)
        .map_err(|message| RequestError::new_bad_request(format!("`{input_name}`: {message}")))
}

fn get_non_empty_value<'f>(form_values: &'f FormValues, field_name: &str) -> Option<&'f String> {
    form_values.get(field_name).filter(|text| !text.is_empty())
}

fn format_field_name(input: &Input) -> String {
    format!("input.{}", input.name)
}

/// Whether an empty field for `schema` means the empty string. Otherwise it means that the input is omitted.
fn accepts_empty_text(schema: &Json) -> bool {
    schema["type"] == "string" && schema.get("default").is_none()
}
