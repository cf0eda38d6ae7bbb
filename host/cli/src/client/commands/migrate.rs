//! `wend migrate`.

use super::bulk::{BulkAction, TargetArgs, apply_action};
use crate::exit::ExitStatus;
use crate::terminal::print_line;
use anyhow::Result;
use wend_host::json;
use wend_server::responses::MigratedInstance;

#[derive(clap::Args)]
pub struct MigrateArgs {
    /// The target version, from `wend workflows NAME`. The default is the latest, with the latest plugins.
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// Report whether the instances can be migrated, without changing them.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    targets: TargetArgs,
}

/// Checks every target with a dry run, and migrates the targets only if none is rejected.
pub async fn migrate_instances(args: MigrateArgs) -> Result<ExitStatus> {
    let client = args.targets.connection.create_client()?;
    let ids = args.targets.resolve_ids(&client, BulkAction::Migrate).await?;
    let send_requests = async |body| {
        let is_moved = |response: MigratedInstance| response.moved;
        apply_action(&client, &ids, BulkAction::Migrate, Some(&body), is_moved).await
    };
    let mut result = send_requests(json!({"version": args.to, "dry_run": true})).await?;
    let should_apply = !args.dry_run && result.rejected_count == 0;
    if should_apply {
        result = send_requests(json!({"version": args.to, "dry_run": false})).await?;
    }

    let moved_count = result.accepted.iter().filter(|is_moved| **is_moved).count();
    let unchanged_count = result.accepted.len() - moved_count;
    let other_counts = format!("{unchanged_count} up to date, {} rejected", result.rejected_count);
    if should_apply {
        print_line(format_args!("{moved_count} migrated, {other_counts}"))?;
    } else {
        print_line(format_args!(
            "{moved_count} can be migrated, {other_counts}; nothing was changed"
        ))?;
    }
    Ok(result.exit_status)
}
