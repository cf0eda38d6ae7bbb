//! The arguments of `wend run`.

use crate::config::ConfigArgs;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RunArgs {
    /// The workflow file, in YAML or JSON. Called workflows are loaded from the same directory.
    pub file: PathBuf,
    /// The instance's input.
    #[arg(long, value_name = "JSON|@FILE", allow_hyphen_values = true)]
    pub input: Option<String>,
    #[command(flatten)]
    pub config: ConfigArgs,
    /// The directory of the store.
    #[arg(long, value_name = "DIR", default_value = ".wend")]
    pub data: PathBuf,
    /// The instance id. An existing id resumes that instance or prints its result. By default, repeating a command
    /// resumes its unfinished instance, or else starts a new one.
    #[arg(long)]
    pub id: Option<String>,
    /// Queue a message before the instance starts or resumes. Repeating a command does not duplicate its messages.
    #[arg(long, value_name = "QUEUE=JSON")]
    pub send: Vec<String>,
    /// Advance the clock to the next timer whenever no step is running.
    #[arg(long)]
    pub virtual_time: bool,
    /// Print every history entry to stderr. By default, only log entries are printed.
    #[arg(long)]
    pub trace: bool,
    /// Migrate the instance to the current workflow file and plugins before resuming it.
    #[arg(long, requires = "id")]
    pub migrate: bool,
    /// Retry the instance's faulted steps.
    #[arg(long, requires = "id", group = "signal")]
    pub retry: bool,
    /// With --retry, send the request under a new idempotency key.
    #[arg(long, requires = "retry")]
    pub new_key: bool,
    /// The faulted step that --retry or --skip applies to.
    #[arg(long, requires = "signal", conflicts_with_all = ["resume", "cancel"])]
    pub step: Option<String>,
    /// Complete the step that has the oldest fault, with JSON as its result.
    #[arg(
        long,
        value_name = "JSON",
        requires = "id",
        group = "signal",
        allow_hyphen_values = true
    )]
    pub skip: Option<String>,
    /// Resume a suspended instance.
    #[arg(long, requires = "id", group = "signal")]
    pub resume: bool,
    /// Cancel the instance, and run its clean-up steps.
    #[arg(long, requires = "id", group = "signal")]
    pub cancel: bool,
}
