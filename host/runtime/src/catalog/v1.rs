//! The layout in which release 0.1.0 stored a workflow version. Never reorder a field.

use super::definition_record::DefinitionRecord;
use std::sync::Arc;
use wend_engine::Digest;

#[derive(serde::Deserialize)]
pub struct DefinitionRecordV1 {
    file: String,
    source: Arc<str>,
    pins: Vec<Digest>,
}

impl From<DefinitionRecordV1> for DefinitionRecord {
    fn from(DefinitionRecordV1 { file, source, pins }: DefinitionRecordV1) -> Self {
        Self {
            file,
            source,
            pins,
            origins: Default::default(),
            plugin_bindings: None,
            fingerprint: None,
        }
    }
}
