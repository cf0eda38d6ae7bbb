//! Moving a live instance to another version of its workflow.

use super::entry::LoadedInstance;
use super::environment::RuntimeEnvironment;
use super::input::{CommandOutcome, MigrateCommand, ReplySender};
use super::turn_context::TurnContext;
use crate::model::{Conflict, Result};
use wend_engine::{Effects, Snapshot, Turn, codec};

enum MigrationOutcome {
    /// The instance is on the target version, with its callees pinned to their current versions.
    AlreadyCurrent,
    /// A dry run has succeeded.
    Possible,
    Migrated(Box<Effects>),
}

impl LoadedInstance {
    /// Runs `command` and records its result for `sender`. Returns the effects if the instance has changed.
    pub(super) fn apply_migration(
        &mut self,
        turn: &mut TurnContext,
        command: MigrateCommand,
        sender: ReplySender,
    ) -> Result<Option<Effects>> {
        let (result, effects) = match self.migrate_copy(turn, command) {
            Ok(MigrationOutcome::AlreadyCurrent) => (Ok(CommandOutcome::Unchanged), None),
            Ok(MigrationOutcome::Possible) => (Ok(CommandOutcome::Applied), None),
            Ok(MigrationOutcome::Migrated(effects)) => (Ok(CommandOutcome::Applied), Some(*effects)),
            Err(error) => (Err(error), None),
        };
        turn.record_result(sender, result)?;
        Ok(effects)
    }

    /// Migrates a copy of the snapshot, so that a failure changes nothing, and then replaces the snapshot with it.
    fn migrate_copy(&mut self, turn: &mut TurnContext, command: MigrateCommand) -> Result<MigrationOutcome> {
        let MigrateCommand { target, is_dry_run } = command;
        let id = turn.id.clone();
        if target.definition.name != self.metadata.workflow {
            return Err(Conflict::WorkflowMismatch {
                id: id.to_string(),
                workflow: self.metadata.workflow.to_string(),
            }
            .into());
        }
        let pins = self.plan_new_pins(turn, &target)?;
        if target.digest == self.workflow.digest && !pins.has_changes {
            return Ok(MigrationOutcome::AlreadyCurrent);
        }

        let environment = RuntimeEnvironment::new(turn.runtime, &turn.runtime.transactions, &id, &self.metadata);
        let mut copy =
            codec::decode_record::<Snapshot>(&codec::encode_record(&self.instance))?.load_instance(&environment)?;
        let mut engine = Turn::new(&self.workflow.definition, &mut copy, &environment, turn.now);
        let result = engine.migrate_instance(&target.definition);
        engine.record_notice(
            "migrate",
            &format!("from {:?} to {:?}", self.workflow.digest, target.digest),
        );
        let effects = engine.finish_turn()?;
        result.map_err(|cause| Conflict::Migration {
            id: id.to_string(),
            cause: cause.to_string(),
        })?;
        if is_dry_run {
            return Ok(MigrationOutcome::Possible);
        }

        self.instance = copy;
        self.metadata.version = Some(target.digest);
        self.workflow = target.clone();
        turn.referenced_versions.push(target);
        self.replace_pins(turn, pins)?;
        Ok(MigrationOutcome::Migrated(Box::new(effects)))
    }
}
