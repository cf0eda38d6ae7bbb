//! A QuickJS runtime with one compiled script. It has resource limits and no I/O.

use std::cell::Cell;
use std::rc::Rc;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value};

use super::calls::{MethodCall, PredicateResult};
use super::exceptions::{SCRIPT_FILE_NAME, convert_error, find_script_frame};
use super::limits::{ExecutionBudget, MAX_HEAP_BYTES, MAX_STACK_BYTES};
use super::source::Source;
use crate::error::{Error, find_closest_name};

/// A function that takes the `host` object, and returns a function from a script to its entry points.
const PRELUDE: &str = concat!(
    "(function (host) { 'use strict';\n",
    include_str!("clock.js"),
    include_str!("date_utils.js"),
    include_str!("parser.js"),
    "})"
);

/// A compiled script. Each execution has a new [`ExecutionBudget`].
pub(super) struct Engine {
    // Declared before `context`, because QuickJS aborts if a value outlives its runtime.
    entry_points: Persistent<Object<'static>>,
    context: Context,
    budget: Rc<Cell<ExecutionBudget>>,
    source: Source,
}

impl Engine {
    /// Compiles `source`. The local time of its `Date` objects is that of `zone`.
    pub(super) fn new(source: &Source, zone: &TimeZone) -> Result<Self, Error> {
        let to_start_error = |error| Error::from_script_message(format!("cannot start the JavaScript engine: {error}"));
        let runtime = Runtime::new().map_err(to_start_error)?;
        let context = Context::full(&runtime).map_err(to_start_error)?;
        let budget = Rc::new(Cell::new(ExecutionBudget::new()));
        let handler_budget = Rc::clone(&budget);
        runtime.set_memory_limit(MAX_HEAP_BYTES);
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        runtime.set_interrupt_handler(Some(Box::new(move || {
            handler_budget.update(ExecutionBudget::record_poll);
            handler_budget.get().is_exhausted()
        })));
        let entry_points = context.with(|context| match load_script(&context, source, zone) {
            Ok(entry_points) => Ok(Persistent::save(&context, entry_points)),
            Err(error) => Err(convert_error(&context, error, source, budget.get())),
        })?;
        Ok(Self {
            entry_points,
            context,
            budget,
            source: source.clone(),
        })
    }

    /// Runs the script at the time `now`, and lists its uses of `parser`.
    pub(super) fn list_method_calls(&self, now: Timestamp) -> Result<Vec<MethodCall>, Error> {
        self.call_entry_point("listMethodCalls", |entry_point| {
            let calls: Vec<Object<'_>> = entry_point.call((to_milliseconds(now),))?;
            calls.iter().map(|call| self.convert_method_call(call)).collect()
        })
    }

    fn convert_method_call(&self, call: &Object<'_>) -> rquickjs::Result<MethodCall> {
        let stack_trace: String = call.get("stackTrace")?;
        Ok(MethodCall {
            name: call.get("name")?,
            arguments: call.get("values")?,
            position: find_script_frame(&stack_trace).and_then(|frame| self.source.to_source_position(frame)),
        })
    }

    /// Runs the script at the time `slot`, and then calls each of its `When` and `Skip` functions with `last_run`.
    pub(super) fn evaluate_predicates(
        &self,
        slot: Timestamp,
        last_run: Timestamp,
    ) -> Result<Vec<PredicateResult>, Error> {
        self.call_entry_point("evaluatePredicates", |entry_point| {
            entry_point.call((to_milliseconds(slot), to_milliseconds(last_run)))
        })
    }

    /// Resets the budget, and passes the entry point `name` of `parser.js` to `call`.
    fn call_entry_point<T>(
        &self,
        name: &str,
        call: impl FnOnce(Function<'_>) -> rquickjs::Result<T>,
    ) -> Result<T, Error> {
        self.budget.set(ExecutionBudget::new());
        self.context.with(|context| {
            let entry_points = self.entry_points.clone().restore(&context);
            let result = entry_points.and_then(|entry_points| call(entry_points.get(name)?));
            result.map_err(|error| convert_error(&context, error, &self.source, self.budget.get()))
        })
    }
}

/// Evaluates the prelude, compiles `source`, and returns the object that has its entry points.
fn load_script<'js>(context: &Ctx<'js>, source: &Source, zone: &TimeZone) -> rquickjs::Result<Object<'js>> {
    let host = create_host_object(context, zone)?;
    let prelude: Function<'js> = context.eval(PRELUDE)?;
    let create_entry_points: Function<'js> = prelude.call((host,))?;

    // As a function's body, the script is compiled once but has new local variables for each slot.
    let function_source = format!("(function () {{\n{}\n}})", source.code());
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(SCRIPT_FILE_NAME.to_owned());
    let script: Value<'js> = context.eval_with_options(function_source, options)?;
    create_entry_points.call((script,))
}

/// Creates the native functions that the prelude calls. Times are in milliseconds, and are NaN if out of range.
fn create_host_object<'js>(context: &Ctx<'js>, zone: &TimeZone) -> rquickjs::Result<Object<'js>> {
    let offset_zone = zone.clone();
    let get_offset = move |time: f64| match to_timestamp(time) {
        Some(timestamp) => f64::from(offset_zone.to_offset(timestamp).seconds()) * 1e3,
        None => f64::NAN,
    };
    let local_zone = zone.clone();
    let resolve_local_time = move |time: f64| {
        let local_time = to_timestamp(time).map(|timestamp| Offset::UTC.to_datetime(timestamp));
        match local_time.map(|local_time| local_zone.to_timestamp(local_time)) {
            Some(Ok(timestamp)) => to_milliseconds(timestamp),
            _ => f64::NAN,
        }
    };
    let find_name = |name: String, known_names: Vec<String>| find_closest_name(&name, known_names);

    let host = Object::new(context.clone())?;
    host.set("getOffset", Function::new(context.clone(), get_offset)?)?;
    host.set("resolveLocalTime", Function::new(context.clone(), resolve_local_time)?)?;
    host.set("findClosestName", Function::new(context.clone(), find_name)?)?;
    Ok(host)
}

fn to_milliseconds(time: Timestamp) -> f64 {
    time.as_nanosecond().div_euclid(1_000_000) as f64
}

fn to_timestamp(milliseconds: f64) -> Option<Timestamp> {
    if !milliseconds.is_finite() {
        return None;
    }
    Timestamp::from_millisecond(milliseconds as i64).ok()
}
