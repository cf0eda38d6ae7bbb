//! The commands that run locally, without a connection to a server.

pub mod check;
pub mod graph;
pub mod init;
pub mod restore;
pub mod run;
pub mod schema;
pub mod serve;
pub mod test;
pub mod trust;
pub mod verify;
