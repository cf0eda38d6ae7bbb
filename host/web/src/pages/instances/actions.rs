//! The buttons that message, signal and migrate an instance, and their handler.

use crate::draft::parse_form_value;
use crate::pages::action_forms::{ActionButton, ButtonStyle};
use crate::pages::error::{RequestError, Result};
use crate::pages::form_field::FormField;
use crate::pages::response::ActionResponse;
use crate::pages::urls::ResourceKind;
use axum::extract::Path;
use axum::{Extension, Form};
use maud::{Markup, Render, html};
use wend_engine::definition::yaml::Node;
use wend_host::{InstanceDetail, InstanceInfo, Json, Signal, Status, Waiting, json};
use wend_service::Service;

const VALUE_FIELD_DESCRIPTION: &str = "JSON or plain text. An empty value is null.";
const SKIP_DESCRIPTION: &str = "The step completes with this result, and the instance continues.";
const MIGRATE_DESCRIPTION: &str =
    "Migrates the instance to the current workflow version and plugins, if its active steps are compatible.";
const SEND_DESCRIPTION: &str = "The message stays in its queue until a step receives it.";
const CANCEL_DESCRIPTION: &str = "Cancels the active steps, and runs the `finally` and `undo` steps.";
const TERMINATE_DESCRIPTION: &str = "Ends the instance immediately, without running `finally` or `undo` steps.";

/// The union of the fields of all action dialogs.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct ActionForm {
    queue: String,
    message: String,
    result: String,
    reason: String,
}

/// Renders the buttons for the actions that the instance's status allows.
pub fn render_action_buttons(detail: &InstanceDetail) -> Markup {
    let instance = &detail.instance;
    let status = instance.status;
    let create_button = |action: &str, label, style| ActionButton {
        url: format!("{}/{action}", ResourceKind::Instance.build_url(&instance.id)),
        label,
        style,
    };
    html! {
        @if status == Status::Faulted {
            @let description = detail.advice.as_deref().unwrap_or(SKIP_DESCRIPTION);
            @let result_field = FormField::new("result", "Result", VALUE_FIELD_DESCRIPTION, &json!({})).render();
            (create_button("retry", "Retry", ButtonStyle::Primary).render_form())
            (create_button("skip", "Skip", ButtonStyle::Default).render_dialog(description, result_field))
        }
        @if detail.outdated {
            (create_button("migrate", "Migrate", ButtonStyle::Default).render_dialog(MIGRATE_DESCRIPTION, html! {}))
        }
        @if status == Status::Suspended { (create_button("resume", "Resume", ButtonStyle::Primary).render_form()) }
        @if !status.is_final() {
            @let reason_field = FormField::new("reason", "Reason", "", &json!({"type": "string"})).render();
            (create_button("send", "Send a message", ButtonStyle::Default)
                .render_dialog(SEND_DESCRIPTION, render_message_fields(instance)))
            @if !status.is_settled() && status != Status::Suspended {
                (create_button("suspend", "Suspend", ButtonStyle::Default).render_form())
            }
            (create_button("cancel", "Cancel the instance", ButtonStyle::Danger)
                .render_dialog(CANCEL_DESCRIPTION, html! {}))
            (create_button("terminate", "Terminate", ButtonStyle::Danger)
                .render_dialog(TERMINATE_DESCRIPTION, reason_field))
        }
    }
}

/// The queues that `instance` is waiting on are the presets of the queue field, and the first is its initial value.
fn render_message_fields(instance: &InstanceInfo) -> Markup {
    let mut queues: Vec<&str> = Vec::new();
    for wait in &instance.waiting {
        if let Waiting::Message { queue, .. } = wait {
            queues.push(queue);
        }
    }
    queues.dedup();
    let initial_queue = queues.first().map(|queue| Node::from_json(&json!(queue), &(0..0)));
    let queue_schema = json!({"type": "string", "examples": queues});
    let queue_field = FormField {
        is_required: true,
        value: initial_queue.as_ref(),
        ..FormField::new("queue", "Queue", "", &queue_schema)
    };
    html! {
        (queue_field)
        (FormField::new("message", "Message", VALUE_FIELD_DESCRIPTION, &json!({})))
    }
}

pub async fn perform_action(
    Extension(service): Extension<Service>,
    Path((id, action)): Path<(String, String)>,
    Form(form): Form<ActionForm>,
) -> Result<ActionResponse> {
    match action.as_str() {
        "send" => {
            let message = parse_value_field("message", &form.message)?;
            service.send_message(&id, form.queue.trim(), &message, None).await?;
        }
        "migrate" => {
            let dry_run = false;
            service.migrate_instance(&id, None, dry_run).await?;
        }
        _ => {
            let signal = parse_signal(&action, form)?;
            service.send_signal(&id, signal).await?;
        }
    }
    Ok(ActionResponse::RefreshPage)
}

fn parse_signal(action: &str, form: ActionForm) -> Result<Signal> {
    match action {
        "retry" => Ok(Signal::Retry),
        "skip" => Ok(Signal::Skip(parse_value_field("result", &form.result)?.to_string())),
        "suspend" => Ok(Signal::Suspend(form.reason)),
        "resume" => Ok(Signal::Resume),
        "cancel" => Ok(Signal::Cancel),
        "terminate" => Ok(Signal::Terminate(form.reason)),
        _ => Err(RequestError::new_not_found(format!(
            "unknown instance action `{action}`"
        ))),
    }
}

/// Parses a field that accepts any JSON value. Blank `text` is null.
fn parse_value_field(field_name: &str, text: &str) -> Result<Json> {
    if text.trim().is_empty() {
        return Ok(Json::Null);
    }
    parse_form_value(text, &json!({}))
        .map_err(|message| RequestError::new_bad_request(format!("the field `{field_name}` is invalid: {message}")))
}
