//! A block: rows with adjacent keys, compressed with LZ4 into one sled value.
//!
//! A row is the key's length (1 byte), the key, the value's length (2) and the value. For a chunked value, the length
//! is `CHUNKED_MARKER`, and is followed by the value's checksum (4) and length (4). All integers are little-endian.

use super::database::MAX_VALUE_BYTES;

/// The maximum uncompressed size of a block. The margin is for LZ4's overhead on incompressible rows.
pub const MAX_BLOCK_BYTES: usize = MAX_VALUE_BYTES - 64;
/// The maximum size of a value that is stored in its row.
pub const MAX_INLINE_BYTES: usize = 2048;
const CHUNKED_MARKER: u16 = u16::MAX;
/// The size of a row's two length fields.
const ROW_HEADER_BYTES: usize = 3;
const CHUNK_REFERENCE_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub enum StoredValue<'a> {
    Inline(&'a [u8]),
    /// The value is stored in separate chunks.
    Chunked {
        checksum: u32,
        length: u32,
    },
}

#[derive(Clone, Copy)]
pub struct BlockRow<'a> {
    pub key: &'a [u8],
    pub value: StoredValue<'a>,
}

pub struct CompressedBlock<'a> {
    pub first_key: &'a [u8],
    pub bytes: Vec<u8>,
}

impl<'a> BlockRow<'a> {
    /// Decodes the row at the start of `bytes`. Returns `None` if it is truncated.
    fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (&key_length, rest) = bytes.split_first()?;
        let (key, rest) = rest.split_at_checked(key_length.into())?;
        let (length_field, rest) = rest.split_first_chunk()?;
        let value = match u16::from_le_bytes(*length_field) {
            CHUNKED_MARKER => {
                let (checksum, rest) = rest.split_first_chunk()?;
                StoredValue::Chunked {
                    checksum: u32::from_le_bytes(*checksum),
                    length: u32::from_le_bytes(*rest.first_chunk()?),
                }
            }
            value_length => StoredValue::Inline(rest.get(..value_length.into())?),
        };
        Some(Self { key, value })
    }

    pub fn encode_into(self, encoded_rows: &mut Vec<u8>) {
        encoded_rows.push(self.key.len() as u8);
        encoded_rows.extend_from_slice(self.key);
        match self.value {
            StoredValue::Inline(value) => {
                encoded_rows.extend_from_slice(&(value.len() as u16).to_le_bytes());
                encoded_rows.extend_from_slice(value);
            }
            StoredValue::Chunked { checksum, length } => {
                encoded_rows.extend_from_slice(&CHUNKED_MARKER.to_le_bytes());
                encoded_rows.extend_from_slice(&checksum.to_le_bytes());
                encoded_rows.extend_from_slice(&length.to_le_bytes());
            }
        }
    }

    fn get_encoded_size(self) -> usize {
        let value_size = match self.value {
            StoredValue::Inline(value) => value.len(),
            StoredValue::Chunked { .. } => CHUNK_REFERENCE_BYTES,
        };
        ROW_HEADER_BYTES + self.key.len() + value_size
    }
}

pub fn decompress_block(compressed: &[u8]) -> Option<Vec<u8>> {
    lz4_flex::block::decompress(compressed, MAX_BLOCK_BYTES).ok()
}

/// Iterates over `encoded_rows` in key order.
pub fn decode_rows(mut encoded_rows: &[u8]) -> impl Iterator<Item = BlockRow<'_>> {
    std::iter::from_fn(move || {
        let row = BlockRow::decode(encoded_rows)?;
        encoded_rows = &encoded_rows[row.get_encoded_size()..];
        Some(row)
    })
}

/// Splits `encoded_rows` into blocks of similar size, and compresses each.
pub fn split_into_blocks(mut encoded_rows: &[u8]) -> impl Iterator<Item = CompressedBlock<'_>> {
    std::iter::from_fn(move || {
        let first_key = BlockRow::decode(encoded_rows)?.key;
        let block_count = encoded_rows.len().div_ceil(MAX_BLOCK_BYTES);
        let target_size = encoded_rows.len() / block_count;
        let mut block_size = 0;
        for row in decode_rows(encoded_rows) {
            if block_size >= target_size || block_size + row.get_encoded_size() > MAX_BLOCK_BYTES {
                break;
            }
            block_size += row.get_encoded_size();
        }
        let bytes = lz4_flex::block::compress(encoded_rows.split_off(..block_size)?);
        Some(CompressedBlock { first_key, bytes })
    })
}
