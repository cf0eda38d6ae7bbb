//! Exceeding a limit causes an error that names the limit.

use super::support::{LIBRARY, run_workflow};
use wend_host::limits::{EXPRESSION_LENGTH, FILE_SIZE, NESTING, QUEUES, STEPS, VALUE_SIZE};
use wend_host::{Host, Json, MemoryStore, Start, Status, json};

fn create_nested_text(open: &str, content: &str, close: &str, levels: usize) -> String {
    [open.repeat(levels), content.into(), close.repeat(levels)].concat()
}

#[test]
fn workflow_over_a_limit_is_rejected() {
    let create_workflow = |steps: String| format!("name: test\ndo: {steps}");
    let wrap_expression = |source: String| create_workflow(format!("{{log: '${{{source}}}'}}"));
    let exponential_aliases: String = (1..60)
        .map(|index| format!("  v{index}: &v{index} [*v{0}, *v{0}]\n", index - 1))
        .collect();
    let nested_aliases: String = (1..200)
        .map(|index| format!("  v{index}: &v{index} [*v{}]\n", index - 1))
        .collect();
    let wrap_variables = |variables: String| format!("name: test\ndo: []\nvars:\n  v0: &v0 text\n{variables}");
    for (source, limit) in [
        (
            create_workflow(format!("[] #{}", "x".repeat(FILE_SIZE))),
            "size limit of 4 MiB",
        ),
        (
            create_workflow(create_nested_text("[", "", "]", NESTING + 1)),
            "nesting limit of 100",
        ),
        (
            create_workflow(create_nested_text("[", "", "]", 1_000_000)),
            "nesting limit of 100",
        ),
        (
            create_workflow(format!("\n{}x", "- ".repeat(1_000_000))),
            "nesting limit of 100",
        ),
        (
            wrap_variables(exponential_aliases),
            "aliases expanded, the file is over the limit of 16 MiB",
        ),
        (wrap_variables(nested_aliases), "nesting limit of 100"),
        (
            create_workflow(format!("[{}]", "[],".repeat(STEPS))),
            "limit of 20000 steps",
        ),
        (
            wrap_expression(format!("1{}", "+1".repeat(50_000))),
            "length limit of 4096",
        ),
        (
            wrap_expression(format!("1{}", "+1".repeat(EXPRESSION_LENGTH / 2 - 1))),
            "nesting limit of 48",
        ),
        (
            wrap_expression(format!("1{}", "|d".repeat(EXPRESSION_LENGTH / 2 - 1))),
            "nesting limit of 48",
        ),
        (
            wrap_expression(create_nested_text("(", "1", ")", 2_000)),
            "nesting limit of 48",
        ),
        (
            wrap_expression(create_nested_text("[", "1", "]", 2_000)),
            "nesting limit of 48",
        ),
        (
            wrap_expression(create_nested_text("-", "1", "", 4_000)),
            "nesting limit of 48",
        ),
        (
            wrap_expression(create_nested_text("not ", "1", "", 1_000)),
            "nesting limit of 48",
        ),
    ] {
        let error = LIBRARY.check("test.yaml", &source).err().expect(limit).to_string();
        assert!(error.contains(limit) && error.len() < 2_000, "{limit}: {error:.2000}");
    }
}

#[test]
fn workflow_and_expressions_at_the_nesting_limits_complete() {
    let levels = (NESTING - 4) / 2;
    for expression in [
        create_nested_text("[", "1", "]", 47),
        create_nested_text("-", "1", "", 47),
        create_nested_text("[", "1", "]|first", 23),
    ] {
        let steps = create_nested_text("{sequence: [", &format!("{{log: '${{{expression}}}'}}"), "]}", levels);
        assert_eq!(
            run_workflow(&format!("name: test\ndo: {steps}"), Json::Null)
                .unwrap()
                .status,
            Status::Completed
        );
    }
}

#[test]
fn step_over_a_limit_faults() {
    let name = "q".repeat(129);
    let queues = format!(
        "{{for-each: {{in: '${{range({})}}', do: {{send: 'q${{item}}'}}}}}}",
        QUEUES + 1
    );
    for (steps, code, limit) in [
        (r#"{log: '${"x" * 40000000}'}"#, "limit.value", "32 MiB"),
        ("{log: '${[1] * 2000000000}'}", "limit.fuel", "512 MiB"),
        ("{log: '${range(2000001)}'}", "expression", "limit of 2000000 items"),
        (&format!("{{receive: {name}}}"), "value.name", "128 bytes"),
        (&queues, "limit.inbox", "10000 queues"),
    ] {
        let fault = run_workflow(&format!("name: test\ndo: {steps}"), Json::Null)
            .unwrap()
            .fault
            .expect(steps);
        assert!(fault.code == code && fault.message.contains(limit), "{steps}: {fault}");
    }
}

#[test]
#[ignore = "creates a million live steps, which is slow without optimization"]
fn instance_over_the_live_step_limit_faults() {
    let steps = "{for-each: {in: '${range(400000)}', concurrency: unlimited, do: {receive: never}}}";
    let fault = run_workflow(&format!("name: test\ndo: {steps}"), Json::Null)
        .unwrap()
        .fault
        .unwrap();
    assert!(
        fault.code == "limit.live" && fault.message.contains("1000000"),
        "{fault}"
    );
}

#[test]
fn message_of_16_mib_is_delivered_unchanged() {
    let source = "{name: test, do: [{send: {queue: q, value: '${input.text}'}}, {receive: q}]}";
    let text = "x".repeat(16 << 20);
    let instance = run_workflow(source, json!({"text": text})).unwrap();
    // `assert_eq!` would print both values.
    assert!(instance.output_as::<String>().unwrap() == text);
}

#[test]
fn json_over_a_limit_is_rejected() {
    for (text, limit) in [
        (" ".repeat(VALUE_SIZE + 1), "size limit of 32 MiB"),
        (create_nested_text("[", "", "]", NESTING + 1), "nesting limit of 100"),
        (create_nested_text("[", "", "]", 1_000_000), "nesting limit of 100"),
    ] {
        assert!(
            wend_engine::json::parse_value(&text)
                .unwrap_err()
                .message
                .contains(limit)
        );
    }
    assert!(wend_engine::json::parse_value(&create_nested_text("[", "", "]", NESTING)).is_ok());
}

#[test]
fn invalid_input_is_rejected_and_creates_no_instance() {
    let host = Host::builder()
        .with_library(LIBRARY.clone())
        .manual(MemoryStore::default())
        .unwrap();
    let inputs = "{id: {type: string}, amount: {type: number, minimum: 1}, wait: {format: duration, default: 5s}}";
    host.deploy("test.yaml", &format!("{{name: test, inputs: {inputs}, do: []}}"))
        .unwrap();
    for (input, cause) in [
        (json!({"amount": 1}), "input `id` is required"),
        (
            json!({"id": 7, "amount": 1}),
            r#"input `id`: 7 is not of type "string""#,
        ),
        (
            json!({"id": "a", "amount": 0}),
            "input `amount`: 0 is less than the minimum of 1",
        ),
        (
            json!({"id": "a", "amont": 1}),
            "unknown input `amont` (did you mean `amount`?)",
        ),
        (json!({"id": "a", "amount": 1, "wait": "5"}), "input `wait`"),
        (json!([]), "must be a JSON object"),
    ] {
        let error = host
            .start("test", Start::new().id("a").input(input))
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
        assert!(host.instance("a").is_err());
    }
}
