//! The options that select a server, and the HTTP client that they configure.

use super::api::ApiClient;
use crate::token::find_token;
use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Url};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ConnectionArgs {
    /// The server's URL. The token is read from WEND_TOKEN.
    #[arg(long, env = "WEND_URL", default_value = "http://127.0.0.1:7420")]
    url: Url,
    /// The data directory of a local server, whose token is used if WEND_TOKEN is not set.
    #[arg(long, value_name = "DIR", default_value = ".wend")]
    data: PathBuf,
    /// Trust only the certificate authorities in this PEM file.
    #[arg(long, value_name = "FILE", env = "WEND_CA_CERT")]
    ca_cert: Option<PathBuf>,
}

impl ConnectionArgs {
    pub fn create_client(&self) -> Result<ApiClient> {
        let url = &self.url;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the server's URL must start with http:// or https://, got {url}"
        );
        let is_local = is_loopback_url(url);
        // The token file of a local server is never sent to a remote host.
        let token_directory = is_local.then_some(self.data.as_path());
        let token = find_token(token_directory)?
            .context("no token found: set WEND_TOKEN, or pass a local server's data directory with --data")?;

        _ = wend_server::create_crypto_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        if is_local {
            builder = builder.no_proxy();
        }
        if let Some(path) = &self.ca_cert {
            let certificates = read_certificates(path).with_context(|| path.display().to_string())?;
            builder = builder.tls_certs_only(certificates);
        } else if url.scheme() == "http" {
            // Loading the system's root certificates would take longer than the request.
            builder = builder.tls_certs_only([]);
        }
        Ok(ApiClient::new(builder.build()?, url.clone(), token))
    }
}

fn is_loopback_url(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>> {
    Ok(Certificate::from_pem_bundle(&std::fs::read(path)?)?)
}
