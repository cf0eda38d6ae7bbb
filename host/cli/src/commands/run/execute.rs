//! Executes the instance with the system clock or with a virtual clock.

use super::args::RunArgs;
use super::outcome::{format_resume_command, report_outcome};
use super::progress::{HistoryFilter, ProgressReporter};
use super::request::RunRequest;
use super::stop_condition::{has_stopped, is_blocked};
use crate::exit::ExitStatus;
use crate::shutdown::listen_for_shutdown;
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wend_host::{Builder, Clock, Host, InstanceInfo, Library, Manual, SledStore, SystemClock, VirtualClock, files};
use wend_service::Service;

const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(100);
/// The refresh interval is at least this multiple of the last refresh's duration, which grows with the instance.
const REFRESH_BACKOFF_FACTOR: u32 = 10;

enum RunOutcome {
    /// The instance has ended, or cannot continue in this process.
    Stopped(Box<InstanceInfo>),
    /// The process received SIGINT or SIGTERM.
    Interrupted,
}

pub fn run_workflow(args: RunArgs) -> Result<ExitStatus> {
    let request = RunRequest::from_args(&args)?;
    let library = args.config.load_trusted_library()?;
    if !args.data.exists() {
        // An invalid file or input must not create the data directory.
        request.check_workflow(&library)?;
    }
    let store = Arc::new(SledStore::open(&args.data)?);
    let instance_id = match args.id {
        Some(id) => id,
        None => {
            let host = create_builder(&library, &args.file).manual(store.clone())?;
            let definition = request.check_workflow(&library)?;
            call_manual_service(&host, async |service| {
                request.choose_instance_id(service, &definition).await
            })?
        }
    };
    let builder = create_builder(&library, &args.file).only(&instance_id);
    let run = InstanceRun {
        store,
        request,
        instance_id: instance_id.clone(),
        history_filter: if args.trace {
            HistoryFilter::AllEntries
        } else {
            HistoryFilter::LogsOnly
        },
    };

    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let shutdown_signal = listen_for_shutdown()?;
        if args.virtual_time {
            run.execute_instance_on_thread(builder, shutdown_signal).await
        } else {
            run.execute_in_real_time(builder, shutdown_signal).await
        }
    });
    runtime.shutdown_background();
    match outcome? {
        RunOutcome::Stopped(instance) => report_outcome(&instance),
        RunOutcome::Interrupted => {
            eprintln!("\nSaved. To resume:\n  {}", format_resume_command(&instance_id));
            Ok(ExitStatus::Interrupted)
        }
    }
}

/// Returns a builder that loads called workflows from the directory of `workflow_file`.
fn create_builder(library: &Arc<Library>, workflow_file: &Path) -> Builder {
    let workflow_file = workflow_file.to_owned();
    Host::builder()
        .with_library(library.clone())
        .find_workflows(move |name| files::find_sibling_workflow(&workflow_file, name))
}

/// Runs `operation` on `host` as the local operator. The calling thread must be outside a tokio runtime.
fn call_manual_service<T>(host: &Manual, operation: impl AsyncFnOnce(&Service) -> Result<T>) -> Result<T> {
    host.with(async |host| Ok(operation(&Service::from_local_host(host.clone())).await))?
}

struct InstanceRun {
    store: Arc<SledStore>,
    request: RunRequest,
    instance_id: String,
    history_filter: HistoryFilter,
}

impl InstanceRun {
    /// Starts or resumes the instance, and returns a reporter for the history entries that this run adds.
    async fn start_instance(&self, service: &Service) -> Result<ProgressReporter> {
        let previous_entry_count = self
            .request
            .start_or_resume_instance(service, &self.instance_id)
            .await?;
        ProgressReporter::new(service, &self.instance_id, self.history_filter, previous_entry_count)
    }

    async fn execute_in_real_time(
        self,
        builder: Builder,
        shutdown_signal: impl Future<Output = ()>,
    ) -> Result<RunOutcome> {
        let host = builder.pooled(self.store.clone())?;
        let service = Service::from_local_host(host.clone());
        let mut progress = self.start_instance(&service).await?;
        let outcome = tokio::select! {
            instance = self.monitor_instance(&service, &mut progress) => RunOutcome::Stopped(instance?.into()),
            () = shutdown_signal => RunOutcome::Interrupted,
        };
        progress.print_new_history().await?;
        progress.print_advice().await;
        host.shutdown(Duration::ZERO).await;
        Ok(outcome)
    }

    /// Refreshes `progress` periodically, and returns the instance once it has stopped or is blocked.
    async fn monitor_instance(&self, service: &Service, progress: &mut ProgressReporter) -> Result<InstanceInfo> {
        let id = &self.instance_id;
        let mut previous_turn_count = None;
        let mut refresh_interval = MIN_REFRESH_INTERVAL;
        loop {
            if let Ok(result) = tokio::time::timeout(refresh_interval, service.wait_for_instance(id)).await {
                let instance = result?;
                if has_stopped(&instance) {
                    return Ok(instance);
                }
                // The instance is faulted while another branch runs, so `wait_for_instance` returns immediately.
                tokio::time::sleep(refresh_interval).await;
            }
            progress.print_new_history().await?;
            let refresh_started_at = Instant::now();
            progress.update_status_line().await?;

            // If no turn ran during a whole interval, no outbox message is in flight.
            let turn_count = Some(service.get_stats().await?.turns);
            if turn_count == previous_turn_count {
                let instance = service.get_instance(id).await?;
                if is_blocked(service, &instance).await {
                    return Ok(instance);
                }
            }
            previous_turn_count = turn_count;
            refresh_interval = MIN_REFRESH_INTERVAL.max(refresh_started_at.elapsed() * REFRESH_BACKOFF_FACTOR);
        }
    }

    /// Runs in virtual time on a new thread. Every turn is committed, so the thread is not joined after a signal.
    async fn execute_instance_on_thread(
        self,
        builder: Builder,
        shutdown_signal: impl Future<Output = ()>,
    ) -> Result<RunOutcome> {
        let (result_sender, result_receiver) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let result = self.execute_in_virtual_time(builder);
            _ = result_sender.send(result);
        });
        tokio::select! {
            result = result_receiver => Ok(RunOutcome::Stopped(result??.into())),
            () = shutdown_signal => Ok(RunOutcome::Interrupted),
        }
    }

    fn execute_in_virtual_time(self, builder: Builder) -> Result<InstanceInfo> {
        let id = &self.instance_id;
        let clock = VirtualClock::at(SystemClock.now());
        let host = builder.clock(clock.clone()).manual(self.store.clone())?;
        let mut progress = call_manual_service(&host, async |service| {
            // After an earlier run in virtual time, `updated_at` can be later than the system clock.
            if let Ok(instance) = service.get_instance(id).await {
                clock.set(clock.now().max(instance.updated_at.into()));
            }
            self.start_instance(service).await
        })?;
        loop {
            let instance = host.run(id)?;
            call_manual_service(&host, async |_| progress.print_new_history().await)?;
            match host.next_timer(id)? {
                Some(deadline) if !has_stopped(&instance) => clock.set(deadline.max(clock.now())),
                _ => {
                    return call_manual_service(&host, async |_| {
                        progress.print_advice().await;
                        Ok(instance)
                    });
                }
            }
        }
    }
}
