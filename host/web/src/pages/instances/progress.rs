//! Derives the state of each step in an instance's diagram from its active runs and its newest history entries.

use crate::diagram::{StepAnnotation, StepAnnotations, StepState};
use crate::outline::{Outline, Slot, Step};
use crate::pages::format::format_count;
use std::collections::HashMap;
use wend_host::{HistoryEntry, InstanceDetail, LiveStep, Phase, Status, Waiting};

struct ProgressAnnotator<'a> {
    /// By step path.
    active_runs: HashMap<&'a str, Vec<&'a LiveStep>>,
    /// By step id or path.
    finished_runs: HashMap<&'a str, FinishedRuns<'a>>,
    /// Whether the history has older entries than those in `finished_runs`, whose counts are then lower bounds.
    is_history_truncated: bool,
    is_instance_running: bool,
    annotations: StepAnnotations,
}

struct FinishedRuns<'a> {
    last_entry: &'a HistoryEntry,
    count: u64,
}

/// `newest_entries` is the end of the instance's history, oldest first.
pub fn annotate_progress(
    outline: &Outline,
    detail: &InstanceDetail,
    newest_entries: &[HistoryEntry],
) -> StepAnnotations {
    let mut active_runs: HashMap<&str, Vec<&LiveStep>> = HashMap::new();
    for run in &detail.steps {
        active_runs.entry(&run.path).or_default().push(run);
    }
    let mut annotator = ProgressAnnotator {
        active_runs,
        finished_runs: index_finished_runs(newest_entries),
        is_history_truncated: newest_entries.first().is_some_and(|first| first.number > 1),
        is_instance_running: detail.instance.status == Status::Running,
        annotations: StepAnnotations::new(),
    };
    annotator.annotate_slot(&outline.body);
    annotator.annotations
}

fn index_finished_runs(entries: &[HistoryEntry]) -> HashMap<&str, FinishedRuns<'_>> {
    let mut runs_by_label = HashMap::new();
    // Only an entry that ends a run has a duration.
    for entry in entries.iter().filter(|entry| entry.took.is_some()) {
        let label = entry.step.as_deref().unwrap_or_default();
        let runs = runs_by_label.entry(label).or_insert(FinishedRuns {
            last_entry: entry,
            count: 0,
        });
        // Handling a fault cancels the faulted step, which adds a second entry for the same run.
        let is_same_run = runs.last_entry.fault.is_some() && &*entry.kind == "cancelled";
        if !is_same_run {
            runs.last_entry = entry;
            runs.count += 1;
        }
    }
    runs_by_label
}

impl ProgressAnnotator<'_> {
    /// Annotates the steps of `slot` from last to first. Returns whether any of them, or a descendant, has started.
    fn annotate_slot(&mut self, slot: &Slot) -> bool {
        // The steps after an active step have not run in the current iteration, so their history is ignored.
        let is_active = |step: &Step| self.active_runs.contains_key(&*step.path);
        let reached_steps = match slot.steps.iter().rposition(is_active) {
            Some(last_active_index) => &slot.steps[..=last_active_index],
            None => &slot.steps,
        };
        let mut has_later_step_started = false;
        for step in reached_steps.iter().rev() {
            let mut has_started = false;
            for child_slot in step.list_slots() {
                has_started |= self.annotate_slot(child_slot);
            }
            let mut annotation = self.describe_recorded_runs(step);
            if annotation.is_none() && has_later_step_started {
                // The step has completed, but its entry is older than the loaded history.
                annotation = Some(StepAnnotation::default());
            }
            if let Some(annotation) = annotation {
                has_started = true;
                self.annotations.insert(step.path.clone(), annotation);
            }
            has_later_step_started |= has_started;
        }
        has_later_step_started
    }

    fn describe_recorded_runs(&self, step: &Step) -> Option<StepAnnotation> {
        if let Some(runs) = self.active_runs.get(&*step.path) {
            return Some(self.describe_active_runs(runs));
        }
        let runs = self.finished_runs.get(step.get_label())?;
        Some(self.describe_finished_runs(runs))
    }

    fn describe_active_runs(&self, runs: &[&LiveStep]) -> StepAnnotation {
        let note = match runs {
            [run] => match &run.note {
                Some(note) => note.clone(),
                None if matches!(run.phase, Phase::Cancelling) => "cancelling".into(),
                None => String::new(),
            },
            _ => format!("{} concurrent", format_count(runs.len() as u64)),
        };
        let mut waits = runs.iter().flat_map(|run| &run.waiting);
        let timer_deadlines = waits.clone().filter_map(|wait| match wait {
            Waiting::Timer { until, .. } => Some(*until),
            _ => None,
        });
        StepAnnotation {
            state: runs.iter().map(|run| self.get_run_state(run)).max().unwrap_or_default(),
            note,
            deadline: timer_deadlines.min(),
            tooltip: waits.next().map(|wait| format!("for {wait}")).unwrap_or_default(),
        }
    }

    fn get_run_state(&self, run: &LiveStep) -> StepState {
        match (run.phase, run.waiting.first()) {
            (Phase::Faulted, _) => StepState::Faulted,
            (_, None | Some(Waiting::Task { .. })) if self.is_instance_running => StepState::Running,
            _ => StepState::Waiting,
        }
    }

    fn describe_finished_runs(&self, runs: &FinishedRuns) -> StepAnnotation {
        let state = match &*runs.last_entry.kind {
            "faulted" => StepState::Faulted,
            "cancelled" => StepState::Cancelled,
            _ => StepState::Completed,
        };
        let note = match runs.count {
            0 | 1 => String::new(),
            count if self.is_history_truncated => format!("{}+ runs", format_count(count)),
            count => format!("{} runs", format_count(count)),
        };
        StepAnnotation {
            state,
            note,
            deadline: None,
            tooltip: runs.last_entry.detail.clone(),
        }
    }
}
