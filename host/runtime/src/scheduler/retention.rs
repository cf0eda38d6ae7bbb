//! Deleting the instances that ended longer ago than the retention period.

use crate::context::RuntimeContext;
use crate::instance::{Command, Reply};
use crate::model::Result;
use crate::storage::{KeyRange, ReadRows, StoreKey, decode_key_name, read_instance_counts};
use futures_util::future::join_all;
use std::sync::Arc;
use wend_sdk::Timestamp;

/// The instances that are purged concurrently.
const INSTANCES_PER_PAGE: usize = 128;

/// Passes a [`Command::Purge`] for each expired instance to `execute_command`, and returns how many succeeded.
pub async fn purge_expired_instances<F>(
    runtime: &RuntimeContext,
    execute_command: impl Fn(Arc<str>, Command) -> F,
) -> Result<u64>
where
    F: Future<Output = Result<Reply>>,
{
    let rows = &runtime.transactions.committed;
    let cutoff = Timestamp(
        runtime
            .now()
            .0
            .saturating_sub_unsigned(runtime.config.retention.as_micros()),
    );
    let mut purged_count = 0;
    for (group, status) in read_instance_counts(rows)?
        .into_keys()
        .filter(|(_, status)| status.is_final())
    {
        let mut scan = KeyRange::StatusOfWorkflow(status, &group)
            .to_scan()
            .limit(INSTANCES_PER_PAGE);
        scan.to = StoreKey::for_status_index(status, &group, Timestamp(cutoff.0.saturating_add(1)), "").encode();
        loop {
            // Most groups have no expired instance, and so would never yield to tokio.
            tokio::task::coop::consume_budget().await;
            let page = rows.scan_rows(&scan)?;
            let Some((last_key, _)) = page.last() else { break };
            scan = scan.after(last_key);
            let mut commands = Vec::new();
            for (key, _) in &page {
                commands.push(execute_command(decode_key_name(key)?.into(), Command::Purge(cutoff)));
            }
            purged_count += join_all(commands).await.iter().flatten().count() as u64;
        }
    }
    Ok(purged_count)
}
