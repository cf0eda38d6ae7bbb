//! Creating an instance from a start.

use super::entry::{InstanceEntry, LoadState, LoadedInstance};
use super::input::{Command, CommandOutcome, Input};
use super::permits::add_workflow_semaphore;
use super::turn_context::{Termination, TurnContext};
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::model::{
    BranchState, Error, InstanceMetadata, InvalidRequest, OutboxMessage, Result, StartContext, StartRequest, Status,
    ValueKind, VersionSelector,
};
use crate::services::{DeferredStart, ServiceCommand, defer_start, get_workflow_semaphore};
use crate::storage::Transaction;
use std::sync::Arc;
use wend_engine::{CalleeSummary, Instance, InstanceOutcome, Turn, codec};
use wend_sdk::{Fault, Timestamp};

/// A new instance that has not begun.
struct CreatedInstance {
    loaded: LoadedInstance,
    /// The validated input of its workflow, as JSON text.
    workflow_input: Arc<str>,
}

impl InstanceEntry {
    /// If the instance does not exist, rejects inputs until one is a start, and creates the instance from that. The
    /// start remains the next input. Returns the workflow's input if the new instance can begin.
    pub(super) fn create_instance_if_requested(&mut self, turn: &mut TurnContext) -> Result<Option<Arc<str>>> {
        while let (LoadState::Absent, Some(input)) = (&self.state, turn.inputs.front()) {
            let Some(request) = input.get_start_request() else {
                turn.apply_input_to_ended_instance(None)?;
                continue;
            };
            let is_from_binding = !matches!(request.version, VersionSelector::Validated(_));
            match create_instance(turn.runtime, request, turn.now) {
                Ok(CreatedInstance { loaded, workflow_input }) => {
                    turn.referenced_versions.push(loaded.workflow.clone());
                    loaded.pin_callees(turn)?;
                    self.state = LoadState::Loaded(Box::new(loaded));
                    turn.outcome.is_created = true;
                    return Ok(Some(workflow_input));
                }
                Err(error) if error.is_outage() => return Err(error),
                // The workflow has broken since the schedule or trigger enqueued this start.
                Err(Error::Conflict(_)) if is_from_binding => turn.defer_start(),
                // No client waits for this start, so the failure is stored as an instance, where operators see it.
                Err(error) => {
                    self.state = LoadState::Stored {
                        metadata: Box::new(create_metadata(request, None, turn.now)),
                        snapshot: Vec::new(),
                    };
                    turn.termination = Some(Termination {
                        end: InstanceOutcome::Failed(Fault::permanent("start.refused", error)),
                        has_data_rows: false,
                        summary: CalleeSummary::default(),
                    });
                    turn.outcome.is_created = true;
                }
            }
        }
        Ok(None)
    }
}

impl TurnContext<'_> {
    /// Consumes the start that has just created the instance. `engine` is `None` if the instance failed to start.
    pub(super) fn apply_start_input(&mut self, engine: Option<&mut Turn>) -> Result<()> {
        match self.inputs.pop_front() {
            Some(Input::Command(Command::Start(start), sender)) => {
                if let Some(engine) = engine {
                    for message in start.messages {
                        self.accept_client_message(engine, message, u64::MAX)?;
                    }
                }
                self.command_results.push((sender, Ok(CommandOutcome::Applied)));
            }
            Some(Input::Message(key, message)) => {
                self.delete_row(key);
                if let (Some(engine), OutboxMessage::Start(request)) = (engine, message) {
                    engine.inherit_keys(&request.inherited_keys);
                    engine.import_credentials(&request.credentials);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Moves the next input, which is a start from a schedule or trigger, to the backlog of its workflow.
    fn defer_start(&mut self) {
        let Some(Input::Message(key, OutboxMessage::Start(request))) = self.inputs.pop_front() else {
            return;
        };
        self.delete_row(key);
        self.add_service_command(DeferStart {
            workflow: request.workflow.clone(),
            start: DeferredStart::Enqueued {
                id: self.id.clone(),
                message: codec::encode_record(&OutboxMessage::Start(request)),
            },
        });
    }
}

struct DeferStart {
    workflow: Arc<str>,
    start: DeferredStart,
}

impl ServiceCommand for DeferStart {
    fn apply_command(&self, transaction: &mut Transaction, _: &RuntimeContext, now: Timestamp) -> Result<()> {
        defer_start(transaction, &self.workflow, &self.start, now)
    }
}

fn create_instance(runtime: &RuntimeContext, request: &StartRequest, now: Timestamp) -> Result<CreatedInstance> {
    let RuntimeContext {
        catalog, transactions, ..
    } = runtime;
    let (workflow, workflow_input) = match request.version {
        VersionSelector::Validated(version) => (catalog.load_version(transactions, version)?, request.input.clone()),
        VersionSelector::Triggered | VersionSelector::Scheduled => {
            let workflow = catalog.resolve_current_version(transactions, &request.workflow, now)?;
            let workflow_input = validate_binding_input(&workflow, request)?;
            (workflow, workflow_input)
        }
    };
    let nonce = request.nonce.unwrap_or_else(|| runtime.generate_key());
    let loaded = LoadedInstance {
        metadata: create_metadata(request, Some(&workflow), now),
        workflow,
        instance: Instance::new(nonce),
        has_interrupted_tasks: false,
        has_work: true,
    };
    Ok(CreatedInstance { loaded, workflow_input })
}

/// Validates the input of `request`, which a schedule or trigger made, against the current version `workflow`.
fn validate_binding_input(workflow: &Workflow, request: &StartRequest) -> Result<Arc<str>> {
    let mut input = serde_json::from_str(&request.input).map_err(|error| InvalidRequest::Value {
        kind: ValueKind::Input,
        cause: error.to_string(),
    })?;
    if let VersionSelector::Triggered = request.version {
        input = workflow.definition.declared_only(input);
    }
    Ok(workflow.create_start_request(input)?.input)
}

/// The initial metadata. `workflow` is `None` if no version could be started.
fn create_metadata(request: &StartRequest, workflow: Option<&Workflow>, now: Timestamp) -> InstanceMetadata {
    let mut start_context = request.start_context.clone();
    if let Some(semaphore) = workflow.and_then(|workflow| get_workflow_semaphore(&workflow.definition)) {
        add_workflow_semaphore(&mut start_context, semaphore);
    }
    let is_default_context = *start_context == StartContext::default();
    InstanceMetadata {
        workflow: request.workflow.clone(),
        version: workflow.map(|workflow| workflow.digest),
        status: Status::Running,
        branches: BranchState::Idle,
        created_at: now,
        updated_at: now,
        deadline: None,
        has_started: false,
        input_hash: request.input_hash,
        start_context: (!is_default_context).then_some(start_context),
        output: None,
        fault: None,
        reason: None,
        paged_history_count: 0,
        recent_history: Vec::new(),
    }
}
