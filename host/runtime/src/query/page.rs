use serde::{Deserialize, Serialize};

const MAX_PAGE_SIZE: usize = 1_000;

/// One page of a list.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass this as `after` for the next page. A page can be short, or even empty, and still have a successor.
    pub next: Option<String>,
}

/// Limits a requested page size to the range 1 to 1,000.
pub(super) fn clamp_page_size(limit: usize) -> usize {
    limit.clamp(1, MAX_PAGE_SIZE)
}
