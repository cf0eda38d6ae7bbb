//! A restartable host with a plugin directory, and builds of the test plugin `probe`.

use crate::sandbox_support::{
    create_directory_with_files, create_policy, create_sandbox_builder, patch_test_plugin, read_test_plugin,
};
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;
use wend_host::sandbox::{FolderGrant, Sha256};
use wend_host::{
    Clock, Duration, Error, Grant, InstanceInfo, Json, Manual, MemoryStore, Policy, Start, VirtualClock, json,
};

/// A workflow that waits for a message, and then outputs the edition of the `probe` build that it runs.
pub const WORKFLOW: &str = "{name: report, do: {id: ask, edition: {}}}";

/// Returns a compatible upgrade of `probe`.
pub fn build_compatible_upgrade() -> Vec<u8> {
    patch_test_plugin("probe", "edition:one", "edition:two")
}

/// Returns an upgrade of `probe` that has renamed the activity `edition`.
pub fn build_incompatible_upgrade() -> Vec<u8> {
    patch_test_plugin("probe", "edition", "release")
}

/// A manual host with one plugin directory, which can be restarted.
pub struct TestHost {
    pub host: Manual,
    directory: TempDir,
    pub store: Arc<MemoryStore>,
    pub clock: VirtualClock,
    policy: Policy,
}

impl TestHost {
    pub fn new(policy: Policy, files: &[(&str, &[u8])]) -> Self {
        let directory = create_directory_with_files(files);
        let store = Arc::new(MemoryStore::default());
        let clock = VirtualClock::at(wend_tests::parse_time("2030-01-01T00:00:30Z"));
        let host = create_sandbox_builder(policy.clone(), &[directory.path()])
            .clock(clock.clone())
            .manual(store.clone())
            .unwrap();
        Self {
            host,
            directory,
            store,
            clock,
            policy,
        }
    }

    /// Starts a host that has `probe.wasm`, and deploys [`WORKFLOW`].
    pub fn with_probe() -> Self {
        let host = Self::new(create_policy(&[]), &[("probe.wasm", &read_test_plugin("probe"))]);
        host.deploy("report.yaml", WORKFLOW).unwrap();
        host
    }

    pub fn restart_host(&mut self) {
        let builder = create_sandbox_builder(self.policy.clone(), &[self.directory.path()]);
        self.host = builder.clock(self.clock.clone()).manual(self.store.clone()).unwrap();
    }

    pub fn get_path(&self, file_name: &str) -> PathBuf {
        self.directory.path().join(file_name)
    }

    pub fn install_file(&self, file_name: &str, bytes: &[u8]) {
        std::fs::write(self.get_path(file_name), bytes).unwrap();
        self.with(async |host| host.reload_plugins().await).unwrap();
    }

    pub fn remove_file(&self, file_name: &str) {
        std::fs::remove_file(self.get_path(file_name)).unwrap();
        self.with(async |host| host.reload_plugins().await).unwrap();
    }

    pub fn upload_plugin(&self, bytes: Vec<u8>) -> Result<(), Error> {
        self.with(async |host| host.upload_plugin(bytes).await).map(drop)
    }

    /// Starts an instance of `workflow`, and runs it until it waits or ends.
    pub fn start_instance(&self, workflow: &str) -> Result<InstanceInfo, Error> {
        let started = self.start(workflow, Start::new())?;
        self.run(&started.instance.id)
    }

    /// Sends `go` to the instance `id`, and runs it until it ends or faults.
    pub fn resume_instance(&self, id: &str) -> InstanceInfo {
        self.send(id, "go", &json!(null), None).unwrap();
        self.run(id).unwrap()
    }

    /// Returns the output of a new instance of [`WORKFLOW`].
    pub fn get_current_probe_version(&self) -> Json {
        let instance = self.start_instance("report").unwrap();
        self.resume_instance(&instance.id).output_as().unwrap()
    }

    /// Advances the clock by `duration`, stopping at each timer.
    pub fn advance_time(&self, duration: &str) {
        let end_time = self.clock.now() + Duration::parse(duration).unwrap();
        self.run_all().unwrap();
        while let Some(deadline) = self.next_deadline().unwrap().filter(|deadline| *deadline <= end_time) {
            self.clock.set(deadline.max(self.clock.now()));
            self.run_all().unwrap();
        }
        self.clock.set(end_time);
    }

    pub fn verify_store(&self) {
        assert_eq!(wend_host::verify(&self.store).unwrap().problems, [""; 0]);
    }
}

impl std::ops::Deref for TestHost {
    type Target = Manual;

    fn deref(&self) -> &Manual {
        &self.host
    }
}

#[track_caller]
pub fn assert_contains_parts(text: impl ToString, expected_parts: &[&str]) {
    let text = text.to_string();
    for expected in expected_parts {
        assert!(text.contains(expected), "{expected:?} is not in: {text}");
    }
}

/// Returns a policy that grants `probe` all that it needs. If `allowed_builds` is set, the grant has their digests.
pub fn create_probe_policy(allowed_builds: Option<&[&[u8]]>) -> Policy {
    let mut grant = Grant::default();
    grant.digests = allowed_builds.map(|builds| builds.iter().map(|bytes| Sha256::of(bytes)).collect());
    grant.env = vec!["PROBED".into()];
    grant.operations = vec!["emit".into()];
    let path = wend_tests::get_repository_root().join("examples");
    grant.folders.insert("/data".into(), FolderGrant { path, write: false });
    let mut policy = create_policy(&[]);
    policy.grants.insert("probe".into(), grant);
    policy
}
