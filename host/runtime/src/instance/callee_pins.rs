//! The versions that awaited calls run.
//!
//! An instance and its awaited descendants share one set of pins, whose scope is the id of that instance. Each pin is a
//! row, so that a descendant can add one. A callee that is not awaited, or that runs the latest version, or that has
//! been migrated, is the scope of its own pins.

use super::entry::LoadedInstance;
use super::turn_context::TurnContext;
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::model::{Result, is_storable_name};
use crate::storage::{KeyRange, ReadRows, StoreKey, decode_key_name};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_engine::Digest;
use wend_engine::codec;

/// The pins that a migration gives an instance.
pub(super) struct NewPins {
    versions: BTreeMap<String, Arc<Workflow>>,
    /// Whether one of the instance's present pins is to another version.
    pub has_changes: bool,
}

impl LoadedInstance {
    /// The id of the instance whose pins this one, `id`, uses.
    pub(super) fn get_pin_scope<'a>(&'a self, id: &'a Arc<str>) -> &'a Arc<str> {
        let start_context = self.metadata.start_context.as_ref();
        start_context
            .and_then(|context| context.pin_scope.as_ref())
            .unwrap_or(id)
    }

    /// Pins the callees that the source of a new instance names, unless the instance inherits its caller's pins.
    pub(super) fn pin_callees(&self, turn: &mut TurnContext) -> Result<()> {
        if self.workflow.callees.names.is_empty() || *self.get_pin_scope(&turn.id) != turn.id {
            return Ok(());
        }
        let scope = turn.id.clone();
        for workflow in resolve_callees(turn, &self.workflow, Vec::new())?.into_values() {
            turn.add_pin(&scope, workflow);
        }
        Ok(())
    }

    /// The pinned version of `name`. The first call of a workflow that has no pin sets it.
    pub(super) fn resolve_pinned_callee(&self, turn: &mut TurnContext, name: &str) -> Result<Arc<Workflow>> {
        let RuntimeContext {
            catalog, transactions, ..
        } = turn.runtime;
        let scope = self.get_pin_scope(&turn.id).clone();
        if let Some(digest) = turn.read_pin(&scope, name)? {
            return catalog.load_version(transactions, digest);
        }
        let workflow = catalog.resolve_current_version(transactions, name, turn.now)?;
        if scope != turn.id && !is_instance_live(transactions, &scope)? {
            return Ok(workflow);
        }
        let mut callees = resolve_callees(turn, &workflow, Vec::new())?;
        callees.insert(name.into(), workflow.clone());
        for (name, callee) in callees {
            if turn.read_pin(&scope, &name)?.is_none() {
                turn.add_pin(&scope, callee);
            }
        }
        Ok(workflow)
    }

    /// Resolves the callees of `target`, and the workflows that are pinned now, to their current versions.
    pub(super) fn plan_new_pins(&self, turn: &TurnContext, target: &Arc<Workflow>) -> Result<NewPins> {
        let range = get_pin_range(self.get_pin_scope(&turn.id));
        let mut old_pins = BTreeMap::new();
        for (key, row) in turn.runtime.transactions.scan_rows(&range.to_scan())? {
            old_pins.insert(decode_key_name(&key)?.to_owned(), codec::decode_record::<Digest>(&row)?);
        }
        let versions = resolve_callees(turn, target, old_pins.keys().cloned().collect())?;
        let has_changes = old_pins
            .iter()
            .any(|(name, old)| versions.get(name).map(|new| new.digest) != Some(*old));
        Ok(NewPins { versions, has_changes })
    }

    /// Makes the instance the scope of exactly these `pins`.
    pub(super) fn replace_pins(&mut self, turn: &mut TurnContext, pins: NewPins) -> Result<()> {
        if let Some(start_context) = &mut self.metadata.start_context {
            start_context.pin_scope = None;
        }
        turn.delete_pins()?;
        let scope = turn.id.clone();
        for workflow in pins.versions.into_values() {
            turn.add_pin(&scope, workflow);
        }
        Ok(())
    }
}

impl TurnContext<'_> {
    fn read_pin(&self, scope: &str, workflow: &str) -> Result<Option<Digest>> {
        if !is_storable_name(workflow) {
            return Ok(None);
        }
        match self.read_row(StoreKey::CalleePin { scope, workflow })? {
            Some(row) => Ok(Some(codec::decode_record(&row)?)),
            None => Ok(None),
        }
    }

    fn add_pin(&mut self, scope: &str, version: Arc<Workflow>) {
        let workflow = &version.definition.name;
        self.put_row(
            StoreKey::CalleePin { scope, workflow },
            codec::encode_record(&version.digest),
        );
        self.referenced_versions.push(version);
    }

    /// Deletes the pins whose scope is this instance, those of this turn included.
    pub(super) fn delete_pins(&mut self) -> Result<()> {
        let id = self.id.clone();
        let range = get_pin_range(&id);
        let prefix = range.to_prefix();
        self.writes.rows.retain(|key, _| !key.starts_with(&prefix));
        self.delete_range(range)
    }
}

fn get_pin_range(scope: &str) -> KeyRange<'_> {
    KeyRange::StartingWith(StoreKey::CalleePin { scope, workflow: "" })
}

/// The current versions of `names` and of the workflows that they and `caller` name, transitively. A workflow that is
/// missing or broken is omitted, and is pinned by its first call.
fn resolve_callees(
    turn: &TurnContext,
    caller: &Arc<Workflow>,
    mut names: Vec<String>,
) -> Result<BTreeMap<String, Arc<Workflow>>> {
    let RuntimeContext {
        catalog, transactions, ..
    } = turn.runtime;
    let mut versions = BTreeMap::new();
    names.extend_from_slice(&caller.callees.names);
    while let Some(name) = names.pop() {
        if versions.contains_key(&name) {
            continue;
        }
        let is_recursive = *caller.definition.name == name;
        let workflow = if is_recursive {
            Ok(caller.clone())
        } else {
            catalog.resolve_current_version(transactions, &name, turn.now)
        };
        match workflow {
            Ok(workflow) => {
                names.extend_from_slice(&workflow.callees.names);
                versions.insert(name, workflow);
            }
            Err(error) if error.is_outage() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(versions)
}

/// Whether the instance `id` exists and has not ended.
pub fn is_instance_live(rows: &impl ReadRows, id: &str) -> Result<bool> {
    let metadata = rows.read_instance_metadata(id)?;
    Ok(metadata.is_some_and(|metadata| !metadata.status.is_final()))
}
