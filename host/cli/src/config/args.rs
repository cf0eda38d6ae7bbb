//! Merges the configuration flags with the configuration file, and loads the plugins.

use super::file::{ConfigFile, has_default_config};
use super::schema::{Config, SecretName};
use crate::terminal::escape_controls;
use crate::trust::require_trust;
use anyhow::Result;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wend_host::sandbox::{HostPattern, Secret, SecretSource};
use wend_host::{Builder, Host, Library, Plugin, Policy};

#[derive(clap::Args, Clone, Default)]
pub struct ConfigArgs {
    /// Load the plugins in DIR. Repeatable.
    #[arg(long, value_name = "DIR")]
    pub plugins: Vec<PathBuf>,
    /// Allow plugins that declare HTTP access to call HOST. `*.example.com` and `*` match only public addresses.
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    pub allow_http: Vec<HostPattern>,
    /// Allow `${secret.NAME}` to be sent to HOST. Its value is the environment variable NAME, unless wend.toml defines
    /// the secret.
    #[arg(long, value_name = "NAME@HOST[:PORT]")]
    secret: Vec<SecretBinding>,
    /// Read plugin directories, limits, grants and secrets from FILE. The default is ./wend.toml, if it exists.
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

/// The value of `--secret`.
#[derive(Clone)]
struct SecretBinding {
    name: String,
    host: HostPattern,
}

impl std::str::FromStr for SecretBinding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, host) = text
            .split_once('@')
            .ok_or("expected NAME@HOST, like PAY@pay.example.com, with the value in $PAY")?;
        let SecretName(name) = SecretName::try_from(name.to_owned())?;
        Ok(Self {
            name,
            host: host.parse()?,
        })
    }
}

/// Only a task can use a secret, a variable or a directory, so only running tasks requires a trusted `wend.toml`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Inspect,
    RunTasks,
}

/// The union of the flags and the configuration file.
struct MergedConfig {
    plugin_directories: Vec<PathBuf>,
    policy: Policy,
}

impl ConfigArgs {
    /// Loads the plugins, and prints a warning for each file that fails to load. No secret is read.
    pub fn load_library(&self) -> Result<Arc<Library>> {
        self.merge_config_file(Purpose::Inspect)?.load_library()
    }

    /// Like [`load_library`](Self::load_library), for a command that runs tasks.
    pub fn load_trusted_library(&self) -> Result<Arc<Library>> {
        self.merge_config_file(Purpose::RunTasks)?.load_library()
    }

    /// Whether a file or a flag defines the available secrets and hosts.
    pub fn has_configuration(&self) -> bool {
        self.config.is_some() || has_default_config() || !self.allow_http.is_empty() || !self.secret.is_empty()
    }

    /// Returns a builder with the plugins loaded, and prints a warning for each secret that has no value.
    pub fn create_host_builder(&self) -> Result<Builder> {
        let config = self.merge_config_file(Purpose::RunTasks)?;
        for (name, secret) in &config.policy.secrets {
            if let Err(cause) = secret.check() {
                eprintln!("warning: the secret {name} has no value: {}", escape_controls(cause));
            }
        }
        Ok(Host::builder().with_library(config.load_library()?))
    }

    /// Parses the `[server]` table of the configuration file.
    pub fn read_server_table<T: DeserializeOwned + Default>(&self) -> Result<T> {
        #[derive(serde::Deserialize)]
        struct PartialConfig<T> {
            server: Option<T>,
        }
        let config: PartialConfig<T> = self.read_config_file()?.parse_contents()?;
        Ok(config.server.unwrap_or_default())
    }

    /// Resolves `path` against the directory of the configuration file.
    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        match self.config.as_deref().and_then(Path::parent) {
            Some(config_directory) => config_directory.join(path),
            None => path.into(),
        }
    }

    fn read_config_file(&self) -> Result<ConfigFile> {
        ConfigFile::read_config(self.config.as_deref())
    }

    fn merge_config_file(&self, purpose: Purpose) -> Result<MergedConfig> {
        let file = self.read_config_file()?;
        let config: Config = file.parse_contents()?;
        let private_access = config.list_private_access();
        if purpose == Purpose::RunTasks && self.config.is_none() && !private_access.is_empty() {
            require_trust(&private_access)?;
        }

        let mut plugin_directories: Vec<_> = config.plugins.iter().map(|path| self.resolve_path(path)).collect();
        plugin_directories.extend_from_slice(&self.plugins);
        let mut policy = config.into_policy(&file, |path| self.resolve_path(path))?;
        policy.http.clone_from(&self.allow_http);
        for SecretBinding { name, host } in &self.secret {
            let create_secret = || Secret::new(SecretSource::Env(name.clone()), Vec::new());
            let secret = policy.secrets.entry(name.clone()).or_insert_with(create_secret);
            secret.hosts.push(host.clone());
        }
        Ok(MergedConfig {
            plugin_directories,
            policy,
        })
    }
}

impl MergedConfig {
    fn load_library(self) -> Result<Arc<Library>> {
        let granted_names: Vec<_> = self.policy.grants.keys().cloned().collect();
        let mut builder = Host::builder().policy(self.policy);
        for directory in self.plugin_directories {
            builder = builder.plugins(directory);
        }
        let library = builder.library()?;
        for problem in library.problems() {
            eprintln!("warning: skipped {}", escape_controls(problem));
        }
        let components = library.components();
        for name in granted_names {
            let is_loaded = components.iter().any(|plugin| plugin.descriptor().name == name);
            if !is_loaded {
                eprintln!(
                    "warning: [grants.{}] names no plugin that is loaded",
                    escape_controls(name)
                );
            }
        }
        Ok(library.into())
    }
}

/// Returns one line for each variable, file and directory that the configuration at `path` uses.
pub fn read_private_access(path: &Path) -> Result<Vec<String>> {
    let config: Config = ConfigFile::read_config(Some(path))?.parse_contents()?;
    Ok(config.list_private_access())
}
