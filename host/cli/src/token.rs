//! Reads and creates the API token that the server and its clients share.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::Write;
use std::path::Path;
use wend_service::Token;

const TOKEN_VARIABLE: &str = "WEND_TOKEN";
const TOKEN_FILE_NAME: &str = "token";

/// Returns the value of `WEND_TOKEN`, or else the content of the token file in `data_directory`, if either exists.
pub fn find_token(data_directory: Option<&Path>) -> Result<Option<String>> {
    if let Some(value) = std::env::var_os(TOKEN_VARIABLE) {
        return parse_token(&value.to_string_lossy(), TOKEN_VARIABLE).map(Some);
    }
    let path = data_directory.map(|directory| directory.join(TOKEN_FILE_NAME));
    let Some(path) = path.filter(|path| path.exists()) else {
        return Ok(None);
    };
    let file_name = path.display().to_string();
    let text = fs::read_to_string(&path).context(file_name.clone())?;
    parse_token(&text, &file_name).map(Some)
}

/// Trims and validates `text`. `source_name` is the variable or file that errors name.
fn parse_token(text: &str, source_name: &str) -> Result<String> {
    // A shell's `$(cat FILE)` copies a byte order mark into the variable.
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(!token.is_empty(), "{source_name} is empty; set a token or remove it");
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{source_name} must be ASCII, without spaces"
    );
    Ok(token.into())
}

/// Like [`find_token`], but if there is no token, generates one and saves it in `data_directory`.
pub fn load_or_create_token(data_directory: &Path) -> Result<Token> {
    if let Some(secret) = find_token(Some(data_directory))? {
        return Ok(Token::new(&secret));
    }
    let secret = Token::generate_secret()?;
    let path = data_directory.join(TOKEN_FILE_NAME);
    write_token_file(data_directory, &secret).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("the token is in {}", path.display());
    Ok(Token::new(&secret))
}

/// Atomically creates the token file in `data_directory`, readable only by its owner.
fn write_token_file(data_directory: &Path, secret: &str) -> Result<()> {
    fs::create_dir_all(data_directory)?;
    let mut file = tempfile::NamedTempFile::new_in(data_directory)?;
    writeln!(file, "{secret}")?;
    file.as_file().sync_all()?;
    file.persist_noclobber(data_directory.join(TOKEN_FILE_NAME))?;
    Ok(())
}
