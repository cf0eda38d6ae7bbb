//! Bounds the size of faults, so that a fault can always be stored in an activity's state.

use crate::json::truncate_text;
use crate::limits;
use crate::limits::{MAX_FAULT_DATA_SIZE, MAX_SUPPRESSED_FAULTS, MAX_TEXT_LENGTH, NAME_LENGTH};
use wend_sdk::{Fault, Json};

/// The maximum nesting depth of `suppressed` lists.
const MAX_SUPPRESSION_DEPTH: usize = 2;
/// The number of bytes of oversized fault data that its replacement text includes.
const DATA_EXCERPT_LENGTH: usize = MAX_TEXT_LENGTH / 4;

/// Stores `fault` in `primary` if that is `None`, and otherwise adds it to the `suppressed` list of `primary`.
pub(super) fn add_fault(primary: &mut Option<Fault>, fault: Fault) {
    let Some(primary) = primary else {
        *primary = Some(fault);
        return;
    };
    let is_duplicate = primary.code == fault.code && primary.message == fault.message && primary.step == fault.step;
    if !is_duplicate && primary.suppressed.len() < MAX_SUPPRESSED_FAULTS {
        primary.suppressed.push(fault);
        truncate_fault(primary);
    }
}

/// Truncates the text, the data and the `suppressed` list of `fault` to their limits.
pub(super) fn truncate_fault(fault: &mut Fault) {
    truncate_nested_fault(fault, 0);
}

/// Truncates a `fault` that is nested in `depth` levels of `suppressed` lists.
fn truncate_nested_fault(fault: &mut Fault, depth: usize) {
    truncate_text_in_place(&mut fault.code, NAME_LENGTH);
    truncate_text_in_place(&mut fault.message, MAX_TEXT_LENGTH);
    truncate_text_in_place(&mut fault.step, MAX_TEXT_LENGTH);
    truncate_data(
        &mut fault.data,
        if depth == 0 {
            MAX_FAULT_DATA_SIZE
        } else {
            MAX_TEXT_LENGTH
        },
    );

    let max_count = if depth < MAX_SUPPRESSION_DEPTH {
        MAX_SUPPRESSED_FAULTS
    } else {
        0
    };
    fault.suppressed.truncate(max_count);
    let mut total_size = 0;
    fault.suppressed.retain_mut(|suppressed| {
        truncate_nested_fault(suppressed, depth + 1);
        total_size += wend_sdk::json!(suppressed).to_string().len();
        total_size <= MAX_FAULT_DATA_SIZE
    });
}

/// Truncates `text` to `max_length` bytes and an ellipsis. Text that has already been truncated is unchanged.
fn truncate_text_in_place(text: &mut String, max_length: usize) {
    if text.len() > max_length + '…'.len_utf8() {
        *text = truncate_text(text, max_length);
    }
}

/// Replaces `data` with an excerpt if it is over `max_size` bytes, or too deeply nested to be parsed again.
fn truncate_data(data: &mut Json, max_size: usize) {
    if data.is_null() {
        return;
    }
    let json = data.to_string();
    if json.len() > max_size || crate::json::parse_value(&json).is_err() {
        let excerpt = truncate_text(&json, DATA_EXCERPT_LENGTH);
        *data = format!("(over {}, or too deep) {excerpt}", limits::size(max_size)).into();
    }
}
