//! The instance list, the instance page and its actions.

mod actions;
mod history;
mod list;
mod page;
mod progress;
mod sidebar;

pub use actions::perform_action;
pub use list::list_instances;
pub use page::{download_output, show_instance};
