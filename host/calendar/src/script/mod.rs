//! Rules in the fluent syntax of the surging framework.

mod calls;
mod engine;
mod exceptions;
mod fluent;
mod limits;
mod methods;
mod predicates;
mod source;
mod worker;

pub(crate) use fluent::parse_script;
pub(crate) use predicates::Predicates;
pub(crate) use worker::Worker;
