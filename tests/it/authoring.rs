//! `wend init` and `wend plugin`, run outside the checkout with only the binary and a Rust toolchain.

use serde_json::{Value as Json, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use wend_tests::{CommandOutput, build_example_plugins, build_test_plugin, create_cli_command, run_command};

/// Makes all generated plugins share one offline build of the SDK's dependencies.
pub fn configure_shared_build(command: &mut Command) -> &mut Command {
    command
        .env("CARGO_TARGET_DIR", build_example_plugins().with_file_name("authoring"))
        .env("CARGO_NET_OFFLINE", "true")
}

struct TestDirectory(TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("an author's directory ")
                .tempdir()
                .unwrap(),
        )
    }

    fn resolve_path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn read_file(&self, file: &str) -> String {
        fs::read_to_string(self.resolve_path(file)).unwrap()
    }

    fn write_file(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(file).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(file), contents).unwrap();
    }

    fn list_file_names(&self, subdirectory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.resolve_path(subdirectory)).unwrap();
        entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect()
    }

    fn run_cli(&self, command_line: &str) -> CommandOutput {
        run_command(configure_shared_build(
            create_cli_command(self.0.path()).args(command_line.split(' ')),
        ))
    }

    #[track_caller]
    fn assert_success(&self, command_line: &str) -> String {
        let output = self.run_cli(command_line);
        assert_eq!(
            output.code, 0,
            "wend {command_line}\n{}\n{}",
            output.stdout, output.stderr
        );
        output.stdout
    }

    #[track_caller]
    fn assert_failure(&self, command_line: &str, expected_code: i32, expected_message: &str) {
        let output = self.run_cli(command_line);
        assert!(
            output.code == expected_code && output.stdout.is_empty() && output.stderr.contains(expected_message),
            "wend {command_line}: {output:#?}"
        );
    }

    #[track_caller]
    fn run_cargo(&self, subdirectory: &str, command_line: &str) -> String {
        let output = run_command(configure_shared_build(
            Command::new(env!("CARGO"))
                .args(command_line.split(' '))
                .current_dir(self.resolve_path(subdirectory)),
        ));
        assert!(
            output.code == 0 && !output.stderr.contains("warning"),
            "cargo {command_line}\n{}\n{}",
            output.stdout,
            output.stderr
        );
        output.stdout
    }
}

fn parse_json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[test]
fn task_template_passes_tests_and_runs() {
    let directory = TestDirectory::new();
    directory.assert_success("plugin new greet");
    assert!(directory.run_cargo("greet", "test").contains("2 passed"));
    assert_eq!(
        directory.assert_success("plugin build greet --out plugins"),
        "plugins/greet.wasm\n"
    );
    assert_eq!(
        parse_json(&directory.assert_success("run greet/sample.yaml --plugins plugins")),
        "Hello, world!"
    );
    assert!(
        directory
            .assert_success("test greet --plugins plugins")
            .contains("2 passed, 0 failed")
    );

    // Neither a compile error nor a load error modifies the installed component.
    let (valid_component, source) = (
        fs::read(directory.resolve_path("plugins/greet.wasm")).unwrap(),
        directory.read_file("greet/src/lib.rs"),
    );
    directory.write_file("greet/src/lib.rs", source.replace("name.is_empty()", "nmae.is_empty()"));
    directory.assert_failure("plugin build greet", 1, "cannot find value `nmae`");
    directory.write_file("greet/src/lib.rs", "");
    directory.assert_failure("plugin build greet", 2, "list its activities in `plugin!`");
    assert_eq!(directory.list_file_names("plugins"), ["greet.wasm"]);
    assert!(fs::read(directory.resolve_path("plugins/greet.wasm")).unwrap() == valid_component);

    directory.write_file(
        "greet/src/lib.rs",
        source.replace("task(name = \"greet\")", "task(name = \"log\")"),
    );
    assert!(
        directory
            .run_cli("plugin build greet")
            .stderr
            .contains("must write `greet/log` to use this one")
    );
}

#[test]
fn composite_template_builds_in_another_workspace_without_wasi() {
    let directory = TestDirectory::new();
    directory.write_file("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"app\"]\n");
    directory.write_file("app/Cargo.toml", "[package]\nname = \"app\"\nedition = \"2024\"\n");
    directory.write_file("app/src/lib.rs", "");
    directory.assert_success("plugin new flows/again-and-again --template composite");
    assert!(
        directory
            .run_cargo("flows/again-and-again", "test")
            .contains("2 passed")
    );
    assert_eq!(directory.run_cargo(".", "tree").lines().count(), 1);

    directory.assert_success("plugin build flows/again-and-again --target wasm32-unknown-unknown --out deep/er");
    assert_eq!(directory.list_file_names("deep/er"), ["again-and-again.wasm"]);
    assert!(
        directory
            .assert_success("test flows --plugins deep/er --reload")
            .contains("1 passed, 0 failed")
    );
}

#[test]
fn templates_pass_rustfmt_check() {
    let directory = TestDirectory::new();
    for template in ["task", "composite"] {
        directory.assert_success(&format!("plugin new my-{template} --template {template}"));
        directory.run_cargo(&format!("my-{template}"), "fmt --check");
    }
}

#[test]
fn new_rejects_invalid_name_and_non_empty_directory() {
    let directory = TestDirectory::new();
    directory.write_file("mine/notes.txt", "keep");
    directory.assert_failure("plugin new mine", 2, "already exists");
    for name in ["Greet", "9lives", "a--b", "grüße", "x\"y", ".", &"a".repeat(65)] {
        directory.assert_failure(&format!("plugin new {name}"), 2, "lower-case letters");
    }
    for name in ["retry", "log", "std", "undo", "wend-sdk"] {
        directory.assert_failure(&format!("plugin new {name}"), 2, "is reserved");
    }
    assert_eq!(
        (directory.list_file_names("."), directory.list_file_names("mine")),
        (vec!["mine".into()], vec!["notes.txt".into()])
    );
}

#[test]
fn build_reports_missing_crate_tool_or_target() {
    let directory = TestDirectory::new();
    directory.assert_failure("plugin build", 2, "wend plugin new NAME");
    directory.assert_success("plugin new greet");
    let build_with_variable = |name, value: &Path| {
        run_command(
            create_cli_command(&directory.resolve_path("greet"))
                .args(["plugin", "build"])
                .env(name, value),
        )
    };
    assert!(
        build_with_variable("RUSTC", &directory.resolve_path("no-rustc"))
            .stderr
            .contains("needs Rust")
    );

    // Like a toolchain without the target, `echo` prints a path that does not exist.
    let output = build_with_variable("RUSTC", Path::new("echo"));
    assert!(
        output.code == 2 && output.stderr.contains("`rustup target add wasm32-wasip2`"),
        "{output:#?}"
    );
}

#[test]
fn vendored_manifests_are_standalone_and_match_the_release() {
    let directory = TestDirectory::new();
    directory.assert_success("plugin new greet");
    for path in ["greet/wend-sdk/Cargo.toml", "greet/wend-sdk/macros/Cargo.toml"] {
        let manifest = directory.read_file(path);
        for (key, expected_value) in [
            ("version", env!("CARGO_PKG_VERSION")),
            ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
            ("license", env!("CARGO_PKG_LICENSE")),
        ] {
            assert!(
                manifest.contains(&format!("\n{key} = \"{expected_value}\"\n")),
                "{key} in {manifest}"
            );
        }
        assert!(
            !manifest.contains("workspace = true") && !manifest.contains("links ="),
            "{manifest}"
        );
    }
}

#[test]
fn update_sdk_replaces_only_the_vendored_copy() {
    let directory = TestDirectory::new();
    directory.assert_success("plugin new greet");
    let (sdk, names) = (
        directory.read_file("greet/wend-sdk/src/lib.rs"),
        directory.list_file_names("greet"),
    );
    directory.write_file("greet/wend-sdk/src/lib.rs", "old");
    directory.write_file("greet/wend-sdk/src/gone.rs", "old");
    directory.write_file("greet/src/lib.rs", "mine");
    directory.assert_success("plugin update-sdk greet");
    assert_eq!(
        (
            directory.read_file("greet/wend-sdk/src/lib.rs"),
            &*directory.read_file("greet/src/lib.rs")
        ),
        (sdk, "mine")
    );
    assert!(!directory.resolve_path("greet/wend-sdk/src/gone.rs").exists());
    assert_eq!(directory.list_file_names("greet").len(), names.len());
    directory.assert_failure("plugin update-sdk", 2, "is missing");
}

#[test]
fn inspect_shows_activities_properties_needs_and_abi() {
    let directory = TestDirectory::new();
    for name in ["quorum.wasm", "http.wasm"] {
        directory.write_file(name, fs::read(build_example_plugins().join(name)).unwrap());
    }
    let words = directory
        .assert_success("plugin inspect quorum.wasm")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for part in [
        "ABI: 1",
        "Needs: nothing",
        "quorum (activity)",
        "branches list of steps required",
        "[sees result, index]",
    ] {
        assert!(words.contains(part), "{part} in {words}");
    }
    assert!(
        directory
            .assert_success("plugin inspect http.wasm")
            .contains("Needs:  http *")
    );
    let descriptor = parse_json(&directory.assert_success("plugin inspect quorum.wasm --json"));
    assert_eq!(
        (&descriptor["abi"], &descriptor["activities"][0]["name"]),
        (&json!(1), &json!("quorum"))
    );
    assert_eq!(descriptor["digest"].as_str().unwrap().len(), 64);
}

#[test]
fn inspect_and_build_reject_invalid_components() {
    let directory = TestDirectory::new();
    let quorum = fs::read(build_example_plugins().join("quorum.wasm")).unwrap();
    directory.write_file("cut.wasm", &quorum[..quorum.len() / 2]);
    directory.write_file("text.wasm", "hello");
    directory.write_file("core.wasm", b"\0asm\x01\0\0\0");
    for (file, cause) in [
        ("cut", "truncated or corrupt"),
        ("text", "not WebAssembly"),
        ("absent", "No such file"),
    ] {
        directory.assert_failure(&format!("plugin inspect {file}.wasm"), 2, cause);
        directory.assert_failure(&format!("plugin build {file}.wasm"), 2, cause);
    }
    directory.assert_failure("plugin inspect core.wasm", 2, "wend plugin build");
    directory.assert_failure("plugin build core.wasm", 2, "does not export");
    directory.write_file("std.wasm", fs::read(build_test_plugin("std").join("std.wasm")).unwrap());
    directory.assert_failure("plugin build std.wasm", 2, "a built-in plugin is named `std`");
    assert!(directory.list_file_names("plugins").is_empty());
}

#[test]
fn list_includes_builtin_and_directory_plugins() {
    let directory = TestDirectory::new();
    directory.write_file(
        "any name.wasm",
        fs::read(build_example_plugins().join("add.wasm")).unwrap(),
    );
    let listed = parse_json(&directory.assert_success("plugin list --plugins . --json"));
    let names: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|plugin| &plugin["name"])
        .collect();
    assert_eq!(names, ["std", "retry", "http", "add"]);
    let table = directory.assert_success("plugin list --plugins .");
    assert!(
        table.contains("any name.wasm") && table.contains("state-machine"),
        "{table}"
    );
}

#[test]
fn init_creates_runnable_project_and_preserves_existing_files() {
    let directory = TestDirectory::new();
    directory.write_file(".gitignore", "mine");
    directory.assert_success("init");
    assert_eq!(
        parse_json(&directory.assert_success("run workflows/hello.yaml --virtual-time")),
        "Hello, world!"
    );
    assert!(directory.assert_success("test").contains("1 passed, 0 failed"));

    // The generated configuration loads `plugins`, and its commented examples are valid.
    directory.write_file(
        "plugins/add.wasm",
        fs::read(build_example_plugins().join("add.wasm")).unwrap(),
    );
    let settings = directory.read_file("wend.toml");
    let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let settings: Vec<_> = settings
        .lines()
        .map(|line| line.trim_start_matches("# "))
        .filter(is_setting)
        .collect();
    directory.write_file("wend.toml", settings.join("\n"));
    let listed = run_command(
        create_cli_command(&directory.resolve_path("."))
            .args(["plugin", "list"])
            .env("API_TOKEN", "a test's token"),
    );
    assert!(listed.stdout.contains("add.wasm"), "{listed:#?}");

    directory.write_file("workflows/hello.yaml", "mine");
    directory.assert_success("init");
    assert_eq!(
        [
            directory.read_file(".gitignore"),
            directory.read_file("workflows/hello.yaml")
        ],
        ["mine", "mine"]
    );
    directory.assert_success("init new/project");
    assert!(directory.resolve_path("new/project/wend.toml").is_file());
}
