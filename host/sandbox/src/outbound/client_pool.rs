//! The HTTP clients that all plugins of a sandbox share.

use super::address::{AddressFilter, FilteringResolver};
use super::connection_tracking::record_new_connection;
use crate::policy::{Policy, Resolver};
use parking_lot::Mutex;
use reqwest::Client;
use rustls::{ClientConfig, RootCertStore, pki_types::CertificateDer};
use std::collections::HashMap;
use std::{sync::Arc, time::Duration};
use tower::util::MapResponseLayer;
use wend_sdk::Fault;

const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// Selects a client. Clients share no connection, so a wildcard grant cannot reuse one to a private address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientOptions {
    /// A client without TLS loads no certificates, so plain HTTP works on a machine that has none.
    pub uses_tls: bool,
    pub address_filter: AddressFilter,
    pub reuses_connections: bool,
}

pub struct HttpClientPool {
    ca_certificates: Vec<CertificateDer<'static>>,
    custom_resolver: Option<Resolver>,
    clients: Mutex<HashMap<ClientOptions, Client>>,
}

impl HttpClientPool {
    pub fn new(policy: &Policy) -> Self {
        Self {
            ca_certificates: policy.ca_certificates.clone(),
            custom_resolver: policy.resolver.clone(),
            clients: Mutex::default(),
        }
    }

    /// Returns the client for `options`, which is created on first use.
    pub fn get_client(&self, options: ClientOptions) -> Result<Client, Fault> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&options) {
            return Ok(client.clone());
        }
        let create_fault = |error| Fault::new("http.tls", format_args!("creating the HTTP client failed: {error:#}"));
        let client = self.build_client(options).map_err(create_fault)?;
        clients.insert(options, client.clone());
        Ok(client)
    }

    #[expect(deprecated, reason = "ring needs only a C compiler to build, unlike its successor")]
    fn build_client(&self, options: ClientOptions) -> anyhow::Result<Client> {
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls_builder =
            ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let tls_builder = if options.uses_tls {
            let extra_roots = self.ca_certificates.clone();
            let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(extra_roots, provider)?;
            tls_builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
        } else {
            tls_builder.with_root_certificates(RootCertStore::empty())
        };
        let resolver = FilteringResolver {
            custom_resolver: self.custom_resolver.clone(),
            filter: options.address_filter,
        };
        let max_idle_connections = if options.reuses_connections { usize::MAX } else { 0 };
        // A proxy would bypass `resolver`, and a redirect that the client followed would bypass the egress policy.
        let builder = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .dns_resolver(resolver)
            .tls_backend_preconfigured(tls_builder.with_no_client_auth())
            .user_agent(concat!("wend/", env!("CARGO_PKG_VERSION")))
            .connector_layer(MapResponseLayer::new(record_new_connection))
            .pool_max_idle_per_host(max_idle_connections)
            .pool_idle_timeout(IDLE_CONNECTION_TIMEOUT);
        Ok(builder.build()?)
    }
}
