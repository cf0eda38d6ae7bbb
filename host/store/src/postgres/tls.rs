//! libpq's `sslmode` and `sslrootcert`.
//!
//! The modes mean what they mean in libpq, except that `require` verifies the server as `verify-full` does.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use std::sync::Arc;
use tokio_postgres::config::SslMode as Negotiation;

/// The value of `sslrootcert` that selects the operating system's certificate authorities.
const SYSTEM_ROOTS: &str = "system";

/// A connection parameter, from the URL or from its environment variable.
pub struct Parameter {
    /// The name under which it was set, for error messages.
    pub name: &'static str,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    VerifyCa,
    VerifyFull,
}

impl SslMode {
    pub fn parse(parameter: &Parameter) -> Result<Self, String> {
        match &*parameter.value {
            "disable" => Ok(Self::Disable),
            "allow" => Ok(Self::Allow),
            "prefer" => Ok(Self::Prefer),
            "verify-ca" => Ok(Self::VerifyCa),
            "require" | "verify-full" => Ok(Self::VerifyFull),
            _ => Err(format!(
                "`{}` must be one of disable, allow, prefer, require, verify-ca and verify-full",
                parameter.name
            )),
        }
    }

    /// How the first connection attempt negotiates TLS.
    pub fn get_negotiation(self) -> Negotiation {
        match self {
            Self::Disable | Self::Allow => Negotiation::Disable,
            Self::Prefer => Negotiation::Prefer,
            Self::VerifyCa | Self::VerifyFull => Negotiation::Require,
        }
    }

    /// How a second attempt negotiates TLS after the server has rejected the first, if this mode makes one.
    pub fn get_fallback_negotiation(self) -> Option<Negotiation> {
        match self {
            Self::Allow => Some(Negotiation::Prefer),
            Self::Prefer => Some(Negotiation::Disable),
            Self::Disable | Self::VerifyCa | Self::VerifyFull => None,
        }
    }
}

/// Builds the TLS configuration for `mode` and the `sslrootcert` parameter.
#[expect(deprecated, reason = "ring is the one provider that Wend is built with")]
pub fn build_client_config(mode: SslMode, root_certificate: Option<&Parameter>) -> Result<ClientConfig, String> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider);
    let builder = builder
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let root_file = root_certificate.filter(|parameter| parameter.value != SYSTEM_ROOTS);
    let builder = match (mode, root_file) {
        (SslMode::Disable, _) => builder.with_root_certificates(RootCertStore::empty()),
        // These modes accept plaintext from any server, so verifying its certificate would protect nothing.
        (SslMode::Allow | SslMode::Prefer, None) if root_certificate.is_none() => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(ChainVerifier {
                roots: None,
                algorithms,
            })),
        // Anyone can get a certificate from a public authority, so with those the host name is always verified.
        (_, None) => builder
            .with_platform_verifier()
            .map_err(|error| format!("{error}; set `sslrootcert`"))?,
        (SslMode::VerifyFull, Some(file)) => builder.with_root_certificates(read_root_certificates(file)?),
        (SslMode::Allow | SslMode::Prefer | SslMode::VerifyCa, Some(file)) => {
            let verifier = ChainVerifier {
                roots: Some(read_root_certificates(file)?),
                algorithms,
            };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    Ok(builder.with_no_client_auth())
}

fn read_root_certificates(Parameter { name, value: path }: &Parameter) -> Result<RootCertStore, String> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let certificates = certificates.map_err(|error| format!("`{name}` {path} cannot be read: {error}"))?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        return Err(format!("`{name}` {path} contains no PEM certificate"));
    }
    Ok(roots)
}

/// Verifies the certificate chain against `roots`, if there are any, and ignores the host name.
#[derive(Debug)]
struct ChainVerifier {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ChainVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        _server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(end_entity)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
