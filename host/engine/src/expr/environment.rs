//! The shared minijinja environment, with Wend's filters, tests and functions.

use super::error::create_error;
use super::filters::{FILTERS, TESTS};
use super::fuel::BYTES_PER_FUEL;
use super::guards::{get_operand, register_guards};
use crate::limits::{MAX_FUEL_BYTES, MAX_LIST_LENGTH};
use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, UndefinedBehavior, Value};
use std::sync::LazyLock;

pub const FUNCTIONS: &[&str] = &["now", "range", "dict"];

pub static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some((MAX_FUEL_BYTES / BYTES_PER_FUEL) as u64));
    environment.remove_global("debug");
    environment.remove_global("namespace");
    environment.add_function("range", create_range);
    register_guards(&mut environment);
    for table in [&*FILTERS, &*TESTS] {
        for signature in &table.signatures {
            let call = move |state: &mut State, subject: Value, arguments: Rest<ValueOrKwargs>| {
                signature.call_function(state, &subject, &arguments.into_values())
            };
            environment.add_filter(table.get_internal_name(signature), call);
        }
    }
    environment
});

/// Jinja's `range`, without its limit of 100,000 items, which is too low for a batch.
fn create_range(arguments: Rest<Value>) -> Result<Value, Error> {
    let to_integer = |argument: &Value| i64::try_from(get_operand(argument.clone(), "range")?).map(i128::from);
    let integers: Vec<i128> = arguments.iter().map(to_integer).collect::<Result<_, _>>()?;
    let (start, stop, step) = match integers[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [_, _, 0] => return Err(create_error("the step of a range cannot be 0")),
        [start, stop, step] => (start, stop, step),
        _ => {
            return Err(create_error(format_args!(
                "`range` takes 1 to 3 arguments, not {}",
                integers.len()
            )));
        }
    };
    let length = ((stop - start + step - step.signum()) / step).max(0);
    if length > MAX_LIST_LENGTH.into() {
        return Err(create_error(format_args!(
            "a range of {length} items is over the limit of {MAX_LIST_LENGTH} items"
        )));
    }
    Ok(Value::make_iterable(move || {
        (0..length as usize).map(move |index| (start + index as i128 * step) as i64)
    }))
}
