//! [`Reader`]: every read-only request. It sees only what is durable.

mod detail;
mod history;
mod lists;
mod page;
mod reader;

pub use detail::{InstanceDetail, LiveStep};
pub use history::HistoryEntry;
pub use lists::Filter;
pub use page::Page;
pub use reader::Reader;
