//! The commit log: two segment files that are used alternately, each overwritten from its start.
//!
//! The bytes after a segment's last frame are zeros or stale frames.

use super::error::{Corruption, convert_io_error, convert_open_error};
use super::frame::{Frame, encode_frame, parse_frames};
use crate::error::Result;
use crate::store::Batch;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const SEGMENT_FILE_NAMES: [&str; 2] = ["log-0", "log-1"];
const COUNTER_FILE_NAME: &str = "commits";
/// A segment that reaches this size is rotated, and its commits are checkpointed.
const MAX_SEGMENT_BYTES: u64 = 4 << 20;
/// The zeros written after a frame that extends the file, because an overwrite syncs twice as fast as an append.
const PREALLOCATION_BYTES: usize = 256 << 10;
const MAX_IDLE_BUFFER_BYTES: usize = 1 << 20;

pub struct Log {
    directory: PathBuf,
    segments: [File; 2],
    /// Stores `last_commit`, so that recovery can distinguish a lost commit from an unfinished one.
    counter_file: File,
    salt: u32,
    active_index: usize,
    /// The offset of the next frame in the active segment.
    write_offset: u64,
    /// The length of the active segment's file.
    allocated_bytes: u64,
    frame_buffer: Vec<u8>,
    /// The number of the last commit.
    pub last_commit: u64,
}

/// The merged changes of a segment's commits that are newer than the last checkpoint.
pub struct RecoveredCommits {
    pub changes: Batch,
    /// The number of the last commit that is in `changes` or precedes them.
    pub last_commit: u64,
}

/// The result of [`Log::open`].
pub struct RecoveredLog {
    pub log: Log,
    /// The commits of the inactive segment, if their checkpoint did not finish.
    pub unfinished_checkpoint: Option<RecoveredCommits>,
    /// The merged changes of the active segment.
    pub active_changes: Batch,
}

/// An open file and its contents at the time of opening.
struct LoadedFile {
    file: File,
    contents: Vec<u8>,
}

/// Creates the files of an empty log in `directory`.
pub fn create_log_files(directory: &Path) -> Result<()> {
    for name in SEGMENT_FILE_NAMES {
        std::fs::write(directory.join(name), []).map_err(convert_io_error(directory))?;
    }
    std::fs::write(directory.join(COUNTER_FILE_NAME), encode_counter(0)).map_err(convert_io_error(directory))
}

impl Log {
    /// Opens the log in `directory`, and recovers the commits after number `checkpointed_commit`.
    pub fn open(directory: &Path, salt: u32, checkpointed_commit: u64) -> Result<RecoveredLog> {
        let segments = [
            load_file(&directory.join(SEGMENT_FILE_NAMES[0]))?,
            load_file(&directory.join(SEGMENT_FILE_NAMES[1]))?,
        ];
        let counter_path = directory.join(COUNTER_FILE_NAME);
        let counter = load_file(&counter_path)?;

        let frames = segments.each_ref().map(|segment| parse_frames(&segment.contents, salt));
        let get_newest_commit = |index: usize| frames[index].last().map(|frame| frame.commit_number);
        let active_index = usize::from(get_newest_commit(1) > get_newest_commit(0));
        let inactive_commits = recover_commits(&frames[1 - active_index], checkpointed_commit, checkpointed_commit)?;
        let active_commits = recover_commits(&frames[active_index], checkpointed_commit, inactive_commits.last_commit)?;
        let last_commit = active_commits.last_commit;

        let acknowledged = decode_counter(&counter.contents).ok_or(Corruption::MalformedFile(counter_path))?;
        if acknowledged > last_commit {
            let recovered = last_commit;
            return Err(Corruption::LostCommits {
                recovered,
                acknowledged,
            }
            .into());
        }
        // Recovery reads only consecutive frames, so a segment that ends before `last_commit` is overwritten.
        let write_offset: usize = if get_newest_commit(active_index) == Some(last_commit) {
            frames[active_index].iter().map(Frame::get_encoded_size).sum()
        } else {
            0
        };
        let log = Self {
            directory: directory.into(),
            allocated_bytes: segments[active_index].contents.len() as u64,
            segments: segments.map(|segment| segment.file),
            counter_file: counter.file,
            salt,
            active_index,
            write_offset: write_offset as u64,
            frame_buffer: Vec::new(),
            last_commit,
        };
        let is_checkpoint_unfinished = inactive_commits.last_commit > checkpointed_commit;
        Ok(RecoveredLog {
            log,
            unfinished_checkpoint: is_checkpoint_unfinished.then_some(inactive_commits),
            active_changes: active_commits.changes,
        })
    }

    /// Writes `batch` as the next commit, and syncs it.
    pub fn append_commit(&mut self, batch: &Batch) -> Result<()> {
        let commit_number = self.last_commit + 1;
        let buffer = &mut self.frame_buffer;
        encode_frame(buffer, batch, commit_number, self.salt)?;
        let end_offset = self.write_offset + buffer.len() as u64;
        if end_offset > self.allocated_bytes {
            buffer.resize(buffer.len() + PREALLOCATION_BYTES, 0);
            self.allocated_bytes = self.write_offset + buffer.len() as u64;
        }
        self.write_frame(commit_number)
            .map_err(convert_io_error(&self.directory))?;
        self.write_offset = end_offset;
        self.last_commit = commit_number;
        self.frame_buffer.clear();
        self.frame_buffer.shrink_to(MAX_IDLE_BUFFER_BYTES);
        Ok(())
    }

    fn write_frame(&self, commit_number: u64) -> std::io::Result<()> {
        let segment = &self.segments[self.active_index];
        segment.write_all_at(&self.frame_buffer, self.write_offset)?;
        segment.sync_data()?;
        // The counter is not synced: a stale value is still a lower bound on the acknowledged commits.
        self.counter_file.write_all_at(&encode_counter(commit_number), 0)
    }

    pub fn is_segment_full(&self) -> bool {
        self.write_offset >= MAX_SEGMENT_BYTES
    }

    /// Activates the other segment. Its commits must have been checkpointed, as they will be overwritten.
    pub fn rotate_segment(&mut self) -> Result<()> {
        self.active_index = 1 - self.active_index;
        self.write_offset = 0;
        let segment = &self.segments[self.active_index];
        self.allocated_bytes = segment.metadata().map_err(convert_io_error(&self.directory))?.len();
        if self.allocated_bytes > 2 * MAX_SEGMENT_BYTES {
            self.allocated_bytes = MAX_SEGMENT_BYTES;
            segment
                .set_len(MAX_SEGMENT_BYTES)
                .map_err(convert_io_error(&self.directory))?;
        }
        Ok(())
    }
}

fn load_file(path: &Path) -> Result<LoadedFile> {
    let mut file = match File::options().read(true).write(true).open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Corruption::MissingFile(path.into()).into()),
        Err(error) => return Err(convert_open_error(path)(error)),
    };
    let mut contents = Vec::new();
    file.read_to_end(&mut contents).map_err(convert_io_error(path))?;
    // A killed process may have written a frame without syncing it.
    file.sync_data().map_err(convert_io_error(path))?;
    Ok(LoadedFile { file, contents })
}

/// Merges the `frames` that are newer than `checkpointed_commit`. The first of them must follow `previous_commit`.
fn recover_commits(
    frames: &[Frame],
    checkpointed_commit: u64,
    previous_commit: u64,
) -> Result<RecoveredCommits, Corruption> {
    let mut recovered = RecoveredCommits {
        changes: Batch::new(),
        last_commit: previous_commit,
    };
    for frame in frames.iter().filter(|frame| frame.commit_number > checkpointed_commit) {
        if frame.commit_number - 1 != recovered.last_commit {
            return Err(Corruption::MissingCommits {
                first: recovered.last_commit.saturating_add(1),
                last: frame.commit_number - 1,
            });
        }
        frame
            .decode_changes(&mut recovered.changes)
            .ok_or(Corruption::MalformedCommit(frame.commit_number))?;
        recovered.last_commit = frame.commit_number;
    }
    Ok(recovered)
}

/// Encodes `commit_number` followed by its bitwise complement.
fn encode_counter(commit_number: u64) -> [u8; 16] {
    (u128::from(!commit_number) << 64 | u128::from(commit_number)).to_le_bytes()
}

fn decode_counter(bytes: &[u8]) -> Option<u64> {
    let commit_number = u64::from_le_bytes(*bytes.first_chunk()?);
    (bytes == encode_counter(commit_number)).then_some(commit_number)
}
