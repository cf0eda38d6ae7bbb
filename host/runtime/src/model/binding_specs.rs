//! The specifications of schedules and triggers.

use crate::model::error::host_error::{Error, Result};
use crate::model::error::invalid_request::InvalidRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use wend_calendar::{Cadence, Rule, Spec};
use wend_engine::Condition;
use wend_sdk::{Duration, Json, Timestamp};

/// The fields of the event that a triggered instance receives as its input.
const EVENT_FIELDS: [&str; 3] = ["type", "subject", "data"];

/// The times at which to start a workflow. It has exactly one of `cron`, `every`, `at` and `script`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ScheduleSpec {
    /// The workflow to start. In a workflow's file, the default is that workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// A single step to run instead of a workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Json>,
    /// The workflow's input.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub input: Json,
    /// A cron expression with five fields, or six with seconds first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// The period, counted from the creation of the schedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<String>,
    /// The time of a single run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// A rule in JavaScript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// An IANA time zone. The default is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// The dates on which no slot runs, as YYYY-MM-DD.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    /// An expression that must be true for a slot to run. It can read `scheduled_at`, `last_run` and `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The policy for a slot that is due while an earlier run is active. The default is `skip`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
    /// The number of concurrent runs above which `overlap` applies. With `allow`, further runs queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<NonZeroU32>,
    /// The policy for the slots that were missed during downtime.
    pub catch_up: CatchUp,
}

/// The events that start a workflow. The event, `{type, subject, data}`, is the input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct TriggerSpec {
    /// The workflow to start. In a workflow's file, the default is that workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// An event's type, or a pattern such as `order.*`.
    pub event: String,
    /// An expression that must be true for the trigger to fire. It can read `event`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// Whether an event that this trigger's own instances caused may start another.
    pub allow_self: bool,
    /// The policy for an event that arrives while an instance for the same subject is active. The default is `queue`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
    /// The maximum number of concurrent instances over all subjects. Further instances queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<NonZeroU32>,
}

/// The policy for a run that is due while an earlier run is active.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overlap {
    /// The new run is skipped.
    Skip,
    /// The new run is queued.
    Queue,
    /// The earlier run is cancelled, and the new run starts after it has ended.
    Replace,
    /// The runs are concurrent.
    Allow,
}

/// The policy for the slots that passed while no host was running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CatchUp {
    None,
    #[default]
    Latest,
    /// Every missed slot runs, in order.
    All,
}

/// Parses the expression `when`, which may read `variables`.
fn parse_when_condition(when: Option<&str>, variables: &[&str]) -> Result<Option<Condition>> {
    let Some(source) = when else {
        return Ok(None);
    };
    let condition = Condition::new(source, variables).map_err(|cause| InvalidRequest::Condition { cause })?;
    Ok(Some(condition))
}

/// The error for a calendar rule that `cause` rejects.
pub fn reject_rule(cause: impl ToString) -> Error {
    InvalidRequest::ScheduleRule {
        cause: cause.to_string(),
    }
    .into()
}

impl ScheduleSpec {
    /// Builds the calendar rule of a schedule that was created at `created`. The scheduler and previews both use this.
    ///
    /// # Errors
    /// The rule is invalid, or can never fire.
    pub fn rule(&self, created: Timestamp) -> Result<Rule> {
        let cadence = match (self.cron.clone(), &self.every, self.at.clone(), self.script.clone()) {
            (Some(cron), None, None, None) => Cadence::Cron(cron),
            (None, Some(every), None, None) => Cadence::Every(Duration::parse(every).map_err(reject_rule)?.into()),
            (None, None, Some(at), None) => Cadence::At(at),
            (None, None, None, Some(script)) => Cadence::Script(script),
            _ => {
                return Err(InvalidRequest::ScheduleCadence.into());
            }
        };
        let spec = Spec {
            cadence,
            zone: self.zone.clone(),
            except: self.except.clone(),
        };
        Rule::new(&spec, created.into()).map_err(reject_rule)
    }

    /// Applies the checks that a stored schedule, or one in a stored workflow's file, is exempt from.
    pub(crate) fn check_new_schedule(&self) -> Result<()> {
        let Some(cron) = self.cron.clone() else { return Ok(()) };
        Cadence::Cron(cron).reject_ambiguous_cadence().map_err(reject_rule)
    }

    pub(crate) fn parse_condition(&self) -> Result<Option<Condition>> {
        parse_when_condition(self.when.as_deref(), &["scheduled_at", "last_run", "input"])
    }
}

impl TriggerSpec {
    /// Rejects a `workflow` that requires an input which no event has.
    pub(crate) fn check_target(workflow: &wend_engine::Definition) -> Result<()> {
        for input in workflow.inputs.iter().flatten() {
            let is_required = input.schema.get("default").is_none();
            if is_required && !EVENT_FIELDS.contains(&&*input.name) {
                return Err(InvalidRequest::TriggerInput {
                    workflow: workflow.name.to_string(),
                    input: input.name.to_string(),
                }
                .into());
            }
        }
        Ok(())
    }

    pub(crate) fn parse_condition(&self) -> Result<Option<Condition>> {
        parse_when_condition(self.when.as_deref(), &["event"])
    }
}
