//! `wend check` on the fields that a workflow writes literally in a `#[data]` argument.

use std::collections::BTreeMap;
use wend_host::definition::Options;
use wend_host::{Definition, Host};
use wend_sdk::prelude::*;

#[data]
struct Order {
    discount_percent: Option<f64>,
    #[serde(alias = "remark")]
    note: Option<String>,
    lines: Option<Vec<Line>>,
    by_name: Option<BTreeMap<String, Line>>,
    pair: Option<(u32, Line)>,
    payment: Option<Payment>,
    shipping: Option<Shipping>,
    parent: Option<Box<Order>>,
    extensible: Option<Extensible>,
    metadata: Option<Json>,
}

#[data]
struct Line {
    unit_price: Option<f64>,
}

#[data]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Payment {
    Card { token: Option<String> },
    Transfer { iban: Option<String> },
}

#[data]
struct Shipping {
    express: Option<bool>,
    #[serde(flatten)]
    payment: Payment,
}

#[data]
struct Extensible {
    id: Option<u32>,
    #[serde(flatten)]
    others: BTreeMap<String, Json>,
}

#[task]
fn price(order: Order) -> Result<Order> {
    Ok(order)
}

plugin!(price);

fn compile_order(order: &str, options: Options) -> std::result::Result<(), String> {
    let plugins = Host::builder().native(plugin()).library().unwrap().plugins();
    let source = format!("{{name: test, do: {{price: {{order: {order}}}}}}}");
    Definition::compile("test.yaml", &source, &plugins, options)
        .map(drop)
        .map_err(|report| report.to_string())
}

#[test]
fn unknown_field_is_an_error_unless_the_workflow_is_stored() {
    for (order, expected) in [
        ("{discount-percent: 10}", "unknown field `discount-percent` of `order`"),
        (
            "{discount-percent: '${input.percent}'}",
            "did you mean `discount_percent`?",
        ),
        (
            "{note: '${input.note}', lines: [{unit_price: 1}, {price: 2}]}",
            "`price` of `order/lines/1`",
        ),
        ("{by_name: {a: {price: 2}}}", "`price` of `order/by_name/a`"),
        ("{pair: [1, {price: 2}]}", "`price` of `order/pair/1`"),
        ("{payment: {kind: card, iban: a}}", "`iban` of `order/payment`"),
        ("{payment: {kind: '${input.kind}', bic: a}}", "`bic` of `order/payment`"),
        ("{shipping: {kind: card, expres: true}}", "`expres` of `order/shipping`"),
        ("{parent: {parent: {nte: a}}}", "`nte` of `order/parent/parent`"),
    ] {
        let error = compile_order(order, Options::default()).expect_err(order);
        assert!(error.contains(expected), "{order}: {error}");
        let stored = Options {
            stored: true,
            ..Options::default()
        };
        assert_eq!(compile_order(order, stored), Ok(()));
    }
}

#[test]
fn declared_aliased_and_open_fields_are_accepted() {
    for order in [
        "'${input}'",
        "{discount_percent: 10, remark: a, lines: ['${input.line}', {unit_price: 1}]}",
        "{by_name: {any-name: {unit_price: 1}}, metadata: {any: {thing: 1}}, extensible: {id: 1, other: {a: 2}}}",
        "{payment: {kind: '${input.kind}', iban: a}, shipping: {kind: card, token: a, express: true}}",
    ] {
        assert_eq!(compile_order(order, Options::default()), Ok(()));
    }
}
