//! Parses and validates workflow files, and compiles them to a tree of steps.

mod compile;
mod conversion;
mod fingerprint;
mod inputs;
pub mod layout;
mod lints;
mod message_retention;
mod model;
mod names;
mod problem;
mod properties;
mod resolve;
mod schema;
mod sensitive;
mod step_syntax;
mod steps;
mod templates;
mod undos;
mod values;
mod variables;
pub mod yaml;

pub use crate::suggestion::suggest;
pub use compile::{Options, StandIn};
pub use fingerprint::{CanonicalForm, Fingerprint};
pub use inputs::Input;
pub(crate) use model::{ATTEMPT, DeclaredActivity, MessageRetention, SlotRole};
pub use model::{Action, Binding, Definition, Property, Step, StepId, Undo, Use, ValueProperty};
pub use problem::{Problem, Report, Severity, Span};
pub use resolve::{Linkage, PluginBinding, PluginBindings};
pub use schema::editor_schema;
pub use step_syntax::{
    ResolvedActivity, STEP_KEYS, StepResolver, find_shorthand_field, get_slot_items, is_step_key, join_path,
};
