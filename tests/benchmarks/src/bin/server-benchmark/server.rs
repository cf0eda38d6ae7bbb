//! The server under test, and readings of its CPU, memory and disk usage.

use crate::connection::HttpConnection;
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Instant;
use tempfile::TempDir;
use wend_tests::Server;

pub const CLIENT_COUNT: u64 = 64;
pub const CHAIN_STEP_COUNT: u64 = 10;
pub const BYTES_PER_MIB: f64 = 1_048_576.0;
/// The unit of the CPU times in `/proc/PID/stat`.
const CLOCK_TICKS_PER_SECOND: f64 = 100.0;

/// Returns the `chain` workflow without its name. Each step adds 1 to the result of the previous step.
pub fn create_chain_definition() -> String {
    let steps = "  - {add: '${x}', as: x}\n".repeat(CHAIN_STEP_COUNT as usize);
    format!("vars: {{x: 0}}\ndo:\n{steps}")
}

/// The data directory of a restarted server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataDirectory {
    Existing,
    Empty,
}

pub struct BenchmarkServer {
    pub process: Server,
    pub directory: TempDir,
    /// Additional arguments of `wend serve`.
    pub arguments: Vec<String>,
    /// Makes instance ids unique in a database that earlier runs have used.
    pub run_id: String,
}

fn spawn_server(directory: &Path, arguments: &[String]) -> Result<Server> {
    Server::spawn_process(Server::create_command(directory).args(arguments))
        .map_err(|stderr| anyhow!("the server exited during startup: {stderr}"))
}

impl BenchmarkServer {
    /// Starts a server and runs one chain, as the harnesses of the other engines do before they measure.
    pub async fn start_server(store_url: Option<&str>) -> Result<Self> {
        let arguments = match store_url {
            Some(url) => vec!["--store".into(), url.into()],
            None => Vec::new(),
        };
        let directory = TempDir::new()?;
        let server = Self {
            process: spawn_server(directory.path(), &arguments)?,
            directory,
            arguments,
            run_id: format!("{:04x}", fastrand::u16(..)),
        };
        server.run_first_chain().await?;
        Ok(server)
    }

    /// Deploys the workflow `chain`, and runs one instance of it.
    pub async fn run_first_chain(&self) -> Result<()> {
        let mut connection = self.open_connection().await?;
        connection.deploy_workflow("chain", &create_chain_definition()).await?;
        let id = format!("first{}", self.run_id);
        let output = connection.run_instance("chain", &id, json!({})).await?;
        ensure!(output == CHAIN_STEP_COUNT);
        Ok(())
    }

    /// Kills the process and starts another. Returns the time at which the new process was spawned.
    pub fn restart_server(&mut self, data_directory: DataDirectory) -> Result<Instant> {
        self.process.send_signal("KILL");
        self.process.wait_for_exit();
        if data_directory == DataDirectory::Empty {
            self.directory = TempDir::new()?;
        }
        let started_at = Instant::now();
        self.process = spawn_server(self.directory.path(), &self.arguments)?;
        Ok(started_at)
    }

    pub async fn open_connection(&self) -> Result<HttpConnection> {
        HttpConnection::open(&self.process.url).await
    }

    /// Calls `send_request` for each of `numbers`, which are partitioned over [`CLIENT_COUNT`] concurrent connections.
    pub async fn send_concurrent_requests(
        &self,
        numbers: Range<u64>,
        send_request: impl AsyncFn(&mut HttpConnection, u64) -> Result<()>,
    ) -> Result<()> {
        let clients = (0..CLIENT_COUNT).map(async |client_index| {
            let mut connection = self.open_connection().await?;
            for number in (numbers.start + client_index..numbers.end).step_by(CLIENT_COUNT as usize) {
                send_request(&mut connection, number).await?;
            }
            anyhow::Ok(())
        });
        try_join_all(clients).await?;
        Ok(())
    }

    fn read_proc_file(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!(
            "/proc/{}/{name}",
            self.process.get_process_id()
        ))?)
    }

    /// Returns the sum of the process's user and system CPU time.
    pub fn read_cpu_seconds(&self) -> Result<f64> {
        let stat = self.read_proc_file("stat")?;
        let (_, after_command_name) = stat.rsplit_once(')').context("/proc/PID/stat has no command name")?;
        let fields: Vec<_> = after_command_name.split_whitespace().collect();
        let user_ticks: f64 = fields[11].parse()?;
        let system_ticks: f64 = fields[12].parse()?;
        Ok((user_ticks + system_ticks) / CLOCK_TICKS_PER_SECOND)
    }

    /// Returns the value of `field`, such as `VmRSS`, in `/proc/PID/status`.
    pub fn read_memory_mib(&self, field: &str) -> Result<f64> {
        let status = self.read_proc_file("status")?;
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"))
            .with_context(|| format!("/proc/PID/status has no field {field}"))?;
        Ok(kibibytes.trim().parse::<f64>()? / 1024.0)
    }

    pub fn read_disk_bytes(&self) -> Result<u64> {
        Ok(measure_disk_usage(self.directory.path())?)
    }

    pub fn read_footprint(&self) -> Result<Json> {
        Ok(json!({
            "rss_mib": self.read_memory_mib("VmRSS")?,
            "rss_anon_mib": self.read_memory_mib("RssAnon")?,
            "disk_mib": self.read_disk_bytes()? as f64 / BYTES_PER_MIB,
        }))
    }
}

/// Returns the bytes under `path`, excluding holes and blocks that are preallocated past the end of a file.
fn measure_disk_usage(path: &Path) -> std::io::Result<u64> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return path.read_dir()?.map(|entry| measure_disk_usage(&entry?.path())).sum();
    }
    Ok(metadata.len().min(metadata.blocks() * 512))
}
