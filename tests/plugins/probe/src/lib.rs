//! Uses each capability that can be granted. Tests derive other builds by patching the `black_box` strings in the
//! component.
#![cfg(target_arch = "wasm32")]

use std::collections::BTreeMap;
use std::hint::black_box;
use wend_sdk::prelude::*;

/// Returns the environment variables.
#[task(name = "environment")]
fn list_environment() -> Result<Vec<(String, String)>> {
    Ok(std::env::vars().collect())
}

/// Prints the granted variable followed by `padding` bytes, and then panics or faults with its value.
#[task]
fn print_variable(#[property(default = 0)] padding: usize, #[property(default = false)] panics: bool) -> Result<()> {
    let value = std::env::var(get_variable_name())?;
    println!("debug {value:?}");
    eprint!("{value}{}", "x".repeat(padding));
    assert!(!panics, "invalid key {value}");
    Err(Fault::permanent("probe.key", format!("invalid key {value}")).with_data(json!({"used": value, "n": 147_110})))
}

/// Writes `write` to `path` if it is set, and then returns the file's contents.
#[task(name = "file")]
fn access_file(path: String, write: Option<String>) -> Result<String> {
    if let Some(text) = write {
        std::fs::write(&path, text)?;
    }
    Ok(std::fs::read_to_string(path)?)
}

/// Requests an engine operation.
#[activity(waits)]
struct Operation {
    name: Expr<String>,
}

impl Activity for Operation {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        let name = self.name.get(cx)?;
        cx.request(&name, &json!({"type": "probed"}))
            .map(|_| Status::Waiting(()))
    }
}

/// Waits for a message on `go`, and then returns the marker of this build.
#[activity(waits, consumes)]
struct Edition {}

impl Activity for Edition {
    type State = ();

    fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
        cx.receive("go").map(|_| Status::Waiting(()))
    }

    fn resume(&self, _: &mut Context, (): (), _: Event) -> Result<Status<()>> {
        Ok(Status::Done(black_box("edition:one").into()))
    }
}

/// Sums the numbers of `message-count` messages on `numbers`.
#[activity(waits, consumes)]
struct Accumulate {
    message_count: Expr<u64>,
}

/// The field names are resolved at run time, so that patching the component renames them.
#[data]
#[derive(Clone)]
#[serde(try_from = "StateFields", into = "StateFields")]
struct Totals {
    remaining: u64,
    sum: Option<u64>,
}

type StateFields = BTreeMap<String, Option<u64>>;

const REQUIRED_FIELD: &str = "required:one";
const OPTIONAL_FIELD: &str = "optional:one";

impl TryFrom<StateFields> for Totals {
    type Error = &'static str;

    fn try_from(fields: StateFields) -> Result<Self, Self::Error> {
        let get_field = |name: &str| fields.get(black_box(name)).copied().flatten();
        Ok(Self {
            remaining: get_field(REQUIRED_FIELD).ok_or("a required field is missing")?,
            sum: get_field(OPTIONAL_FIELD),
        })
    }
}

impl From<Totals> for StateFields {
    fn from(Totals { remaining, sum }: Totals) -> Self {
        Self::from([
            (black_box(REQUIRED_FIELD).into(), Some(remaining)),
            (black_box(OPTIONAL_FIELD).into(), sum),
        ])
    }
}

impl Activity for Accumulate {
    type State = Totals;

    fn execute(&self, cx: &mut Context) -> Result<Status<Totals>> {
        let remaining = self.message_count.get(cx)?;
        cx.receive("numbers")
            .map(|_| Status::Waiting(Totals { remaining, sum: None }))
    }

    fn resume(&self, cx: &mut Context, totals: Totals, event: Event) -> Result<Status<Totals>> {
        let Event::Message(message) = event else {
            return Ok(Status::Waiting(totals));
        };
        let number: u64 = cx.read(&message.body)?;
        assert!(
            number != 13 || black_box("resume:faulty").ends_with('d'),
            "13 is not supported"
        );
        let sum = totals.sum.unwrap_or(0) + number;
        if totals.remaining == 1 {
            return Ok(Status::Done(sum.into()));
        }
        cx.receive("numbers").map(|_| {
            Status::Waiting(Totals {
                remaining: totals.remaining - 1,
                sum: Some(sum),
            })
        })
    }
}

/// `describe` calls this, so a patched build panics while it is loaded.
fn get_variable_name() -> &'static str {
    assert!(
        black_box("describe:calm").ends_with('m'),
        "injected panic in `describe`"
    );
    "PROBED"
}

plugin!(
    list_environment, print_variable, access_file, Operation, Edition, Accumulate;
    env = [get_variable_name()], folders = ["/data"], operations = ["emit"],
);
