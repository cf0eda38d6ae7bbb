//! The designer. The browser stores the draft's source, and the server edits, checks and renders it.

mod draft_view;
mod inspector;
mod page;
mod problems;

pub use draft_view::{deploy_draft, edit_draft};
pub use page::show_designer;
