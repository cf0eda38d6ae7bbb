//! Filters that select, transform and combine the items of lists and maps.

use super::{FILTERS, TESTS};
use crate::expr::access::{AttributePath, find_item};
use crate::expr::error::create_error;
use crate::expr::fuel::FuelMeter;
use crate::expr::signature::{ParameterType, Signature};
use crate::expr::types::{Type, iterate_pairs};
use minijinja::value::{Kwargs, Rest, ValueOrKwargs, from_args};
use minijinja::{Error, State, Value};

pub fn declare_filters() -> Vec<Signature> {
    let get_attribute = |container: &Value, key: &Value| find_item(container, key).unwrap_or_default();
    let declare_partition = |name| {
        Signature::from_builtin(name, ParameterType::Collection)
            .with_required("count", ParameterType::Integer)
            .with_optional("fill_with", ParameterType::Any)
    };
    vec![
        Signature::new("attr", ParameterType::Iterable, Value::from_function(get_attribute))
            .with_required("name", ParameterType::Any),
        declare_partition("batch"),
        Signature::new(
            "chain",
            ParameterType::Collection,
            Value::from_function(chain_collections),
        )
        .with_variadic_arguments(),
        Signature::from_builtin("first", ParameterType::Iterable),
        Signature::new("flatten", ParameterType::List, Value::from_function(flatten_items)),
        Signature::from_builtin("items", ParameterType::Map),
        Signature::from_builtin("last", ParameterType::Iterable),
        Signature::from_builtin("length", ParameterType::Iterable),
        Signature::new("map", ParameterType::Collection, Value::from_function(map_items)).with_variadic_arguments(),
        declare_selection("reject", Retain::NonMatching, Subject::Item),
        declare_selection("rejectattr", Retain::NonMatching, Subject::Attribute),
        Signature::from_builtin("reverse", ParameterType::Iterable),
        declare_selection("select", Retain::Matching, Subject::Item),
        declare_selection("selectattr", Retain::Matching, Subject::Attribute),
        declare_partition("slice"),
        Signature::new("zip", ParameterType::Collection, Value::from_function(zip_lists)).with_variadic_arguments(),
    ]
}

/// Concatenates lists, or merges maps. A later value replaces an earlier one, and keeps its position.
fn chain_collections(state: &State, collections: Rest<Value>) -> Result<Value, Error> {
    let mut meter = FuelMeter::default();
    let first_type = collections.first().map(Type::from_value).unwrap_or(Type::List);
    for collection in collections.iter() {
        if Type::from_value(collection) != first_type {
            return Err(create_error(format_args!(
                "`chain` cannot combine {first_type} with {}",
                Type::from_value(collection)
            )));
        }
        meter.charge_result(state, collection)?;
    }
    let pairs = collections.iter().flat_map(iterate_pairs);
    Ok(if first_type == Type::Map {
        Value::from_pairs(pairs)
    } else {
        pairs.map(|(_, item)| item).collect()
    })
}

fn flatten_items(items: &Value) -> Result<Vec<Value>, Error> {
    let mut flattened = Vec::new();
    for item in items.try_iter()? {
        match Type::from_value(&item) {
            Type::List => flattened.extend(item.try_iter()?),
            _ => flattened.push(item),
        }
    }
    Ok(flattened)
}

fn zip_lists(state: &mut State, lists: Rest<Value>) -> Result<Value, Error> {
    let mut list_types = lists.iter().map(Type::from_value);
    match list_types.find(|list_type| !matches!(list_type, Type::List | Type::Map)) {
        Some(other) => Err(create_error(format_args!("`zip` expects a list, not {other}"))),
        None => state.apply_filter("zip", &lists),
    }
}

/// Calls a filter or a test for one item, and charges for the call as minijinja does for one in the source.
fn call_for_item(
    state: &mut State,
    meter: &mut FuelMeter,
    signature: &Signature,
    item: &Value,
    arguments: &[Value],
) -> Result<Value, Error> {
    for argument in std::iter::once(item).chain(arguments) {
        meter.charge_item(state, argument)?;
    }
    let result = signature.call_function(state, item, arguments)?;
    meter.charge_result(state, &result)?;
    Ok(result)
}

/// `map('FILTER', ARGUMENT…)` or `map(attribute='PATH', default=VALUE)`.
fn map_items(state: &mut State, items: &Value, arguments: Rest<ValueOrKwargs>) -> Result<Vec<Value>, Error> {
    let arguments = arguments.into_values();
    let mut meter = FuelMeter::default();
    if let Some(name) = arguments.first().and_then(Value::as_str) {
        let filter = FILTERS.get_signature(name).map_err(create_error)?;
        return items
            .try_iter()?
            .map(|item| call_for_item(state, &mut meter, filter, &item, &arguments[1..]))
            .collect();
    }
    let (positional, keywords): (&[Value], Kwargs) = from_args(&arguments)?;
    if !positional.is_empty() || !keywords.has("attribute") {
        return Err(create_error("`map` requires the name of a filter, or `attribute=`"));
    }
    let path = AttributePath::parse(Some(&keywords.get::<Value>("attribute")?.to_string()));
    let default = keywords.get::<Value>("default").unwrap_or_default();
    keywords.assert_all_used()?;
    let get_attribute = |item| {
        meter.charge_item(state, &item)?;
        path.get_attribute_or_default(&item, &default)
    };
    items.try_iter()?.map(get_attribute).collect()
}

/// The items that a selection filter returns.
#[derive(Clone, Copy, PartialEq)]
enum Retain {
    Matching,
    NonMatching,
}

/// The value that a selection filter tests.
#[derive(Clone, Copy)]
enum Subject {
    Item,
    Attribute,
}

/// Declares `select`, `reject`, `selectattr` or `rejectattr`.
fn declare_selection(name: &'static str, retain: Retain, subject: Subject) -> Signature {
    let select = move |state: &mut State, items: &Value, arguments: Rest<Value>| {
        let mut arguments = &arguments[..];
        let attribute = match subject {
            Subject::Item => None,
            Subject::Attribute => match arguments.split_off_first() {
                Some(attribute) => Some(attribute.to_string()),
                None => return Err(create_error(format_args!("`{name}` requires an attribute name"))),
            },
        };
        select_items(
            state,
            items,
            &AttributePath::parse(attribute.as_deref()),
            arguments,
            retain,
        )
    };
    Signature::new(name, ParameterType::Collection, Value::from_function(select)).with_variadic_arguments()
}

/// Tests the value at `path` in each item. `arguments` are the name of a test and its arguments, or are empty to test
/// for a truthy value.
fn select_items(
    state: &mut State,
    items: &Value,
    path: &AttributePath,
    mut arguments: &[Value],
    retain: Retain,
) -> Result<Vec<Value>, Error> {
    let test = match arguments.split_off_first() {
        Some(test_name) => Some(TESTS.get_signature(&test_name.to_string()).map_err(create_error)?),
        None => None,
    };
    let mut selected = Vec::new();
    let mut meter = FuelMeter::default();
    for item in items.try_iter()? {
        let subject = match test {
            Some(test) if test.accepts_undefined_subject() => path.find_value(&item).unwrap_or_default(),
            _ => path.get_value(&item)?,
        };
        let is_match = match test {
            Some(test) => call_for_item(state, &mut meter, test, &subject, arguments)?.is_true(),
            None => subject.is_true(),
        };
        if is_match == (retain == Retain::Matching) {
            selected.push(item);
        }
    }
    Ok(selected)
}
