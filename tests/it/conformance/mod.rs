//! Runs the same activities through the SDK's test kit and through a `Manual` host, and asserts equal results.

mod activities;
mod assertions;
mod cancellation;
mod case;
mod event_order;
mod faults;
mod host_runner;
mod imports;
mod kit_runner;
mod limits;
mod misuse;
mod observation;
