//! Parses an expression and prints it again with [`guards`](super::guards) around its operands.
//! The same pass collects the names that the expression reads, and rejects unknown filters, tests and functions.

use super::depth::exceeds_depth_limit;
use super::environment::FUNCTIONS;
use super::filters::{FILTERS, TESTS};
use super::number::{as_literal, parse_number};
use super::operators::{get_binary_symbol, get_comparison_symbol};
use super::signature::{Signature, describe_unknown_name};
use crate::json::{quote_string, to_number_syntax};
use crate::limits::{EXPRESSION_LENGTH, MAX_EXPRESSION_DEPTH};
use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, Compare, Const, Expr, Filter, GetAttr, IfExpr, Map, Slice, Spanned, Test,
    UnaryOpKind,
};

/// The variable that replaces `now()`. Each evaluation supplies its value.
pub const NOW_VARIABLE: &str = "_now";

/// Operators of other languages, each with its equivalent in Jinja.
const FOREIGN_OPERATORS: [(&str, &str); 4] = [("&&", "and"), ("||", "or"), ("===", "=="), ("?", "A if TEST else B")];

pub struct RewrittenExpression {
    /// The Jinja source with guards.
    pub source: String,
    pub reads: Vec<NameRead>,
}

/// An occurrence of a name in an expression.
pub struct NameRead {
    pub name: String,
    /// The `field` of `name.field`.
    pub field: Option<String>,
    pub necessity: Necessity,
}

/// Whether an expression faults if a name that it reads has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Necessity {
    Required,
    /// The name is read in a branch of `if`, or on the right of `and` or `or`.
    Conditional,
    /// `default` or `is defined` handles the missing value.
    Optional,
}

/// What the printed code does if a variable or a field is missing.
#[derive(Clone, Copy, PartialEq)]
enum OnMissing {
    Fail,
    /// The result is undefined, for an enclosing `default` or `is defined` to handle.
    ReturnUndefined,
}

impl OnMissing {
    /// Returns the behaviour for the subject of the filter or test `signature`, whose result has this behaviour.
    fn select_for_subject(self, signature: &Signature) -> Self {
        if signature.accepts_undefined_subject() {
            Self::ReturnUndefined
        } else {
            self
        }
    }
}

/// Rewrites `source`, the text between `${` and `}`. The error is a message for the user.
pub fn rewrite_expression(source: &str) -> Result<RewrittenExpression, String> {
    if source.len() > EXPRESSION_LENGTH {
        return Err(format!(
            "this expression is over the length limit of {EXPRESSION_LENGTH} bytes"
        ));
    }
    if source.trim().is_empty() {
        return Err("this expression is empty".into());
    }
    if exceeds_depth_limit(source) {
        return Err(describe_depth_limit());
    }
    let tree = minijinja::machinery::parse_expr(source).map_err(|error| describe_syntax_error(source, &error))?;
    let mut printer = Printer {
        source,
        reads: Vec::new(),
        depth: 0,
        necessity: Necessity::Required,
    };
    let source = printer.print_operand(&tree)?;
    Ok(RewrittenExpression {
        source,
        reads: printer.reads,
    })
}

fn describe_depth_limit() -> String {
    format!("this expression is over the nesting limit of {MAX_EXPRESSION_DEPTH} levels")
}

fn describe_syntax_error(source: &str, error: &minijinja::Error) -> String {
    let message = format!("invalid expression: {}", error.detail().unwrap_or("syntax error"));
    match FOREIGN_OPERATORS.iter().find(|(operator, _)| source.contains(operator)) {
        Some((operator, equivalent)) => format!("{message}; for `{operator}`, write `{equivalent}`"),
        None => message,
    }
}

struct Printer<'s> {
    source: &'s str,
    reads: Vec<NameRead>,
    depth: usize,
    /// Applies to the reads with [`OnMissing::Fail`] in the subexpression that is being printed.
    necessity: Necessity,
}

impl Printer<'_> {
    /// Prints an expression whose value must be defined.
    fn print_operand(&mut self, expression: &Expr) -> Result<String, String> {
        self.print_expression(expression, OnMissing::Fail)
    }

    fn print_operands(&mut self, expressions: &[Expr]) -> Result<Vec<String>, String> {
        expressions
            .iter()
            .map(|expression| self.print_operand(expression))
            .collect()
    }

    /// Prints an operand that short-circuit evaluation may skip.
    fn print_conditional_operand(&mut self, expression: &Expr) -> Result<String, String> {
        let outer_necessity = std::mem::replace(&mut self.necessity, Necessity::Conditional);
        let code = self.print_operand(expression);
        self.necessity = outer_necessity;
        code
    }

    fn print_expression(&mut self, expression: &Expr, on_missing: OnMissing) -> Result<String, String> {
        self.depth += 1;
        if self.depth > MAX_EXPRESSION_DEPTH {
            return Err(describe_depth_limit());
        }
        let code = match expression {
            Expr::Var(variable) => self.print_variable(variable.id, on_missing),
            Expr::Const(constant) => self.print_constant(constant)?,
            Expr::GetAttr(access) => self.print_attribute(access, on_missing)?,
            Expr::GetItem(access) => {
                let key = self.print_operand(&access.subscript_expr)?;
                self.print_access(&access.expr, &key, on_missing)?
            }
            Expr::Slice(slice) => self.print_slice(slice)?,
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => format!("(not {})", self.print_operand(&unary.expr)?),
                UnaryOpKind::Neg => format!("{}|_negate", self.print_operand(&unary.expr)?),
            },
            Expr::BinOp(binary) => self.print_binary_operation(binary)?,
            Expr::Compare(comparison) => self.print_comparison_chain(comparison)?,
            Expr::IfExpr(conditional) => self.print_conditional(conditional)?,
            Expr::Filter(filter) => self.print_filter(filter, on_missing)?,
            Expr::Test(test) => self.print_test(test)?,
            Expr::Call(call) => self.print_call(call)?,
            Expr::List(list) => self.print_list(&list.items)?,
            Expr::Tuple(tuple) => self.print_list(&tuple.items)?,
            Expr::Map(map) => self.print_map(map)?,
        };
        self.depth -= 1;
        Ok(code)
    }

    fn record_read(&mut self, name: &str, necessity: Necessity) {
        self.reads.push(NameRead {
            name: name.into(),
            field: None,
            necessity,
        });
    }

    fn print_variable(&mut self, name: &str, on_missing: OnMissing) -> String {
        if name == "null" {
            return "none".into();
        }
        match on_missing {
            OnMissing::Fail => {
                self.record_read(name, self.necessity);
                add_defined_guard(name, &format!("`{name}` has not been set"))
            }
            OnMissing::ReturnUndefined => {
                self.record_read(name, Necessity::Optional);
                name.into()
            }
        }
    }

    fn print_constant(&self, constant: &Spanned<Const>) -> Result<String, String> {
        let value = &constant.value;
        if let Some(text) = value.as_str() {
            return Ok(quote_string(text));
        }
        if !value.is_number() {
            return Ok(value.to_string());
        }
        let digits = if value.is_integer() {
            value.to_string()
        } else {
            let span = constant.span();
            let source_text = self.source.get(span.start_offset as usize..span.end_offset as usize);
            to_number_syntax(&source_text.unwrap_or_default().replace('_', ""))
        };
        let number = parse_number(&digits).map_err(|_| "a number in this expression is too large")?;
        if as_literal(&number).is_some() {
            return Ok(format!("'{digits}'|_literal"));
        }
        Ok(digits)
    }

    fn print_attribute(&mut self, access: &GetAttr, on_missing: OnMissing) -> Result<String, String> {
        let code = self.print_access(&access.expr, &quote_string(access.name), on_missing)?;
        if let Expr::Var(variable) = &access.expr
            && let Some(read) = self.reads.last_mut()
            && read.name == variable.id
        {
            read.field = Some(access.name.into());
        }
        Ok(code)
    }

    /// Prints `container[key]`, where `key` is already printed.
    fn print_access(&mut self, container: &Expr, key: &str, on_missing: OnMissing) -> Result<String, String> {
        let subject = self.print_expression(container, on_missing)?;
        if on_missing == OnMissing::ReturnUndefined {
            return Ok(format!("{subject}|_find({key})"));
        }
        let container_name = match format_attribute_path(container) {
            Some(path) => format!("`{path}`"),
            None => "the value".into(),
        };
        Ok(format!("{subject}|_get({key},{})", quote_string(&container_name)))
    }

    fn print_slice(&mut self, slice: &Slice) -> Result<String, String> {
        let subject = self.print_operand(&slice.expr)?;
        let mut bounds = Vec::new();
        for bound in [&slice.start, &slice.stop, &slice.step] {
            bounds.push(match bound {
                Some(bound) => self.print_operand(bound)? + "|_bound",
                None => String::new(),
            });
        }
        Ok(format!("({subject}|_sliceable)[{}]", bounds.join(":")))
    }

    fn print_binary_operation(&mut self, binary: &BinOp) -> Result<String, String> {
        let left = self.print_operand(&binary.left)?;
        let right = match binary.op {
            BinOpKind::ScAnd | BinOpKind::ScOr => self.print_conditional_operand(&binary.right)?,
            _ => self.print_operand(&binary.right)?,
        };
        let symbol = get_binary_symbol(&binary.op);
        Ok(match binary.op {
            BinOpKind::Mul if is_repeatable(&binary.left) => format!("({left} * {right}|_operand('*'))|_result"),
            BinOpKind::Mul if is_repeatable(&binary.right) => format!("({left}|_operand('*') * {right})|_result"),
            BinOpKind::Pow if self.is_ambiguous_base(&binary.left) => {
                let message = "`-a ** b` and `a ** b ** c` are ambiguous; add parentheses";
                format!("{}|_fail", quote_string(message))
            }
            BinOpKind::Add
            | BinOpKind::Sub
            | BinOpKind::Mul
            | BinOpKind::Div
            | BinOpKind::FloorDiv
            | BinOpKind::Rem
            | BinOpKind::Pow => format!("{left}|_calculate('{symbol}',{right})|_result"),
            BinOpKind::Concat => format!("({left}|_text ~ {right}|_text)"),
            BinOpKind::ScAnd | BinOpKind::ScOr => format!("({left} {symbol} {right})"),
            BinOpKind::Eq
            | BinOpKind::Ne
            | BinOpKind::Lt
            | BinOpKind::Lte
            | BinOpKind::Gt
            | BinOpKind::Gte
            | BinOpKind::In => format!("{left}|_compare('{symbol}',{right})"),
        })
    }

    /// Whether the base of a power is a negation or another power without parentheses. Jinja evaluates `-2 ** 2` as 4
    /// and `2 ** 3 ** 2` as 64, unlike mathematics. This faults at run time, so that a stored workflow still compiles.
    fn is_ambiguous_base(&self, base: &Expr) -> bool {
        let is_operation = match base {
            Expr::UnaryOp(unary) => matches!(unary.op, UnaryOpKind::Neg),
            Expr::BinOp(binary) => matches!(binary.op, BinOpKind::Pow),
            _ => false,
        };
        let following = self.source.get(base.span().end_offset as usize..).unwrap_or_default();
        is_operation && following.trim_start().starts_with("**")
    }

    /// Prints `a < b <= c` as one guard whose arguments alternate between operators and operands.
    fn print_comparison_chain(&mut self, comparison: &Compare) -> Result<String, String> {
        let mut arguments = Vec::new();
        for link in &comparison.ops {
            let operand = self.print_operand(&link.expr)?;
            arguments.push(format!("'{}',{operand}", get_comparison_symbol(&link.op)));
        }
        let first_operand = self.print_operand(&comparison.expr)?;
        Ok(format!("{first_operand}|_compare({})", arguments.join(",")))
    }

    fn print_conditional(&mut self, conditional: &IfExpr) -> Result<String, String> {
        let false_expression = conditional.false_expr.as_ref().ok_or("this `if` needs an `else`")?;
        let if_true = self.print_conditional_operand(&conditional.true_expr)?;
        let condition = self.print_operand(&conditional.test_expr)?;
        let if_false = self.print_conditional_operand(false_expression)?;
        Ok(format!("({if_true} if {condition} else {if_false})"))
    }

    fn print_filter(&mut self, filter: &Filter, on_missing: OnMissing) -> Result<String, String> {
        let signature = FILTERS.get_signature(filter.name)?;
        let subject = filter.expr.as_ref().ok_or("a filter requires an operand")?;
        let subject = self.print_expression(subject, on_missing.select_for_subject(signature))?;
        let arguments = self.print_arguments(&filter.args)?;
        let code = format!("{subject}|{}({arguments})", FILTERS.get_internal_name(signature));
        // These filters return a part of their input, so they allocate nothing and their result needs no charge.
        Ok(match signature.name {
            "first" | "last" | "min" | "max" | "attr" if on_missing == OnMissing::Fail => {
                add_defined_guard(&code, &format!("`{}` found nothing", signature.name))
            }
            "first" | "last" | "min" | "max" | "attr" | "default" => code,
            _ => code + "|_result",
        })
    }

    fn print_test(&mut self, test: &Test) -> Result<String, String> {
        let signature = TESTS.get_signature(test.name)?;
        let subject = self.print_expression(&test.expr, OnMissing::Fail.select_for_subject(signature))?;
        let arguments = self.print_arguments(&test.args)?;
        Ok(format!("{subject}|{}({arguments})", TESTS.get_internal_name(signature)))
    }

    fn print_call(&mut self, call: &Call) -> Result<String, String> {
        let Expr::Var(function) = &call.expr else {
            return Err("values have no methods; use a filter, as in `name | upper`".into());
        };
        match function.id {
            "now" if call.args.is_empty() => {
                self.record_read(NOW_VARIABLE, self.necessity);
                Ok(NOW_VARIABLE.into())
            }
            "now" => Err("`now()` takes no arguments".into()),
            name if FUNCTIONS.contains(&name) => Ok(format!("{name}({})|_result", self.print_arguments(&call.args)?)),
            name => Err(describe_unknown_name("function", name, FUNCTIONS.iter().copied())),
        }
    }

    fn print_arguments(&mut self, arguments: &[CallArg]) -> Result<String, String> {
        let mut printed_arguments = Vec::new();
        for argument in arguments {
            printed_arguments.push(match argument {
                CallArg::Pos(value) => self.print_operand(value)?,
                CallArg::Kwarg(name, value) => format!("{name}={}", self.print_operand(value)?),
                CallArg::PosSplat(value) => format!("*{}", self.print_operand(value)?),
                CallArg::KwargSplat(value) => format!("**{}", self.print_operand(value)?),
            });
        }
        Ok(printed_arguments.join(","))
    }

    fn print_list(&mut self, items: &[Expr]) -> Result<String, String> {
        Ok(format!("[{}]|_result", self.print_operands(items)?.join(",")))
    }

    fn print_map(&mut self, map: &Map) -> Result<String, String> {
        let keys = self.print_operands(&map.keys)?;
        let values = self.print_operands(&map.values)?;
        let entries: Vec<String> = std::iter::zip(keys, values)
            .map(|(key, value)| format!("{key}:{value}"))
            .collect();
        Ok(format!("{{{}}}|_result", entries.join(",")))
    }
}

/// Whether `*` repeats `operand`. Only a literal is repeated: `'-' * 20` repeats text, but `amount * 100` never does.
fn is_repeatable(operand: &Expr) -> bool {
    match operand {
        Expr::Const(constant) => constant.value.as_str().is_some(),
        Expr::List(_) => true,
        _ => false,
    }
}

/// Returns code that fails with `message` if the result of `code` is undefined.
fn add_defined_guard(code: &str, message: &str) -> String {
    format!("{code}|_defined({})", quote_string(message))
}

/// Formats `expression` if it is a variable followed only by attributes, such as `order.customer.id`.
fn format_attribute_path(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(variable) => Some(variable.id.into()),
        Expr::GetAttr(access) => Some(format!("{}.{}", format_attribute_path(&access.expr)?, access.name)),
        _ => None,
    }
}
