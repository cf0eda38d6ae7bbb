//! The ABI as Rust types.
//!
//! Each item mirrors its namesake in `wit/activity.wit`, which documents it.

use crate::{Event, Fault, Level, Outcome, Problem, Result, Ticket, Timestamp, Value};
use std::borrow::Cow;

/// The version of the ABI that this SDK implements.
pub const ABI: u32 = 1;

/// The ABI's WIT package.
pub const WIT: &str = include_str!("../../wit/activity.wit");

/// A local's name and value, for a property or a slot whose `sees` lists the name.
pub type Local = (Cow<'static, str>, Value);

/// The structure of a step's property at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Absent,
    Leaf,
    Items(u32),
    Keys(Vec<String>),
}

/// The imports of a plugin.
pub trait Host {
    fn shape(&mut self, path: &str) -> Shape;
    fn evaluate(&mut self, path: &str, locals: &[Local]) -> Result<Value>;
    fn assign(&mut self, name: &str, value: Value) -> Result<()>;
    fn now(&mut self) -> Timestamp;
    fn random(&mut self) -> u64;
    fn log(&mut self, level: Level, message: &str);
    fn note(&mut self, text: &str);
    fn cancel(&mut self, ticket: Ticket);

    fn read(&mut self, value: &Value) -> Result<String>;
    fn length(&mut self, list: &Value) -> Result<u64>;
    fn item(&mut self, list: &Value, index: u64) -> Result<Value>;
    fn new_list(&mut self) -> Result<Value>;
    fn put(&mut self, list: &Value, index: u64, item: Value) -> Result<()>;

    fn start(&mut self, slot: &str, locals: &[Local], occurrence: u64, shielded: bool) -> Result<Ticket>;
    fn cancel_children(&mut self);
    fn collect_undos(&mut self);
    fn start_next_undo(&mut self) -> Result<Option<Ticket>>;

    fn receive(&mut self, queue: &str) -> Result<Ticket>;
    fn send(&mut self, queue: &str, body: Value) -> Result<()>;
    fn set_timer(&mut self, deadline: Timestamp) -> Result<Ticket>;
    fn start_task(&mut self, name: &str, input: Value) -> Result<Ticket>;
    fn request(&mut self, operation: &str, arguments: Value) -> Result<Ticket>;
}

/// One callback of an activity, with the state that the activity last saved.
#[derive(Clone, Debug)]
pub enum Call<'a> {
    Execute,
    Resume(&'a [u8], Event),
    Cancel(&'a [u8], Option<Fault>),
    Fault(&'a [u8], Ticket, Fault),
}

/// An activity's saved state, and the ids of the held values that the state references.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Saved {
    pub state: Vec<u8>,
    pub keeps: Vec<u64>,
}

/// The result of a callback. For [`Call::Fault`], `Waiting` means that the activity handles the fault.
#[derive(Clone, Debug)]
pub enum Reply {
    Waiting(Saved),
    Closed(Outcome),
    Pass,
}

/// The exports of a plugin, except its tasks. An `Err` is a trap, after which the guest is not used again.
pub trait Guest {
    fn call(&mut self, kind: &str, call: Call<'_>, host: &mut dyn Host) -> Result<Reply>;
    fn validate(&mut self, kind: &str, properties: &str) -> Result<Vec<Problem>>;
    fn migrate(&mut self, kind: &str, from_version: u32, state: &[u8]) -> Result<Vec<u8>>;
}
