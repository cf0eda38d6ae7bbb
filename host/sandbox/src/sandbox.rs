//! Loads components, and applies a policy to them.

use crate::component::{Build, Component, Throttle};
use crate::descriptor::read_descriptor;
use crate::error::{DescriptorError, LoadError};
use crate::outbound::{EgressPolicy, HttpClientPool, SecretRegistry};
use crate::policy::{Grant, Grantee, HostPattern, Limits, Origin, Policy};
use crate::wasm::{Compiler, GuestInstance, LinkedComponent, WasmRuntime};
use bytes::Bytes;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use wend_engine::Digest;
use wend_sdk::descriptor::Descriptor;

/// Loads components under one policy.
pub struct Sandbox {
    policy: Policy,
    compiler: Arc<Compiler>,
    http_clients: Arc<HttpClientPool>,
    secrets: Arc<SecretRegistry>,
    /// Keyed by plugin name, so that all versions of a plugin share its concurrency and rate limits.
    throttles: Mutex<HashMap<String, Arc<Throttle>>>,
}

impl Sandbox {
    /// Compiled code is cached under `cache_directory`, unless it is `None`.
    pub fn new(policy: Policy, cache_directory: Option<PathBuf>) -> Self {
        Self {
            compiler: Compiler::new(cache_directory).into(),
            http_clients: HttpClientPool::new(&policy).into(),
            secrets: SecretRegistry::new(policy.secrets.clone()).into(),
            throttles: Mutex::default(),
            policy,
        }
    }

    /// Compiles and links `bytes`, and calls its `describe` export. `origin` determines which grant applies.
    ///
    /// If the cache has the component's descriptor, its code is not loaded until its first use.
    pub fn load(&self, bytes: Bytes, origin: Origin) -> Result<Component, LoadError> {
        let runtime = WasmRuntime::get_global().map_err(|cause| LoadError::Machine(cause.into()))?;
        let mut build = Build::new(bytes);
        let descriptor = match self.read_cached_descriptor(runtime, build.digest) {
            Some(descriptor) => descriptor,
            None => {
                let linked = self.compiler.link_component(runtime, &build.bytes, build.digest)?;
                let descriptor = self.describe_component(runtime, &linked, build.digest, &origin)?;
                build.linked = OnceLock::from(Ok(linked));
                descriptor
            }
        };
        Ok(self.apply_policy(runtime, build.into(), descriptor, origin))
    }

    /// Returns the build of `component` with another `origin`, without compiling it again.
    pub fn load_copy(&self, component: &Component, origin: Origin) -> Component {
        let descriptor = component.descriptor.clone();
        self.apply_policy(component.runtime, component.build.clone(), descriptor, origin)
    }

    fn read_cached_descriptor(&self, runtime: &WasmRuntime, digest: Digest) -> Option<Descriptor> {
        let descriptor_json = self.compiler.get_cache(runtime)?.load_descriptor(digest)?;
        read_descriptor(&descriptor_json).ok()
    }

    /// Calls `describe`, and caches its result if that is valid.
    fn describe_component(
        &self,
        runtime: &'static WasmRuntime,
        linked: &LinkedComponent,
        digest: Digest,
        origin: &Origin,
    ) -> Result<Descriptor, LoadError> {
        let permit = runtime.pool.acquire_single_call_permit();
        let descriptor_json = GuestInstance::new(
            runtime,
            linked,
            origin.as_str().into(),
            self.get_describe_limits(),
            permit,
        )
        .and_then(|mut instance| instance.call_describe())
        .map_err(DescriptorError::CallFailed)?;
        let descriptor = read_descriptor(&descriptor_json)?;
        if let Some(cache) = self.compiler.get_cache(runtime) {
            cache.store_descriptor(digest, &descriptor_json);
        }
        Ok(descriptor)
    }

    /// Returns the highest limits of any plugin, because a plugin's name is unknown until `describe` returns.
    fn get_describe_limits(&self) -> Limits {
        let granted_limits = self.policy.grants.values().filter_map(|grant| grant.limits);
        let mut highest = Limits::default();
        for limits in granted_limits.chain([self.policy.limits]) {
            highest.memory = highest.memory.max(limits.memory);
            highest.call_cpu = highest.call_cpu.max(limits.call_cpu);
        }
        highest
    }

    fn apply_policy(
        &self,
        runtime: &'static WasmRuntime,
        build: Arc<Build>,
        descriptor: Descriptor,
        origin: Origin,
    ) -> Component {
        let name: Arc<str> = descriptor.name.as_str().into();
        let configured_grant = self.policy.grants.get(&*name);
        let grant = configured_grant.cloned().unwrap_or_default();
        let grantee = Arc::new(Grantee::new(name.clone(), &origin, &grant, || build.get_sha256()));
        let grant = grantee.restrict_grant(grant, self.policy.limits);
        Component {
            runtime,
            compiler: self.compiler.clone(),
            build,
            origin,
            limits: grant.limits.unwrap_or(self.policy.limits),
            egress_policy: self.create_egress_policy(&descriptor, &grant, &grantee).into(),
            http_clients: self.http_clients.clone(),
            secrets: self.secrets.clone(),
            throttle: self.get_or_create_throttle(&name, &grant),
            grant_warning: configured_grant.and_then(|grant| grantee.describe_restriction(grant)),
            grantee,
            name,
            descriptor,
            grant,
        }
    }

    fn create_egress_policy(&self, descriptor: &Descriptor, grant: &Grant, grantee: &Arc<Grantee>) -> EgressPolicy {
        let declared = descriptor.needs.http.iter();
        let declared_hosts: Vec<HostPattern> = declared.filter_map(|host| host.parse().ok()).collect();
        let mut granted_hosts = [&grant.http[..], &self.policy.http].concat();
        granted_hosts.retain(|host| host.overlaps_any_pattern(&declared_hosts));
        EgressPolicy {
            plugin_name: descriptor.name.as_str().into(),
            grantee: grantee.clone(),
            declared_hosts,
            granted_hosts,
        }
    }

    fn get_or_create_throttle(&self, plugin_name: &str, grant: &Grant) -> Arc<Throttle> {
        let mut throttles = self.throttles.lock();
        let entry = throttles.entry(plugin_name.into());
        entry.or_insert_with(|| Throttle::new(grant).into()).clone()
    }
}
