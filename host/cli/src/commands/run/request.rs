//! Starts a new instance, or applies the command line to an existing one.

use super::args::RunArgs;
use crate::input::{read_json_argument, read_optional_json_argument};
use crate::terminal::{escape_controls, has_colour};
use anyhow::{Context, Result, anyhow, ensure};
use std::sync::Arc;
use wend_host::{Definition, Digest, Filter, InstanceInfo, Json, Library, Signal, Start, Status, Workflow, files};
use wend_service::{ErrorKind, Service};

/// The number of instances per status that are searched for an unfinished run.
const MAX_SEARCHED_INSTANCES: usize = 1_000;

/// The parsed arguments and the workflow source. Reading them does not access the store.
pub struct RunRequest {
    file_name: String,
    source: String,
    input: Option<Json>,
    messages: Vec<QueuedMessage>,
    signal: Option<Signal>,
    should_migrate: bool,
}

struct QueuedMessage {
    queue: String,
    body: Json,
    idempotency_key: String,
}

/// Parses `argument`, the `--send` value at `index`.
fn parse_message(index: usize, argument: &str) -> Result<QueuedMessage> {
    let (queue, body) = argument
        .split_once('=')
        .with_context(|| format!("--send expects QUEUE=JSON, got {argument:?}"))?;
    let body = read_json_argument("--send", body)?;
    Ok(QueuedMessage {
        queue: queue.into(),
        // The key is stored, so changing its format would redeliver the messages of a repeated command.
        idempotency_key: format!("run {index} {body}"),
        body,
    })
}

/// clap ensures that at most one signal flag is set.
fn parse_signal(args: &RunArgs) -> Result<Option<Signal>> {
    let step = args.step.clone();
    let signal = if args.retry {
        Signal::RetryStep {
            step,
            new_key: args.new_key,
        }
    } else if let Some(result) = &args.skip {
        Signal::skip(step, read_json_argument("--skip", result)?.to_string())
    } else if args.resume {
        Signal::Resume
    } else if args.cancel {
        Signal::Cancel
    } else {
        return Ok(None);
    };
    Ok(Some(signal))
}

impl RunRequest {
    pub fn from_args(args: &RunArgs) -> Result<Self> {
        let signal = parse_signal(args)?;
        let source = files::read_source(&args.file)?;
        let input = read_optional_json_argument("--input", args.input.as_deref())?;
        let mut messages = Vec::new();
        for (index, argument) in args.send.iter().enumerate() {
            messages.push(parse_message(index, argument)?);
        }
        Ok(Self {
            file_name: args.file.display().to_string(),
            source,
            input,
            messages,
            signal,
            should_migrate: args.migrate,
        })
    }

    /// Compiles the workflow against `library`, and validates `input` against the workflow's declared inputs.
    pub fn check_workflow(&self, library: &Library) -> Result<Definition> {
        let definition = library.check(&self.file_name, &self.source)?;
        let input = self.input.clone().unwrap_or_default();
        definition.accept(input).map_err(|message| anyhow!(message))?;
        Ok(definition)
    }

    /// Returns the id of an unfinished instance that an identical command started, or else a new id.
    pub async fn choose_instance_id(&self, service: &Service, definition: &Definition) -> Result<String> {
        let id_prefix = self.compute_id_prefix(definition);
        let is_resumable = |instance: &InstanceInfo| {
            let is_callee = instance.id.contains('~');
            let can_continue = instance.status != Status::Faulted || instance.has_live_branch;
            instance.id.starts_with(&id_prefix) && !is_callee && can_continue
        };
        for status in [Status::Running, Status::Waiting, Status::Faulted] {
            let filter = Filter {
                workflow: Some(definition.name.to_string()),
                status: Some(status),
                prefix: None,
            };
            let page = service.list_instances(filter, None, MAX_SEARCHED_INSTANCES).await?;
            if let Some(instance) = page.items.into_iter().find(is_resumable) {
                return Ok(instance.id.to_string());
            }
        }
        Ok(format!("{id_prefix}{:x}", service.now().0))
    }

    /// Hashes the source, the plugins, the input and the messages. Stored ids contain this hash, so the hashed text must
    /// not change between releases.
    fn compute_id_prefix(&self, definition: &Definition) -> String {
        let plugin_digests: Vec<_> = definition.plugins.iter().map(|plugin| plugin.digest()).collect();
        let messages: Vec<_> = self
            .messages
            .iter()
            .map(|message| (&message.queue, &message.body, &message.idempotency_key))
            .collect();
        let hashed_text = format!("{:?}", (&self.source, plugin_digests, &self.input, messages));
        format!("run-{:.8}-", Digest::of(hashed_text.as_bytes()))
    }

    /// Starts or resumes the instance `id`. Returns the number of history entries that it had before this call.
    pub async fn start_or_resume_instance(&self, service: &Service, id: &str) -> Result<u64> {
        let requires_instance = self.signal.is_some() || self.should_migrate;
        match service.inspect_instance(id).await {
            Ok(detail) => {
                self.resume_instance(service, &detail.instance).await?;
                Ok(detail.history)
            }
            Err(error) if error.kind() == ErrorKind::NotFound && !requires_instance => {
                self.start_instance(service, id).await?;
                Ok(0)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn create_start(&self, id: &str) -> Start {
        Start::new().id(id).input(self.input.clone().unwrap_or_default())
    }

    async fn start_instance(&self, service: &Service, id: &str) -> Result<()> {
        let workflow = service.compile_workflow(&self.file_name, &self.source).await?;
        let report = &workflow.definition.report;
        if !report.problems.is_empty() {
            eprintln!("{}\n", report.render(has_colour()));
        }
        let mut start = self.create_start(id);
        for message in &self.messages {
            start = start.message(&message.queue, message.body.clone(), Some(&message.idempotency_key));
        }
        service.start_version(&workflow, start).await?;
        Ok(())
    }

    async fn resume_instance(&self, service: &Service, instance: &InstanceInfo) -> Result<()> {
        // An instance pins its workflow and plugins, so only a migration requires the current file to compile.
        let workflow = service.compile_workflow(&self.file_name, &self.source).await;
        if let Ok(workflow) = &workflow {
            self.check_matches_instance(service, workflow, instance).await?;
        }
        let id = &*instance.id;
        if self.should_migrate {
            service.migrate_instance(id, Some(workflow?.digest), false).await?;
        } else {
            let file_version = workflow.ok().map(|workflow| workflow.digest.to_string());
            print_resume_notice(instance, file_version.as_deref());
        }
        for message in &self.messages {
            let idempotency_key = Some(message.idempotency_key.as_str());
            service
                .send_message(id, &message.queue, &message.body, idempotency_key)
                .await?;
        }
        if let Some(signal) = &self.signal {
            service.send_signal(id, signal.clone()).await?;
        }
        Ok(())
    }

    /// Fails if `instance` belongs to a workflow with another name, or was started with another input.
    async fn check_matches_instance(
        &self,
        service: &Service,
        workflow: &Arc<Workflow>,
        instance: &InstanceInfo,
    ) -> Result<()> {
        let escaped_id = escape_controls(&instance.id);
        ensure!(
            workflow.definition.name == instance.workflow,
            "the id {escaped_id} belongs to an instance of `{}`",
            instance.workflow
        );
        if self.input.is_some() && !self.should_migrate {
            // A start with an existing id only compares the inputs.
            let started = service.start_version(workflow, self.create_start(&instance.id)).await?;
            ensure!(
                !started.input_differs,
                "instance {escaped_id} was started with a different input; pass a different --id"
            );
        }
        Ok(())
    }
}

/// `file_version` is the digest of the current workflow file, or `None` if that file does not compile.
fn print_resume_notice(instance: &InstanceInfo, file_version: Option<&str>) {
    let id = escape_controls(&instance.id);
    if instance.status.is_final() {
        eprintln!("{id} has already ended; printing its stored result");
    } else if file_version != instance.version.as_deref() {
        eprintln!("resuming {id} with its original workflow and plugins; pass --migrate to use the current ones");
    } else {
        eprintln!("resuming {id}");
    }
}
