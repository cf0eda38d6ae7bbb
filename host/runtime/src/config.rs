//! The settings of a host.

use crate::clock::{Clock, SystemClock};
use crate::model::Lifecycle;
use wend_sdk::Duration;

pub type Observer = Box<dyn Fn(&Lifecycle) + Send + Sync>;

/// [`Builder`](crate::Builder) documents each setting.
pub struct RuntimeConfig {
    pub clock: Box<dyn Clock>,
    pub observer: Option<Observer>,
    pub max_running: usize,
    pub max_resident: usize,
    pub max_inbox: u64,
    pub retention: Duration,
    /// The root of the only call tree that may run.
    pub only_instance: Option<String>,
    pub seed: Option<u64>,
    pub reloads_between_calls: bool,
}

impl Default for RuntimeConfig {
    fn default() -> Self {
        Self {
            clock: Box::new(SystemClock),
            observer: None,
            max_running: 32,
            max_resident: 50_000,
            max_inbox: wend_engine::limits::INBOX,
            retention: Duration::from_secs(30 * 86_400),
            only_instance: None,
            seed: None,
            reloads_between_calls: false,
        }
    }
}
