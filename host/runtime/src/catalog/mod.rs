//! The plugins that are loaded, and the workflows that are linked to them.

mod binding_validation;
mod callees;
mod configuration_check;
mod definition_record;
mod deployments;
mod library;
mod pins;
mod plugin_files;
mod plugin_snapshot;
mod relinking;
mod synchronization;
pub(crate) mod v1;
mod workflow;
mod workflows;

pub(crate) use binding_validation::{ValidatedBinding, validate_declared_bindings};
pub use configuration_check::check_configuration;
pub(crate) use definition_record::DefinitionRecord;
pub use deployments::Version;
pub use library::Library;
pub(crate) use plugin_snapshot::LoadedComponent;
pub use plugin_snapshot::PluginProblem;
pub use workflow::Workflow;
pub(crate) use workflows::{Catalog, SourceResolver, StubResolver};
