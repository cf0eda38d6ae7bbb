//! Keys, transactions, locks and group commit, on top of a store.

mod cluster_locks;
mod commit_handle;
mod committed_store;
mod consistent_scan;
mod group_commit;
mod indexes;
mod key;
mod key_range;
#[cfg(test)]
mod key_tests;
mod lock_key;
mod lock_set;
mod lock_table;
mod manager;
#[cfg(test)]
mod model_check;
mod read_rows;
mod store_format;
mod sync;
mod transaction;
mod write_buffer;

pub(crate) use commit_handle::CommitHandle;
pub(crate) use committed_store::{CommittedStore, run_blocking_io};
pub(crate) use indexes::{IndexUpdate, IndexedFields, read_call_tree, read_instance_counts};
pub(crate) use key::{KeyKind, StoreKey, TimerTarget, decode_key_name, decode_key_number, report_malformed_key};
pub(crate) use key_range::KeyRange;
pub(crate) use lock_key::LockKey;
pub(crate) use manager::TransactionManager;
pub(crate) use read_rows::{ReadRows, StoreReader, read_outbox};
pub(crate) use store_format::{StoreFormat, upgrade_store};
pub(crate) use transaction::Transaction;
