//! Runs one instance on a manual host with a virtual clock.

use anyhow::Result;
use std::sync::{Arc, LazyLock};
use wend_host::{
    Clock, Fault, Host, InstanceInfo, Json, Library, Manual, MemoryStore, Start, Timestamp, VirtualClock, json,
};

const INSTANCE_ID: &str = "scale";
pub const START_TIME: Timestamp = Timestamp(1_900_000_000_000_000);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct WorkProperties {
    value: Json,
}

/// The example plugins, and a task `work` that returns its `value` property.
pub static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
    Host::builder()
        .task("work", async |WorkProperties { value }, _| Ok::<_, Fault>(value))
        .plugins(wend_tests::build_example_plugins())
        .library()
        .expect("the example plugins are valid")
        .into()
});

pub struct InstanceHarness {
    host: Manual,
    clock: VirtualClock,
}

impl InstanceHarness {
    /// Starts an instance of a workflow whose top-level keys, other than `name`, are the flow-style YAML `keys`.
    pub fn start_instance(keys: &str) -> Result<Self> {
        let clock = VirtualClock::at(START_TIME);
        let host = Host::builder()
            .with_library(LIBRARY.clone())
            .clock(clock.clone())
            .manual(MemoryStore::default())?;
        host.deploy("child.yaml", "{name: child, do: []}")?;
        host.deploy("scale.yaml", &format!("{{name: scale, {keys}}}"))?;
        host.start("scale", Start::new().id(INSTANCE_ID))?;
        Ok(Self { host, clock })
    }

    pub fn send_message(&self, queue: &str, value: u64) -> Result<()> {
        self.host.send(INSTANCE_ID, queue, &json!(value), None)?;
        Ok(())
    }

    /// Runs the instance and fires its timers, until it ends or waits only for a message.
    pub fn run_instance_until_idle(&self) -> Result<InstanceInfo> {
        loop {
            let instance = self.host.run(INSTANCE_ID)?;
            match self.host.next_timer(INSTANCE_ID)? {
                Some(deadline) => self.clock.set(deadline.max(self.clock.now())),
                None => return Ok(instance),
            }
        }
    }
}
