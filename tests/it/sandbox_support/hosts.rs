//! Policies, hosts that load components, and helpers that run steps on those hosts.

use parking_lot::Mutex;
use std::{net::Ipv4Addr, path::Path, sync::Arc};
use wend_host::sandbox::{Secret, SecretSource};
use wend_host::{Builder, Fault, Grant, Host, InstanceInfo, Json, MemoryStore, Policy, Start};

/// Returns a policy that grants `hosts` to every plugin. Its resolver fails for `unknown.test`, and maps every other
/// name to loopback, so that no test can reach another machine.
pub fn create_policy(hosts: &[&str]) -> Policy {
    let mut policy = Policy::default();
    policy.http = hosts.iter().map(|host| host.parse().unwrap()).collect();
    policy.resolver = Some(Arc::new(|name| match name {
        "unknown.test" => Err(std::io::Error::other("name not found")),
        _ => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
    }));
    policy
}

/// Returns the grant of `plugin_name` in `policy`, after inserting an empty one if it has none.
pub fn get_grant_mut<'p>(policy: &'p mut Policy, plugin_name: &str) -> &'p mut Grant {
    policy.grants.entry(plugin_name.into()).or_default()
}

/// Declares the secret `name` in `policy`, bound to the pattern `bound_host`.
pub fn add_secret(policy: &mut Policy, name: &str, value: &str, bound_host: &str) {
    let secret = Secret::new(SecretSource::Value(value.into()), vec![bound_host.parse().unwrap()]);
    policy.secrets.insert(name.into(), secret);
}

/// Returns a builder whose library has loaded `plugin_directories` under `policy`.
pub fn create_sandbox_builder(policy: Policy, plugin_directories: &[&Path]) -> Builder {
    // Loading is serialized, so that each component is compiled once and later read from the cache.
    static LOAD_LOCK: Mutex<()> = Mutex::new(());
    let cache_directory = wend_tests::build_example_plugins().with_file_name("cache").join("wend");
    let mut loader = Host::builder().policy(policy).compile_cache(Some(cache_directory));
    for directory in plugin_directories {
        loader = loader.plugins(directory);
    }
    let _load_guard = LOAD_LOCK.lock();
    Host::builder().with_library(loader.library().unwrap().into())
}

/// Starts a host with the test plugins `misbehave` and `probe`.
pub fn start_host(policy: Policy) -> Host {
    let [misbehave_directory, probe_directory] = ["misbehave", "probe"].map(wend_tests::build_test_plugin);
    create_sandbox_builder(policy, &[&misbehave_directory, &probe_directory])
        .pooled(MemoryStore::default())
        .unwrap()
}

/// Starts an instance of `steps`, which is one step or a list of steps in YAML flow style, and returns its id.
pub async fn start_steps(host: &Host, steps: &str) -> Arc<str> {
    let compile_result = host.compile("test.yaml", &format!("name: test\ndo: {steps}")).await;
    let workflow = compile_result.unwrap_or_else(|error| panic!("{error}"));
    host.start_version(&workflow, Start::new()).await.unwrap().instance.id
}

async fn run_steps_until_settled(host: &Host, steps: &str) -> InstanceInfo {
    let id = start_steps(host, steps).await;
    host.wait(&id).await.unwrap()
}

/// Runs `steps` and returns their output. Panics if they fault.
pub async fn run_to_output(host: &Host, steps: &str) -> Json {
    let instance = run_steps_until_settled(host, steps).await;
    instance
        .output_as()
        .unwrap_or_else(|_| panic!("{steps} did not complete; its fault is {:?}", instance.fault))
}

/// Runs `steps` and returns their fault. Panics if they complete.
pub async fn run_to_fault(host: &Host, steps: &str) -> Fault {
    let instance = run_steps_until_settled(host, steps).await;
    instance
        .fault
        .unwrap_or_else(|| panic!("{steps} did not fault; its output is {:?}", instance.output))
}
