use crate::descriptor::{ActivityInfo, Descriptor, Needs};
use crate::raw::{ABI, Call, Guest, Host, Reply, Saved, deserialize_json, to_finite_json};
use crate::{Activity, Attempt, Context, Fault, Json, Outcome, Problem, Result, Status, Verdict};
use serde::{Serialize, de::DeserializeOwned};

/// Lists a crate's activities and tasks. Defines `pub fn plugin() -> Plugin`, and exports them in a WebAssembly build.
/// The plugin takes its name, version and description from `Cargo.toml`.
///
/// The plugin's [`Needs`], which an operator must grant, follow a semicolon:
///
/// ```
/// # use wend_sdk::prelude::*;
/// # #[task] fn forecast() -> Result<()> { Ok(()) }
/// plugin!(forecast; http = ["api.example.com"], env = ["REGION"]);
/// assert_eq!(plugin().describe().needs.http, ["api.example.com"]);
/// ```
#[macro_export]
macro_rules! plugin {
    ($($export:ty),+ $(,)? $(; $($need:ident = [$($value:expr),* $(,)?]),* $(,)?)?) => {
        /// This crate's activities and tasks.
        pub fn plugin() -> $crate::Plugin {
            $crate::Plugin {
                name: env!("CARGO_PKG_NAME"),
                version: env!("CARGO_PKG_VERSION"),
                doc: env!("CARGO_PKG_DESCRIPTION"),
                needs: || $crate::descriptor::Needs { $($($need: vec![$($value.into()),*],)*)? ..Default::default() },
                entries: &[$(<$export as $crate::__private::Export>::ENTRY),+],
            }
        }

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Component;
            impl $crate::wasm::PluginProvider for Component {
                const HAS_CALLBACKS: bool = $(!<$export as $crate::__private::Export>::ENTRY.is_task())||+;

                fn plugin() -> $crate::Plugin {
                    plugin()
                }
            }
            $crate::wasm::export!(Component with_types_in $crate::wasm);
        };
    };
}

/// A set of activities and tasks, made by [`plugin!`].
#[derive(Clone, Copy)]
pub struct Plugin {
    /// The `PLUGIN` in a step's `PLUGIN/ACTIVITY` key.
    pub name: &'static str,
    #[doc(hidden)]
    pub version: &'static str,
    #[doc(hidden)]
    pub doc: &'static str,
    #[doc(hidden)]
    pub needs: fn() -> Needs,
    #[doc(hidden)]
    pub entries: &'static [Entry],
}

/// Implemented by the `activity` and `task` macros.
pub trait Export {
    const ENTRY: Entry;
}

pub struct Entry {
    name: &'static str,
    describe: fn() -> ActivityInfo,
    implementation: Implementation,
}

enum Implementation {
    Activity(Callbacks),
    Task(fn(&str, &Attempt) -> Result<String>),
}

struct Callbacks {
    call: fn(Call<'_>, &mut dyn Host) -> Result<Reply>,
    validate: fn(&Json) -> Vec<Problem>,
    migrate: fn(u32, &[u8]) -> Result<Saved>,
}

impl Entry {
    pub const fn activity<A: Activity>(name: &'static str, describe: fn() -> ActivityInfo) -> Self {
        let migrate = |version, state: &[u8]| encode_state(&A::migrate(version, state)?);
        Self {
            name,
            describe,
            implementation: Implementation::Activity(Callbacks {
                call: call_activity::<A>,
                validate: A::validate,
                migrate,
            }),
        }
    }

    pub const fn task(
        name: &'static str,
        describe: fn() -> ActivityInfo,
        perform: fn(&str, &Attempt) -> Result<String>,
    ) -> Self {
        Self {
            name,
            describe,
            implementation: Implementation::Task(perform),
        }
    }

    pub const fn is_task(&self) -> bool {
        matches!(self.implementation, Implementation::Task(_))
    }
}

impl Plugin {
    /// Returns the plugin's metadata.
    pub fn describe(&self) -> Descriptor {
        Descriptor {
            abi: ABI,
            name: self.name.trim_prefix("wend-").into(),
            version: self.version.into(),
            doc: self.doc.into(),
            needs: (self.needs)(),
            activities: self.entries.iter().map(|entry| (entry.describe)()).collect(),
        }
    }

    /// Runs the task `name` on `input`, a JSON object of its arguments, and returns its result as JSON.
    pub fn perform(&self, name: &str, input: &str, attempt: &Attempt) -> Result<String> {
        match self.find_implementation(name) {
            Some(Implementation::Task(perform)) => perform(input, attempt),
            _ => Err(Fault::permanent(
                "plugin.misuse",
                format_args!("`{}` has no task `{name}`", self.name),
            )),
        }
    }

    fn find_implementation(&self, name: &str) -> Option<&'static Implementation> {
        self.entries
            .iter()
            .find(|entry| entry.name == name)
            .map(|entry| &entry.implementation)
    }

    fn get_callbacks(&self, name: &str) -> Result<&'static Callbacks> {
        match self.find_implementation(name) {
            Some(Implementation::Activity(callbacks)) => Ok(callbacks),
            _ => Err(Fault::permanent(
                "plugin.misuse",
                format_args!("`{}` has no activity `{name}`", self.name),
            )),
        }
    }
}

impl Guest for Plugin {
    fn call(&mut self, kind: &str, call: Call<'_>, host: &mut dyn Host) -> Result<Reply> {
        let callbacks = self.get_callbacks(kind)?;
        let reply = (callbacks.call)(call, host);
        Ok(reply.unwrap_or_else(|fault| Reply::Closed(Outcome::Faulted(fault))))
    }

    fn validate(&mut self, kind: &str, properties: &str) -> Result<Vec<Problem>> {
        Ok((self.get_callbacks(kind)?.validate)(&serde_json::from_str(properties)?))
    }

    fn migrate(&mut self, kind: &str, from_version: u32, state: &[u8]) -> Result<Vec<u8>> {
        Ok((self.get_callbacks(kind)?.migrate)(from_version, state)?.state)
    }
}

fn call_activity<A: Activity>(call: Call<'_>, host: &mut dyn Host) -> Result<Reply> {
    let activity = A::at("".into(), host);
    let cx = &mut Context::new(host);
    let status = match call {
        Call::Execute => activity.execute(cx)?,
        Call::Resume(state, event) => activity.resume(cx, Context::decode_state(state)?, event)?,
        Call::Cancel(state, cause) => activity.cancel(cx, Context::decode_state(state)?, cause)?,
        Call::Fault(state, child, fault) => {
            let mut state = Context::decode_state(state)?;
            match activity.fault(cx, &mut state, child, &fault) {
                Verdict::Pass => return Ok(Reply::Pass),
                Verdict::Handle => Status::Waiting(state),
            }
        }
    };
    Ok(match status {
        Status::Waiting(state) => Reply::Waiting(encode_state(&state)?),
        Status::Done(value) => Reply::Closed(Outcome::Completed(value)),
        Status::Cancelled => Reply::Closed(Outcome::Cancelled),
    })
}

/// Encodes `state` as MessagePack, which is self-describing, so untagged enums, skipped fields and `Json` round-trip.
pub(crate) fn encode_state(state: &impl Serialize) -> Result<Saved> {
    let (bytes, held_values) = crate::value::track_held_values(Default::default(), || rmp_serde::to_vec_named(state));
    let state =
        bytes.map_err(|error| Fault::new("plugin.state", format_args!("the state cannot be saved: {error}")))?;
    Ok(Saved {
        state,
        keeps: held_values.into_keys().collect(),
    })
}

/// Deserializes `input`, calls `task`, and serializes its result.
pub fn run_task<I: DeserializeOwned, O: Serialize>(input: &str, task: impl FnOnce(I) -> Result<O>) -> Result<String> {
    let input = deserialize_json(input).map_err(|cause| Fault::new("value.type", cause))?;
    // The task has already had its side effects, so this fault has a code distinct from `value.type`.
    to_finite_json(&task(input)?).map_err(|fault| Fault::new("value.result", &fault.message))
}
