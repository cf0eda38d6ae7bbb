//! The host imports that a trial call receives.

use wend_sdk::raw::{Host, Local, Shape};
use wend_sdk::{Fault, Level, Result, Ticket, Timestamp, Value};

/// A host that has no properties, ignores every notification, and fails every request.
pub struct InertHost;

fn reject_request<T>() -> Result<T> {
    Err(Fault::permanent("migrate.trial", "a trial call cannot use the host"))
}

impl Host for InertHost {
    fn shape(&mut self, _path: &str) -> Shape {
        Shape::Absent
    }

    fn evaluate(&mut self, _path: &str, _locals: &[Local]) -> Result<Value> {
        reject_request()
    }

    fn assign(&mut self, _name: &str, _value: Value) -> Result<()> {
        reject_request()
    }

    fn now(&mut self) -> Timestamp {
        Timestamp(0)
    }

    fn random(&mut self) -> u64 {
        0
    }

    fn log(&mut self, _level: Level, _message: &str) {}

    fn note(&mut self, _text: &str) {}

    fn cancel(&mut self, _ticket: Ticket) {}

    fn read(&mut self, _value: &Value) -> Result<String> {
        reject_request()
    }

    fn length(&mut self, _list: &Value) -> Result<u64> {
        reject_request()
    }

    fn item(&mut self, _list: &Value, _index: u64) -> Result<Value> {
        reject_request()
    }

    fn new_list(&mut self) -> Result<Value> {
        reject_request()
    }

    fn put(&mut self, _list: &Value, _index: u64, _item: Value) -> Result<()> {
        reject_request()
    }

    fn start(&mut self, _slot: &str, _locals: &[Local], _occurrence: u64, _shielded: bool) -> Result<Ticket> {
        reject_request()
    }

    fn cancel_children(&mut self) {}

    fn collect_undos(&mut self) {}

    fn start_next_undo(&mut self) -> Result<Option<Ticket>> {
        reject_request()
    }

    fn receive(&mut self, _queue: &str) -> Result<Ticket> {
        reject_request()
    }

    fn send(&mut self, _queue: &str, _body: Value) -> Result<()> {
        reject_request()
    }

    fn set_timer(&mut self, _deadline: Timestamp) -> Result<Ticket> {
        reject_request()
    }

    fn start_task(&mut self, _name: &str, _input: Value) -> Result<Ticket> {
        reject_request()
    }

    fn request(&mut self, _operation: &str, _arguments: Value) -> Result<Ticket> {
        reject_request()
    }
}
