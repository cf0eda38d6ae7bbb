//! Compares the output of `wend check` for each workflow in `tests/check` with its `.stderr` file.

use super::support::read_workflows;
use wend_host::{Json, json};
use wend_tests::{
    CommandOutput, assert_matches_golden_file, build_example_plugins, create_cli_command, get_repository_root,
    run_command,
};

fn run_check_command(arguments: &[&str]) -> CommandOutput {
    run_command(
        create_cli_command(&get_repository_root().join("tests/check"))
            .arg("check")
            .args(arguments)
            .arg("--plugins")
            .arg(build_example_plugins()),
    )
}

#[test]
fn diagnostics_match_their_golden_files() {
    for (file, _) in read_workflows("tests/check") {
        let output = run_check_command(&[file.file_name().unwrap().to_str().unwrap()]);
        assert_matches_golden_file(&file.with_extension("stderr"), &output.stderr);
        let has_errors = output.stderr.lines().any(|line| line.starts_with("error"));
        assert_eq!(
            (output.code, &*output.stdout),
            (if has_errors { 2 } else { 0 }, ""),
            "{}",
            file.display()
        );
    }
}

#[test]
fn json_output_lists_each_problem_with_its_position() {
    let output = run_check_command(&["--json", "absent.yaml", "states.yaml", "safe-races.yaml"]);
    let problems: Vec<Json> = serde_json::from_str(&output.stdout).unwrap();
    let positions: Vec<_> = problems
        .iter()
        .map(|problem| json!([problem["file"], problem["line"], problem["column"], problem["step"]]))
        .collect();
    let expected = json!([
        ["absent.yaml", null, null, null],
        ["states.yaml", 4, 12, "do/0"],
        ["states.yaml", 7, 52, "do/0"]
    ]);
    assert_eq!((output.code, json!(positions)), (2, expected));
}

#[test]
fn examples_have_no_warnings() {
    for (file, source) in read_workflows("examples") {
        let report = super::LIBRARY
            .check(&file.display().to_string(), &source)
            .unwrap()
            .report;
        assert!(report.problems.is_empty(), "{report}");
    }
}
