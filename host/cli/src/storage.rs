//! The options of the commands that open a store directly.

use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use wend_host::{PostgresStore, SledStore, Store};

#[derive(clap::Args)]
pub struct StorageArgs {
    /// The directory of the embedded store and of the server's token.
    #[arg(long, value_name = "DIR", default_value = ".wend")]
    pub data: PathBuf,
    /// Use a PostgreSQL store, which several hosts can share: postgres://USER:PASSWORD@HOST/DATABASE.
    #[arg(long, value_name = "URL", env = "WEND_STORE", hide_env_values = true)]
    store: Option<String>,
}

impl StorageArgs {
    /// Opens the store, and creates it if it does not exist.
    pub fn open_store(&self) -> Result<Arc<dyn Store>> {
        Ok(match &self.store {
            Some(url) => Arc::new(PostgresStore::open(url)?),
            None => Arc::new(SledStore::open(&self.data)?),
        })
    }

    /// Opens an existing store for consistent reads.
    pub fn open_snapshot(&self) -> Result<Box<dyn Store>> {
        if let Some(url) = &self.store {
            return Ok(PostgresStore::inspect(url)?);
        }
        ensure!(
            SledStore::exists(&self.data),
            "no store exists in {}",
            self.data.display()
        );
        Ok(Box::new(SledStore::open(&self.data)?))
    }
}
