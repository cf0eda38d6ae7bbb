//! Prints the thread of each lifecycle event, on a manual or a pooled host. After `make plugins`:
//!
//! ```sh
//! cargo run --example threading -- single wait-for-message
//! ```

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{process::ExitCode, time::Duration};
use wend_host::{Builder, Host, Lifecycle, MemoryStore, Result, Stage, Start, json};

const USAGE: &str = "usage: threading [single|multi] [delay|wait-for-message] [PLUGIN_DIRECTORY]";
const USAGE_EXIT_STATUS: u8 = 2;
const DEFAULT_PLUGIN_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/plugins");
const INSTANCE_ID: &str = "example";

/// Prints `text` with the number and the name of the current thread, in a colour of that thread.
fn print_with_thread(text: &str) {
    const FIRST_ANSI_COLOUR: usize = 31;
    const COLOUR_COUNT: usize = 6;
    static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static THREAD_NUMBER: usize = THREAD_COUNT.fetch_add(1, Relaxed));
    let number = THREAD_NUMBER.with(|number| *number);
    let thread = std::thread::current();
    let line = format!("thread {number} {:<20} {text}", thread.name().unwrap_or_default());
    if std::io::stdout().is_terminal() {
        println!("\x1b[{}m{line}\x1b[0m", FIRST_ANSI_COLOUR + (number + 1) % COLOUR_COUNT);
    } else {
        println!("{line}");
    }
}

fn print_event(event: &Lifecycle) {
    match &event.stage {
        Stage::Call { activity, call, .. } => print_with_thread(&format!("  {activity}.{call}")),
        stage => print_with_thread(&format!("{stage:?}").to_lowercase()),
    }
}

/// On a manual host, the instance runs only inside `run`, on this thread.
fn run_manual_host(builder: Builder, source: &str) -> Result<()> {
    let host = builder.manual(MemoryStore::default())?;
    host.deploy("example.yaml", source)?;
    host.start("threading", Start::new().id(INSTANCE_ID))?;
    while !host.run(INSTANCE_ID)?.status.is_settled() {
        print_with_thread("`run` has returned to the caller");
        match host.next_timer(INSTANCE_ID)? {
            Some(deadline) => std::thread::sleep((deadline - host.now()).into()),
            None => _ = host.send(INSTANCE_ID, "messages", &json!("hello"), None)?,
        }
    }
    Ok(())
}

/// On a pooled host, the instance runs on any of tokio's threads.
#[tokio::main]
async fn run_pooled_host(builder: Builder, source: &str, needs_message: bool) -> Result<()> {
    let host = builder.pooled(MemoryStore::default())?;
    host.deploy("example.yaml", source).await?;
    host.start("threading", Start::new().id(INSTANCE_ID)).await?;
    print_with_thread("the caller continues concurrently");
    if needs_message {
        tokio::time::sleep(Duration::from_millis(500)).await;
        host.send(INSTANCE_ID, "messages", &json!("hello"), None).await?;
    }
    host.wait(INSTANCE_ID).await?;
    Ok(())
}

fn print_usage() -> ExitCode {
    eprintln!("{USAGE}");
    ExitCode::from(USAGE_EXIT_STATUS)
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let get_argument = |index: usize, default| arguments.get(index).map_or(default, String::as_str);
    let activity = get_argument(1, "delay");
    let builder = Host::builder().observe(print_event);
    let (step, builder) = match activity {
        "delay" => ("delay: 500ms", builder),
        "wait-for-message" => (
            "wait-for-message: messages",
            builder.plugins(get_argument(2, DEFAULT_PLUGIN_DIRECTORY)),
        ),
        _ => return print_usage(),
    };
    let source = format!("{{name: threading, do: [log: before, {step}, log: after]}}");
    let result = match get_argument(0, "multi") {
        "single" => run_manual_host(builder, &source),
        "multi" => run_pooled_host(builder, &source, activity == "wait-for-message"),
        _ => return print_usage(),
    };
    if let Err(error) = result {
        eprintln!("{error}");
        return ExitCode::from(USAGE_EXIT_STATUS);
    }
    ExitCode::SUCCESS
}
