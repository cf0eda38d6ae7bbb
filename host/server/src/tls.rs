//! TLS configuration.

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::path::Path;
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;

/// Creates an acceptor from a certificate chain and its private key, both in PEM files.
pub fn load_tls_acceptor(certificate_path: &Path, key_path: &Path) -> Result<TlsAcceptor> {
    let certificate_chain = CertificateDer::pem_file_iter(certificate_path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the TLS certificate {}", certificate_path.display()))?;
    let private_key = PrivateKeyDer::from_pem_file(key_path)
        .with_context(|| format!("cannot read the TLS key {}", key_path.display()))?;
    let builder = ServerConfig::builder_with_provider(Arc::new(create_crypto_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let config = builder
        .with_single_cert(certificate_chain, private_key)
        .with_context(|| {
            format!(
                "cannot use the TLS certificate {} with the key {}",
                certificate_path.display(),
                key_path.display()
            )
        })?;
    Ok(Arc::new(config).into())
}

/// Creates the cryptography provider that the server and its clients use for TLS.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but unlike aws-lc-rs it needs only a C compiler to build"
)]
pub fn create_crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
