//! Warns of steps that the host's secrets, grants and limits would make fault.

use std::any::Any;
use wend_engine::Definition;
use wend_engine::definition::{Problem, Report, Span, Step, Use};
use wend_sandbox::Component;
use wend_sdk::Duration;
use wend_sdk::descriptor::{Field, Kind};

/// Returns the report of `definition`, with a warning added for each unknown secret, each literal host that is not
/// granted, and each `timeout` above `task-time`. The policy is the one under which its plugins were loaded.
pub fn check_configuration(definition: &Definition) -> Report {
    let mut report = definition.report.clone();
    for step in &definition.steps {
        let Some(uses) = step.uses() else { continue };
        let plugin: &dyn Any = &*definition.plugins[uses.plugin];
        let Some(component) = plugin.downcast_ref() else {
            continue;
        };
        let check = StepCheck {
            definition,
            step,
            uses,
            component,
        };
        report.problems.extend(check.check_secrets());
        if let Kind::Record { fields } = &definition.info(uses).properties {
            report
                .problems
                .extend(fields.iter().filter_map(|field| check.check_host(field)));
            report
                .problems
                .extend(fields.iter().filter_map(|field| check.check_timeout(field)));
        }
    }
    report.problems.sort_by_key(|problem| problem.span.start);
    report.problems.dedup();
    report
}

struct StepCheck<'a> {
    definition: &'a Definition,
    step: &'a Step,
    uses: &'a Use,
    component: &'a Component,
}

impl StepCheck<'_> {
    fn check_secrets(&self) -> impl Iterator<Item = Problem> {
        self.uses
            .secrets
            .iter()
            .filter(|name| !self.component.has_secret(name))
            .map(|name| {
                let remedy = format!("add [secrets.{name}] to wend.toml, or pass --secret {name}@HOST");
                self.create_warning(
                    &format!("secret.{name}"),
                    format!("the secret {name} is not declared; {remedy}"),
                )
            })
    }

    fn check_host(&self, field: &Field) -> Option<Problem> {
        let url = self.uses.written.get(&field.name).filter(|_| field.url)?.as_str()?;
        let origin = find_literal_origin(url)?;
        let message = self.component.find_request_rejection(origin, &self.uses.secrets)?;
        Some(self.create_warning(origin, message))
    }

    fn check_timeout(&self, field: &Field) -> Option<Problem> {
        let is_task_timeout = field.name == "timeout" && self.definition.info(self.uses).task;
        let written = self.uses.written.get(&field.name).filter(|_| is_task_timeout)?;
        // A default value is not a choice of the workflow's author, so it causes no warning.
        if field.default.as_ref() == Some(written) {
            return None;
        }
        let timeout = Duration::parse(written.as_str()?).ok()?;
        let limit = Duration::from(self.component.get_task_time_limit());
        if timeout <= limit {
            return None;
        }
        let remedy = "raise `task-time` under [limits] in wend.toml";
        let message = format!("`timeout` is {timeout}, but the task is stopped after {limit}; {remedy}");
        Some(self.create_warning("timeout:", message))
    }

    /// Creates a warning whose span is the first `excerpt` in the step's source, or else the whole step.
    fn create_warning(&self, excerpt: &str, message: String) -> Problem {
        let step_span = &self.step.span;
        let offset = self
            .definition
            .report
            .source
            .get(step_span.clone())
            .and_then(|source| source.find(excerpt));
        let span: Span = match offset {
            Some(offset) => step_span.start + offset..step_span.start + offset + excerpt.len(),
            None => step_span.clone(),
        };
        Problem {
            step: Some(self.step.path.clone()),
            ..Problem::warning(&span, message)
        }
    }
}

/// The scheme and authority of `url`, unless an expression can change its host or port.
fn find_literal_origin(url: &str) -> Option<&str> {
    let url = url.trim();
    let authority_start = url.find("://")? + "://".len();
    let authority_length = url[authority_start..]
        .find(['/', '?', '#'])
        .unwrap_or(url.len() - authority_start);
    Some(&url[..authority_start + authority_length]).filter(|origin| !origin.contains("${"))
}
