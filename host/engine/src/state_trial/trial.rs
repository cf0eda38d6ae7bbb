//! The trial calls. They use only exports that every version of the ABI has, and their effects are discarded.

use super::inert_host::InertHost;
use super::lost_fields::list_lost_fields;
use crate::plugin::Plugin;
use std::sync::Arc;
use wend_sdk::raw::{Call, Guest, Reply};
use wend_sdk::{Fault, Outcome, Ticket};

/// The code with which a plugin reports state that it cannot decode.
const UNDECODABLE_STATE: &str = "plugin.state";

/// The state of one live step.
#[derive(Clone, Copy)]
pub struct SavedState<'a> {
    pub activity: &'a str,
    pub version: u32,
    pub bytes: &'a [u8],
}

/// Runs trial calls. Caches the most recent guest, so that many steps of one plugin need only one instantiation.
#[derive(Default)]
pub struct StateTrial {
    cached: Option<(Arc<dyn Plugin>, Box<dyn Guest>)>,
}

impl StateTrial {
    /// Checks that `build` decodes `state`.
    ///
    /// It calls `fault`, the only callback that can return without issuing commands. Any outcome other than a decoding
    /// error, including a trap, may be caused by the dummy child and is ignored.
    pub fn check_state_decodes(&mut self, build: &Arc<dyn Plugin>, state: SavedState) -> Result<(), String> {
        let call = Call::Fault(
            state.bytes,
            Ticket(0),
            Fault::new("migrate.trial", "a trial call before a migration"),
        );
        match self.call_guest(build, |guest| guest.call(state.activity, call, &mut InertHost)) {
            Ok(Reply::Closed(Outcome::Faulted(fault))) | Err(fault) if fault.code == UNDECODABLE_STATE => Err(
                describe_rejection(build, &format!("cannot decode its saved state ({})", fault.message)),
            ),
            Err(fault) if fault.code == "plugin.load" => Err(fault.message.clone()),
            _ => Ok(()),
        }
    }

    /// Checks that a decode and encode round trip in `new_build` preserves every field of `state` that `old_build`
    /// preserves. Both builds must have the `state_version` of `state`.
    pub fn check_lossless_round_trip(
        &mut self,
        old_build: &Arc<dyn Plugin>,
        new_build: &Arc<dyn Plugin>,
        state: SavedState,
    ) -> Result<(), String> {
        let new_result = self.find_lost_fields(new_build, state);
        if new_result.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(());
        }
        // A plugin's own `migrate` need not accept the current version, which makes the round trip inconclusive.
        let Ok(lost_by_old_build) = self.find_lost_fields(old_build, state) else {
            return Ok(());
        };
        let reason = match new_result {
            Err(fault) => format!("cannot decode its saved state ({})", fault.message),
            Ok(lost) => match lost.iter().find(|path| !lost_by_old_build.contains(path)) {
                Some(path) => format!("would lose the value of `{path}` in its saved state"),
                None => return Ok(()),
            },
        };
        Err(describe_rejection(new_build, &reason))
    }

    fn find_lost_fields(&mut self, build: &Arc<dyn Plugin>, state: SavedState) -> Result<Vec<String>, Fault> {
        let encoded_again =
            self.call_guest(build, |guest| guest.migrate(state.activity, state.version, state.bytes))?;
        Ok(list_lost_fields(state.bytes, &encoded_again))
    }

    /// Runs `call` on a guest of `build`. The guest is discarded if `call` fails.
    fn call_guest<T>(
        &mut self,
        build: &Arc<dyn Plugin>,
        call: impl FnOnce(&mut dyn Guest) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut guest = match self.cached.take() {
            Some((cached_build, guest)) if Arc::ptr_eq(&cached_build, build) => guest,
            _ => build.clone().guest()?,
        };
        let result = call(&mut *guest)?;
        self.cached = Some((build.clone(), guest));
        Ok(result)
    }
}

fn describe_rejection(build: &Arc<dyn Plugin>, reason: &str) -> String {
    let name = &build.descriptor().name;
    format!("the new build of plugin `{name}` {reason}; raise `state_version`, and convert the old state in `migrate`")
}
