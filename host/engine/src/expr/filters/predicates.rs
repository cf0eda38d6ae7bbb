//! The tests that follow `is`.

use crate::expr::arithmetic::is_divisible;
use crate::expr::compare::evaluate_comparison;
use crate::expr::error::create_error;
use crate::expr::number::{is_integer, to_operand};
use crate::expr::output::to_text;
use crate::expr::signature::{ParameterType, Signature};
use crate::expr::types::Type;
use minijinja::{State, Value};

pub const ALIASES: &[(&str, &str)] = &[
    ("none", "null"),
    ("int", "integer"),
    ("equalto", "eq"),
    ("lessthan", "lt"),
    ("greaterthan", "gt"),
    ("==", "eq"),
    ("!=", "ne"),
    ("<", "lt"),
    ("<=", "le"),
    (">", "gt"),
    (">=", "ge"),
];

pub fn declare_tests() -> Vec<Signature> {
    vec![
        Signature::new(
            "defined",
            ParameterType::AnyOrUndefined,
            Value::from_function(|value: &Value| !value.is_undefined()),
        ),
        Signature::new(
            "undefined",
            ParameterType::AnyOrUndefined,
            Value::from_function(Value::is_undefined),
        ),
        declare_predicate("null", Value::is_none),
        declare_predicate("boolean", |value| Type::from_value(value) == Type::Boolean),
        declare_predicate("true", |value| {
            Type::from_value(value) == Type::Boolean && value.is_true()
        }),
        declare_predicate("false", |value| {
            Type::from_value(value) == Type::Boolean && !value.is_true()
        }),
        declare_predicate("number", |value| Type::from_value(value) == Type::Number),
        declare_predicate("integer", is_integer),
        declare_predicate("float", |value| {
            Type::from_value(value) == Type::Number && !is_integer(value)
        }),
        declare_predicate("string", |value| Type::from_value(value) == Type::Text),
        declare_predicate("sequence", |value| Type::from_value(value) == Type::List),
        declare_predicate("mapping", |value| Type::from_value(value) == Type::Map),
        declare_predicate("iterable", |value| {
            matches!(Type::from_value(value), Type::Text | Type::List | Type::Map)
        }),
        declare_predicate("lower", minijinja::tests::is_lower),
        declare_predicate("upper", minijinja::tests::is_upper),
        declare_parity("even", minijinja::tests::is_even),
        declare_parity("odd", minijinja::tests::is_odd),
        Signature::new("divisibleby", ParameterType::Number, Value::from_function(is_divisible))
            .with_required("num", ParameterType::Number),
        declare_affix("startingwith", |text, prefix| text.starts_with(prefix)),
        declare_affix("endingwith", |text, suffix| text.ends_with(suffix)),
        declare_comparison("eq", "=="),
        declare_comparison("ne", "!="),
        declare_comparison("lt", "<"),
        declare_comparison("le", "<="),
        declare_comparison("gt", ">"),
        declare_comparison("ge", ">="),
        declare_comparison("in", "in"),
        // JSON values have no identity.
        declare_comparison("sameas", "=="),
    ]
}

fn declare_predicate(name: &'static str, predicate: fn(&Value) -> bool) -> Signature {
    Signature::new(
        name,
        ParameterType::Any,
        Value::from_function(move |value: &Value| predicate(value)),
    )
}

fn declare_parity(name: &'static str, has_parity: fn(Value) -> bool) -> Signature {
    Signature::new(
        name,
        ParameterType::Number,
        Value::from_function(move |number: Value| to_operand(number).map(has_parity)),
    )
}

fn declare_affix(name: &'static str, has_affix: fn(&str, &str) -> bool) -> Signature {
    let test = move |value: &Value, affix: &str| match Type::from_value(value) {
        Type::Null => Ok(false),
        other @ (Type::List | Type::Map) => Err(create_error(format_args!("`{name}` expects text, not {other}"))),
        _ => Ok(has_affix(to_text(value)?.as_str().unwrap_or_default(), affix)),
    };
    Signature::new(name, ParameterType::Any, Value::from_function(test)).with_required("text", ParameterType::Text)
}

fn declare_comparison(name: &'static str, operator: &'static str) -> Signature {
    let test = move |state: &State, left: &Value, right: &Value| evaluate_comparison(state, left, operator, right);
    Signature::new(name, ParameterType::Any, Value::from_function(test)).with_required("other", ParameterType::Any)
}
