//! The only module that names bincode. A record is one version byte followed by its fields in order.
//!
//! Each record type has its own version. bincode is not self-describing, so a stored type may gain an enum variant at
//! its end, but any other change needs a higher [`Versioned::VERSION`] and a [`Record::upgrade_layout`] from each older
//! layout.

use serde::{Serialize, de::DeserializeOwned};
use std::sync::Arc;

/// Prevents a corrupt length prefix from causing an unbounded allocation.
const MAX_RECORD_SIZE: usize = 1 << 30;

/// A failure to decode a record.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the record has format version {0}, which is newer than this release of Wend reads; upgrade Wend")]
    Newer(u8),
    #[error("the record is malformed: {0}")]
    Malformed(String),
}

/// A type that is written as a record.
pub trait Versioned: Serialize {
    /// The version of the layout that this build writes.
    const VERSION: u8;
}

/// A type that is read from a record.
pub trait Record: DeserializeOwned {
    /// The version of the layout that `Deserialize` reads.
    const CURRENT_VERSION: u8;

    /// Decodes the layout of the older `version` from `fields`.
    fn upgrade_layout(version: u8, _fields: &mut Fields) -> Result<Self, Error> {
        Err(Error::Malformed(format!("format version {version} does not exist")))
    }
}

/// The undecoded remainder of a record.
pub struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    /// Decodes the next field.
    pub fn read_field<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let config = bincode::config::standard().with_limit::<MAX_RECORD_SIZE>();
        let (field, byte_count) =
            bincode::serde::decode_from_slice(self.0, config).map_err(|error| Error::Malformed(error.to_string()))?;
        self.0 = &self.0[byte_count..];
        Ok(field)
    }
}

/// Declares record types.
///
/// `record!(A, B)` declares types that are at version 1. `record!(A, version = 2, 1 => v1::A)` declares a type whose
/// older layouts convert to it with `From`.
#[macro_export]
macro_rules! record {
    ($type:ty, version = $version:literal, $($old_version:literal => $old_layout:ty),+) => {
        impl $crate::codec::Versioned for $type {
            const VERSION: u8 = $version;
        }

        impl $crate::codec::Record for $type {
            const CURRENT_VERSION: u8 = $version;

            fn upgrade_layout(version: u8, fields: &mut $crate::codec::Fields) -> Result<Self, $crate::codec::Error> {
                match version {
                    $($old_version => fields.read_field::<$old_layout>().map(Self::from),)+
                    _ => Err($crate::codec::Error::Malformed(format!("format version {version} does not exist"))),
                }
            }
        }
    };
    ($($type:ty),+) => {$(
        impl $crate::codec::Versioned for $type {
            const VERSION: u8 = 1;
        }

        impl $crate::codec::Record for $type {
            const CURRENT_VERSION: u8 = 1;
        }
    )+};
}

record!((), u64, i64, Option<u64>, Option<usize>, String, Arc<str>);

impl Versioned for str {
    const VERSION: u8 = 1;
}

impl<T: Versioned + ?Sized> Versioned for &T {
    const VERSION: u8 = T::VERSION;
}

/// A list has the version of its items.
impl<T: Versioned> Versioned for [T] {
    const VERSION: u8 = T::VERSION;
}

impl<T: Versioned> Versioned for Vec<T> {
    const VERSION: u8 = T::VERSION;
}

impl<T: Record> Record for Vec<T> {
    const CURRENT_VERSION: u8 = T::CURRENT_VERSION;

    fn upgrade_layout(version: u8, fields: &mut Fields) -> Result<Self, Error> {
        let item_count: u64 = fields.read_field()?;
        (0..item_count).map(|_| T::upgrade_layout(version, fields)).collect()
    }
}

/// A key-value pair has the version of its value. The layout of the key must never change.
impl<K: Serialize, V: Versioned> Versioned for (K, V) {
    const VERSION: u8 = V::VERSION;
}

impl<K: DeserializeOwned, V: Record> Record for (K, V) {
    const CURRENT_VERSION: u8 = V::CURRENT_VERSION;

    fn upgrade_layout(version: u8, fields: &mut Fields) -> Result<Self, Error> {
        Ok((fields.read_field()?, V::upgrade_layout(version, fields)?))
    }
}

/// Encodes `record` in its current layout.
pub fn encode_record<T: Versioned + ?Sized>(record: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    bytes.push(T::VERSION);
    bincode::serde::encode_into_std_write(record, &mut bytes, bincode::config::standard())
        .expect("stored types are plain data, and a write to a vector cannot fail");
    bytes
}

/// Decodes a record of the current or an older version.
pub fn decode_record<T: Record>(bytes: &[u8]) -> Result<T, Error> {
    let Some((&version, fields)) = bytes.split_first() else {
        return Err(Error::Malformed("the format version byte is missing".into()));
    };
    let mut fields = Fields(fields);
    match version.cmp(&T::CURRENT_VERSION) {
        std::cmp::Ordering::Equal => fields.read_field(),
        std::cmp::Ordering::Less => T::upgrade_layout(version, &mut fields),
        std::cmp::Ordering::Greater => Err(Error::Newer(version)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;
    use std::assert_matches;

    #[derive(Serialize, Deserialize)]
    struct PointV1(u8);
    record!(PointV1);

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Point(u8, u8);
    record!(Point, version = 2, 1 => PointV1);

    impl From<PointV1> for Point {
        fn from(PointV1(x): PointV1) -> Self {
            Self(x, 0)
        }
    }

    #[test]
    fn decode_upgrades_each_item_of_an_older_list() {
        let bytes = encode_record(&vec![("a", PointV1(1)), ("b", PointV1(2))]);
        let expected = [("a".to_owned(), Point(1, 0)), ("b".to_owned(), Point(2, 0))];
        assert_eq!(decode_record::<Vec<(String, Point)>>(&bytes).unwrap(), expected);
    }

    #[test]
    fn decode_rejects_newer_and_nonexistent_versions() {
        assert_matches!(
            decode_record::<PointV1>(&encode_record(&Point(1, 2))).err(),
            Some(Error::Newer(2))
        );
        assert_matches!(decode_record::<Point>(&[0, 1]), Err(Error::Malformed(_)));
        assert_matches!(decode_record::<Point>(&[]), Err(Error::Malformed(_)));
    }
}
