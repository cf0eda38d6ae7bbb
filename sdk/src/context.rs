use crate::raw::{Host, Local, deserialize_json};
use crate::{Duration, Fault, Result, Ticket, Timestamp, Value};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::borrow::Cow;

/// The severity of a log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// The engine's interface for one callback of an activity.
///
/// Its commands take effect when the callback returns without a fault.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// # #[activity] struct Example;
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     cx.note("waiting a day for an answer");
///     cx.receive("answers")?;
///     cx.sleep(Duration::from_secs(86_400))?;
///     Ok(Status::Waiting(()))
/// }
/// # }
/// # plugin!(Example);
/// assert_eq!(Step::new(plugin(), "example", json!({})).message("1h", "answers", "yes").run().result(), "yes");
/// assert_eq!(Step::new(plugin(), "example", json!({})).run().elapsed.to_string(), "1d");
/// ```
///
/// # Errors
/// A method fails if the callback exceeds one of the engine's limits, or requests an operation that is not granted.
pub struct Context<'a> {
    pub(crate) host: &'a mut dyn Host,
    pub(crate) locals: Vec<Local>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(host: &'a mut dyn Host) -> Self {
        Self {
            host,
            locals: Vec::new(),
        }
    }

    /// The ABI's imports, without the typed wrappers of this SDK.
    pub fn as_raw_host(&mut self) -> &mut dyn Host {
        self.host
    }

    /// Binds the local `name` to `value` for the rest of this callback, in the properties and slots whose `sees` lists
    /// it.
    pub fn bind(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) {
        let name = name.into();
        self.locals.retain(|(bound_name, _)| *bound_name != name);
        self.locals.push((name, value.into()));
    }

    /// Returns the engine's current time, which is virtual in tests.
    pub fn now(&mut self) -> Timestamp {
        self.host.now()
    }

    /// Returns a random number in `0.0..1.0`. It is not cryptographically secure.
    pub fn random(&mut self) -> f64 {
        (self.host.random() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Appends `message` to the instance's history.
    pub fn log(&mut self, level: Level, message: &str) {
        self.host.log(level, message);
    }

    /// Sets the step's status text for operators to `text`, replacing the previous note.
    pub fn note(&mut self, text: &str) {
        self.host.note(text);
    }

    /// Serializes `data`, which may contain other values, to a value.
    ///
    /// ```
    /// # use wend_sdk::{prelude::*, testing::*};
    /// #[activity]
    /// struct Example {
    ///     body: Expr,
    /// }
    ///
    /// # impl Activity for Example { type State = ();
    /// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
    ///     #[data]
    ///     struct Parcel { body: Value }
    ///     let parcel = Parcel { body: self.body.value(cx)? };
    ///     cx.value(&parcel).map(Status::Done)
    /// }
    /// # }
    /// # plugin!(Example);
    /// assert_eq!(Step::new(plugin(), "example", json!({"body": [1, 2]})).run().result(), json!({"body": [1, 2]}));
    /// ```
    pub fn value(&mut self, data: &impl Serialize) -> Result<Value> {
        let json = crate::value::serialize_with_held_values(data, |id| self.host.read(&Value::Held(id)))?;
        Ok(Value::Inline(json.into()))
    }

    /// Deserializes `value`. Returns the fault `value.type` if it is not a `T`.
    pub fn read<T: DeserializeOwned>(&mut self, value: &Value) -> Result<T> {
        let parsed = match value {
            Value::Inline(text) => deserialize_json(text),
            Value::Held(_) => deserialize_json(&self.host.read(value)?),
        };
        parsed.map_err(|cause| Fault::new("value.type", cause))
    }

    /// Returns the length of `list` without copying its items.
    pub fn length(&mut self, list: &Value) -> Result<u64> {
        self.host.length(list)
    }

    /// Returns the item of `list` at `index` without copying the other items.
    pub fn item(&mut self, list: &Value, index: u64) -> Result<Value> {
        self.host.item(list, index)
    }

    /// Creates an empty list that the host stores, so that its items do not count towards the activity's state.
    ///
    /// ```
    /// # use wend_sdk::{prelude::*, testing::*};
    /// # #[activity] struct Example;
    /// # impl Activity for Example { type State = ();
    /// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
    ///     let list = cx.new_list()?;
    ///     cx.put(&list, 1, "second".into())?;
    ///     Ok(Status::Done(list))
    /// }
    /// # }
    /// # plugin!(Example);
    /// assert_eq!(Step::new(plugin(), "example", json!({})).run().result(), json!([null, "second"]));
    /// ```
    pub fn new_list(&mut self) -> Result<Value> {
        self.host.new_list()
    }

    /// Sets the item at `index` of a `list` from [`new_list`](Self::new_list), in any order. Unset items are `null`.
    pub fn put(&mut self, list: &Value, index: u64, item: Value) -> Result<()> {
        self.host.put(list, index, item)
    }

    /// Sets a timer that fires after `duration`.
    pub fn sleep(&mut self, duration: Duration) -> Result<Ticket> {
        let deadline = self.now() + duration;
        self.sleep_until(deadline)
    }

    /// Sets a timer that fires at `deadline`.
    pub fn sleep_until(&mut self, deadline: Timestamp) -> Result<Ticket> {
        self.host.set_timer(deadline)
    }

    /// Waits for the next message on this instance's queue `queue`.
    pub fn receive(&mut self, queue: &str) -> Result<Ticket> {
        self.host.receive(queue)
    }

    /// Appends `body` to this instance's queue `queue`.
    pub fn send(&mut self, queue: &str, body: Value) -> Result<()> {
        self.host.send(queue, body)
    }

    /// Runs this plugin's task `name` once the turn is durable. `input` is an object of its arguments.
    ///
    /// ```
    /// # use wend_sdk::{prelude::*, testing::*};
    /// #[task]
    /// fn shout(text: String) -> Result<String> {
    ///     Ok(text.to_uppercase())
    /// }
    ///
    /// # #[activity] struct Example;
    /// # impl Activity for Example { type State = ();
    /// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
    ///     cx.start_task("shout", &json!({"text": "hello"}))?;
    ///     Ok(Status::Waiting(()))
    /// }
    /// # }
    /// # plugin!(Example, shout);
    /// assert_eq!(Step::new(plugin(), "example", json!({})).run().result(), "HELLO");
    /// ```
    pub fn start_task(&mut self, name: &str, input: &impl Serialize) -> Result<Ticket> {
        let input = self.value(input)?;
        self.host.start_task(name, input)
    }

    /// Requests the engine operation `operation`, such as `call`. The plugin must declare it and have a grant for it.
    ///
    /// ```
    /// # use wend_sdk::{prelude::*, testing::*};
    /// # #[activity] struct Example;
    /// # impl Activity for Example { type State = ();
    /// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
    ///     cx.request("call", &json!({"workflow": "refund", "input": {"id": 7}}))?;
    ///     Ok(Status::Waiting(()))
    /// }
    /// # }
    /// plugin!(Example; operations = ["call"]);
    /// let step = Step::new(plugin(), "example", json!({})).request("call", [Answer::result("refunded")]);
    /// assert_eq!(step.run().result(), "refunded");
    /// ```
    pub fn request(&mut self, operation: &str, arguments: &impl Serialize) -> Result<Ticket> {
        let arguments = self.value(arguments)?;
        self.host.request(operation, arguments)
    }

    /// Cancels the child, timer, receive, task or request `ticket`. A child or a request still reports its outcome.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.host.cancel(ticket);
    }

    /// Cancels every child that is not shielded. Each still reports its outcome.
    pub fn cancel_children(&mut self) {
        self.host.cancel_children();
    }

    /// Collects the `undo` of each step that completes below this activity. Undos that have not started when the
    /// activity closes pass to the next collecting ancestor.
    pub fn collect_undos(&mut self) {
        self.host.collect_undos();
    }

    /// Starts the newest collected undo as a shielded child, if any. At most one can start per callback.
    pub fn start_next_undo(&mut self) -> Result<Option<Ticket>> {
        self.host.start_next_undo()
    }

    /// Decodes the saved `state` as a `T`, for [`Activity::migrate`](crate::Activity::migrate).
    ///
    /// ```
    /// # use wend_sdk::{prelude::*, testing::*};
    /// #[activity(state_version = 1)]
    /// struct Poll;
    ///
    /// impl Activity for Poll {
    ///     type State = Vec<u32>;
    /// #   fn execute(&self, _: &mut Context) -> Result<Status<Vec<u32>>> { Ok(Status::Cancelled) }
    ///
    ///     fn migrate(_from_version: u32, state: &[u8]) -> Result<Vec<u32>> {
    ///         Ok(vec![Context::decode_state::<u32>(state)?])
    ///     }
    /// }
    /// // State is MessagePack, in which a small number is one byte.
    /// assert_eq!(Poll::migrate(0, &[7]), Ok(vec![7]));
    /// ```
    pub fn decode_state<T: DeserializeOwned>(state: &[u8]) -> Result<T> {
        let (decoded, _) = crate::value::track_held_values(Default::default(), || rmp_serde::from_slice(state));
        decoded.map_err(|error| Fault::new("plugin.state", format_args!("the saved state cannot be read: {error}")))
    }
}
