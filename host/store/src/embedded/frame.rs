//! The encoding of one commit in the log.
//!
//! A frame is a checksum (4 bytes), the payload's length (8), the commit's number (8), and the payload, which is a
//! sequence of changes. A change is the key's length (1), the key, the value's length plus one or 0 for a deletion (4),
//! and the value. All integers are little-endian.

use super::error::OperationError;
use crate::store::{Batch, KEY_LENGTH};

const CHECKSUM_SIZE: usize = 4;
const COMMIT_NUMBER_OFFSET: usize = 12;
const HEADER_SIZE: usize = 20;

/// A frame whose checksum is valid.
pub struct Frame<'a> {
    pub commit_number: u64,
    payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Parses the frame at the start of `bytes`. Returns `None` if it is truncated or fails its checksum.
    fn parse(bytes: &'a [u8], salt: u32) -> Option<Self> {
        let (checksum, rest) = bytes.split_first_chunk()?;
        let (payload_length, rest) = rest.split_first_chunk()?;
        let (commit_number, rest) = rest.split_first_chunk()?;
        let payload_length = usize::try_from(u64::from_le_bytes(*payload_length)).ok()?;
        let frame = Self {
            commit_number: u64::from_le_bytes(*commit_number),
            payload: rest.get(..payload_length)?,
        };
        let actual_checksum = compute_checksum(salt, &bytes[CHECKSUM_SIZE..frame.get_encoded_size()]);
        (actual_checksum == u32::from_le_bytes(*checksum)).then_some(frame)
    }

    pub fn get_encoded_size(&self) -> usize {
        HEADER_SIZE + self.payload.len()
    }

    /// Inserts the frame's changes into `batch`. Returns `None` if the payload is malformed.
    pub fn decode_changes(&self, batch: &mut Batch) -> Option<()> {
        let mut remaining = self.payload;
        while let Some((&key_length, rest)) = remaining.split_first() {
            let (key, rest) = rest.split_at_checked(key_length.into())?;
            let (length_field, rest) = rest.split_first_chunk()?;
            let value_length = (u32::from_le_bytes(*length_field) as usize).checked_sub(1);
            let (value, rest) = rest.split_at_checked(value_length.unwrap_or(0))?;
            batch.insert(key.to_vec(), value_length.map(|_| value.to_vec()));
            remaining = rest;
        }
        Some(())
    }
}

/// Returns the valid, consecutively numbered frames at the start of `file_contents`.
pub fn parse_frames(file_contents: &[u8], salt: u32) -> Vec<Frame<'_>> {
    let mut frames: Vec<Frame> = Vec::new();
    let mut remaining = file_contents;
    while let Some(frame) = Frame::parse(remaining, salt) {
        if let Some(previous) = frames.last()
            && previous.commit_number.checked_add(1) != Some(frame.commit_number)
        {
            break;
        }
        remaining = &remaining[frame.get_encoded_size()..];
        frames.push(frame);
    }
    frames
}

/// Replaces the contents of `buffer` with the frame of `batch`.
pub fn encode_frame(buffer: &mut Vec<u8>, batch: &Batch, commit_number: u64, salt: u32) -> Result<(), OperationError> {
    buffer.clear();
    buffer.resize(HEADER_SIZE, 0);
    for (key, value) in batch {
        if key.len() > KEY_LENGTH {
            return Err(OperationError::KeyTooLong(key.len()));
        }
        let length_field = match value {
            Some(value) => u32::try_from(value.len() + 1).map_err(|_| OperationError::ValueTooLong(value.len()))?,
            None => 0,
        };
        buffer.push(key.len() as u8);
        buffer.extend_from_slice(key);
        buffer.extend_from_slice(&length_field.to_le_bytes());
        buffer.extend_from_slice(value.as_deref().unwrap_or_default());
    }
    let payload_length = (buffer.len() - HEADER_SIZE) as u64;
    buffer[CHECKSUM_SIZE..COMMIT_NUMBER_OFFSET].copy_from_slice(&payload_length.to_le_bytes());
    buffer[COMMIT_NUMBER_OFFSET..HEADER_SIZE].copy_from_slice(&commit_number.to_le_bytes());
    let checksum = compute_checksum(salt, &buffer[CHECKSUM_SIZE..]);
    buffer[..CHECKSUM_SIZE].copy_from_slice(&checksum.to_le_bytes());
    Ok(())
}

/// Returns the CRC-32 of `bytes`, with `initial_value` as its initial state.
pub fn compute_checksum(initial_value: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(initial_value);
    hasher.update(bytes);
    hasher.finalize()
}
