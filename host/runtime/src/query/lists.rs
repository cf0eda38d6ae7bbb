//! Lists of instances, from the indexes.

use super::page::{Page, clamp_page_size};
use super::reader::Reader;
use crate::instance::summarize_instance;
use crate::model::{
    Error, InstanceInfo, InvalidRequest, MAX_ID_BYTES, Result, Status, decode_instance_row, get_index_group,
    is_storable_name,
};
use crate::storage::{KeyRange, ReadRows, StoreKey, decode_key_name, read_instance_counts, report_malformed_key};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wend_sdk::Timestamp;

/// The rows that one page of a search by id may examine.
const MAX_EXAMINED_ROWS: usize = 2_000;
/// The fewest rows that one scan of a search by id reads.
const MIN_SCAN_ROWS: usize = 64;

/// Which instances to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Filter {
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// A prefix of the instances' ids. If it is set, the list is ordered by id.
    pub prefix: Option<String>,
}

impl Filter {
    fn matches_instance(&self, info: &InstanceInfo) -> bool {
        let matches_workflow = |name: &String| **name == *info.workflow || name == get_index_group(&info.workflow);
        self.workflow.as_ref().is_none_or(matches_workflow) && self.status.is_none_or(|status| status == info.status)
    }

    /// Whether the part of the status index for `group` and `status` may contain a matching instance.
    fn matches_index(&self, group: &str, status: Status) -> bool {
        self.workflow
            .as_deref()
            .is_none_or(|name| get_index_group(name) == group)
            && self.status.is_none_or(|expected| expected == status)
    }
}

/// An instance's position in a list by time. The derived order is that of the status index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TimeCursor {
    time: Timestamp,
    id: String,
}

impl TimeCursor {
    fn parse(text: &str) -> Result<Self> {
        if let Some((time, id)) = text.split_once(' ')
            && let Ok(time) = time.parse()
            && is_storable_name(id)
        {
            return Ok(Self {
                time: Timestamp(time),
                id: id.into(),
            });
        }
        Err(reject_cursor(text))
    }

    fn from_key(key: &[u8]) -> Result<Self> {
        match StoreKey::decode(key)? {
            StoreKey::StatusIndex { time, id, .. } => Ok(Self { time, id: id.into() }),
            _ => Err(report_malformed_key(key)),
        }
    }

    fn to_key(&self, status: Status, group: &str) -> Vec<u8> {
        StoreKey::for_status_index(status, group, self.time, &self.id).encode()
    }

    fn to_text(&self) -> String {
        format!("{} {}", self.time.0, self.id)
    }
}

fn reject_cursor(cursor: &str) -> Error {
    let cursor = wend_engine::json::truncate_text(cursor, MAX_ID_BYTES).to_string();
    InvalidRequest::Cursor { cursor }.into()
}

impl Reader {
    /// The number of instances by workflow and status. Schedules' single steps count as `schedule.*`.
    pub fn counts(&self) -> Result<BTreeMap<(String, Status), u64>> {
        read_instance_counts(self.get_rows())
    }

    /// Up to `limit` instances, newest first: live ones by their start time, and ended ones by their end time.
    ///
    /// # Errors
    /// `after` is not the `next` of an earlier page.
    pub fn list(&self, filter: &Filter, after: Option<&str>, limit: usize) -> Result<Page<InstanceInfo>> {
        match filter.prefix.as_deref() {
            None | Some("") => self.list_instances_by_time(filter, after, clamp_page_size(limit)),
            Some(prefix) => self.list_instances_by_id(filter, prefix, after, clamp_page_size(limit)),
        }
    }

    fn list_instances_by_id(
        &self,
        filter: &Filter,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<InstanceInfo>> {
        let mut page = Page {
            items: Vec::new(),
            next: None,
        };
        if !is_storable_name(prefix) {
            return Ok(page);
        }
        let mut scan = StoreKey::Instance(prefix)
            .to_prefix_scan()
            .limit(limit.max(MIN_SCAN_ROWS));
        match after {
            Some(last_id) if is_storable_name(last_id) => scan = scan.after(&StoreKey::Instance(last_id).encode()),
            Some(cursor) => return Err(reject_cursor(cursor)),
            None => {}
        }
        let mut examined_count = 0;
        loop {
            let rows = self.get_rows().scan_rows(&scan)?;
            let Some((last_key, _)) = rows.last() else {
                return Ok(page);
            };
            scan = scan.after(last_key);
            for (key, row) in &rows {
                let id = decode_key_name(key)?;
                match decode_instance_row(row).and_then(|(metadata, _)| summarize_instance(&id.into(), &metadata)) {
                    Ok(info) if filter.matches_instance(&info) => page.items.push(info),
                    Ok(_) => {}
                    Err(error) => log_omission(id, &error),
                }
                examined_count += 1;
                if page.items.len() == limit || examined_count == MAX_EXAMINED_ROWS {
                    page.next = Some(id.into());
                    return Ok(page);
                }
            }
        }
    }

    fn list_instances_by_time(&self, filter: &Filter, after: Option<&str>, limit: usize) -> Result<Page<InstanceInfo>> {
        let after = after.map(TimeCursor::parse).transpose()?;
        let mut positions = self.find_newest_positions(filter, after.as_ref(), limit + 1)?;
        let has_next_page = positions.len() > limit;
        positions.truncate(limit);
        let mut items = Vec::new();
        for TimeCursor { id, .. } in &positions {
            match self
                .read_metadata(id)
                .and_then(|metadata| summarize_instance(&id.as_str().into(), &metadata))
            {
                Ok(info) if filter.matches_instance(&info) => items.push(info),
                // The instance has changed its status, or been purged, since the index was read.
                Ok(_) | Err(Error::NotFound(_)) => {}
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => log_omission(id, &error),
            }
        }
        let next = positions.last().filter(|_| has_next_page).map(TimeCursor::to_text);
        Ok(Page { items, next })
    }

    /// Merges the matching parts of the status index, and returns the `count` newest positions that follow `after`.
    fn find_newest_positions(
        &self,
        filter: &Filter,
        after: Option<&TimeCursor>,
        count: usize,
    ) -> Result<Vec<TimeCursor>> {
        let mut positions: Vec<TimeCursor> = Vec::new();
        for (group, status) in self.counts()?.into_keys() {
            if !filter.matches_index(&group, status) {
                continue;
            }
            let mut scan = KeyRange::StatusOfWorkflow(status, &group)
                .to_scan()
                .reverse()
                .limit(count);
            if let Some(after) = after {
                scan = scan.after(&after.to_key(status, &group));
            }
            if let Some(oldest) = positions.get(count - 1) {
                scan.from = oldest.to_key(status, &group);
            }
            for (key, _) in self.get_rows().scan_rows(&scan)? {
                positions.push(TimeCursor::from_key(&key)?);
            }
            positions.sort_by(|left, right| right.cmp(left));
            positions.truncate(count);
        }
        Ok(positions)
    }
}

fn log_omission(id: &str, error: &Error) {
    tracing::error!("instance {id:?} is omitted from a list: {error}");
}
