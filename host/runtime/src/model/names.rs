//! Validation of the names, ids and values that clients supply.

use super::ids::CALLEE_SEPARATOR;
use crate::model::error::host_error::Result;
use crate::model::error::invalid_request::{InvalidRequest, NameKind, ValueKind};
use wend_engine::json::truncate_text;
use wend_sdk::Json;

/// The limit of an id that a client chooses, of a record's key and of an event's type.
pub const MAX_ID_BYTES: usize = 128;
/// The limit of any instance id. A callee's id is its root's id with a suffix.
const MAX_DERIVED_ID_BYTES: usize = MAX_ID_BYTES + 32;
/// The limit of the name of a schedule, a trigger or a list of records.
const MAX_NAME_BYTES: usize = 80;

impl NameKind {
    fn get_max_bytes(self) -> usize {
        match self {
            Self::InstanceId | Self::EventType | Self::EventPattern | Self::RecordKey => MAX_ID_BYTES,
            Self::RecipientId => MAX_DERIVED_ID_BYTES,
            Self::Workflow => wend_engine::limits::NAME_LENGTH,
            Self::Schedule | Self::Trigger | Self::RecordList => MAX_NAME_BYTES,
        }
    }

    /// The characters that separate the parts of derived ids and of event subjects.
    fn get_reserved_characters(self) -> &'static [char] {
        match self {
            Self::InstanceId => &[CALLEE_SEPARATOR],
            Self::Schedule | Self::Trigger => &[CALLEE_SEPARATOR, '/', '@'],
            Self::RecordList => &['/'],
            Self::RecipientId | Self::Workflow | Self::EventType | Self::EventPattern | Self::RecordKey => &[],
        }
    }
}

/// Rejects a `name` that could not be part of a store key, a URL path or a line of output.
pub fn validate_name(kind: NameKind, name: &str) -> Result<()> {
    let max_bytes = kind.get_max_bytes();
    let has_valid_length = (1..=max_bytes).contains(&name.len());
    if !has_valid_length || name.contains(char::is_control) || matches!(name, "." | "..") {
        let name = truncate_text(name, max_bytes).to_string();
        return Err(InvalidRequest::Name { kind, name, max_bytes }.into());
    }
    let reserved_characters = kind.get_reserved_characters();
    match name.chars().find(|character| reserved_characters.contains(character)) {
        Some(character) => Err(InvalidRequest::ReservedCharacter {
            kind,
            name: name.into(),
            character,
        }
        .into()),
        None => Ok(()),
    }
}

/// Whether `name` could be part of a store key. A lookup of any other name must find nothing.
pub fn is_storable_name(name: &str) -> bool {
    name.len() <= MAX_DERIVED_ID_BYTES && !name.contains('\0')
}

/// Serializes `value`, and rejects it if it exceeds the limits on size or nesting.
pub fn serialize_value(kind: ValueKind, value: &Json) -> Result<String> {
    wend_engine::json::serialize_value(value).map_err(|fault| {
        let cause = fault.message.clone();
        InvalidRequest::Value { kind, cause }.into()
    })
}
