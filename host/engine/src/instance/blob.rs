//! Blobs: values over [`INLINE_SIZE`] bytes, which are stored once in data rows and referenced by `Value::Held`.

use super::data_overlay::{DataKey, DataOverlay};
use super::node::{NO_OWNER, NodeKind};
use super::state::Instance;
use crate::limits::{INLINE_SIZE, VALUE_SIZE, create_value_size_fault};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wend_sdk::{Fault, Ticket, Value};

/// The number of items in each chunk of a list, so that reading one item does not read the whole list.
const CHUNK_LENGTH: u64 = 64;
/// The number of tree nodes that a sweep may visit for each KiB of blobs created since the previous sweep.
const SWEPT_NODES_PER_KIB: usize = 64;

/// An item of a list under construction, with its index.
type IndexedItem = (u64, Arc<str>);

#[derive(Clone, Serialize, Deserialize)]
pub struct BlobMetadata {
    layout: BlobLayout,
    chunk_count: u64,
    /// The size of the JSON text, in bytes.
    pub size: usize,
    /// The number of undo records that refer to the blob.
    pin_count: u32,
}

#[derive(Clone, Serialize, Deserialize)]
enum BlobLayout {
    /// One chunk of JSON text.
    SingleChunk,
    /// Chunks of list items, in index order.
    List { length: u64 },
    /// A list under construction: chunks of [`IndexedItem`]s in insertion order, followed by `buffered_items`.
    ListBuilder {
        length: u64,
        /// The only run that may insert items.
        creator: Ticket,
        buffered_items: Vec<IndexedItem>,
    },
}

/// Caches blob contents while the instance is in memory. Both maps are keyed by blob id.
#[derive(Default)]
pub struct BlobCache {
    objects: HashMap<u64, minijinja::Value>,
    chunks: HashMap<u64, CachedChunk>,
}

/// The most recently read chunk of a list.
struct CachedChunk {
    index: u64,
    items: Vec<Arc<str>>,
}

/// Reads and writes an instance's values, whether they are inline or blobs.
pub struct ValueStore<'v, 'a> {
    pub instance: &'v mut Instance,
    pub data: &'v mut DataOverlay<'a>,
}

fn create_list_type_fault() -> Fault {
    Fault::new("value.type", "expected a list")
}

fn parse_items(json: &str) -> Result<Vec<&RawValue>, Fault> {
    serde_json::from_str(json).map_err(|_| create_list_type_fault())
}

impl ValueStore<'_, '_> {
    fn get_blob(&self, id: u64) -> Result<&BlobMetadata, Fault> {
        match self.instance.tree.get_node(Ticket(id)) {
            Some(NodeKind::Blob(blob)) => Ok(blob),
            _ => Err(Fault::new(
                "plugin.misuse",
                format_args!("held value {id} does not exist"),
            )),
        }
    }

    fn update_blob(&mut self, id: u64, update: impl FnOnce(&mut BlobMetadata)) {
        self.instance.tree.update_node(Ticket(id), |kind| {
            if let NodeKind::Blob(blob) = kind {
                update(blob);
            }
        });
    }

    fn insert_blob(&mut self, id: Ticket, layout: BlobLayout, chunk_count: u64, size: usize) -> Value {
        self.instance.header.unswept_kib += 1 + size / INLINE_SIZE;
        let blob = BlobMetadata {
            layout,
            chunk_count,
            size,
            pin_count: 0,
        };
        self.instance
            .tree
            .insert_node(id, NO_OWNER, NodeKind::Blob(Box::new(blob)));
        Value::Held(id.0)
    }

    /// Returns `value` in the form that the snapshot stores: inline up to [`INLINE_SIZE`] bytes, and otherwise as a
    /// blob. Every value enters the instance here, so this also collects the credentials in its fields.
    pub fn store_value(&mut self, value: Value) -> Result<Value, Fault> {
        let Value::Inline(json) = &value else { return Ok(value) };
        let stored = if json.len() > INLINE_SIZE {
            self.store_blob(json)?
        } else {
            value.clone()
        };
        self.instance.credentials.collect_named_fields(json, &stored);
        Ok(stored)
    }

    fn store_blob(&mut self, json: &Arc<str>) -> Result<Value, Fault> {
        if json.len() > VALUE_SIZE {
            return Err(create_value_size_fault());
        }
        let id = self.instance.allocate_ticket();
        let get_chunk_key = |index| DataKey::Chunk { blob_id: id.0, index };
        if !json.starts_with('[') {
            self.data.put_record(get_chunk_key(0), json);
            return Ok(self.insert_blob(id, BlobLayout::SingleChunk, 1, json.len()));
        }
        let items: Vec<&str> = parse_items(json)?.into_iter().map(RawValue::get).collect();
        for (index, chunk) in (0..).zip(items.chunks(CHUNK_LENGTH as usize)) {
            self.data.put_record(get_chunk_key(index), chunk);
        }
        let length = items.len() as u64;
        Ok(self.insert_blob(
            id,
            BlobLayout::List { length },
            length.div_ceil(CHUNK_LENGTH),
            json.len(),
        ))
    }

    /// Returns `value` as JSON text.
    pub fn read_json(&mut self, value: &Value) -> Result<Arc<str>, Fault> {
        let blob_id = match value {
            Value::Inline(json) => return Ok(json.clone()),
            Value::Held(id) => *id,
        };
        let blob = self.get_blob(blob_id)?.clone();
        let chunk_keys = (0..blob.chunk_count).map(|index| DataKey::Chunk { blob_id, index });
        let mut json = String::with_capacity(blob.size + 2);
        let mut append_item = |item: &str| {
            json.push(if json.is_empty() { '[' } else { ',' });
            json.push_str(item);
        };
        match blob.layout {
            BlobLayout::SingleChunk => return self.data.get_record(DataKey::Chunk { blob_id, index: 0 }),
            BlobLayout::List { .. } => {
                for chunk_key in chunk_keys {
                    for item in self.data.get_record::<Vec<String>>(chunk_key)? {
                        append_item(&item);
                    }
                }
            }
            BlobLayout::ListBuilder {
                length, buffered_items, ..
            } => {
                let mut items = BTreeMap::new();
                for chunk_key in chunk_keys {
                    items.extend(self.data.get_record::<Vec<IndexedItem>>(chunk_key)?);
                }
                items.extend(buffered_items);
                for index in 0..length {
                    append_item(items.get(&index).map_or("null", |item| item));
                }
            }
        }
        json.push_str(if json.is_empty() { "[]" } else { "]" });
        Ok(json.into())
    }

    /// Returns `value` as an expression object. A blob is parsed only once while the instance is in memory.
    pub fn read_object(&mut self, value: &Value) -> Result<minijinja::Value, Fault> {
        let id = match value {
            Value::Inline(json) => return crate::expr::parse_object(json),
            Value::Held(id) => *id,
        };
        if let Some(object) = self.instance.blob_cache.objects.get(&id) {
            return Ok(object.clone());
        }
        let object = crate::expr::parse_object(&self.read_json(value)?)?;
        self.instance.blob_cache.objects.insert(id, object.clone());
        Ok(object)
    }

    pub fn get_list_length(&mut self, list: &Value) -> Result<u64, Fault> {
        match list {
            Value::Inline(json) => Ok(parse_items(json)?.len() as u64),
            Value::Held(id) => match self.get_blob(*id)?.layout {
                BlobLayout::SingleChunk => Err(create_list_type_fault()),
                BlobLayout::List { length } | BlobLayout::ListBuilder { length, .. } => Ok(length),
            },
        }
    }

    /// Returns the item at `index` of `list` as a stored value, which is sensitive if `list` is.
    pub fn extract_item(&mut self, list: &Value, index: u64) -> Result<Value, Fault> {
        let json = self.read_item(list, index)?;
        let item = self.store_value(Value::Inline(json))?;
        if self.instance.header.credentials.is_sensitive(list) {
            self.mark_value_sensitive(item)
        } else {
            Ok(item)
        }
    }

    /// Returns the item at `index` of `list` as JSON text.
    pub fn read_item(&mut self, list: &Value, index: u64) -> Result<Arc<str>, Fault> {
        let item = match *list {
            Value::Held(id) if matches!(self.get_blob(id)?.layout, BlobLayout::List { length } if index < length) => {
                let chunk = self.read_chunk(id, index / CHUNK_LENGTH)?;
                chunk.get((index % CHUNK_LENGTH) as usize).cloned()
            }
            _ => {
                let json = self.read_json(list)?;
                parse_items(&json)?.get(index as usize).map(|item| item.get().into())
            }
        };
        item.ok_or_else(|| Fault::new("value.index", format_args!("the list has no item {index}")))
    }

    fn read_chunk(&mut self, blob_id: u64, index: u64) -> Result<&[Arc<str>], Fault> {
        let chunks = &mut self.instance.blob_cache.chunks;
        if chunks.get(&blob_id).is_none_or(|cached| cached.index != index) {
            let items = self.data.get_record(DataKey::Chunk { blob_id, index })?;
            chunks.insert(blob_id, CachedChunk { index, items });
        }
        Ok(&chunks[&blob_id].items)
    }

    /// Creates an empty list into which only the run `creator` may insert items.
    pub fn create_list(&mut self, creator: Ticket) -> Value {
        let id = self.instance.allocate_ticket();
        let layout = BlobLayout::ListBuilder {
            length: 0,
            creator,
            buffered_items: Vec::new(),
        };
        self.insert_blob(id, layout, 0, 0)
    }

    /// Returns the blob id of `list`, if it is a list under construction that `run` created.
    fn find_list_builder(&self, list: &Value, run: Ticket) -> Option<u64> {
        let Value::Held(id) = *list else { return None };
        match self.get_blob(id).ok()?.layout {
            BlobLayout::ListBuilder { creator, .. } if creator == run => Some(id),
            _ => None,
        }
    }

    /// Sets the item at `index` of `list`, which `run` must have created.
    pub fn put_item(&mut self, run: Ticket, list: &Value, index: u64, item: &Value) -> Result<(), Fault> {
        let Some(blob_id) = self.find_list_builder(list, run) else {
            return Err(Fault::new(
                "plugin.misuse",
                "only the activity that created a list can put items in that list",
            ));
        };
        let item = self.read_json(item)?;
        wend_sdk::raw::rules::check_list_item(index, self.get_blob(blob_id)?.size, item.len())?;
        let mut full_chunk = None;
        self.update_blob(blob_id, |blob| {
            let BlobLayout::ListBuilder {
                length, buffered_items, ..
            } = &mut blob.layout
            else {
                return;
            };
            blob.size += item.len() + 1;
            *length = (*length).max(index + 1);
            buffered_items.push((index, item));
            let buffered_size: usize = buffered_items.iter().map(|(_, item)| item.len()).sum();
            if buffered_items.len() as u64 >= CHUNK_LENGTH || buffered_size > INLINE_SIZE {
                full_chunk = Some((blob.chunk_count, std::mem::take(buffered_items)));
                blob.chunk_count += 1;
            }
        });
        if let Some((index, items)) = full_chunk {
            self.data.put_record(DataKey::Chunk { blob_id, index }, &items);
        }
        self.instance.blob_cache.objects.remove(&blob_id);
        Ok(())
    }

    /// Returns an immutable copy of `value` if it is a list that `run` has been constructing, and otherwise `value`.
    pub fn freeze_list(&mut self, run: Ticket, value: Value) -> Result<Value, Fault> {
        if self.find_list_builder(&value, run).is_none() {
            return Ok(value);
        }
        let json = self.read_json(&value)?;
        self.store_value(Value::Inline(json))
    }

    /// Adds `delta` to the number of references to `value` from outside the tree.
    pub fn adjust_pin_count(&mut self, value: &Value, delta: i32) {
        if let Value::Held(id) = value {
            self.update_blob(*id, |blob| blob.pin_count = blob.pin_count.saturating_add_signed(delta));
        }
    }

    /// Deletes unreferenced blobs. A sweep visits every node, so a large tree is swept only when enough blob data has
    /// been created to amortize the cost.
    pub fn sweep_blobs(&mut self) {
        let Instance {
            header,
            tree,
            blob_cache,
            ..
        } = &mut *self.instance;
        if tree.blobs.is_empty() || tree.len() > SWEPT_NODES_PER_KIB * (1 + header.unswept_kib) {
            return;
        }
        header.unswept_kib = 0;
        let mut unreferenced = tree.blobs.clone();
        unreferenced.retain(|&id| {
            let is_unpinned = matches!(tree.get_node(id), Some(NodeKind::Blob(blob)) if blob.pin_count == 0);
            is_unpinned && header.input != Value::Held(id.0)
        });
        for (_, node) in tree.iter() {
            node.kind.visit_blob_ids(|id| {
                unreferenced.remove(&Ticket(id));
            });
        }
        for Ticket(blob_id) in unreferenced {
            let Some(NodeKind::Blob(blob)) = tree.remove_node(Ticket(blob_id)).map(|node| node.kind) else {
                continue;
            };
            for index in 0..blob.chunk_count {
                self.data.discard_record(DataKey::Chunk { blob_id, index });
            }
            blob_cache.objects.remove(&blob_id);
            blob_cache.chunks.remove(&blob_id);
            header.credentials.remove_blob(blob_id);
        }
    }
}
