//! Classifies a body by its `Content-Type`. The host and the guest must agree on the result.

/// Top-level types whose content is binary, unless a suffix such as `+xml` says otherwise.
const BINARY_TYPES: [&str; 4] = ["image", "audio", "video", "font"];

/// Binary subtypes and structured syntax suffixes, without any `x-` prefix.
const BINARY_SUBTYPES: [&str; 12] = [
    "avro", "cbor", "grpc", "gzip", "msgpack", "pdf", "proto", "protobuf", "tar", "wasm", "zip", "zstd",
];

/// Textual subtypes and structured syntax suffixes outside `text/*`, without any `x-` prefix.
const TEXT_SUBTYPES: [&str; 10] = [
    "csv",
    "ecmascript",
    "graphql",
    "javascript",
    "ndjson",
    "sql",
    "toml",
    "www-form-urlencoded",
    "xml",
    "yaml",
];

/// The format of a body, according to its media type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyFormat {
    Json,
    Text,
    Binary,
    /// The media type is absent or unknown, so the format depends on the content.
    Unknown,
}

impl BodyFormat {
    /// Ignores the parameters of `content_type`: many servers add a `charset` to every response.
    pub fn from_content_type(content_type: &str) -> Self {
        let essence = content_type.split(';').next().unwrap_or_default();
        let media_type = essence.trim().to_ascii_lowercase();
        let Some((top_level_type, subtype)) = media_type.split_once('/') else {
            return Self::Unknown;
        };
        let syntax = subtype.rsplit('+').next().unwrap_or(subtype).trim_prefix("x-");
        if syntax == "json" {
            Self::Json
        } else if top_level_type == "text" || TEXT_SUBTYPES.contains(&syntax) {
            Self::Text
        } else if BINARY_TYPES.contains(&top_level_type) || BINARY_SUBTYPES.contains(&syntax) {
            Self::Binary
        } else {
            Self::Unknown
        }
    }
}
