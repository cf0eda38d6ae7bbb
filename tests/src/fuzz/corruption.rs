//! Corrupts the content of a file.

use super::choices::Choices;

/// A change to a byte string. Each offset is reduced modulo the length of the bytes before their trailing zeros.
#[derive(Debug)]
pub enum Corruption {
    FlipBit {
        offset: usize,
        bit_index: u8,
    },
    Truncate {
        offset: usize,
    },
    Zero {
        offset: usize,
        length: usize,
    },
    Overwrite {
        offset: usize,
        bytes: Vec<u8>,
    },
    Insert {
        offset: usize,
        bytes: Vec<u8>,
    },
    Delete {
        offset: usize,
        length: usize,
    },
    /// A misdirected write, which can put a valid frame at the wrong offset.
    Copy {
        source_offset: usize,
        offset: usize,
        length: usize,
    },
}

impl Corruption {
    pub fn generate_list(choices: &mut Choices) -> Vec<Self> {
        (0..choices.choose_integer(1..=3))
            .map(|_| Self::generate_corruption(choices))
            .collect()
    }

    fn generate_corruption(choices: &mut Choices) -> Self {
        let offset = choices.choose_integer(0..=0xff_ffff);
        match choices.choose_integer(0..=6) {
            0 => Self::FlipBit {
                offset,
                bit_index: choices.choose_integer(0..=7),
            },
            1 => Self::Truncate { offset },
            2 => Self::Zero {
                offset,
                length: choices.choose_integer(1..=4096),
            },
            3 => Self::Overwrite {
                offset,
                bytes: choices.choose_bytes(16).into(),
            },
            4 => Self::Insert {
                offset,
                bytes: choices.choose_bytes(16).into(),
            },
            5 => Self::Delete {
                offset,
                length: choices.choose_integer(1..=4096),
            },
            _ => Self::Copy {
                source_offset: choices.choose_integer(0..=0xff_ffff),
                offset,
                length: choices.choose_integer(1..=4096),
            },
        }
    }

    pub fn apply_to_content(&self, content: &mut Vec<u8>) {
        // Most of a log or a sled file is preallocated zeros, whose corruption has no effect.
        let Some(last_nonzero_index) = content.iter().rposition(|&byte| byte != 0) else {
            return;
        };
        let content_length = content.len();
        let to_range = |offset: usize, length: usize| {
            let start = offset % (last_nonzero_index + 1);
            start..content_length.min(start + length)
        };
        match *self {
            Self::FlipBit { offset, bit_index } => content[to_range(offset, 1).start] ^= 1 << bit_index,
            Self::Truncate { offset } => content.truncate(to_range(offset, 0).start),
            Self::Zero { offset, length } => content[to_range(offset, length)].fill(0),
            Self::Overwrite { offset, ref bytes } => _ = content.splice(to_range(offset, bytes.len()), bytes.clone()),
            Self::Insert { offset, ref bytes } => _ = content.splice(to_range(offset, 0), bytes.clone()),
            Self::Delete { offset, length } => _ = content.drain(to_range(offset, length)),
            Self::Copy {
                source_offset,
                offset,
                length,
            } => {
                let bytes = content[to_range(source_offset, length)].to_vec();
                content.splice(to_range(offset, bytes.len()), bytes);
            }
        }
    }
}
