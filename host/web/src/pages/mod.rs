//! The web pages. They are rendered on the server, and a script polls them for updates.

mod action_forms;
mod assets;
mod bindings;
mod blocking;
mod components;
mod designer;
mod error;
mod form_field;
mod format;
mod instances;
mod layout;
mod login;
mod login_page;
mod plugins;
mod response;
mod router;
mod schedules;
mod security;
mod session;
mod triggers;
mod urls;
mod workflows;

pub use login::generate_login_path;
pub use router::create_router;
pub use session::TlsConnection;
