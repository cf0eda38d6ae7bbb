//! Reads paginated lists.

use super::api::{ApiClient, QueryParameter};
use anyhow::Result;
use serde::de::DeserializeOwned;
use wend_host::Page;

/// The largest `limit` that the API accepts.
const MAX_PAGE_SIZE: usize = 1_000;

/// Up to `limit` items that follow the cursor `after`.
pub struct ItemRange {
    pub after: Option<String>,
    pub limit: usize,
}

impl ItemRange {
    pub const ALL: Self = Self {
        after: None,
        limit: usize::MAX,
    };
}

impl ApiClient {
    /// Calls `handle_page` with each page of `range`. Returns the cursor of the remaining items, if there are any.
    pub async fn visit_pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[QueryParameter<'_>],
        mut range: ItemRange,
        mut handle_page: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<Option<String>> {
        loop {
            let page_size = range.limit.min(MAX_PAGE_SIZE).to_string();
            let page_query = [query, &[("after", range.after.as_deref()), ("limit", Some(&page_size))]].concat();
            let Page { items, next } = self.get_json(path, &page_query).await?;
            range.limit = range.limit.saturating_sub(items.len());
            handle_page(items)?;
            if next.is_none() || range.limit == 0 {
                return Ok(next);
            }
            range.after = next;
        }
    }

    /// Returns the items of `range` as one page.
    pub async fn fetch_range<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[QueryParameter<'_>],
        range: ItemRange,
    ) -> Result<Page<T>> {
        let mut items = Vec::new();
        let append_page = |page| {
            items.extend(page);
            Ok(())
        };
        let next = self.visit_pages(path, query, range, append_page).await?;
        Ok(Page { items, next })
    }

    pub async fn fetch_all_items<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Vec<T>> {
        Ok(self.fetch_range(path, &[], ItemRange::ALL).await?.items)
    }
}
