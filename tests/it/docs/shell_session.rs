//! Executes the code blocks of a page in order, in an empty directory.
//!
//! In a `console` block, each command follows `$ `. The lines after a command must appear in its output in that order,
//! and `…` matches any text. A block that has a file name is written to that file, or applied to it if it is a `diff`.

use super::markdown::{CodeBlock, Page};
use crate::authoring::configure_shared_build;
use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};
use wend_tests::create_untrusted_cli_command;

/// The ports that the page uses for the Wend server and for its example service.
const DOCUMENTED_PORTS: [&str; 2] = ["7420", "8099"];
const BACKGROUND_OUTPUT_TIMEOUT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct ShellSession {
    directory: TempDir,
    /// Contains the list of trusted directories, which is initially empty.
    config_home: TempDir,
    /// The replacement for each of [`DOCUMENTED_PORTS`].
    free_ports: [String; 2],
    /// The `export` commands so far, which precede every later command.
    export_commands: String,
    background_processes: Vec<Child>,
}

impl ShellSession {
    pub fn new() -> Self {
        let listeners = DOCUMENTED_PORTS.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let free_ports = listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
        Self {
            directory: tempfile::tempdir().unwrap(),
            config_home: tempfile::tempdir().unwrap(),
            export_commands: format!("export WEND_URL=http://127.0.0.1:{}\n", free_ports[0]),
            free_ports,
            background_processes: Vec::new(),
        }
    }

    pub fn execute_page(&mut self, page: &Page) {
        for block in &page.code_blocks {
            self.execute_block(block, &page.format_location(block.line_number));
        }
    }

    fn execute_block(&mut self, block: &CodeBlock, location: &str) {
        let mut text = block.text.clone();
        for (documented_port, free_port) in DOCUMENTED_PORTS.iter().zip(&self.free_ports) {
            text = text.replace(documented_port, free_port);
        }
        let path = block.file_name.as_ref().map(|name| self.directory.path().join(name));
        match (block.language.as_str(), path) {
            ("console", _) => {
                for transcript in format!("\n{text}").split("\n$ ").skip(1) {
                    let (command, expected_output) = transcript.split_once('\n').unwrap_or((transcript, ""));
                    self.execute_command(command, expected_output, location);
                }
            }
            ("diff", Some(path)) => apply_diff(&path, &text),
            (_, Some(path)) => fs::write(path, text).unwrap(),
            (_, None) => panic!("{location}: the code block is not `console` and has no file name"),
        }
    }

    /// Runs `command` and checks its output. If `expected_output` is empty, the command must exit with status 0.
    fn execute_command(&mut self, command: &str, expected_output: &str, location: &str) {
        if command.starts_with("export ") {
            self.export_commands += &format!("{command}\n");
            return;
        }
        let output_file = NamedTempFile::new().unwrap();
        let read_output = || fs::read_to_string(&output_file).unwrap();
        let has_expected_output = || contains_lines(&read_output(), expected_output);
        if let Some(command) = command.strip_suffix(" &") {
            let mut process = self.spawn_shell(command, &output_file);
            let deadline = Instant::now() + BACKGROUND_OUTPUT_TIMEOUT;
            while !has_expected_output() && process.try_wait().unwrap().is_none() && Instant::now() < deadline {
                std::thread::sleep(POLL_INTERVAL);
            }
            self.background_processes.push(process);
        } else {
            let status = self.spawn_shell(command, &output_file).wait().unwrap();
            assert!(
                status.success() || !expected_output.is_empty(),
                "{location}: `{command}` failed with {status}:\n{}",
                read_output()
            );
        }
        assert!(
            has_expected_output(),
            "{location}: $ {command}\nexpected:\n{expected_output}\nactual:\n{}",
            read_output()
        );
    }

    /// Runs `command` with `wend` on the `PATH`, and redirects its stdout and stderr to `output_file`.
    fn spawn_shell(&self, command: &str, output_file: &NamedTempFile) -> Child {
        let cli_command = create_untrusted_cli_command(self.directory.path(), self.config_home.path());
        let binary_directory = Path::new(cli_command.get_program()).parent().unwrap();
        let mut shell = Command::new("sh");
        for (name, value) in cli_command.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let script = format!("PATH=\"$1:$PATH\"\n{}exec {command} 2>&1", self.export_commands);
        configure_shared_build(&mut shell)
            .args(["-c", &script, "sh"])
            .arg(binary_directory)
            .current_dir(&self.directory)
            .stdin(Stdio::null())
            .stdout(output_file.reopen().unwrap())
            .spawn()
            .unwrap()
    }
}

impl Drop for ShellSession {
    fn drop(&mut self) {
        for process in &mut self.background_processes {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

/// Applies `diff`, a single hunk without a header, to the file at `path`.
fn apply_diff(path: &Path, diff: &str) {
    let extract_version = |marker| {
        let lines: Vec<_> = diff
            .lines()
            .filter_map(|line| line.strip_prefix([marker, ' ']))
            .collect();
        lines.join("\n")
    };
    let old_text = extract_version('-');
    let content = fs::read_to_string(path).unwrap();
    assert!(
        content.contains(&old_text),
        "the diff does not apply to {}:\n{diff}",
        path.display()
    );
    fs::write(path, content.replacen(&old_text, &extract_version('+'), 1)).unwrap();
}

/// Whether the lines of `patterns` match a subsequence of the lines of `output`.
fn contains_lines(output: &str, patterns: &str) -> bool {
    let mut remaining_lines = output.lines();
    patterns
        .lines()
        .all(|pattern| remaining_lines.any(|line| matches_pattern(line, pattern)))
}

/// Whether `line` equals `pattern`, in which `…` matches any text.
fn matches_pattern(line: &str, pattern: &str) -> bool {
    let Some((prefix, remaining_pattern)) = pattern.split_once('…') else {
        return line == pattern;
    };
    let Some(remainder) = line.strip_prefix(prefix) else {
        return false;
    };
    let mut suffixes = (0..=remainder.len()).filter_map(|offset| remainder.get(offset..));
    suffixes.any(|suffix| matches_pattern(suffix, remaining_pattern))
}
