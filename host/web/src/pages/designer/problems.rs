//! Assigns a draft's compiler diagnostics to its steps, and renders them.

use crate::diagram::{StepAnnotations, StepState};
use crate::outline::{Outline, Step};
use crate::pages::components::render_inline_text;
use maud::{Markup, html};
use wend_engine::definition::{Problem, Report, Severity};

const MAX_LISTED_PROBLEMS: usize = 100;

pub struct DraftProblems<'a> {
    report: &'a Report,
    /// For each listed problem of `report`, the path of its step, or an empty string if it is outside all steps. The
    /// list is empty if the source has no outline.
    step_paths: Vec<&'a str>,
}

impl<'a> DraftProblems<'a> {
    pub fn new(report: &'a Report, outline: Option<&'a Outline>) -> Self {
        let mut step_paths = Vec::new();
        if let Some(outline) = outline {
            let steps = outline.list_steps();
            for problem in report.problems.iter().take(MAX_LISTED_PROBLEMS) {
                let step = find_innermost_step(&steps, problem.span.start);
                step_paths.push(step.map_or("", |step| &step.path));
            }
        }
        Self { report, step_paths }
    }

    /// Each step's note is its first problem of the highest severity, and its tooltip lists all of its problems.
    pub fn to_annotations(&self) -> StepAnnotations {
        let mut annotations = StepAnnotations::new();
        for (problem, &step_path) in self.report.problems.iter().zip(&self.step_paths) {
            let annotation = annotations.entry(step_path.into()).or_default();
            let message = problem.message.replace('`', "");
            let state = get_step_state(problem);
            annotation.tooltip += &format!("{message}. ");
            if state > annotation.state {
                annotation.state = state;
                annotation.note = message;
            }
        }
        annotations
    }

    /// Renders the problems of the step at `selected_path`, or those outside all steps if it is empty.
    pub fn render_banners(&self, selected_path: &str) -> Markup {
        html! {
            @for (problem, &step_path) in self.report.problems.iter().zip(&self.step_paths) {
                @if step_path == selected_path {
                    p.banner data-state=(get_step_state(problem).as_str()) { (render_message(problem)) }
                }
            }
        }
    }

    /// Renders each problem as a button that selects its step or its line.
    pub fn render_list(&self) -> Markup {
        let problems = &self.report.problems;
        html! {
            @for (index, problem) in problems.iter().enumerate().take(MAX_LISTED_PROBLEMS) {
                @let (line, _) = self.report.position(problem);
                button type="button" data-state=(get_step_state(problem).as_str())
                    data-select-step=[self.step_paths.get(index)] data-line=(line) {
                    span.pill { "line " (line) } " " (render_message(problem))
                }
            }
            @if problems.len() > MAX_LISTED_PROBLEMS {
                p.muted { "and " (problems.len() - MAX_LISTED_PROBLEMS) " more" }
            }
            @if problems.is_empty() { p { span.pill data-state="completed" { "No problems" } } }
        }
    }
}

/// Returns the shortest of `steps` whose span contains or ends at `offset`.
fn find_innermost_step<'s, 'a>(steps: &[&'s Step<'a>], offset: usize) -> Option<&'s Step<'a>> {
    let contains_offset = |step: &&Step| (step.span.start..=step.span.end).contains(&offset);
    let enclosing_steps = steps.iter().copied().filter(contains_offset);
    enclosing_steps.min_by_key(|step| step.span.len())
}

fn get_step_state(problem: &Problem) -> StepState {
    if problem.severity == Severity::Error {
        StepState::Error
    } else {
        StepState::Warning
    }
}

fn render_message(problem: &Problem) -> Markup {
    html! {
        (render_inline_text(&problem.message))
        @if let Some(help) = &problem.help { span.muted { " · " (render_inline_text(help)) } }
    }
}
