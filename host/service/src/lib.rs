//! The service layer under Wend's HTTP API, web UI and CLI.
//!
//! A [`Service`] is a handle to a host that acts as one [`Principal`]. Each of its methods names an [`Action`] and a
//! [`Resource`], and is authorized before it reaches the host. A network front end holds only an [`Authenticator`],
//! which exchanges a credential for a `Service`. A local command calls [`Service::from_local_host`].

mod authentication;
mod authorization;
mod error;
mod operations;
mod service;
mod token;

pub use authentication::{Authenticator, LOGIN_CODE_LIFETIME, SESSION_LIFETIME};
pub use authorization::{Action, Principal, Resource};
pub use error::{Error, ErrorKind, Result};
pub use operations::{DeployOptions, DeployedWorkflow, InstanceCounts, PluginInventory, UploadPolicy, WorkflowDetail};
pub use service::Service;
pub use token::Token;
