//! Converts JavaScript exceptions and stack traces to errors with positions in the script's original text.

use rquickjs::{CaughtError, Coerced, Ctx};

use super::limits::{ExecutionBudget, describe_out_of_memory, describe_stack_overflow, describe_timeout};
use super::source::{CodePosition, Source};
use crate::error::{Error, to_excerpt};

/// The file name of the user's code in stack traces.
pub(super) const SCRIPT_FILE_NAME: &str = "wend-script";

/// Returns the position of the innermost frame of `stack_trace` that is in the user's code.
pub(super) fn find_script_frame(stack_trace: &str) -> Option<CodePosition> {
    let (_, frame) = stack_trace.split_once(SCRIPT_FILE_NAME)?;
    let mut numbers = frame.split([':', ')', '\n']).skip(1).map(str::parse::<usize>);
    let line = numbers.next()?.ok()?;
    let byte_column = numbers.next()?.ok()?;
    Some(CodePosition {
        // The first line is the function header that the engine adds.
        line: line.saturating_sub(1).max(1),
        byte_column,
    })
}

/// Converts `error`, which ended an execution of `source` that had used `budget`.
pub(super) fn convert_error(
    context: &Ctx<'_>,
    error: rquickjs::Error,
    source: &Source,
    budget: ExecutionBudget,
) -> Error {
    let caught = CaughtError::from_error(context, error);
    let message = get_exception_message(&caught);
    let stack_trace = match &caught {
        CaughtError::Exception(exception) => exception.stack(),
        CaughtError::Value(_) | CaughtError::Error(_) => None,
    };
    let message = match message.as_str() {
        _ if budget.is_exhausted() => describe_timeout(),
        "out of memory" => describe_out_of_memory(),
        "Maximum call stack size exceeded" => describe_stack_overflow(),
        _ => to_excerpt(&message).replace(char::is_control, " "),
    };
    let Some(frame) = stack_trace.as_deref().and_then(find_script_frame) else {
        return Error::from_script_message(message);
    };
    match source.to_source_position(frame) {
        Some(position) => Error::Script {
            position: Some(position),
            message,
        },
        // The parser failed on the closing brace that the engine adds.
        None => Error::Script {
            position: source.get_end_position(),
            message: "unexpected end of input: check for an unclosed bracket".to_owned(),
        },
    }
}

fn get_exception_message(caught: &CaughtError<'_>) -> String {
    match caught {
        CaughtError::Exception(exception) => exception.message().unwrap_or_default(),
        // QuickJS throws null if it cannot allocate an error object.
        CaughtError::Value(value) if value.is_null() => describe_out_of_memory(),
        CaughtError::Value(value) => match value.get::<Coerced<String>>() {
            Ok(Coerced(text)) => format!("uncaught exception: {text}"),
            Err(_) => "uncaught exception that cannot be converted to a string".to_owned(),
        },
        CaughtError::Error(rquickjs::Error::Allocation) => describe_out_of_memory(),
        CaughtError::Error(error) => error.to_string(),
    }
}
