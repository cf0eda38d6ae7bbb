//! The parameters and the result of a start.

use crate::model::InstanceInfo;
use wend_sdk::Json;

/// The parameters of a new instance.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub(super) id: Option<String>,
    pub(super) input: Json,
    pub(super) messages: Vec<InitialMessage>,
}

#[derive(Clone, Debug)]
pub(super) struct InitialMessage {
    pub queue: String,
    pub body: Json,
    pub key: Option<String>,
}

impl Start {
    /// A start with a generated id and no input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the instance's `id`, of up to 128 bytes. A later start with the same id creates nothing.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..self
        }
    }

    /// Sets the workflow's `input`.
    pub fn input(self, input: Json) -> Self {
        Self { input, ..self }
    }

    /// Puts `body` on `queue` before the first step runs, as [`Host::send`](crate::Host::send) would.
    pub fn message(mut self, queue: &str, body: Json, key: Option<&str>) -> Self {
        self.messages.push(InitialMessage {
            queue: queue.into(),
            body,
            key: key.map(String::from),
        });
        self
    }
}

/// The result of a start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Started {
    pub instance: InstanceInfo,
    /// False if an instance with the id already existed.
    pub created: bool,
    /// An instance with the id already existed, and keeps its different input.
    pub input_differs: bool,
}

/// A hash of `input` that ignores the order of keys, and equates no input with an empty one. Instances store it, so it
/// must not change.
pub(super) fn hash_input(input: &Json) -> [u8; 4] {
    if input.is_null() {
        [0; 4]
    } else {
        hash_value(input).to_le_bytes()
    }
}

fn hash_value(value: &Json) -> u32 {
    const ARRAY_SEED: u32 = 1;
    const STRING_SEED: u32 = 2;
    const SCALAR_SEED: u32 = 3;
    match value {
        Json::Object(fields) => fields
            .iter()
            .map(|(key, item)| hash_field(key, item))
            .fold(0, u32::wrapping_add),
        Json::Array(items) => items.iter().fold(ARRAY_SEED, |hash, item| {
            extend_hash(hash, &hash_value(item).to_le_bytes())
        }),
        Json::String(text) => extend_hash(STRING_SEED, text.as_bytes()),
        scalar => extend_hash(SCALAR_SEED, scalar.to_string().as_bytes()),
    }
}

/// A CRC is linear, so the result is mixed before the hashes of an object's fields are added.
fn hash_field(key: &str, value: &Json) -> u32 {
    extend_hash(hash_value(value), key.as_bytes())
        .wrapping_mul(0x9e37_79b1)
        .rotate_left(15)
}

fn extend_hash(hash: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(hash);
    hasher.update(bytes);
    hasher.finalize()
}
