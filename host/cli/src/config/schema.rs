//! The schema of `wend.toml`, and its conversion to a sandbox policy.

use super::file::ConfigFile;
use super::units::{ByteSize, Concurrency, RatePerSecond, TimeLimit};
use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Spanned;
use wend_host::sandbox::{FolderGrant, Grant, HostPattern, Limits, Policy, Secret, SecretSource, Sha256, Sha256Error};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub plugins: Vec<PathBuf>,
    ca_certificates: Vec<Spanned<PathBuf>>,
    limits: LimitsTable,
    grants: BTreeMap<String, GrantTable>,
    secrets: BTreeMap<SecretName, Spanned<SecretTable>>,
    /// Only `wend serve` parses this table.
    #[serde(rename = "server")]
    _server: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table of limits")]
struct LimitsTable {
    memory: Option<ByteSize>,
    call_cpu: Option<TimeLimit>,
    task_cpu: Option<TimeLimit>,
    task_time: Option<TimeLimit>,
    http_body: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [grants.http]")]
struct GrantTable {
    digest: Option<DigestList>,
    http: Vec<HostPattern>,
    operations: Vec<String>,
    env: Vec<String>,
    folders: BTreeMap<String, DirectoryTable>,
    concurrency: Option<Concurrency>,
    rate: Option<RatePerSecond>,
    limits: LimitsTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { path = \"data\", write = true }")]
struct DirectoryTable {
    path: PathBuf,
    #[serde(default)]
    write: bool,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table with `hosts`, and `env` or `file`"
)]
struct SecretTable {
    env: Option<String>,
    file: Option<PathBuf>,
    hosts: Vec<HostPattern>,
    #[serde(default)]
    plain_http: bool,
}

/// One digest, or a list of them.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct DigestList(Vec<Sha256>);

impl TryFrom<toml::Value> for DigestList {
    type Error = Sha256Error;

    fn try_from(value: toml::Value) -> Result<Self, Sha256Error> {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let mut digests = Vec::new();
        for item in items {
            let text = item.as_str().unwrap_or_default();
            digests.push(text.parse()?);
        }
        Ok(Self(digests))
    }
}

/// An identifier that is valid after `secret.` in an expression.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct SecretName(pub String);

impl TryFrom<String> for SecretName {
    type Error = &'static str;

    /// The error does not quote `name`, which could be a secret's value that was entered by mistake.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_valid_character = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let has_valid_start = name.starts_with(|character: char| !character.is_ascii_digit());
        if !has_valid_start || !name.chars().all(is_valid_character) {
            return Err("a secret's name must consist of ASCII letters, digits and `_`, and not start with a digit");
        }
        Ok(Self(name))
    }
}

impl Config {
    /// Describes each use of the user's environment variables and files, as a phrase that follows "would".
    pub fn list_private_access(&self) -> Vec<String> {
        let mut access = Vec::new();
        for (SecretName(name), table) in &self.secrets {
            let SecretTable { env, file, hosts, .. } = table.get_ref();
            let hosts: Vec<_> = hosts.iter().map(HostPattern::to_string).collect();
            let destination = format!("to [{}], as the secret {name}", hosts.join(", "));
            if let Some(variable) = env {
                access.push(format!("send the variable {variable} {destination}"));
            }
            if let Some(path) = file {
                access.push(format!("send the file {} {destination}", path.display()));
            }
        }
        for (plugin, grant) in &self.grants {
            for variable in &grant.env {
                access.push(format!("let plugin `{plugin}` read the variable {variable}"));
            }
            for DirectoryTable { path, write } in grant.folders.values() {
                let verb = if *write { "read and write" } else { "read" };
                access.push(format!("let plugin `{plugin}` {verb} the directory {}", path.display()));
            }
        }
        access
    }

    /// Errors refer to positions in `file`. `resolve_path` is applied to each path in the configuration.
    pub fn into_policy(self, file: &ConfigFile, resolve_path: impl Fn(&Path) -> PathBuf) -> Result<Policy> {
        let mut policy = Policy::default();
        policy.limits = self.limits.override_limits(policy.limits);
        for (plugin, table) in self.grants {
            policy
                .grants
                .insert(plugin, table.into_grant(policy.limits, &resolve_path));
        }
        for (SecretName(name), table) in self.secrets {
            let span = table.span();
            let table = table.into_inner();
            let source = match (table.env, table.file) {
                (Some(variable), None) => SecretSource::Env(variable),
                (None, Some(path)) => SecretSource::File(resolve_path(&path)),
                _ => {
                    return Err(file.create_error(span, format_args!("the secret {name} needs either `env` or `file`")));
                }
            };
            let mut secret = Secret::new(source, table.hosts);
            secret.plain_http = table.plain_http;
            policy.secrets.insert(name, secret);
        }
        for certificate in self.ca_certificates {
            let path = resolve_path(certificate.get_ref());
            let create_error =
                |cause: String| file.create_error(certificate.span(), format_args!("{}: {cause}", path.display()));
            let pem = std::fs::read(&path).map_err(|error| create_error(error.to_string()))?;
            policy.trust(&pem).map_err(|error| create_error(error.to_string()))?;
        }
        Ok(policy)
    }
}

impl GrantTable {
    fn into_grant(self, default_limits: Limits, resolve_path: impl Fn(&Path) -> PathBuf) -> Grant {
        let mut grant = Grant::default();
        grant.digests = self.digest.map(|DigestList(digests)| digests);
        grant.http = self.http;
        grant.operations = self.operations;
        grant.env = self.env;
        for (guest_path, DirectoryTable { path, write }) in self.folders {
            let path = resolve_path(&path);
            grant.folders.insert(guest_path, FolderGrant { path, write });
        }
        grant.concurrency = self.concurrency.map(|Concurrency(task_count)| task_count);
        grant.rate = self.rate.map(|RatePerSecond(rate)| rate);
        grant.limits = Some(self.limits.override_limits(default_limits));
        grant
    }
}

impl LimitsTable {
    /// Returns `limits`, with each field that this table sets replaced.
    fn override_limits(self, mut limits: Limits) -> Limits {
        limits.memory = self.memory.map_or(limits.memory, |ByteSize(bytes)| bytes);
        limits.call_cpu = self.call_cpu.map_or(limits.call_cpu, |TimeLimit(duration)| duration);
        limits.task_cpu = self.task_cpu.map_or(limits.task_cpu, |TimeLimit(duration)| duration);
        limits.task_time = self.task_time.map_or(limits.task_time, |TimeLimit(duration)| duration);
        limits.http_body = self.http_body.map_or(limits.http_body, |ByteSize(bytes)| bytes);
        limits
    }
}
