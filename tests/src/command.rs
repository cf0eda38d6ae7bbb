//! Runs a child process and captures its output.

use std::process::Command;

/// The exit status and output of a command.
#[derive(Debug)]
pub struct CommandOutput {
    /// The exit status, or -1 if a signal terminated the command.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to completion.
pub fn run_command(command: &mut Command) -> CommandOutput {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot execute {}: {error}", command.get_program().display()));
    CommandOutput {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy_owned(output.stdout),
        stderr: String::from_utf8_lossy_owned(output.stderr),
    }
}
