//! The layouts that 0.1.0 stored, and their conversion to the current ones. Never reorder a field.

use super::bindings::Firing;
use super::semaphore::Membership;
use serde::Deserialize;

/// A log entry, which could not be deferred.
#[derive(Deserialize)]
pub struct FiringV1 {
    at: jiff::Timestamp,
    through: jiff::Timestamp,
    count: u64,
    subject: Option<String>,
    instance: Option<String>,
    skipped: Option<String>,
}

impl From<FiringV1> for Firing {
    fn from(old: FiringV1) -> Self {
        Self {
            at: old.at,
            through: old.through,
            count: old.count,
            subject: old.subject,
            instance: old.instance,
            skipped: old.skipped,
            deferred: None,
        }
    }
}

/// A permit, which only its owner could use.
#[derive(Deserialize)]
pub struct MembershipV1 {
    queue_position: Option<u64>,
}

impl From<MembershipV1> for Membership {
    fn from(MembershipV1 { queue_position }: MembershipV1) -> Self {
        Self {
            queue_position,
            includes_owner: true,
            sharer_count: 0,
        }
    }
}
