//! The workflow files of watched directories.
//!
//! The store records the source that each workflow's file last had. A file is deployed only when its source differs
//! from that, so a restart, another host or a `touch` does not revert a later `deploy` or `undeploy`.

use crate::catalog::{Catalog, Workflow};
use crate::model::Result;
use crate::storage::{KeyKind, ReadRows, StoreKey, Transaction};
use serde::{Deserialize, Serialize};
use std::path::Path;
use wend_engine::Digest;
use wend_engine::codec;

/// The watched file that last defined a workflow.
#[derive(PartialEq, Serialize, Deserialize)]
struct WatchedFile {
    path: String,
    source_digest: Digest,
    /// The file has been deleted since. Adding it again deploys a workflow that has been undeployed.
    is_deleted: bool,
}

wend_engine::record!(WatchedFile);

/// Records that the file at `path` defines `workflow`, and returns whether `workflow` must be deployed.
pub fn record_watched_file(transaction: &mut Transaction, path: &Path, workflow: &Workflow) -> Result<bool> {
    let name = &workflow.definition.name;
    let file = WatchedFile {
        path: path.display().to_string(),
        source_digest: Digest::of(workflow.definition.report.source.as_bytes()),
        is_deleted: false,
    };
    let previous: Option<WatchedFile> = transaction.read_record(StoreKey::WatchedFile(name))?;
    if previous.as_ref() != Some(&file) {
        transaction.put_record(StoreKey::WatchedFile(name), &file);
    }
    Ok(match previous {
        None => !has_stored_version(transaction, workflow)?,
        Some(previous) if previous.source_digest != file.source_digest => true,
        Some(previous) => previous.is_deleted && Catalog::read_versions(transaction, name)?.is_empty(),
    })
}

/// Records the deletion of each watched file whose path satisfies `is_deleted`.
pub fn mark_deleted_files(transaction: &mut Transaction, is_deleted: impl Fn(&Path) -> bool) -> Result<()> {
    for (key, row) in transaction.scan_rows(&KeyKind::WatchedFile.to_scan())? {
        let mut file: WatchedFile = codec::decode_record(&row)?;
        if !file.is_deleted && is_deleted(file.path.as_ref()) {
            file.is_deleted = true;
            transaction.put_record(key, &file);
        }
    }
    Ok(())
}

/// Whether a stored version has the source of `workflow`. Release 0.1.0 recorded no [`WatchedFile`], so this is the
/// only evidence that its file is unchanged.
fn has_stored_version(transaction: &Transaction, workflow: &Workflow) -> Result<bool> {
    for version in Catalog::read_versions(transaction, &workflow.definition.name)?
        .iter()
        .rev()
    {
        if Catalog::read_definition(transaction, version.digest)?.source == workflow.definition.report.source {
            return Ok(true);
        }
    }
    Ok(false)
}
