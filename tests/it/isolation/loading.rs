//! Loading files that are not valid plugins.

use crate::sandbox_support::{
    create_directory_with_files, create_policy, create_sandbox_builder, patch_test_plugin, read_test_plugin,
    run_to_output,
};
use wend_host::MemoryStore;
use wend_tests::{create_cli_command, run_command};

#[tokio::test]
async fn invalid_file_is_rejected_with_its_cause_and_other_plugins_load() {
    let probe = read_test_plugin("probe");
    let unknown_import = patch_test_plugin("probe", "wasi:cli/exit", "acme:cli/exit");
    let newer_abi = patch_test_plugin("probe", "@0.1.0", "@0.9.0");
    let describe_panics = patch_test_plugin("probe", "describe:calm", "describe:trap");
    // Sorted by name, as `problems` is.
    let invalid_files: [(&str, &[u8], &str); 8] = [
        ("core.wasm", b"\0asm\x01\0\0\0", "a core module"),
        ("empty.wasm", b"", "the file is empty"),
        ("exports.wasm", b"\0asm\x0d\0\x01\0", "does not export"),
        ("import.wasm", &unknown_import, "acme:cli/exit"),
        ("newer.wasm", &newer_abi, "upgrade Wend"),
        ("page.wasm", b"<html>", "not WebAssembly"),
        ("panic.wasm", &describe_panics, "injected panic in `describe`"),
        ("truncated.wasm", &probe[..probe.len() / 2], "truncated or corrupt"),
    ];
    let valid_plugin = read_test_plugin("misbehave");
    let mut files = vec![
        ("VALID.WASM", &*valid_plugin),
        ("duplicate.wasm", &valid_plugin),
        ("._VALID.wasm", b"a macOS resource fork"),
        ("notes.txt", b""),
    ];
    files.extend(invalid_files.map(|(name, contents, _)| (name, contents)));
    let directory = create_directory_with_files(&files);

    let host = create_sandbox_builder(create_policy(&[]), &[directory.path()])
        .pooled(MemoryStore::default())
        .unwrap();
    assert_eq!(run_to_output(&host, "{in-task: behave}").await, "behaved");
    let problems = host.library().problems();
    assert_eq!(problems.len(), invalid_files.len(), "{problems:?}");
    for ((name, _, expected_cause), problem) in invalid_files.iter().zip(problems) {
        assert!(problem.file.ends_with(name), "{problem}");
        assert!(problem.cause.contains(expected_cause), "{problem}");
        let result = run_command(create_cli_command(directory.path()).args(["plugin", "inspect", name]));
        assert!(result.code == 2 && result.stderr.contains(expected_cause), "{result:?}");
    }
}
