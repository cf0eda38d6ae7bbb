//! Writing a backup while the host runs.
//!
//! A backup is a header line, then frames, then a frame length of zero and the BLAKE3 hash of all preceding bytes. A
//! frame is its length (4 bytes, little-endian) and a sequence of changes. A change is the length of its header
//! (2 bytes), the header with the key and the value's length, and the value.
//!
//! Rows are read a page at a time, and the writes that happen meanwhile are inserted between the pages. So the backup
//! equals the store at its end.

use crate::context::RuntimeContext;
use crate::model::{Error, Result};
use crate::storage::CommitHandle;
use std::io::Write;
use wend_engine::codec;
use wend_store::Scan;

pub(super) const FORMAT_HEADER: &[u8] = b"Wend backup 1\n";
/// A frame ends with the change that takes it past this size.
pub(super) const MAX_FRAME_BYTES: usize = 4 << 20;
const MAX_ROWS_PER_PAGE: usize = 256;

/// A backup that lacks its trailer.
pub struct BackupWriter<W> {
    output: W,
    hasher: blake3::Hasher,
}

impl<W: Write> BackupWriter<W> {
    fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.output.write_all(bytes).map_err(wrap_write_error)
    }

    fn write_frame(&mut self, frame: &[u8]) -> Result<()> {
        self.write_bytes(&(frame.len() as u32).to_le_bytes())?;
        self.write_bytes(frame)
    }

    /// Writes `changes`, in which a value of `None` is a deletion.
    fn write_changes(&mut self, changes: impl IntoIterator<Item = (Vec<u8>, Option<Vec<u8>>)>) -> Result<()> {
        let mut frame = Vec::new();
        for (key, value) in changes {
            let header = codec::encode_record(&(key, value.as_ref().map(Vec::len)));
            frame.extend((header.len() as u16).to_le_bytes());
            frame.extend(header);
            frame.extend(value.unwrap_or_default());
            if frame.len() >= MAX_FRAME_BYTES {
                self.write_frame(&std::mem::take(&mut frame))?;
            }
        }
        if !frame.is_empty() {
            self.write_frame(&frame)?;
        }
        Ok(())
    }

    /// Writes the trailer, and returns the flushed output.
    pub fn write_trailer(mut self) -> Result<W> {
        self.write_frame(&[])?;
        let hash = self.hasher.finalize();
        self.write_bytes(hash.as_bytes())?;
        self.output.flush().map_err(wrap_write_error)?;
        Ok(self.output)
    }
}

fn wrap_write_error(error: std::io::Error) -> Error {
    Error::Io {
        operation: "write the backup",
        cause: error.into(),
    }
}

/// Writes every row to `output`. Call [`BackupWriter::write_trailer`] only once the returned commit is durable.
pub fn write_backup_rows<W: Write>(runtime: &RuntimeContext, output: W) -> Result<(BackupWriter<W>, CommitHandle)> {
    let source = runtime.transactions.begin_consistent_scan()?;
    let mut writer = BackupWriter {
        output,
        hasher: blake3::Hasher::new(),
    };
    writer.write_bytes(FORMAT_HEADER)?;
    let mut scan = Scan::prefix(&[]).limit(1);
    loop {
        let rows = source.scan_rows(&scan)?;
        let page_bytes: usize = rows.iter().map(|(_, value)| value.len()).sum();
        let last_key = rows.last().map(|(key, _)| key.clone());
        writer.write_changes(rows.into_iter().map(|(key, value)| (key, Some(value))))?;
        writer.write_changes(source.drain_writes())?;
        let Some(last_key) = last_key else { break };
        // Adjacent rows have similar sizes, so this keeps a page of large rows short.
        let row_limit = if page_bytes > MAX_FRAME_BYTES {
            1
        } else {
            MAX_ROWS_PER_PAGE.min(scan.limit * 2)
        };
        scan = scan.after(&last_key).limit(row_limit);
    }
    // The commit of an empty transaction covers every write that precedes it.
    let ((), commit) = runtime.transactions.run_transaction(|_| Ok(()))?;
    Ok((writer, commit))
}
