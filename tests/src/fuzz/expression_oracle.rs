//! Generates expressions, and computes their values by the rules in `docs/workflows.md`, without minijinja.

use super::choices::Choices;
use std::cmp::Ordering;
use wend_sdk::{Json, json};

/// The value of the variable `x`.
pub const VARIABLE_JSON: &str = r#"{"n": 1.5, "i": 7, "a": [1, 2, 3, null], "s": "é🙂 b"}"#;

/// This depth and `MAX_PRODUCT_OPERAND` keep every integer within 64 bits.
const MAX_DEPTH: u32 = 4;
const MAX_PRODUCT_OPERAND: i64 = 1_000;

pub struct GeneratedExpression {
    /// An atom, or an expression in parentheses.
    pub source: String,
    /// `None` if the expression must fault.
    pub value: Option<Json>,
}

impl GeneratedExpression {
    fn new(source: String, value: Option<Json>) -> Self {
        Self {
            source: format!("({source})"),
            value,
        }
    }
}

pub fn generate_expression(choices: &mut Choices) -> GeneratedExpression {
    generate_node(choices, MAX_DEPTH)
}

fn generate_node(choices: &mut Choices, max_depth: u32) -> GeneratedExpression {
    let node_kind = if max_depth == 0 {
        0
    } else {
        choices.choose_integer(0..=11)
    };
    if node_kind <= 1 {
        return generate_leaf(choices);
    }
    let left = generate_node(choices, max_depth - 1);
    if node_kind == 2 {
        return generate_unary_operation(choices, left);
    }
    let right = generate_node(choices, max_depth - 1);
    let operands = left.value.as_ref().zip(right.value.as_ref());
    let format_infix = |operator: &str| format!("{} {operator} {}", left.source, right.source);
    match node_kind {
        3..=5 => {
            let operator = *choices.choose_item(&["+", "-", "//", "%"]);
            let value = operands.and_then(|(left, right)| calculate_result(left, operator, right));
            GeneratedExpression::new(format_infix(operator), value)
        }
        6 => {
            let operator = *choices.choose_item(&["==", "!=", "<", "<=", ">", ">="]);
            let value = operands.and_then(|(left, right)| compare_values(left, operator, right));
            GeneratedExpression::new(format_infix(operator), value.map(Json::from))
        }
        7 => {
            let operator = *choices.choose_item(&["and", "or"]);
            let value = match &left.value {
                Some(value) if is_truthy(value) == (operator == "and") => right.value.clone(),
                short_circuit_value => short_circuit_value.clone(),
            };
            GeneratedExpression::new(format_infix(operator), value)
        }
        8 => {
            let value = operands.map(|(left, right)| json!(to_text(left) + &to_text(right)));
            GeneratedExpression::new(format_infix("~"), value)
        }
        9 => {
            let value = operands.map(|(left, right)| json!([left, right]));
            GeneratedExpression::new(format!("[{}, {}]", left.source, right.source), value)
        }
        10 => {
            let value = operands.and_then(|(container, index)| get_item(container, index));
            GeneratedExpression::new(format!("{}[{}]", left.source, right.source), value)
        }
        _ => {
            let condition = generate_node(choices, max_depth - 1);
            let source = format!("{} if {} else {}", left.source, condition.source, right.source);
            let value = match condition.value.as_ref().map(is_truthy) {
                Some(true) => left.value,
                Some(false) => right.value,
                None => None,
            };
            GeneratedExpression::new(source, value)
        }
    }
}

fn generate_leaf(choices: &mut Choices) -> GeneratedExpression {
    let (source, value) = match choices.choose_integer(0..=19) {
        0 => ("x.i".into(), Some(json!(7))),
        1 => ("x['a']".into(), Some(json!([1, 2, 3, null]))),
        2 => ("x.s".into(), Some(json!("é🙂 b"))),
        3 => ("x.missing".into(), None),
        4 => ("unset".into(), None),
        5 => ("unset.field | default(3)".into(), Some(json!(3))),
        6 => ("x.missing is defined".into(), Some(json!(false))),
        7 => ("null".into(), Some(Json::Null)),
        8 => ("true".into(), Some(json!(true))),
        9 | 10 => {
            // The characters that the rewriter or the search for the closing brace must treat as data.
            let characters = ["a", "b", "'", "\"", "\\", "}", "{", "|", "\n", "é", "🙂"];
            let text: String = (0..choices.choose_integer(0..=3))
                .map(|_| *choices.choose_item(&characters))
                .collect();
            (json!(text).to_string(), Some(json!(text)))
        }
        _ => {
            let integer = choices.choose_integer(-9..=9);
            (integer.to_string(), Some(json!(integer)))
        }
    };
    GeneratedExpression::new(source, value)
}

fn generate_unary_operation(choices: &mut Choices, operand: GeneratedExpression) -> GeneratedExpression {
    let GeneratedExpression { source, value } = operand;
    let integer = value.as_ref().and_then(Json::as_i64);
    match choices.choose_integer(0..=3) {
        0 => GeneratedExpression::new(format!("not {source}"), value.map(|value| json!(!is_truthy(&value)))),
        1 => GeneratedExpression::new(format!("-{source}"), integer.map(|integer| json!(-integer))),
        2 => GeneratedExpression::new(format!("{source} | abs"), integer.map(|integer| json!(integer.abs()))),
        _ => {
            // `+ 0` makes the operand a non-literal, because `*` repeats a literal string or list.
            let factor = choices.choose_integer(-MAX_PRODUCT_OPERAND..=MAX_PRODUCT_OPERAND);
            let product = integer.map(|integer| json!(integer * factor));
            GeneratedExpression::new(format!("({source} + 0) * ({factor})"), product)
        }
    }
}

fn calculate_result(left: &Json, operator: &str, right: &Json) -> Option<Json> {
    match (left, operator, right) {
        (Json::String(left), "+", Json::String(right)) => return Some(json!(format!("{left}{right}"))),
        (Json::Array(left), "+", Json::Array(right)) => return Some(json!([&left[..], right].concat())),
        _ => {}
    }
    let left = left.as_i64()?;
    let right = right.as_i64()?;
    Some(json!(match operator {
        "+" => left + right,
        "-" => left - right,
        "//" => divide_floor(left, right)?,
        _ => left - right * divide_floor(left, right)?,
    }))
}

fn divide_floor(dividend: i64, divisor: i64) -> Option<i64> {
    (dividend * divisor.signum()).checked_div_euclid(divisor.abs())
}

fn compare_values(left: &Json, operator: &str, right: &Json) -> Option<bool> {
    Some(match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => get_ordering(left, right)?.is_lt(),
        "<=" => get_ordering(left, right)?.is_le(),
        ">" => get_ordering(left, right)?.is_gt(),
        _ => get_ordering(left, right)?.is_ge(),
    })
}

/// Returns `None` for nulls and for values of different types, which have no order.
fn get_ordering(left: &Json, right: &Json) -> Option<Ordering> {
    match (left, right) {
        (Json::Bool(left), Json::Bool(right)) => Some(left.cmp(right)),
        (Json::String(left), Json::String(right)) => Some(left.cmp(right)),
        (Json::Array(left), Json::Array(right)) => match left.iter().zip(right).find(|(left, right)| left != right) {
            Some((left_item, right_item)) => get_ordering(left_item, right_item),
            None => Some(left.len().cmp(&right.len())),
        },
        _ => Some(left.as_i64()?.cmp(&right.as_i64()?)),
    }
}

/// Returns the item or character of `container` at `index`, which counts from the end if it is negative.
fn get_item(container: &Json, index: &Json) -> Option<Json> {
    let items: Vec<Json> = match container {
        Json::Array(items) => items.clone(),
        Json::String(text) => text.chars().map(|character| json!(character)).collect(),
        _ => return None,
    };
    let index = index.as_i64()?;
    let absolute_index = if index < 0 { index + items.len() as i64 } else { index };
    items.get(usize::try_from(absolute_index).ok()?).cloned()
}

fn is_truthy(value: &Json) -> bool {
    ![Json::Null, json!(false), json!(0), json!(""), json!([])].contains(value)
}

fn to_text(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        _ => value.to_string(),
    }
}
