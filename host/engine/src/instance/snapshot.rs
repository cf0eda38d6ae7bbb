//! The stored form of an instance.

use super::blob::BlobCache;
use super::header::SnapshotHeader;
use super::node::Node;
use super::state::Instance;
use super::tree::Tree;
use crate::codec;
use crate::codec::{Record, Versioned};
use crate::environment::{ReadError, TurnEnvironment};
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;
use wend_sdk::Ticket;

/// An [`Instance`] as it is decoded from its row, before its pages are loaded.
#[derive(Deserialize)]
pub struct Snapshot {
    pub(super) header: SnapshotHeader,
    /// `None` if the nodes are stored in pages.
    pub(super) nodes: Option<BTreeMap<Ticket, Node>>,
    /// The fault from the header of a version 1 snapshot, which loading inserts into the tree.
    #[serde(skip)]
    pub(super) upgraded_fault: Option<Node>,
}

impl Snapshot {
    /// Reads the instance's node pages and credential pages from `environment`.
    pub fn load_instance(self, environment: &dyn TurnEnvironment) -> Result<Instance, ReadError> {
        let Self {
            mut header,
            nodes,
            upgraded_fault,
        } = self;
        header.inbox.rebuild_candidates();
        let credentials = header.credentials.load_set(environment)?;
        let mut instance = Instance {
            header,
            tree: Tree::load_nodes(nodes, environment)?,
            blob_cache: BlobCache::default(),
            credentials,
        };
        if let Some(Node { owner, kind }) = upgraded_fault {
            let ticket = instance.allocate_ticket();
            instance.tree.insert_node(ticket, owner, kind);
        }
        Ok(instance)
    }
}

impl Serialize for Instance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.header, self.tree.get_inline_nodes()).serialize(serializer)
    }
}

impl Versioned for Instance {
    const VERSION: u8 = Snapshot::CURRENT_VERSION;
}

impl Record for Snapshot {
    const CURRENT_VERSION: u8 = 2;

    fn upgrade_layout(version: u8, fields: &mut codec::Fields) -> Result<Self, codec::Error> {
        match version {
            1 => fields.read_field::<super::v1::Snapshot>().map(Self::from),
            _ => Err(codec::Error::Malformed(format!(
                "format version {version} does not exist"
            ))),
        }
    }
}
