//! Validates schedules and triggers. It does not access the store.

use super::workflow::Workflow;
use super::workflows::Catalog;
use crate::model::{
    BindingKind, Error, InvalidRequest, NameKind, Result, ScheduleSpec, TriggerSpec, ValueKind, find_first_slot,
    generate_step_source, reject_rule, serialize_value, validate_name,
};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use wend_engine::definition::{Binding, Problem, Report};
use wend_engine::{Definition, Plugins};
use wend_sdk::{Timestamp, json};

/// A schedule or a trigger that is valid and can be stored.
pub struct ValidatedBinding {
    pub kind: BindingKind,
    pub name: String,
    /// The JSON text of the specification.
    pub spec: String,
    /// A schedule's first slot after the time of validation.
    pub next_slot: Option<Timestamp>,
    /// A schedule's `every`.
    pub every: Option<String>,
    /// The workflow that was generated from a schedule's `step`.
    pub workflow: Option<Arc<Workflow>>,
}

/// Rejects a `pattern` with a wildcard that would never match.
fn check_event_pattern(pattern: &str) -> Result<()> {
    let literal_part = pattern.strip_suffix(".*").unwrap_or(pattern);
    if pattern == "*" || !literal_part.contains('*') {
        return Ok(());
    }
    Err(InvalidRequest::EventPattern {
        pattern: pattern.into(),
    }
    .into())
}

impl ValidatedBinding {
    /// Validates `spec` without resolving its workflow or compiling its `step`, and finds its first slot from `now`.
    pub fn from_schedule(name: &str, spec: &ScheduleSpec, now: Timestamp) -> Result<Self> {
        validate_name(NameKind::Schedule, name)?;
        match (&spec.workflow, &spec.step) {
            (Some(workflow), None) => validate_name(NameKind::Workflow, workflow)?,
            (None, Some(_)) => {}
            (Some(_), Some(_)) | (None, None) => return Err(InvalidRequest::ScheduleTarget.into()),
        }
        spec.parse_condition()?;
        let rule = spec.rule(now)?;
        let next_slot = find_first_slot(&rule, now);
        // An error inside a script's predicates is detected only when they are called.
        if let Some(slot) = next_slot {
            rule.evaluate_slot(slot.into(), now.into()).map_err(reject_rule)?;
        }
        Ok(Self {
            kind: BindingKind::Schedule,
            name: name.into(),
            spec: serialize_value(ValueKind::Schedule, &json!(spec))?,
            next_slot,
            every: spec.every.clone(),
            workflow: None,
        })
    }

    /// Compiles the `step` of `spec`, if it has one, as a generated workflow.
    pub fn with_step(mut self, catalog: &Catalog, spec: &ScheduleSpec, now: Timestamp) -> Result<Self> {
        if let Some(generated) = generate_step_source(&self.name, spec) {
            self.workflow = Some(catalog.compile_workflow(&generated.file, &generated.source, now)?);
        }
        Ok(self)
    }

    pub fn from_trigger(name: &str, spec: &TriggerSpec) -> Result<Self> {
        validate_name(NameKind::Trigger, name)?;
        let Some(workflow) = &spec.workflow else {
            return Err(InvalidRequest::TriggerWithoutWorkflow.into());
        };
        validate_name(NameKind::Workflow, workflow)?;
        validate_name(NameKind::EventPattern, &spec.event)?;
        check_event_pattern(&spec.event)?;
        spec.parse_condition()?;
        Ok(Self {
            kind: BindingKind::Trigger,
            name: name.into(),
            spec: json!(spec).to_string(),
            next_slot: None,
            every: None,
            workflow: None,
        })
    }
}

fn parse_spec<T: DeserializeOwned>(binding: &Binding) -> Result<T> {
    serde_json::from_value(binding.fields.clone()).map_err(|error| {
        InvalidRequest::BindingFields {
            cause: error.to_string(),
        }
        .into()
    })
}

/// Parses a schedule that `definition` declares. Its target defaults to `definition`, which must accept its `input`.
fn parse_declared_schedule(definition: &Definition, binding: &Binding) -> Result<ScheduleSpec> {
    let mut spec: ScheduleSpec = parse_spec(binding)?;
    if spec.step.is_some() {
        return Ok(spec);
    }
    let target = spec.workflow.get_or_insert_with(|| definition.name.to_string());
    if **target == *definition.name {
        definition
            .accept(spec.input.clone())
            .map_err(|cause| InvalidRequest::WorkflowInput { cause })?;
    }
    Ok(spec)
}

/// Validates a trigger that `definition` declares. Its target defaults to `definition`, which must accept an event.
fn validate_declared_trigger(definition: &Definition, binding: &Binding) -> Result<ValidatedBinding> {
    let mut spec: TriggerSpec = parse_spec(binding)?;
    let target = spec.workflow.get_or_insert_with(|| definition.name.to_string());
    if **target == *definition.name {
        TriggerSpec::check_target(definition)?;
    }
    ValidatedBinding::from_trigger(&binding.name, &spec)
}

/// Validates the bindings of `definition`, and reports every error at its span in the file.
fn validate_each_binding(
    definition: &Definition,
    validate_schedule: impl Fn(&str, &ScheduleSpec) -> Result<ValidatedBinding>,
) -> Result<Vec<ValidatedBinding>> {
    let mut bindings = Vec::new();
    let mut problems = Vec::new();
    let mut record_result = |binding: &Binding, result| match result {
        Ok(validated) => bindings.push(validated),
        Err(error) => problems.extend(convert_to_problems(binding, &error)),
    };
    for binding in &definition.schedules {
        let spec = parse_declared_schedule(definition, binding);
        record_result(binding, spec.and_then(|spec| validate_schedule(&binding.name, &spec)));
    }
    for binding in &definition.triggers {
        record_result(binding, validate_declared_trigger(definition, binding));
    }
    if problems.is_empty() {
        return Ok(bindings);
    }
    Err(Report {
        problems,
        ..definition.report.clone()
    }
    .into())
}

fn convert_to_problems(binding: &Binding, error: &Error) -> Vec<Problem> {
    let Error::Definition(step_report) = error else {
        return vec![Problem::error(&binding.span, error.to_string())];
    };
    let relocate_problem = |problem: &Problem| {
        Problem::error(&binding.span, format!("in its `step`: {}", problem.message)).help(problem.help.clone())
    };
    step_report.problems.iter().map(relocate_problem).collect()
}

/// Rejects a newly compiled `definition` whose schedules or triggers are invalid at `now`.
pub fn check_bindings(definition: &Definition, plugins: &Plugins, now: Timestamp) -> Result<()> {
    validate_each_binding(definition, |name, spec| {
        let binding = ValidatedBinding::from_schedule(name, spec, now)?;
        spec.check_new_schedule()?;
        if let Some(generated) = generate_step_source(name, spec) {
            Definition::compile(&generated.file, &generated.source, plugins, Default::default())?;
        }
        Ok(binding)
    })?;
    Ok(())
}

/// The bindings to store when `definition` is deployed at `now`.
pub fn validate_declared_bindings(
    catalog: &Catalog,
    definition: &Definition,
    now: Timestamp,
) -> Result<Vec<ValidatedBinding>> {
    validate_each_binding(definition, |name, spec| {
        ValidatedBinding::from_schedule(name, spec, now)?.with_step(catalog, spec, now)
    })
}
