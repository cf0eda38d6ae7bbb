//! Edits a workflow's source text while preserving its comments, key order and style.

mod document;
mod drop_constraint;
mod edit;
mod error;
mod form_value;
mod location;
mod snippet;
mod splice;
mod text;
mod workflow_fields;

pub(crate) use drop_constraint::DropConstraint;
pub use edit::{Edit, EditResult};
pub use error::EditError;
pub(crate) use form_value::{format_form_value, get_schema_type, parse_form_value};
pub use location::find_node;
pub(crate) use workflow_fields::{list_step_fields, list_workflow_fields};
