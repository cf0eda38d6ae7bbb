//! Tests of the web UI that need no browser. The browser tests are in `tests/browser`.

mod authentication;
mod designer;
mod diagram;
mod escaping;
mod harness;
mod monitoring;
mod outline;
mod random_edits;
mod security_policy;
