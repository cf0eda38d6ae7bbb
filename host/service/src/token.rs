//! Secrets that authenticate a client.

/// The hash of a secret. The secret itself is not retained, and hashes are compared in constant time.
#[derive(Clone, Copy)]
pub struct Token(blake3::Hash);

impl Token {
    pub fn new(secret: &str) -> Self {
        Self(blake3::hash(secret.as_bytes()))
    }

    /// Generates a secret of 256 random bits, in hexadecimal.
    ///
    /// # Errors
    /// The operating system's random number generator fails.
    pub fn generate_secret() -> std::io::Result<String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
        Ok(blake3::Hash::from_bytes(bytes).to_string())
    }

    /// Whether this is the hash of `secret`.
    pub(crate) fn is_hash_of(&self, secret: &str) -> bool {
        self.0 == blake3::hash(secret.as_bytes())
    }

    /// Computes the message authentication code of `message`, keyed by this token.
    pub(crate) fn sign_message(&self, message: &str) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), message.as_bytes())
    }
}
