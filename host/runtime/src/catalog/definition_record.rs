//! The stored form of a workflow version.

use serde::{Deserialize, Serialize};
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_engine::definition::{Fingerprint, PluginBindings};
use wend_engine::{Definition, Digest, Plugin};
use wend_sandbox::{Component, Origin};

#[derive(Clone, Serialize, Deserialize)]
pub struct DefinitionRecord {
    pub file: String,
    pub source: Arc<str>,
    /// The digests of the builds that the version is linked to.
    pub pins: Vec<Digest>,
    /// The origin of each build in `pins`. It is empty in a record of release 0.1.0.
    pub origins: BTreeMap<Digest, Origin>,
    /// `None` in a record of 0.1.0.
    pub plugin_bindings: Option<PluginBindings>,
    /// `None` in a record of 0.1.0.
    pub fingerprint: Option<Fingerprint>,
}

/// A build that a workflow version is linked to.
#[derive(PartialEq, Eq, Hash)]
pub struct Pin {
    pub digest: Digest,
    /// Determines the build's grant for as long as the version exists.
    pub origin: Origin,
}

impl DefinitionRecord {
    /// Creates the record of `definition`, and computes the digest that identifies the version.
    ///
    /// The digest covers everything that affects how an instance runs. It excludes file paths, which differ between
    /// the hosts of a cluster.
    pub fn from_definition(definition: &Definition) -> (Self, Digest) {
        let record = Self {
            file: definition.report.file.clone(),
            source: definition.report.source.clone(),
            pins: list_components(definition).map(Component::get_build_digest).collect(),
            origins: list_components(definition)
                .map(Pin::from_component)
                .map(|pin| (pin.digest, pin.origin))
                .collect(),
            plugin_bindings: Some(definition.collect_plugin_bindings()),
            fingerprint: Some(definition.compute_fingerprint()),
        };
        let builds: Vec<_> = list_components(definition)
            .map(|component| {
                (
                    component.digest(),
                    component.get_origin().get_grant_scope(&component.descriptor().name),
                )
            })
            .collect();
        let identity = serde_json::to_vec(&(&record.source, builds, &record.plugin_bindings, &record.fingerprint));
        let digest = Digest::of(&identity.expect("the maps of a definition record have string keys"));
        (record, digest)
    }

    pub fn list_pins(&self) -> impl Iterator<Item = Pin> {
        let get_origin = |digest| self.origins.get(&digest).cloned().unwrap_or(Origin::Unrecorded);
        self.pins.iter().map(move |&digest| Pin {
            digest,
            origin: get_origin(digest),
        })
    }
}

impl Pin {
    pub fn from_component(component: &Component) -> Self {
        Self {
            digest: component.get_build_digest(),
            origin: component.get_origin().clone(),
        }
    }
}

/// The plugins of `definition` that are components.
pub fn list_components(definition: &Definition) -> impl Iterator<Item = &Component> {
    definition
        .plugins
        .iter()
        .filter_map(|plugin| (&**plugin as &dyn Any).downcast_ref())
}

wend_engine::record!(DefinitionRecord, version = 2, 1 => super::v1::DefinitionRecordV1);
