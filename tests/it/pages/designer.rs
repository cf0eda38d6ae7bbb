//! The text that the designer's edits produce, and the problems that it displays.

use super::harness::{WebHarness, get_card_state};
use wend_host::{Json, json};

fn create_add_edit(activity: &str, slot: &str, index: usize) -> Json {
    json!({"kind": "add", "activity": activity, "slot": slot, "index": index})
}

fn create_move_edit(step: &str, slot: &str, index: usize) -> Json {
    json!({"kind": "move", "step": step, "slot": slot, "index": index})
}

fn create_set_edit(path: &str, text: &str) -> Json {
    json!({"kind": "set", "path": path, "text": text})
}

fn create_remove_edit(path: &str) -> Json {
    json!({"kind": "remove", "path": path})
}

fn create_extend_edit(path: &str, name: Option<&str>) -> Json {
    json!({"kind": "extend", "path": path, "name": name})
}

/// Each case is a source, an edit and the expected source. Every case runs with LF and with CRLF line endings.
async fn assert_edit_results(cases: &[(&str, Json, &str)]) {
    let harness = WebHarness::start_default_server().await;
    let mut failures = Vec::new();
    for (source, edit, expected) in cases {
        for line_ending in ["\n", "\r\n"] {
            let convert_line_endings = |text: &str| format!("{text}\n").replace('\n', line_ending);
            let actual = harness.apply_edit(&convert_line_endings(source), edit).await;
            if actual != Ok(convert_line_endings(expected)) {
                failures.push(format!(
                    "{edit} on {source:?}\n  actual: {actual:?}\n  expected: {expected:?}"
                ));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn added_step_matches_surrounding_style() {
    assert_edit_results(&[
        (
            "do: [] # none",
            create_add_edit("retry", "do", 0),
            "do: # none\n  - retry:\n      do: []",
        ),
        ("name: a", create_add_edit("log", "do", 0), "name: a\ndo:\n  - log: {}"),
        (
            "do:\noutput: 1",
            create_add_edit("log", "do", 0),
            "do:\n  - log: {}\noutput: 1",
        ),
        (
            "do:\n- log: a # A\n\n# B\n- log: b",
            create_add_edit("set", "do", 1),
            "do:\n- log: a # A\n\n- set: {}\n# B\n- log: b",
        ),
        (
            "do:\n    - log: |\n        a\n\nvars: {}",
            create_add_edit("set", "do", 1),
            "do:\n    - log: |\n        a\n    - set: {}\n\nvars: {}",
        ),
        (
            "do:\n  log: a # A\n  as: b",
            create_add_edit("set", "do", 0),
            "do:\n  - set: {}\n  - log: a # A\n    as: b",
        ),
        (
            "do: {log: a} # A",
            create_add_edit("set", "do", 1),
            "do:\n  - {log: a} # A\n  - set: {}",
        ),
        (
            "do: [log: a, {log: b}]",
            create_add_edit("retry", "do", 1),
            "do: [log: a, {retry: {do: []}}, {log: b}]",
        ),
        (
            "{do: {log: a}}",
            create_add_edit("set", "do", 1),
            "{do: [{log: a}, {set: {}}]}",
        ),
        (
            "do:\n  - std/parallel:\n      - - log: a",
            create_add_edit("set", "do/0/parallel/branches/0", 0),
            "do:\n  - std/parallel:\n      - - set: {}\n        - log: a",
        ),
        (
            "do:\n  - if: true",
            create_add_edit("set", "do/0/if/then", 0),
            "do:\n  - if:\n      test: true\n      then:\n        - set: {}",
        ),
        (
            "{\"do\": [\n  {\"log\": \"é\"}\n]}",
            create_add_edit("set", "do", 1),
            "{\"do\": [\n  {\"log\": \"é\"},\n  {\"set\":{}}\n]}",
        ),
    ])
    .await;
}

#[tokio::test]
async fn moved_step_keeps_its_comments() {
    let nested_source = "do:\n  # A\n  - log: | # B\n      text\n    id: a\n  - retry:\n      do: [] # C";
    assert_edit_results(&[
        (
            nested_source,
            create_move_edit("do/0", "do/1/retry/do", 0),
            "do:\n  - retry:\n      do: # C\n        # A\n        - log: | # B\n            text\n          id: a",
        ),
        (
            "do:\n  - retry:\n      do: {log: a} # A",
            create_move_edit("do/0/retry/do/0", "do", 0),
            "do:\n  - {log: a} # A\n  - retry:\n      do: []",
        ),
        (
            "do:\n  - throw: 007 # A\n  - saga: [log: b]",
            create_move_edit("do/0", "do/1/saga/do", 1),
            "do:\n  - saga: [log: b,  # A\n           {throw: 007}]",
        ),
        (
            "do: [{log: a}, {log: b}]",
            create_move_edit("do/1", "do", 0),
            "do: [{log: b}, {log: a}]",
        ),
    ])
    .await;
    let request = json!({"source": nested_source, "edit": create_move_edit("do/0", "do/1/retry/do", 0)});
    let view = WebHarness::start_default_server()
        .await
        .post_draft(request)
        .await
        .unwrap();
    assert_eq!(view["selectedPath"], "do/0/retry/do/0");
    assert_eq!(view["selectedLines"], json!({"first": 5, "last": 7}));
}

#[tokio::test]
async fn removal_preserves_remaining_text() {
    assert_edit_results(&[
        (
            "do:\n  # A\n  - log: a # B\n  # C\n  - log: b",
            create_remove_edit("do/0"),
            "do:\n  # A\n  # C\n  - log: b",
        ),
        (
            "do: # A\n  - log: a\noutput: 1",
            create_remove_edit("do/0"),
            "do: [] # A\noutput: 1",
        ),
        ("do:\n  log: a", create_remove_edit("do/0"), "do: []"),
        ("do: [{log: a}, {log: b}]", create_remove_edit("do/0"), "do: [{log: b}]"),
        ("do: [{log: a}, {log: b}]", create_remove_edit("do/1"), "do: [{log: a}]"),
        (
            "do: [\n  {log: a}, # A\n  {log: b}\n]",
            create_remove_edit("do/1"),
            "do: [\n  {log: a} # A\n]",
        ),
        (
            "do:\n  - id: a\n    log: a",
            create_set_edit("do/0/id", ""),
            "do:\n  - log: a",
        ),
        (
            "do:\n  - log: a",
            create_set_edit("do/0/log/message", ""),
            "do:\n  - log: {}",
        ),
        ("description: a\nname: b", create_set_edit("description", ""), "name: b"),
    ])
    .await;
}

#[tokio::test]
async fn set_and_extend_write_values_in_minimal_syntax() {
    let create_message_edit = |text| create_set_edit("do/0/log/message", text);
    assert_edit_results(&[
        (
            "do:\n  - log: a # A",
            create_message_edit("b: ${c}"),
            "do:\n  - log: \"b: ${c}\" # A",
        ),
        ("do:\n  - log:", create_message_edit("${a}"), "do:\n  - log: ${a}"),
        ("do: [{log: {}}]", create_message_edit("${a}"), "do: [{log: \"${a}\"}]"),
        (
            "do:\n  - log: a",
            create_message_edit("{b: 18446744073709551615}"),
            "do:\n  - log:\n      message: {b: 18446744073709551615}",
        ),
        (
            "do:\n  - log: a",
            create_message_edit("two\nlines"),
            "do:\n  - log: \"two\\nlines\"",
        ),
        (
            "do:\n  - log: a # A",
            create_set_edit("do/0/log/level", "warn"),
            "do:\n  - log:\n      message: a # A\n      level: warn",
        ),
        ("do: [log: a]", create_set_edit("do/0/as", "b"), "do: [{log: a, as: b}]"),
        ("do:\n  - log: a", create_message_edit("007"), "do:\n  - log: \"007\""),
        (
            "do:\n  - throw: a",
            create_set_edit("do/0/throw/code", "404"),
            "do:\n  - throw: \"404\"",
        ),
        (
            "do:\n  - retry:\n      - log: a",
            create_set_edit("do/0/retry/attempts", "5"),
            "do:\n  - retry:\n      attempts: 5\n      do:\n        - log: a",
        ),
        (
            "name: a\ndo: []",
            create_extend_edit("inputs", Some("b/c")),
            "name: a\ninputs:\n  b/c: null\ndo: []",
        ),
        (
            "inputs: {b/c: null}",
            create_set_edit("inputs/b~1c", "{type: string}"),
            "inputs: {b/c: {type: string}}",
        ),
        (
            "do:\n  - try:\n      do: []",
            create_extend_edit("do/0/try/catch", None),
            "do:\n  - try:\n      do: []\n      catch:\n        - do: []",
        ),
        (
            "do:\n  - try: []",
            create_extend_edit("do/0/try/finally", None),
            "do:\n  - try:\n      do: []\n      finally: []",
        ),
        (
            "vars: {a: &a 1}\ndo:\n  - log: *a",
            create_message_edit("b"),
            "vars: {a: &a 1}\ndo:\n  - log: b",
        ),
    ])
    .await;
}

#[tokio::test]
async fn invalid_edit_is_rejected_with_its_reason() {
    let harness = WebHarness::start_default_server().await;
    let aliased_source = "do:\n  - &a {log: a}\n  - *a\n";
    for (source, edit, expected_message) in [
        (
            "do: {saga: [{log: a, undo: []}]}",
            create_move_edit("do/0/saga/do/0", "do", 0),
            "inside a saga",
        ),
        (
            "do: {saga: []}",
            create_move_edit("do/0", "do/0/saga/do", 0),
            "inside itself",
        ),
        (
            "do: {race: [{wait: []}]}",
            create_add_edit("log", "do/0/race/branches/0/wait", 0),
            "must start with a step that waits",
        ),
        ("do: []", create_add_edit("lgo", "do", 0), "`lgo`"),
        (
            "do: []",
            create_add_edit("log", "do", 1),
            "no slot `do` with an index 1",
        ),
        (
            "do: {log: a}",
            create_add_edit("log", "do/0/log/message", 0),
            "no slot `do/0/log/message`",
        ),
        ("do: [", create_add_edit("log", "do", 0), "Correct the YAML"),
        (
            "do: {log: a}",
            create_set_edit("do/0/log/message", "{a"),
            "`do/0/log/message` is invalid",
        ),
        (aliased_source, create_set_edit("do/0/log/message", "b"), "anchor"),
        (aliased_source, create_set_edit("do/1/log/message", "b"), "anchor"),
        (aliased_source, create_remove_edit("do/0"), "anchor"),
    ] {
        let message = harness.apply_edit(source, &edit).await.unwrap_err();
        assert!(message.contains(expected_message), "{edit}: {message}");
    }
}

#[tokio::test]
async fn draft_diagram_marks_steps_that_have_problems() {
    let source = "name: a\ndo:\n  - retry:\n      do: [{lgo: a}, {delay: 5}, {log: valid}]\n  - while: {}\n  - 7\n";
    let view = WebHarness::start_default_server().await.render_draft(source).await;
    let diagram = view["diagram"].as_str().unwrap();
    for (step_path, expected_state) in [
        ("do/0", None),
        ("do/0/retry/do/0", Some("error")),
        ("do/0/retry/do/1", Some("error")),
        ("do/0/retry/do/2", None),
        ("do/1", Some("error")),
        ("do/2", Some("error")),
    ] {
        assert_eq!(get_card_state(diagram, step_path), expected_state, "{step_path}");
    }
    assert_eq!(diagram.matches("Drop an activity here").count(), 1);
    assert_eq!(view["isDeployable"], false);
    assert!(view["problems"].as_str().unwrap().contains("did you mean"));
}

#[tokio::test]
async fn set_rejects_value_that_contains_comments() {
    let harness = WebHarness::start_default_server().await;
    let source = "name: a\ninputs:\n  a:\n    type: string # comment\ndo: []\n";
    let edit = create_set_edit("inputs/a", "{type: number}");
    let message = harness.apply_edit(source, &edit).await.unwrap_err();
    assert!(message.contains("`inputs/a` contains comments"), "{message}");
}
