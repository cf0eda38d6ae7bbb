//! Runs a case in `wend_sdk::testing`.

use super::case::{Case, END_TIME, Stub};
use super::observation::{Observation, StepStatus};
use wend_sdk::testing::{Answer, Ending, Step};
use wend_sdk::{Fault, Json, json};

pub fn run_case(case: &Case) -> Observation {
    // The `call` stub matches the workflow `callee` of the host runner.
    let mut step = Step::new(case.plugin, case.activity, case.properties.clone())
        .request("call", [Answer::result("callee output").after("1h")])
        .until(END_TIME);
    for (path, stub) in &case.stubs {
        step = step.slot(path, [create_answer(stub)]);
    }
    for message in &case.messages {
        step = step.message(message.offset, message.queue, message.body.clone());
    }
    if let Some(offset) = case.cancel_offset {
        step = step.cancel_at(offset);
    }
    if let Some(path) = case.failing_expression {
        step = step.expression::<Json>(path, |_| Err(Fault::new("expression", "division by zero")));
    }
    let mut report = step.run();
    let status = match report.ending {
        Ending::Completed(result) => StepStatus::Completed(result),
        Ending::Faulted(fault) => StepStatus::Faulted {
            code: fault.code.clone(),
            is_compensated: fault.compensated,
        },
        Ending::Cancelled => StepStatus::Cancelled,
        Ending::Waiting => StepStatus::Waiting {
            note: report.notes.pop(),
        },
    };
    let cancelled_children = report.children.iter().filter(|child| child.cancelled);
    let mut cancelled_children: Vec<String> = cancelled_children.map(|child| child.slot.clone()).collect();
    cancelled_children.sort();
    Observation {
        status,
        elapsed: report.elapsed,
        log_lines: report.logs.into_iter().map(|(_, line)| line).collect(),
        started_children: report
            .children
            .into_iter()
            .map(|child| (child.at, child.slot))
            .collect(),
        cancelled_children,
        variables: json!(report.variables),
    }
}

fn create_answer(stub: &Stub) -> Answer {
    let answer = match stub.result.clone() {
        Ok(result) => Answer::result(result),
        Err(fault) => Answer::fault(fault),
    };
    let answer = answer.after(stub.delay);
    match &stub.undo {
        Some(undo) => answer.with_undo(create_answer(undo)),
        None => answer,
    }
}
