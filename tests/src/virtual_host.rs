//! A manual host with a virtual clock, which a test can crash and restart.

use crate::artifacts::build_example_plugins;
use std::sync::{Arc, LazyLock};
use wend_host::{
    Builder, Clock, Duration, Filter, Host, InstanceInfo, Library, Manual, MemoryStore, Timestamp, VirtualClock,
};

/// Returns a builder with the example plugins, which are loaded once per process.
pub fn create_host_builder() -> Builder {
    static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
        let plugin_directory = build_example_plugins();
        let cache_directory = plugin_directory.with_file_name("cache").join("wend");
        Host::builder()
            .compile_cache(Some(cache_directory))
            .plugins(plugin_directory)
            .library()
            .expect("the example plugins are valid")
            .into()
    });
    Host::builder().with_library(LIBRARY.clone())
}

/// Parses `text` as an RFC 3339 timestamp, and panics if it is invalid.
pub fn parse_time(text: &str) -> Timestamp {
    Timestamp::parse(text).unwrap_or_else(|error| panic!("invalid timestamp {text:?}: {error}"))
}

fn parse_duration(text: &str) -> Duration {
    Duration::parse(text).unwrap_or_else(|error| panic!("invalid duration {text:?}: {error}"))
}

fn start_host(clock: &VirtualClock, store: &Arc<MemoryStore>) -> Manual {
    create_host_builder()
        .clock(clock.clone())
        .manual(store.clone())
        .expect("a host starts on a memory store")
}

pub struct VirtualHost {
    pub clock: VirtualClock,
    store: Arc<MemoryStore>,
    host: Manual,
}

impl VirtualHost {
    /// Starts a host with its clock set to `now`, and deploys each source in `workflows`.
    pub fn start_host_at(now: &str, workflows: &[&str]) -> Self {
        let clock = VirtualClock::at(parse_time(now));
        let store = Arc::new(MemoryStore::default());
        let host = start_host(&clock, &store);
        for source in workflows {
            if let Err(error) = host.deploy("test.yaml", source) {
                panic!("cannot deploy the test workflow: {error}");
            }
        }
        Self { clock, store, host }
    }

    /// Advances the clock by `downtime`, and replaces the host with a new one on the same store.
    pub fn crash_and_restart_host(&mut self, downtime: &str) {
        self.clock.advance(parse_duration(downtime));
        self.host = start_host(&self.clock, &self.store);
    }

    /// Advances the clock by `duration`, and runs the work that is due at each deadline in that interval.
    pub fn advance_time(&self, duration: &str) {
        let end_time = self.clock.now() + parse_duration(duration);
        loop {
            self.host.run_all().expect("the memory store is available");
            let next_deadline = self.host.next_deadline().expect("the memory store is available");
            match next_deadline {
                Some(deadline) if deadline <= end_time => self.clock.set(deadline.max(self.clock.now())),
                _ => break,
            }
        }
        self.clock.set(end_time.max(self.clock.now()));
    }

    /// Returns the first 1,000 instances whose ids start with `prefix`, ordered by id.
    pub fn list_instances(&self, prefix: &str) -> Vec<InstanceInfo> {
        let filter = Filter {
            prefix: Some(prefix.into()),
            ..Filter::default()
        };
        let page = self.host.list(&filter, None, 1_000);
        page.expect("the memory store is available").items
    }
}

impl std::ops::Deref for VirtualHost {
    type Target = Manual;

    fn deref(&self) -> &Manual {
        &self.host
    }
}
