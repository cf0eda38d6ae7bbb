//! Definitions that the fixture generator shares with the tests that open the fixture.

use crate::artifacts::get_repository_root;
use std::collections::BTreeMap;
use std::path::PathBuf;
use wend_host::{Builder, Fault, Json, Timestamp};

/// The clock time at which the fixture was saved: 2027-01-01T00:00:00Z.
pub const SAVED_AT: Timestamp = Timestamp(1_798_761_600_000_000);

pub fn get_directory() -> PathBuf {
    get_repository_root().join("tests/fixtures")
}

/// Registers the task `work`. If `completes` is true, the task returns its `value` property and its attempt number.
/// Otherwise it never finishes.
pub fn with_work_task(builder: Builder, completes: bool) -> Builder {
    builder.task("work", move |properties: BTreeMap<String, Json>, attempt| async move {
        if completes {
            Ok::<_, Fault>((properties["value"].clone(), attempt.number))
        } else {
            std::future::pending().await
        }
    })
}
