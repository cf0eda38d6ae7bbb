//! The client commands and their dispatch.

use super::commands::bulk::{BulkAction, TargetArgs};
use super::commands::{
    admin, deploy, events, history, list, migrate, records, schedules, show, signals, start, triggers, workflows,
};
use crate::exit::ExitStatus;
use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Deploy workflows and plugins to a server.
    Deploy(deploy::DeployArgs),
    /// Remove a workflow or an uploaded plugin. Instances that use it continue.
    Undeploy(deploy::UndeployArgs),
    /// List the deployed workflows.
    Workflows(workflows::WorkflowsArgs),
    /// Start an instance, and print its id.
    Start(start::StartArgs),
    /// Send a message to an instance.
    Send(start::SendArgs),
    /// Show an instance's status, live steps and pending waits.
    Show(show::ShowArgs),
    /// List instances, newest first.
    List(list::ListArgs),
    /// Print an instance's history.
    History(history::HistoryArgs),
    /// Cancel instances, and run their clean-up steps.
    Cancel(TargetArgs),
    /// End instances immediately, without running their clean-up steps.
    Terminate(signals::ReasonArgs),
    /// Suspend instances until they are resumed.
    Suspend(signals::ReasonArgs),
    /// Resume suspended instances.
    Resume(TargetArgs),
    /// Retry the faulted steps of instances.
    Retry(signals::RetryArgs),
    /// Complete a faulted step of each instance with a specified result.
    Skip(signals::SkipArgs),
    /// Migrate live instances to a newer workflow or plugin version, matching steps by id.
    Migrate(migrate::MigrateArgs),
    /// Preview and manage schedules.
    #[command(subcommand)]
    Schedule(schedules::ScheduleCommand),
    /// Manage triggers.
    #[command(subcommand)]
    Trigger(triggers::TriggerCommand),
    /// Dispatch an event to the triggers, and print the ids of the started instances.
    Emit(events::EmitArgs),
    /// Read and write shared records.
    #[command(subcommand)]
    Record(records::RecordCommand),
    /// Delete expired instances, and unused versions of workflows and plugins.
    Gc(admin::GcArgs),
    /// Write a backup of a running server's store to a file.
    Backup(admin::BackupArgs),
}

pub fn run_command(command: Command) -> Result<ExitStatus> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(dispatch_command(command))
}

async fn dispatch_command(command: Command) -> Result<ExitStatus> {
    match command {
        // These commands can report a failure without returning an error.
        Command::Deploy(args) => return deploy::deploy_files(args).await,
        Command::Start(args) => return start::start_instance(args).await,
        Command::Send(args) => return start::send_message(args).await,
        Command::Cancel(targets) => return signals::send_signal(&targets, BulkAction::Cancel, None).await,
        Command::Resume(targets) => return signals::send_signal(&targets, BulkAction::Resume, None).await,
        Command::Terminate(args) => return signals::send_signal_with_reason(args, BulkAction::Terminate).await,
        Command::Suspend(args) => return signals::send_signal_with_reason(args, BulkAction::Suspend).await,
        Command::Retry(args) => return signals::retry_steps(args).await,
        Command::Skip(args) => return signals::skip_steps(args).await,
        Command::Migrate(args) => return migrate::migrate_instances(args).await,

        Command::Undeploy(args) => deploy::remove_deployment(args).await?,
        Command::Workflows(args) => workflows::list_workflows(args).await?,
        Command::Show(args) => show::show_instance(args).await?,
        Command::List(args) => list::list_instances(args).await?,
        Command::History(args) => history::print_history(args).await?,
        Command::Schedule(command) => schedules::run_command(command).await?,
        Command::Trigger(command) => triggers::run_command(command).await?,
        Command::Emit(args) => events::emit_event(args).await?,
        Command::Record(command) => records::run_command(command).await?,
        Command::Gc(args) => admin::collect_garbage(args).await?,
        Command::Backup(args) => admin::download_backup(args).await?,
    }
    Ok(ExitStatus::Success)
}
