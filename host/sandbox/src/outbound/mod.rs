//! A guest's HTTP requests. The host checks each against the grant, injects its secrets, sends it, and buffers the
//! whole response. The guest receives the response only after its secrets have been redacted.

mod address;
mod body_budget;
mod client_pool;
mod connection;
mod connection_tracking;
mod content_encoding;
mod egress_policy;
mod escaping;
mod hooks;
mod response_redaction;
mod secret_injection;
mod secret_registry;
mod task_context;

pub use body_budget::BodyBudget;
pub use client_pool::HttpClientPool;
pub use egress_policy::EgressPolicy;
pub use hooks::HttpHooks;
pub use secret_injection::describe_unbound_secret;
pub use secret_registry::SecretRegistry;
pub use task_context::TaskHttpContext;
