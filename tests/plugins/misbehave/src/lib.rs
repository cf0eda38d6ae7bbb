//! Activities that violate limits and rules, for the isolation tests.
#![cfg(target_arch = "wasm32")]

mod behaviors;
mod callbacks;
mod memory;
mod tasks;

use callbacks::InTurn;
use tasks::{BadJson, connect_socket, leak_secret, misbehave_in_task};

wend_sdk::plugin!(InTurn, misbehave_in_task, BadJson, leak_secret, connect_socket; http = ["127.0.0.1"]);
