//! `wend check` on empty slots, and on variables that concurrent branches share.

use crate::check::LIBRARY;
use wend_host::definition::{Options, Report, Severity};
use wend_host::{Definition, Error};

/// Checks a workflow's `do` and the keys that follow it.
fn check_steps(steps: &str) -> Report {
    let source = format!("{{name: test, do: {steps}}}");
    let stored = Options {
        stored: true,
        ..Options::default()
    };
    assert!(
        Definition::compile("test.yaml", &source, &LIBRARY.plugins(), stored).is_ok(),
        "stored: {steps}"
    );
    match LIBRARY.check("test.yaml", &source) {
        Ok(definition) => definition.report,
        Err(Error::Definition(report)) => *report,
        Err(other) => panic!("{other}"),
    }
}

#[track_caller]
fn assert_problem(steps: &str, severity: Severity, message: &str) {
    let report = check_steps(steps);
    let is_match =
        matches!(&report.problems[..], [only] if only.severity == severity && only.message.contains(message));
    assert!(is_match, "{steps}\n{report}");
}

#[test]
fn variable_that_concurrent_branches_overwrite_and_read_is_an_error() {
    for steps in [
        "{parallel: [[{add: 1, as: r}, {log: '${r}'}], [{add: 2, as: r}, {log: '${r}'}]]}",
        "{parallel: [{add: 1, as: r}, [{set: {r: 2}}, {delay: 1s}, {if: {test: true, then: {log: '${r}'}}}]]}",
        "[{set: {r: 0}}, {parallel: [{add: '${r}', as: r}, {set: {r: '${r + 1}'}}]}]",
        "{parallel: [[{set: {r: 1, s: '${r}'}}, {log: '${r}'}], {parallel: [{set: {r: 2}}]}]}",
        "{for-each: {in: [1], do: {parallel: [[{add: 1, as: r}, {for-each: {in: [1], do: {log: '${r}'}}}], {add: 2, as: r}]}}}",
        "{quorum: {need: 1, branches: [[{add: 1, as: r}, {log: '${r}'}], {add: 2, as: r}]}}",
        "{race: [{wait: [{add: 1, as: r}, {add: '${r}'}]}, {wait: {add: 2, as: r}}]}",
    ] {
        assert_problem(steps, Severity::Error, "concurrent branches assign `r`");
    }
}

#[test]
fn lost_update_of_a_declared_variable_is_a_warning() {
    let steps = "{parallel: [{add: '${n}', as: n}, {add: '${n}', as: n}]}, vars: {n: 0}";
    assert_problem(steps, Severity::Warning, "concurrent branches assign `n`");
}

#[test]
fn variable_that_is_read_after_concurrent_branches_assign_it_is_a_warning() {
    let branches = "{parallel: [[{delay: 1s}, {set: {r: a}}], {set: {r: b}}]}";
    for steps in [
        "BRANCHES, output: '${r}'",
        "[BRANCHES, {if: {test: true, then: {log: '${r}'}}}]",
        "[BRANCHES, {if: {test: true, then: {set: {r: c}}}}, {log: '${r}'}]",
        "[BRANCHES, {set: {r: '${r}c'}}]",
        "[{for-each: {in: [1], do: BRANCHES}}, {log: '${r}'}], vars: {r: c}",
        "{try: {do: BRANCHES, finally: {log: '${r}'}}}",
        "{retry: {do: BRANCHES, until: '${r == 1}'}}",
    ] {
        assert_problem(
            &steps.replace("BRANCHES", branches),
            Severity::Warning,
            "the value that was assigned last",
        );
    }
}

#[test]
fn safe_sharing_and_meaningful_empty_slots_are_accepted() {
    for steps in [
        "{parallel: [[{set: {n: '${n + 1}'}}, {log: '${n}'}], {set: {t: '${n}', n: '${t + 1}'}}]}, vars: {n: 0}",
        "{parallel: [{add: 1, as: r}, [{delay: 1s}, {log: '${r}'}]]}",
        "[{parallel: [{add: 1, as: r}, {add: 2, as: r}]}, {add: 3, as: r}], output: '${r}'",
        "{parallel: [[{set: {done: true}}, {log: '${done}'}], {set: {done: true}}]}",
        "{parallel: [&each {for-each: {in: [1], do: [{add: 1, as: r}, {log: '${r}'}]}}, *each]}",
        "{saga: [{parallel: [{add: 1, as: r, undo: {log: '${r}'}}, {add: 2, as: r, undo: {log: '${r}'}}]}]}",
        "{if: {test: true, then: &both [{add: 1, as: r}, {log: '${r}'}], else: *both}}",
        "{race: [{wait: {receive: a, as: r}, do: {log: '${r}'}}, {wait: {receive: b, as: r}, do: {log: '${r}'}}]}",
        "{race: [{wait: {receive: a, as: r}}, {wait: {receive: b, as: r}}]}, output: '${r}'",
        "{parallel: [{set: {n: '${n + 1}'}}, {set: {n: '${n + 2}'}}]}, vars: {n: 0}, output: '${n}'",
        "{parallel: [{set: {done: true}}, {set: {done: true}}]}, output: '${done}'",
        "[{add: 0, as: r}, {log: '${r}'}, {parallel: [{add: 1, as: r}, {add: 2, as: r}]}]",
        "{if: {test: true, then: {parallel: [{add: 1, as: r}, {add: 2, as: r}]}, else: {log: '${r | default(0)}'}}}",
        "[]",
        "{try: {do: {throw: a}, catch: [{do: []}]}}",
        "{try: {do: [], finally: {log: uncancellable}}}",
        "{retry: {until: true, do: []}}",
        "{for-each: {in: [1], until: true, do: []}}",
        "{switch: {cases: [{test: true, do: []}]}}",
        "{handle: {do: {delay: 1s}, events: [{wait: {receive: ignored}, do: []}]}}",
    ] {
        let report = check_steps(steps);
        assert!(report.problems.is_empty(), "{steps}\n{report}");
    }
}

#[test]
fn empty_slot_that_requires_steps_is_an_error() {
    for (steps, slot) in [
        ("{while: {test: true, do: []}}", "`do` of `while`"),
        ("{for-each: {in: [1], do: [[], []]}}", "`do` of `for-each`"),
        ("{timeout: {after: 1s, do: []}}", "`do` of `timeout`"),
        ("{saga: []}", "`do` of `saga`"),
        ("{retry: {attempts: 3, do: []}}", "`do` of `retry`"),
        ("{try: {do: [], catch: [{do: {log: a}}]}}", "`do` of `try`"),
        (
            "{handle: {do: [], events: [{wait: {receive: a}, do: {log: a}}]}}",
            "`do` of `handle`",
        ),
        (
            "{handle: {do: {delay: 1s}, events: [{wait: [], do: {log: a}}]}}",
            "`wait` of `handle`",
        ),
        ("{race: [{wait: []}, {wait: {delay: 1s}}]}", "`wait` of `race`"),
        (
            "{state-machine: {start: a, states: {a: {transitions: [{wait: [], to: b}]}, b: {}}}}",
            "`wait` of `state-machine`",
        ),
    ] {
        assert_problem(steps, Severity::Error, &format!("{slot} has no steps"));
    }
}
