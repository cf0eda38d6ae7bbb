//! Parses and validates a plugin's descriptor.

use crate::error::{DescriptorError, LoadError, MAX_DESCRIPTOR_BYTES, MAX_NAME_LENGTH, PropertyError};
use crate::policy::HostPattern;
use std::collections::HashSet;
use wend_sdk::descriptor::{Descriptor, Field, Kind};
use wend_sdk::{Json, raw::ABI};

/// Keys of a step, which therefore cannot name an activity.
const RESERVED_NAMES: [&str; 3] = ["id", "as", "undo"];
/// Keywords with which a small schema can make validation take exponential or unbounded time.
const UNBOUNDED_KEYWORDS: [&str; 5] = [
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// The keywords that are retained in a schema that uses one of `UNBOUNDED_KEYWORDS`.
const SHALLOW_KEYWORDS: [&str; 4] = ["type", "format", "description", "examples"];

/// Parses and validates `text`, the result of a plugin's `describe` export.
///
/// # Errors
/// [`LoadError::Abi`] if `text` is for a newer ABI, and [`LoadError::Descriptor`] if it is invalid.
pub fn read_descriptor(text: &str) -> Result<Descriptor, LoadError> {
    if text.len() > MAX_DESCRIPTOR_BYTES {
        return Err(DescriptorError::TooLarge.into());
    }
    let json =
        wend_engine::json::parse_value(text).map_err(|fault| DescriptorError::Malformed(fault.message.clone()))?;
    match json["abi"].as_u64() {
        Some(abi) if abi == u64::from(ABI) => {}
        Some(abi) if abi > u64::from(ABI) => return Err(LoadError::Abi(abi.to_string())),
        _ => return Err(DescriptorError::InvalidAbi.into()),
    }
    let mut descriptor = serde_json::from_value(json).map_err(|error| DescriptorError::Malformed(error.to_string()))?;
    validate_descriptor(&mut descriptor)?;
    Ok(descriptor)
}

fn validate_descriptor(descriptor: &mut Descriptor) -> Result<(), DescriptorError> {
    if !is_valid_name(&descriptor.name) {
        return Err(DescriptorError::InvalidName(descriptor.name.clone()));
    }
    for host in &descriptor.needs.http {
        host.parse::<HostPattern>().map_err(DescriptorError::InvalidHost)?;
    }
    let mut used_names = HashSet::from(RESERVED_NAMES.map(String::from));
    for activity in &mut descriptor.activities {
        let name = activity.name.clone();
        if !is_valid_name(&name) {
            return Err(DescriptorError::InvalidName(name));
        }
        if used_names.contains(&name) {
            return Err(DescriptorError::NameConflict(name));
        }
        if !matches!(activity.properties, Kind::Record { .. } | Kind::Map { .. }) {
            return Err(DescriptorError::InvalidPropertiesKind { activity: name });
        }
        let step_properties = if activity.task {
            StepProperties::Forbidden
        } else {
            StepProperties::Allowed
        };
        if let Err(cause) = validate_kind(&mut activity.properties, step_properties) {
            return Err(DescriptorError::InvalidProperty { activity: name, cause });
        }
        used_names.insert(name);
    }
    Ok(())
}

/// Whether an activity may have properties of kind `steps`. A task may not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StepProperties {
    Allowed,
    Forbidden,
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_');
    (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.chars().all(is_allowed)
}

fn validate_kind(kind: &mut Kind, step_properties: StepProperties) -> Result<(), PropertyError> {
    match kind {
        Kind::Steps if step_properties == StepProperties::Forbidden => Err(PropertyError::StepsInTask),
        Kind::Steps => Ok(()),
        Kind::Value { schema } => sanitize_schema(schema),
        Kind::List { item } | Kind::Map { item, .. } => validate_kind(item, step_properties),
        Kind::Record { fields } => validate_fields(fields, step_properties),
    }
}

/// Reduces `schema` to `SHALLOW_KEYWORDS` if it is unbounded. The plugin still validates the value when it reads it.
fn sanitize_schema(schema: &mut Json) -> Result<(), PropertyError> {
    let is_unbounded = has_unbounded_keyword(schema);
    match schema {
        Json::Object(keywords) if is_unbounded => keywords.retain(|keyword, _| SHALLOW_KEYWORDS.contains(&&**keyword)),
        Json::Object(_) | Json::Bool(_) => {}
        _ => return Err(PropertyError::InvalidSchema),
    }
    Ok(())
}

fn validate_fields(fields: &mut [Field], step_properties: StepProperties) -> Result<(), PropertyError> {
    let mut used_names = HashSet::new();
    for field in fields {
        let name = field.name.clone();
        if !is_valid_name(&name) {
            return Err(PropertyError::InvalidName(name));
        }
        if used_names.contains(&name) {
            return Err(PropertyError::DuplicateName(name));
        }
        // Such a default could use the activity itself, or have defaults of its own, and so expand infinitely.
        if let Some(default) = &field.default
            && !is_empty_collection(default)
            && has_steps_or_records(&field.holds)
        {
            return Err(PropertyError::NonEmptyDefault(name));
        }
        validate_kind(&mut field.holds, step_properties)?;
        used_names.insert(name);
    }
    Ok(())
}

fn is_empty_collection(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

fn has_steps_or_records(kind: &Kind) -> bool {
    match kind {
        Kind::Steps | Kind::Record { .. } => true,
        Kind::Value { .. } => false,
        Kind::List { item } | Kind::Map { item, .. } => has_steps_or_records(item),
    }
}

fn has_unbounded_keyword(schema: &Json) -> bool {
    match schema {
        Json::Array(items) => items.iter().any(has_unbounded_keyword),
        Json::Object(fields) => fields
            .iter()
            .any(|(key, value)| UNBOUNDED_KEYWORDS.contains(&&**key) || has_unbounded_keyword(value)),
        _ => false,
    }
}
