//! The step structure of a workflow source. Unlike the compiler's tree, an outline also exists for an invalid draft.

mod builder;
mod flow_style;
mod nodes;
mod parsed_definition;
mod tree;

pub(crate) use flow_style::{ScalarContext, format_flow_value, format_string};
pub(crate) use nodes::{contains_steps, get_descendant, list_entries};
pub use parsed_definition::ParsedDefinition;
pub use tree::{Group, Outline, Part, PropertySummary, Slot, Step};
