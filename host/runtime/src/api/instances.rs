//! Starting instances, and sending commands to them.

use super::backend::Backend;
use super::host::Host;
use super::start::{InitialMessage, Start, Started, hash_input};
use crate::catalog::Workflow;
use crate::instance::{ClientMessage, Command, CommandOutcome, MigrateCommand, StartCommand};
use crate::model::{Error, InstanceInfo, InvalidRequest, NameKind, Result, ValueKind, serialize_value, validate_name};
use crate::storage::ReadRows;
use std::sync::Arc;
use wend_engine::limits::QUEUES;
use wend_engine::{Digest, Signal};
use wend_sdk::Json;

/// The result of a migration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Migrated {
    pub instance: InstanceInfo,
    /// False if the instance was already on the target version.
    pub moved: bool,
}

impl Host {
    /// The version that a start of the workflow `name` runs now.
    pub(super) async fn resolve_current_version(&self, name: &str) -> Result<Arc<Workflow>> {
        if let Some(workflow) = self.runtime.catalog.get_cached_current_version(name) {
            return Ok(workflow);
        }
        let name = name.to_owned();
        self.run_blocking_work(move |runtime| {
            runtime
                .catalog
                .resolve_current_version(&runtime.transactions, &name, runtime.now())
        })
        .await
    }

    /// Starts an instance of a deployed workflow.
    ///
    /// # Errors
    /// The workflow does not exist or is broken, the input does not match its schemas, the id belongs to an instance
    /// of another workflow, or the host is at capacity.
    pub async fn start(&self, workflow: &str, start: Start) -> Result<Started> {
        let version = self.resolve_current_version(workflow).await;
        self.start_or_find_instance(workflow, version, start).await
    }

    /// Starts an instance of one version, which need not have been deployed. A build that the version pins but
    /// that is no longer installed is replaced by the installed build of that plugin.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    pub async fn start_version(&self, workflow: &Arc<Workflow>, start: Start) -> Result<Started> {
        let version = self.link_to_installed(workflow).await;
        self.start_or_find_instance(&workflow.definition.name, version, start)
            .await
    }

    /// Starts an instance of `version`, which is the result of resolving `workflow`. A repeated start succeeds even if
    /// the workflow has since been changed, removed or broken.
    async fn start_or_find_instance(
        &self,
        workflow: &str,
        version: Result<Arc<Workflow>>,
        start: Start,
    ) -> Result<Started> {
        let requested_id = start.id.clone();
        let input_hash = hash_input(&start.input);
        let result = match version {
            Ok(version) => self.submit_start(version, start, input_hash).await,
            Err(error) => Err(error),
        };
        let is_rejected = matches!(result, Err(Error::Invalid(_) | Error::NotFound(_) | Error::Conflict(_)));
        if is_rejected
            && let Some(id) = requested_id
            && let Some(existing) = self.runtime.transactions.committed.read_instance_metadata(&id)?
            && &*existing.workflow == workflow
        {
            return Ok(Started {
                instance: self.instance(&id)?,
                created: false,
                input_differs: existing.input_hash != input_hash,
            });
        }
        result
    }

    async fn submit_start(&self, version: Arc<Workflow>, start: Start, input_hash: [u8; 4]) -> Result<Started> {
        let id = start.id.unwrap_or_else(|| self.runtime.generate_id());
        validate_name(NameKind::InstanceId, &id)?;
        if start.messages.len() > QUEUES {
            return Err(InvalidRequest::TooManyMessages {
                count: start.messages.len(),
                limit: QUEUES,
            }
            .into());
        }
        let mut request = version.create_start_request(start.input)?;
        request.input_hash = input_hash;
        let mut messages = Vec::new();
        for InitialMessage { queue, body, key } in start.messages {
            messages.push(self.create_message(queue, &body, key)?);
        }
        let reply = self
            .execute_command(
                &id,
                Command::Start(StartCommand {
                    request,
                    version,
                    messages,
                }),
            )
            .await?;
        Ok(Started {
            instance: reply.info,
            created: reply.outcome == CommandOutcome::Applied,
            input_differs: reply.outcome == CommandOutcome::InputDiffers,
        })
    }

    /// Puts `message` on the `queue` of the instance `id`. A later message with the same `queue` and `key` is ignored,
    /// even after a restart or the instance's end.
    ///
    /// # Errors
    /// The instance does not exist or has ended, or its inbox is full.
    pub async fn send(&self, id: &str, queue: &str, message: &Json, key: Option<&str>) -> Result<InstanceInfo> {
        let message = self.create_message(queue.into(), message, key.map(String::from))?;
        Ok(self.execute_command(id, Command::Send(message)).await?.info)
    }

    fn create_message(&self, queue: String, body: &Json, key: Option<String>) -> Result<ClientMessage> {
        wend_engine::check_queue_name(&queue)?;
        Ok(ClientMessage {
            queue,
            body: serialize_value(ValueKind::Message, body)?.into(),
            key,
            at: self.runtime.now(),
        })
    }

    /// Cancels, terminates, suspends, resumes, retries or skips.
    ///
    /// # Errors
    /// The instance does not exist, or its state does not allow `signal`.
    pub async fn signal(&self, id: &str, mut signal: Signal) -> Result<InstanceInfo> {
        if let Signal::Skip(result) | Signal::SkipStep { result, .. } = &mut signal {
            *result = wend_engine::json::compact_text(result).map_err(|fault| InvalidRequest::Value {
                kind: ValueKind::SkipResult,
                cause: fault.message.clone(),
            })?;
        }
        Ok(self.execute_command(id, Command::Signal(signal)).await?.info)
    }

    /// Moves a live instance to the version `to` of its workflow: by default the latest, with the latest plugins.
    ///
    /// # Errors
    /// A live step or a pending undo has no counterpart in that version. The instance is then unchanged.
    pub async fn migrate(&self, id: &str, to: Option<Digest>, dry_run: bool) -> Result<Migrated> {
        let target = match to {
            Some(digest) => self.run_query(move |reader| reader.version(digest)).await?,
            None => self.resolve_current_version(&self.read_metadata(id)?.workflow).await?,
        };
        let command = Command::Migrate(MigrateCommand {
            target,
            is_dry_run: dry_run,
        });
        let reply = self.execute_command(id, command).await?;
        Ok(Migrated {
            instance: reply.info,
            moved: reply.outcome == CommandOutcome::Applied,
        })
    }

    /// Waits until the instance `id` has ended or faulted.
    ///
    /// # Errors
    /// The instance does not exist.
    pub async fn wait(&self, id: &str) -> Result<InstanceInfo> {
        self.get_backend().wait_until_settled(id).await
    }

    /// Waits until the instances `ids`, whose starts are durable, can also be read. That takes one more commit.
    pub(super) async fn wait_until_visible(&self, ids: &[String]) {
        /// The longest that a response is delayed. A start is deferred indefinitely if its workflow has just broken.
        const START_VISIBILITY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(15);
        if ids.is_empty() || matches!(self.get_backend(), Backend::Inline(_)) {
            return;
        }
        let wait_for_all = async {
            for id in ids {
                self.get_backend().wait_until_created(id).await?;
            }
            Ok::<_, Error>(())
        };
        // The starts are durable, so the request has succeeded even if this wait fails.
        _ = tokio::time::timeout(START_VISIBILITY_TIMEOUT, wait_for_all).await;
    }
}
