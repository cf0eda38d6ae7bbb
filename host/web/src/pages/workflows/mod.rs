//! The workflow list, the workflow page and the form that starts an instance.

mod list;
mod page;
mod start;
mod version;

pub use list::list_workflows;
pub use page::show_workflow;
pub use start::start_instance;
pub use version::{parse_version, restore_version};
