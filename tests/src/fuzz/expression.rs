//! Expression rewriting, through [`Condition`].

use super::choices::Choices;
use super::expression_oracle::{VARIABLE_JSON, generate_expression};
use wend_engine::Condition;
use wend_sdk::{Fault, Timestamp};

/// Contexts whose value is that of the expression that replaces `HOLE`.
const IDENTITY_CONTEXTS: [&str; 5] = [
    "[HOLE][0]",
    "{'key': HOLE}.key",
    "(HOLE if true else 0)",
    "(false or HOLE)",
    "(HOLE | default(0))",
];

/// Checks that:
/// - if `input` is valid Jinja, its rewritten form is too, and it has the same value in each identity context;
/// - the expression that `input` selects has the value that an independent evaluator computes, or both fail.
pub fn check_expression(input: &[u8]) {
    if let Ok(source) = str::from_utf8(input) {
        check_source(source);
    }
    check_generated_expression(&mut Choices::new(input));
}

fn compile_condition(source: &str) -> Result<Condition, String> {
    Condition::new(&format!("${{ {source} }}"), &["x", "unset", "expected"])
}

fn evaluate_condition(condition: &Condition, expected_json: &str) -> Result<bool, Fault> {
    condition.is_satisfied(&[("x", VARIABLE_JSON), ("expected", expected_json)], Timestamp(0))
}

fn check_source(source: &str) {
    if let Err(message) = compile_condition(source) {
        // minijinja's parser can overflow the stack on a source that is over one of Wend's limits.
        let is_syntax_error = message.starts_with("invalid expression") && !source.contains('}');
        if is_syntax_error {
            let parses = minijinja::machinery::parse_expr(source.trim()).is_ok();
            assert!(!parses, "{source:?} parses, but its rewritten form does not: {message}");
        }
        return;
    }
    let operand = format!("({source})");
    let Ok(serialization) = compile_condition(&format!("{operand} | tojson is string")) else {
        return;
    };
    if evaluate_condition(&serialization, "null").is_err() {
        return;
    }
    for context in IDENTITY_CONTEXTS {
        let comparison = format!("{} | tojson == {operand} | tojson", context.replace("HOLE", &operand));
        let result = compile_condition(&comparison)
            .and_then(|condition| evaluate_condition(&condition, "null").map_err(|fault| fault.to_string()));
        match result {
            Ok(is_equal) => assert!(is_equal, "{comparison:?} is false"),
            // The comparison is longer, deeper and more expensive than `source`.
            Err(message) => assert!(message.contains(" limit of "), "{comparison:?} failed: {message}"),
        }
    }
}

fn check_generated_expression(choices: &mut Choices) {
    let expression = generate_expression(choices);
    let source = &expression.source;
    let condition = compile_condition(&format!("{source} == expected"));
    let condition = condition.unwrap_or_else(|message| panic!("{source:?} was rejected: {message}"));
    match expression.value {
        Some(expected) => {
            let result = evaluate_condition(&condition, &expected.to_string());
            assert!(
                matches!(result, Ok(true)),
                "{source:?} == {expected} returned {result:?}"
            );
        }
        None => {
            let result = evaluate_condition(&condition, "null");
            assert!(result.is_err(), "{source:?} must fault, but it has a value");
        }
    }
}
