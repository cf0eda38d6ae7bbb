//! Checks, before a migration, that a new build of a plugin decodes the state that an old build saved.

mod inert_host;
mod lost_fields;
mod trial;

pub(crate) use trial::{SavedState, StateTrial};
