//! Queries on YAML nodes and on property kinds.

use std::borrow::Cow;
use wend_engine::definition::yaml::{Data, Node};
use wend_sdk::descriptor::Kind;

/// Returns the entries of a list or map, each with its index or key. Any other `node` has no entries.
pub fn list_entries(node: Option<&Node>) -> Vec<(Cow<'_, str>, &Node)> {
    match node.map(|node| &node.data) {
        Some(Data::List(items)) => {
            let indexed_items = items.iter().enumerate();
            indexed_items
                .map(|(index, item)| (index.to_string().into(), item))
                .collect()
        }
        Some(Data::Map(pairs)) => pairs
            .iter()
            .map(|pair| (pair.key.as_str().into(), &pair.value))
            .collect(),
        _ => Vec::new(),
    }
}

/// Follows the keys and indexes of `pointer` from `root`.
pub fn get_descendant<'n>(root: &'n Node, pointer: &[String]) -> Option<&'n Node> {
    pointer.iter().try_fold(root, |node, key| node.get(key))
}

/// Whether a property of this `kind` has a slot at any depth.
pub fn contains_steps(kind: &Kind) -> bool {
    match kind {
        Kind::Steps => true,
        Kind::Value { .. } => false,
        Kind::List { item } | Kind::Map { item, .. } => contains_steps(item),
        Kind::Record { fields } => fields.iter().any(|field| contains_steps(&field.holds)),
    }
}
