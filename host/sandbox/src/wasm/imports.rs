//! The ABI's imports, which forward to the engine's [`Host`]. Outside a call to an activity, they fail or do nothing.

use super::bindings::{children, context, host, queues, tasks, timers, types, values};
use super::bindings::{export_fault, export_value, import_value};
use super::state::GuestState;
use types::{FaultInfo, Locals, Value};
use wend_sdk::raw::{Host, Local, Shape};
use wend_sdk::{Fault, Level, Ticket, Timestamp};

impl GuestState {
    fn call_host<T>(&mut self, call: impl FnOnce(&mut dyn Host) -> Result<T, Fault>) -> Result<T, FaultInfo> {
        let result = match self.host_pointer.get_host() {
            Some(host) => call(host),
            None => Err(Fault::permanent(
                "plugin.misuse",
                "engine imports are available only during a call to an activity",
            )),
        };
        result.map_err(export_fault)
    }

    fn request_ticket(&mut self, call: impl FnOnce(&mut dyn Host) -> Result<Ticket, Fault>) -> Result<u64, FaultInfo> {
        self.call_host(call).map(|ticket| ticket.0)
    }

    /// For imports that have no result. Does nothing outside a call to an activity.
    fn notify_host(&mut self, call: impl FnOnce(&mut dyn Host)) {
        if let Some(host) = self.host_pointer.get_host() {
            call(host);
        }
    }
}

fn import_locals(locals: Locals) -> Result<Vec<Local>, Fault> {
    locals
        .into_iter()
        .map(|(name, value)| Ok((name.into(), import_value(value)?)))
        .collect()
}

impl types::Host for GuestState {}

impl context::Host for GuestState {
    fn shape_of(&mut self, path: String) -> context::Shape {
        match self.host_pointer.get_host().map(|host| host.shape(&path)) {
            None | Some(Shape::Absent) => context::Shape::Absent,
            Some(Shape::Leaf) => context::Shape::Leaf,
            Some(Shape::Items(count)) => context::Shape::Items(count),
            Some(Shape::Keys(keys)) => context::Shape::Keys(keys),
        }
    }

    fn evaluate(&mut self, path: String, locals: Locals) -> Result<Value, FaultInfo> {
        self.call_host(|host| host.evaluate(&path, &import_locals(locals)?))
            .map(export_value)
    }

    fn assign(&mut self, name: String, value: Value) -> Result<(), FaultInfo> {
        self.call_host(|host| host.assign(&name, import_value(value)?))
    }

    fn now(&mut self) -> i64 {
        self.host_pointer.get_host().map_or(0, |host| host.now().0)
    }

    fn random(&mut self) -> u64 {
        self.host_pointer.get_host().map_or(0, |host| host.random())
    }

    fn log(&mut self, level: context::Level, message: String) {
        let level = match level {
            context::Level::Debug => Level::Debug,
            context::Level::Info => Level::Info,
            context::Level::Warn => Level::Warn,
            context::Level::Error => Level::Error,
        };
        self.notify_host(|host| host.log(level, &message));
    }

    fn note(&mut self, text: String) {
        self.notify_host(|host| host.note(&text));
    }

    fn cancel(&mut self, ticket: u64) {
        self.notify_host(|host| host.cancel(Ticket(ticket)));
    }
}

impl values::Host for GuestState {
    fn read(&mut self, value: Value) -> Result<String, FaultInfo> {
        self.call_host(|host| host.read(&import_value(value)?))
    }

    fn length(&mut self, items: Value) -> Result<u64, FaultInfo> {
        self.call_host(|host| host.length(&import_value(items)?))
    }

    fn item(&mut self, items: Value, index: u64) -> Result<Value, FaultInfo> {
        self.call_host(|host| host.item(&import_value(items)?, index))
            .map(export_value)
    }

    fn new_list(&mut self) -> Result<Value, FaultInfo> {
        self.call_host(|host| host.new_list()).map(export_value)
    }

    fn put(&mut self, items: Value, index: u64, item: Value) -> Result<(), FaultInfo> {
        self.call_host(|host| host.put(&import_value(items)?, index, import_value(item)?))
    }
}

impl children::Host for GuestState {
    fn start(&mut self, slot: String, locals: Locals, options: children::Options) -> Result<u64, FaultInfo> {
        self.request_ticket(|host| host.start(&slot, &import_locals(locals)?, options.occurrence, options.shielded))
    }

    fn cancel_all(&mut self) {
        self.notify_host(|host| host.cancel_children());
    }

    fn collect_undos(&mut self) {
        self.notify_host(|host| host.collect_undos());
    }

    fn start_next_undo(&mut self) -> Result<Option<u64>, FaultInfo> {
        Ok(self.call_host(|host| host.start_next_undo())?.map(|ticket| ticket.0))
    }
}

impl queues::Host for GuestState {
    fn receive(&mut self, queue: String) -> Result<u64, FaultInfo> {
        self.request_ticket(|host| host.receive(&queue))
    }

    fn send(&mut self, queue: String, body: Value) -> Result<(), FaultInfo> {
        self.call_host(|host| host.send(&queue, import_value(body)?))
    }
}

impl timers::Host for GuestState {
    fn set(&mut self, deadline: i64) -> Result<u64, FaultInfo> {
        self.request_ticket(|host| host.set_timer(Timestamp(deadline)))
    }
}

impl tasks::Host for GuestState {
    fn start(&mut self, name: String, input: Value) -> Result<u64, FaultInfo> {
        self.request_ticket(|host| host.start_task(&name, import_value(input)?))
    }
}

impl host::Host for GuestState {
    fn request(&mut self, operation: String, arguments: Value) -> Result<u64, FaultInfo> {
        self.request_ticket(|host| host.request(&operation, import_value(arguments)?))
    }
}
