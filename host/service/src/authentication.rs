//! Exchanges a credential for a [`Service`].
//!
//! A session is its own expiry time, signed with the server's token. It therefore survives a restart, is valid on
//! every host of a cluster, and is invalidated when the token changes.

use crate::authorization::Principal;
use crate::error::{Error, Result};
use crate::service::Service;
use crate::token::Token;
use parking_lot::Mutex;
use std::sync::Arc;
use wend_host::{Duration, Host, Timestamp};

/// The time for which a session is valid.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3_600);
/// The time for which an unused login code is valid.
pub const LOGIN_CODE_LIFETIME: Duration = Duration::from_secs(3_600);

/// The only access to a host that a network front end has before it has verified a credential. Clones share the login
/// code.
#[derive(Clone)]
pub struct Authenticator {
    host: Host,
    administrator_token: Token,
    login_code: Arc<Mutex<Option<LoginCode>>>,
}

/// A single-use credential that has not been redeemed.
struct LoginCode {
    token: Token,
    expires_at: Timestamp,
}

impl Authenticator {
    pub fn new(host: Host, administrator_token: Token) -> Self {
        Self {
            host,
            administrator_token,
            login_code: Arc::default(),
        }
    }

    /// Whether the host accepts requests. This requires no credential, so it omits the cause, which can name the
    /// database.
    pub fn is_healthy(&self) -> bool {
        self.host.health().is_ok()
    }

    /// Authenticates the holder of a token's `secret`.
    pub fn authenticate_token(&self, secret: &str) -> Result<Service> {
        if !self.administrator_token.is_hash_of(secret) {
            return Err(Error::Unauthenticated);
        }
        Ok(self.create_administrator_service())
    }

    /// Authenticates `credentials` of the form `Bearer SECRET`, in which the scheme is case-insensitive.
    pub fn authenticate_bearer(&self, credentials: &str) -> Result<Service> {
        match credentials.split_once(' ') {
            Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => self.authenticate_token(secret.trim()),
            _ => Err(Error::Unauthenticated),
        }
    }

    /// Generates a code that authenticates the administrator once, within [`LOGIN_CODE_LIFETIME`]. It replaces any
    /// previous code.
    ///
    /// # Errors
    /// The operating system's random number generator fails.
    pub fn generate_login_code(&self) -> std::io::Result<String> {
        let code = Token::generate_secret()?;
        *self.login_code.lock() = Some(LoginCode {
            token: Token::new(&code),
            expires_at: self.host.now() + LOGIN_CODE_LIFETIME,
        });
        Ok(code)
    }

    /// Authenticates the holder of the login `code`, and invalidates the code.
    pub fn redeem_login_code(&self, code: &str) -> Result<Service> {
        let now = self.host.now();
        let is_valid = |issued: &mut LoginCode| issued.token.is_hash_of(code) && now < issued.expires_at;
        let redeemed = self.login_code.lock().take_if(is_valid);
        match redeemed {
            Some(_) => Ok(self.create_administrator_service()),
            None => Err(Error::Unauthenticated),
        }
    }

    /// Creates a session, valid for [`SESSION_LIFETIME`], for the principal of `service`. The result consists of ASCII
    /// letters, digits and `.`.
    pub fn create_session(&self, service: &Service) -> String {
        // A session does not record its principal, so a principal with fewer permissions must not get one.
        let (Principal::Administrator | Principal::LocalOperator) = service.principal();
        let expires_at = self.host.now() + SESSION_LIFETIME;
        format!("{}.{}", expires_at.0, self.sign_session(expires_at))
    }

    /// Authenticates the holder of a `session` from [`create_session`](Self::create_session).
    pub fn authenticate_session(&self, session: &str) -> Result<Service> {
        let (expires_at, signature) = parse_session(session).ok_or(Error::Unauthenticated)?;
        if expires_at <= self.host.now() || signature != self.sign_session(expires_at) {
            return Err(Error::Unauthenticated);
        }
        Ok(self.create_administrator_service())
    }

    /// Derives four hexadecimal digits that are not secret and that distinguish servers with different tokens.
    pub fn derive_session_namespace(&self) -> String {
        let signature = self.administrator_token.sign_message("cookie name");
        format!("{:.4}", signature.to_hex().as_str())
    }

    fn sign_session(&self, expires_at: Timestamp) -> blake3::Hash {
        self.administrator_token
            .sign_message(&format!("session until {}", expires_at.0))
    }

    fn create_administrator_service(&self) -> Service {
        Service::new(self.host.clone(), Principal::Administrator)
    }
}

/// Splits `session` into its expiry time and its signature.
fn parse_session(session: &str) -> Option<(Timestamp, blake3::Hash)> {
    let (expires_at, signature) = session.split_once('.')?;
    Some((
        Timestamp(expires_at.parse().ok()?),
        blake3::Hash::from_hex(signature).ok()?,
    ))
}
