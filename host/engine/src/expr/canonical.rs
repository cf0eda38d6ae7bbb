//! The syntax tree of a string's expressions, as S-expressions.
//!
//! Stored fingerprints hash this form, so the output for existing syntax must never change. If minijinja renames or
//! restructures a node, adapt this module so that it prints the same text as before.

use super::operators::{get_binary_symbol, get_comparison_symbol};
use super::segments::{Segment, split_segments};
use crate::json::quote_string;
use minijinja::Value;
use minijinja::machinery::ast::{CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

/// Placeholder for an omitted operand, such as a slice's bound.
const OMITTED: &str = "_";
/// Placeholder for source that does not parse.
const INVALID: &str = "(invalid)";

/// Formats the literal text and the expressions of `text`.
pub fn format_template(text: &str) -> String {
    let Ok(segments) = split_segments(text) else {
        return INVALID.into();
    };
    let format_segment = |segment| match segment {
        Segment::Literal(literal) => quote_string(&literal),
        Segment::Expression(source) => match minijinja::machinery::parse_expr(source.trim()) {
            Ok(tree) => format_node("expression", [format_expression(&tree)]),
            Err(_) => INVALID.into(),
        },
    };
    segments.into_iter().map(format_segment).collect::<Vec<_>>().join(" ")
}

fn format_node(tag: &str, children: impl IntoIterator<Item = String>) -> String {
    let children: String = children.into_iter().map(|child| format!(" {child}")).collect();
    format!("({tag}{children})")
}

fn format_expression(expression: &Expr) -> String {
    match expression {
        Expr::Var(variable) => format_node("variable", [variable.id.into()]),
        Expr::Const(constant) => format_constant(&constant.value),
        Expr::GetAttr(access) => format_node("attribute", [format_expression(&access.expr), access.name.into()]),
        Expr::GetItem(access) => format_node("item", [&access.expr, &access.subscript_expr].map(format_expression)),
        Expr::Slice(slice) => {
            let operands = [
                Some(&slice.expr),
                slice.start.as_ref(),
                slice.stop.as_ref(),
                slice.step.as_ref(),
            ];
            format_node("slice", operands.map(format_optional_expression))
        }
        Expr::UnaryOp(unary) => format_node(get_unary_tag(&unary.op), [format_expression(&unary.expr)]),
        Expr::BinOp(binary) => format_node(
            get_binary_symbol(&binary.op),
            [&binary.left, &binary.right].map(format_expression),
        ),
        Expr::Compare(chain) => {
            let links = chain.ops.iter();
            let links = links.map(|link| format_node(get_comparison_tag(&link.op), [format_expression(&link.expr)]));
            format_node("compare", std::iter::once(format_expression(&chain.expr)).chain(links))
        }
        Expr::IfExpr(choice) => {
            let operands = [
                Some(&choice.test_expr),
                Some(&choice.true_expr),
                choice.false_expr.as_ref(),
            ];
            format_node("if", operands.map(format_optional_expression))
        }
        Expr::Filter(filter) => {
            let head = [filter.name.into(), format_optional_expression(filter.expr.as_ref())];
            format_node(
                "filter",
                head.into_iter().chain(filter.args.iter().map(format_argument)),
            )
        }
        Expr::Test(test) => {
            let head = [test.name.into(), format_expression(&test.expr)];
            format_node("test", head.into_iter().chain(test.args.iter().map(format_argument)))
        }
        Expr::Call(call) => {
            let function = std::iter::once(format_expression(&call.expr));
            format_node("call", function.chain(call.args.iter().map(format_argument)))
        }
        Expr::List(list) => format_node("list", list.items.iter().map(format_expression)),
        Expr::Tuple(tuple) => format_node("tuple", tuple.items.iter().map(format_expression)),
        Expr::Map(map) => {
            let entries = map.keys.iter().zip(&map.values);
            format_node(
                "map",
                entries.map(|entry| format_node("entry", <[_; 2]>::from(entry).map(format_expression))),
            )
        }
    }
}

fn format_optional_expression(expression: Option<&Expr>) -> String {
    expression.map_or_else(|| OMITTED.into(), format_expression)
}

fn format_argument(argument: &CallArg) -> String {
    match argument {
        CallArg::Pos(value) => format_expression(value),
        CallArg::Kwarg(name, value) => format_node("keyword", [(*name).into(), format_expression(value)]),
        CallArg::PosSplat(value) => format_node("splat", [format_expression(value)]),
        CallArg::KwargSplat(value) => format_node("keyword-splat", [format_expression(value)]),
    }
}

/// A float is printed as its bits, which no change to number formatting affects.
fn format_constant(value: &Value) -> String {
    match value.kind() {
        ValueKind::String => quote_string(value.as_str().unwrap_or_default()),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::None => "none".into(),
        ValueKind::Number if value.is_integer() => value.to_string(),
        _ => match f64::try_from(value.clone()) {
            Ok(number) => format_node("float", [format!("{:016x}", number.to_bits())]),
            Err(_) => format_node("constant", [quote_string(&value.to_string())]),
        },
    }
}

fn get_unary_tag(operator: &UnaryOpKind) -> &'static str {
    match operator {
        UnaryOpKind::Not => "not",
        UnaryOpKind::Neg => "negate",
    }
}

fn get_comparison_tag(operator: &CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::NotIn => "not-in",
        _ => get_comparison_symbol(operator),
    }
}
