//! Locates the `wend` binary, and builds the plugins on demand.

use crate::command::run_command;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Once};

/// The subdirectory of the target directory in which Cargo puts this profile's binaries.
const PROFILE_DIRECTORY: &str = if cfg!(debug_assertions) { "debug" } else { "release" };

/// Environment variables that would make `wend` use the caller's own server or store.
const CLIENT_VARIABLES: [&str; 5] = ["WEND_URL", "WEND_TOKEN", "WEND_LOG", "WEND_STORE", "WEND_CA_CERT"];

/// Cargo's target directory, as `cargo metadata` reports it.
static TARGET_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    #[derive(serde::Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(get_repository_root());
    let output = run_command(&mut cargo);
    assert_eq!(output.code, 0, "`cargo metadata` failed:\n{}", output.stderr);
    serde_json::from_str::<Metadata>(&output.stdout)
        .expect("`cargo metadata` prints JSON")
        .target_directory
});

/// Returns the root directory of the checkout.
pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the test crate is in a subdirectory of the checkout")
}

/// Runs `plugins/build.sh GROUP`, which does nothing if the components of `group` are up to date.
fn build_plugin_group(group: &str) {
    let mut script = Command::new(get_repository_root().join("plugins/build.sh"));
    script.arg(group).env("CARGO_TARGET_DIR", &*TARGET_DIRECTORY);
    let output = run_command(&mut script);
    assert_eq!(output.code, 0, "`plugins/build.sh {group}` failed:\n{}", output.stderr);
}

/// Builds the example plugins once per process, and returns their directory.
pub fn build_example_plugins() -> PathBuf {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| build_plugin_group("examples"));
    TARGET_DIRECTORY.join("plugins")
}

/// Builds all test plugins once per process, and returns the directory that contains only the plugin `name`.
pub fn build_test_plugin(name: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| build_plugin_group("tests"));
    TARGET_DIRECTORY.join("test-plugins").join(name)
}

/// Returns a command that runs the `wend` binary in `directory`, isolated from the caller's configuration.
/// If `directory` has a `wend.toml`, the directory is first added to a trust list that only the tests use.
pub fn create_cli_command(directory: &Path) -> Command {
    let config_home = TARGET_DIRECTORY.join("test-config");
    if directory.join("wend.toml").exists() {
        let output = run_command(create_untrusted_cli_command(directory, &config_home).arg("trust"));
        assert_eq!(output.code, 0, "`wend trust` failed:\n{}", output.stderr);
    }
    create_untrusted_cli_command(directory, &config_home)
}

/// Like [`create_cli_command`], but trusts only the directories that are listed under `config_home`.
pub fn create_untrusted_cli_command(directory: &Path, config_home: &Path) -> Command {
    let binary = TARGET_DIRECTORY.join(PROFILE_DIRECTORY).join("wend");
    assert!(
        binary.exists(),
        "{} does not exist; `cargo test --workspace` or `make release` builds it",
        binary.display()
    );
    let mut command = Command::new(binary);
    command
        .current_dir(directory)
        .env("XDG_CACHE_HOME", TARGET_DIRECTORY.join("cache"))
        .env("XDG_CONFIG_HOME", config_home);
    for name in CLIENT_VARIABLES {
        command.env_remove(name);
    }
    command
}
