//! The HTTP API. `aide` derives each operation of the OpenAPI document from its handler's argument and return types.

mod created;
mod extract;
mod handlers;
mod openapi;
mod problem;
mod router;
mod state;

pub use router::create_router;
