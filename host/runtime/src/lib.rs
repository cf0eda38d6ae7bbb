//! Embed Wend, a durable workflow engine whose activities are sandboxed WebAssembly components.
//!
//! ```
//! use wend_host::{Fault, Host, MemoryStore, Start, json};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Greet { name: String }
//!
//! # #[tokio::main] async fn main() -> Result<(), wend_host::Error> {
//! let host = Host::builder()
//!     .task("greet", async |Greet { name }, _attempt| Ok::<_, Fault>(format!("Hello, {name}!")))
//!     .pooled(MemoryStore::default())?; // or SledStore::open("data")?
//! host.deploy("hello.yaml", "{name: hello, do: [{receive: names, as: name}, {greet: '${name}'}]}").await?;
//! host.start("hello", Start::new().id("first")).await?;
//! host.send("first", "names", &json!("world"), None).await?;
//! assert_eq!(host.wait("first").await?.output_as::<String>()?, "Hello, world!");
//! # Ok(()) }
//! ```
//!
//! [`Builder`] configures a host. [`Host`] runs instances on tokio. [`Manual`] runs them only on the caller's thread, by
//! a clock that the caller supplies.

// The layers, lowest first. A module imports only from those before it, which `tests/layers.rs` checks.
mod clock;

mod model;

pub mod files;

mod config;
mod telemetry;

mod storage;

mod catalog;

mod context;

mod executor;
mod services;

mod instance;

mod query;

mod scheduler;

mod cluster;

mod admin;

mod api;

pub mod scenario;

#[cfg(test)]
mod simulation;

pub use admin::{Collected, Verified, restore, verify};
pub use api::{Builder, Host, Manual, Migrated, Start, Started};
pub use catalog::{Library, PluginProblem, Version, Workflow, check_configuration};
pub use clock::{Clock, SystemClock, VirtualClock};
pub use model::{
    CatchUp, Conflict, Error, FaultedStep, InstanceInfo, InternalError, InvalidRequest, Lifecycle, NameKind, NotFound,
    Overlap, Overload, ResourceKind, Result, ScheduleSpec, Stage, Status, TriggerSpec, ValueKind, Waiting,
    WorkflowProblem,
};
pub use query::{Filter, HistoryEntry, InstanceDetail, LiveStep, Page, Reader};
pub use services::{Deferral, Dispatched, Event, Firing, Record, ScheduleInfo, TriggerInfo};
pub use telemetry::Stats;

pub use wend_engine::{
    Definition, Digest, InputError, InputErrorKind, Phase, Plugin, Plugins, Signal, definition, limits,
};
pub use wend_sandbox as sandbox;
pub use wend_sandbox::{Grant, Policy};
pub use wend_sdk as sdk;
pub use wend_sdk::{Attempt, Duration, Fault, Json, Timestamp, json};
pub use wend_store as store;
#[cfg(feature = "postgres")]
pub use wend_store::PostgresStore;
pub use wend_store::{MemoryStore, SledStore, Store};
