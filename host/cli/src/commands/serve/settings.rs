//! The server's settings, from flags and from the `[server]` table of the configuration file.

use crate::config::ConfigArgs;
use anyhow::{Context, Result};
use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use wend_host::{Builder, Duration};

const DEFAULT_LISTEN_ADDRESS: &str = "127.0.0.1:7420";
const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(20);

/// Each field is both a flag and a key under `[server]`.
#[derive(clap::Args, serde::Deserialize, Default)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table such as [server]"
)]
pub struct ServerSettings {
    /// The address to listen on [default: 127.0.0.1:7420].
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Deploy the workflows in DIR at startup and whenever they change. Repeatable.
    #[arg(long, value_name = "DIR")]
    pub workflows: Vec<PathBuf>,
    /// Serve HTTPS with the PEM certificate chain in FILE.
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// How long an ended instance is stored and its id stays reserved [default: 30d].
    #[arg(long, value_name = "DURATION")]
    retention: Option<DurationSetting>,
    /// How long to wait for running tasks after SIGTERM [default: 20s].
    #[arg(long, value_name = "DURATION")]
    grace: Option<DurationSetting>,
    /// The maximum number of instances that execute a turn concurrently [default: 32].
    #[arg(long, value_name = "N")]
    max_running: Option<NonZeroUsize>,
    /// The maximum number of instances in memory; further starts return 429 [default: 50000].
    #[arg(long, value_name = "N")]
    max_resident: Option<NonZeroUsize>,
    /// The maximum number of queued messages per instance; further messages return 429 [default: 250000].
    #[arg(long, value_name = "N")]
    max_inbox: Option<u64>,
}

impl ServerSettings {
    /// Fills the unset fields from the configuration file, and appends the file's `workflows`.
    pub fn merge_config_file(mut self, config: &ConfigArgs) -> Result<Self> {
        let from_file: Self = config.read_server_table()?;
        let resolve_path = |path: PathBuf| config.resolve_path(&path);
        self.workflows.extend(from_file.workflows.into_iter().map(resolve_path));
        Ok(Self {
            listen: self.listen.or(from_file.listen),
            workflows: self.workflows,
            tls_cert: self.tls_cert.or(from_file.tls_cert.map(resolve_path)),
            tls_key: self.tls_key.or(from_file.tls_key.map(resolve_path)),
            retention: self.retention.or(from_file.retention),
            grace: self.grace.or(from_file.grace),
            max_running: self.max_running.or(from_file.max_running),
            max_resident: self.max_resident.or(from_file.max_resident),
            max_inbox: self.max_inbox.or(from_file.max_inbox),
        })
    }

    pub fn apply_limits(&self, mut builder: Builder) -> Builder {
        if let Some(DurationSetting(retention)) = self.retention {
            builder = builder.retention(retention);
        }
        if let Some(max_running) = self.max_running {
            builder = builder.max_running(max_running.get());
        }
        if let Some(max_resident) = self.max_resident {
            builder = builder.max_resident(max_resident.get());
        }
        if let Some(max_inbox) = self.max_inbox {
            builder = builder.max_inbox(max_inbox);
        }
        builder
    }

    /// Returns the first address that `listen` resolves to.
    pub fn resolve_listen_address(&self) -> Result<SocketAddr> {
        let listen = self.listen.as_deref().unwrap_or(DEFAULT_LISTEN_ADDRESS);
        listen
            .to_socket_addrs()
            .and_then(|mut addresses| addresses.next().ok_or(ErrorKind::NotFound.into()))
            .with_context(|| format!("{listen:?} is not an address such as {DEFAULT_LISTEN_ADDRESS}"))
    }

    pub fn get_grace_period(&self) -> Duration {
        self.grace.map_or(DEFAULT_GRACE_PERIOD, |DurationSetting(grace)| grace)
    }
}

/// A duration that clap and serde both parse from text such as `30d`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "String")]
struct DurationSetting(Duration);

impl TryFrom<String> for DurationSetting {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for DurationSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Duration::parse(text).map(Self)
    }
}
