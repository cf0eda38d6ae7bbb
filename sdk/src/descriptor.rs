//! A plugin's metadata. The macros generate it, and validation, documentation and diagrams read it.
//!
//! ```
//! # use wend_sdk::{descriptor::Kind, prelude::*};
//! #[task]
//! fn ping(host: String) -> Result<String> { Ok(host) }
//! plugin!(ping);
//!
//! let Kind::Record { fields } = plugin().describe().activities.remove(0).properties else { panic!() };
//! assert_eq!(fields[0].holds, Kind::Value { schema: json!({"type": "string"}) });
//! ```

use crate::{Json, Property};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The result of a plugin's `describe` export.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Descriptor {
    /// The version of the ABI, and of this document.
    pub abi: u32,
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub doc: String,
    #[serde(default)]
    pub needs: Needs,
    pub activities: Vec<ActivityInfo>,
}

/// The capabilities that a plugin requests from the operator. It is never granted one that it does not declare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    /// The hosts that the plugin's tasks call, or `*` if workflows choose them.
    pub http: Vec<String>,
    /// The directories that the plugin's tasks use, by guest path.
    pub folders: Vec<String>,
    /// The environment variables that the plugin's tasks read.
    pub env: Vec<String>,
    /// The engine operations that the plugin requests.
    pub operations: Vec<String>,
}

/// One activity of a plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ActivityInfo {
    /// The key that a step uses.
    pub name: String,
    pub doc: String,
    /// The engine evaluates the properties and runs `perform` itself, with no callbacks.
    pub task: bool,
    /// A record, or a map.
    pub properties: Kind,
    /// Incremented when the format of the saved state changes.
    pub state_version: u32,
    /// The activity dequeues a message.
    pub consumes: bool,
    /// The activity waits for an event other than the end of a child.
    pub waits: bool,
    /// The activity collects undos, so its descendants may have an `undo`.
    pub collects_undos: bool,
    /// The activity handles a fault only to run its collected undos, and then re-raises the fault. With no undo to run,
    /// the engine does not unwind it for a fault that stops the step as `faulted`.
    pub reraises: bool,
    /// The activity never starts the same occurrence of a slot twice, and raises no retryable fault of its own after
    /// starting one. The engine then stores no fingerprints of its requests.
    pub never_repeats: bool,
    /// A timer whose deadline is in the past fires before events that happened after that deadline.
    pub backdates_timers: bool,
    /// The task does not use its idempotency key, so repeated requests are not compared.
    pub ignores_key: bool,
    /// Conditions under which a request is not compared. A condition maps property names to lists of values, and holds
    /// if each property has one of its values. `null` matches an absent property, and strings match in either case.
    pub ignores_key_when: Vec<BTreeMap<String, Vec<Json>>>,
    pub label: String,
    /// One or two characters, shown in diagrams.
    pub icon: String,
    /// `#rrggbb`.
    pub colour: String,
    pub shape: Look,
}

/// How a diagram lays out an activity's slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    Sequence,
    Branches,
    Loop,
    States,
    #[default]
    #[serde(other)]
    Step,
}

/// The type of a property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Kind {
    /// JSON that may contain expressions.
    Value { schema: Json },
    /// One step or a list of them.
    Steps,
    /// A list whose items have the kind `item`.
    List { item: Box<Kind> },
    /// A map with arbitrary keys, whose values have the kind `item`. With `assigns`, the keys are variables that the
    /// activity may assign.
    Map {
        item: Box<Kind>,
        #[serde(default)]
        assigns: bool,
    },
    /// A fixed set of named properties.
    Record { fields: Vec<Field> },
}

impl Default for Kind {
    fn default() -> Self {
        Self::Record { fields: Vec::new() }
    }
}

/// A named property.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    pub name: String,
    pub doc: String,
    pub holds: Kind,
    pub required: bool,
    pub default: Option<Json>,
    /// Names that the activity brings into scope here. `$item` is the name given in the property `item`.
    pub sees: Vec<String>,
    /// No expression is allowed.
    pub literal: bool,
    /// `${secret.NAME}` is allowed.
    pub secret: bool,
    /// Values interpolated after the start of the text are percent-encoded.
    pub url: bool,
    /// The sibling property that holds the request's headers. If their `Content-Type` is JSON, values that are
    /// interpolated into this property's text are escaped.
    #[serde(rename = "content-type-from", skip_serializing_if = "Option::is_none")]
    pub content_type_from: Option<String>,
    /// Variables that these steps assign are local to them.
    pub scope: bool,
    /// These steps are cancelled when a competing slot completes first.
    pub races: bool,
    /// These steps run at the same time as the activity's other slots that have this flag or `races`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub concurrent: bool,
    /// `wend check` rejects this slot if it has no steps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nonempty: bool,
    /// The property whose presence lets a `nonempty` slot be empty.
    #[serde(rename = "nonempty-unless", skip_serializing_if = "Option::is_none")]
    pub nonempty_unless: Option<String>,
    /// Each start of these steps processes one input from the named sibling property: the item of a list at the index
    /// that is the occurrence, or the messages that a slot has dequeued.
    pub iterates: Option<String>,
    /// These steps run after a fault. If the activity passes a fault that then unwinds it, it is still resumed with
    /// the faulted outcome, and must raise the fault again.
    pub cleanup: bool,
    /// This property may differ between requests that have the same idempotency key.
    pub uncompared: bool,
    /// A value other than `null` or `true` replaces the step's idempotency key, so the request is not compared.
    #[serde(rename = "replaces-key")]
    pub replaces_key: bool,
}

impl Field {
    /// Describes the property `name` of type `P`.
    pub fn of<P: Property>(name: &str, doc: &str) -> Self {
        Self {
            name: name.into(),
            doc: doc.into(),
            holds: P::kind(),
            required: P::REQUIRED,
            ..Self::default()
        }
    }
}

/// Converts the `ignores_key_when` option of `#[task]`.
pub fn parse_conditions(conditions: Json) -> Vec<BTreeMap<String, Vec<Json>>> {
    serde_json::from_value(conditions).expect("`ignores_key_when` is a list of maps from property names to lists")
}
