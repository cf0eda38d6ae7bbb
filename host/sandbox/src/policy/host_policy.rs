//! The policy of one host, which applies to all of its plugins.

use super::grant::Grant;
use super::host_pattern::HostPattern;
use super::limits::Limits;
use super::secret::Secret;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::{collections::BTreeMap, io, net::IpAddr, sync::Arc};

/// Resolves a host name to its addresses, instead of the system resolver. It must not block.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// The access and the resources that plugins are granted. The default grants no access.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Policy {
    /// The limits of every plugin whose grant sets none.
    pub limits: Limits,
    /// The grants, by plugin name.
    pub grants: BTreeMap<String, Grant>,
    /// Hosts that are granted to every plugin that declares them.
    pub http: Vec<HostPattern>,
    /// The secrets, by the name in `${secret.NAME}`.
    pub secrets: BTreeMap<String, Secret>,
    pub resolver: Option<Resolver>,
    pub(crate) ca_certificates: Vec<CertificateDer<'static>>,
}

/// The reason that [`Policy::trust`] rejects a PEM file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CertificateError {
    #[error("the file contains no PEM certificate, which starts with -----BEGIN CERTIFICATE-----")]
    NoCertificate,
    /// Contains the parser's message.
    #[error("the file contains a malformed certificate: {0}")]
    Malformed(String),
}

impl Policy {
    /// Trusts the CA certificates in `pem`, in addition to the system's.
    ///
    /// # Errors
    /// `pem` contains no certificate, or a malformed one. The policy is then unchanged.
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), CertificateError> {
        let pem = pem.trim_prefix("\u{feff}".as_bytes());
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .map_err(|error| CertificateError::Malformed(error.to_string()))?;
        if certificates.is_empty() {
            return Err(CertificateError::NoCertificate);
        }
        // Adding a certificate to a root store parses its DER encoding.
        let mut root_store = rustls::RootCertStore::empty();
        for certificate in &certificates {
            root_store
                .add(certificate.clone())
                .map_err(|error| CertificateError::Malformed(error.to_string()))?;
        }
        self.ca_certificates.extend(certificates);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::assert_matches;

    #[test]
    fn trust_distinguishes_missing_and_malformed_certificates() {
        let mut policy = Policy::default();
        assert_eq!(policy.trust(b"text"), Err(CertificateError::NoCertificate));
        let pem = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        assert_matches!(policy.trust(pem), Err(CertificateError::Malformed(_)));
        assert!(policy.ca_certificates.is_empty());
    }
}
