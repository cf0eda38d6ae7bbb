//! The backup format, through `Host::backup` and [`restore`].

use super::choices::Choices;
use super::corruption::Corruption;
use super::library::LIBRARY;
use super::store::{generate_batch, read_rows};
use std::sync::Arc;
use wend_host::{Host, Manual, MemoryStore, Store, restore};

/// Checks that:
/// - a backup restores exactly the rows of its store;
/// - a corrupt backup is rejected, unless it only has extra bytes after its end;
/// - a rejected backup leaves a store that is empty or that no host starts on, and that another restore can fill.
pub fn check_backup(input: &[u8]) {
    let mut choices = Choices::new(input);
    let corruptions = Corruption::generate_list(&mut choices);

    let source_store = Arc::new(MemoryStore::default());
    let host = start_host(&source_store).unwrap();
    // The generated keys use none of the runtime's prefixes, so the host does not decode their rows.
    source_store.commit(&generate_batch(&mut choices)).unwrap();
    let backup = host.with(async |host| host.backup(Vec::new()).await).unwrap();
    let expected_rows = read_rows(&source_store).unwrap();

    let mut corrupt_backup = backup.clone();
    for corruption in &corruptions {
        corruption.apply_to_content(&mut corrupt_backup);
    }
    let restored_store = Arc::new(MemoryStore::default());
    let result = restore(&restored_store, &corrupt_backup[..]);
    assert_eq!(
        result.is_ok(),
        corrupt_backup.starts_with(&backup),
        "{result:?} after {corruptions:?}"
    );
    if result.is_err() {
        if !read_rows(&restored_store).unwrap().is_empty() {
            let started_host = start_host(&restored_store);
            assert!(
                started_host.is_err(),
                "a host started on a partial restore, after {corruptions:?}"
            );
        }
        restore(&restored_store, &backup[..]).unwrap();
    }
    assert!(
        read_rows(&restored_store).unwrap() == expected_rows,
        "incorrect rows after {corruptions:?}"
    );
}

fn start_host(store: &Arc<MemoryStore>) -> wend_host::Result<Manual> {
    Host::builder().with_library(LIBRARY.clone()).manual(store.clone())
}
