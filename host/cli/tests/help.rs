//! This integration test also makes `cargo test` build the `wend` binary, which the tests in the top-level `tests`
//! directory run.

use std::process::Command;

#[test]
fn help_lists_the_commands() {
    let output = Command::new(env!("CARGO_BIN_EXE_wend")).arg("--help").output().unwrap();
    let help_text = String::from_utf8(output.stdout).unwrap();
    for command in ["run", "check", "test"] {
        assert!(help_text.contains(&format!("\n  {command} ")), "{help_text}");
    }
}
