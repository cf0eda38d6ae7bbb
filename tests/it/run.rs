//! `wend run` and `wend test`, with the real binary.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};
use tempfile::TempDir;
use wend_tests::{CommandOutput, build_example_plugins, create_cli_command, get_repository_root, run_command};

/// A temporary directory that contains the workflow `test.yaml`.
struct Project {
    directory: TempDir,
}

/// A `wend run` process, and the part of its stderr that has been read.
struct BackgroundRun {
    process: Child,
    stderr_reader: BufReader<ChildStderr>,
    stderr_text: String,
}

impl Project {
    /// Creates a workflow whose top-level keys, other than `name`, are the flow-style YAML `keys`.
    fn new(keys: &str) -> Self {
        let project = Self {
            directory: tempfile::tempdir().unwrap(),
        };
        project.write_file("test.yaml", &format!("{{name: test, {keys}}}"));
        project
    }

    fn write_file(&self, name: &str, text: &str) {
        std::fs::write(self.directory.path().join(name), text).unwrap();
    }

    fn create_command(&self) -> Command {
        create_cli_command(self.directory.path())
    }

    fn run_workflow(&self, arguments: &[&str]) -> CommandOutput {
        run_command(self.create_command().args(["run", "test.yaml"]).args(arguments))
    }

    /// Spawns `wend run`, and waits for a stderr line that ends with `log_text`. That log entry is then durable.
    fn spawn_run_and_wait_for_log(&self, arguments: &[&str], log_text: &str) -> BackgroundRun {
        let mut command = self.create_command();
        command
            .args(["run", "test.yaml"])
            .args(arguments)
            .stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut run = BackgroundRun {
            stderr_reader: BufReader::new(process.stderr.take().unwrap()),
            stderr_text: String::new(),
            process,
        };
        while !run.stderr_text.trim_end().ends_with(log_text) {
            let byte_count = run.stderr_reader.read_line(&mut run.stderr_text).unwrap();
            assert!(byte_count > 0, "stderr ended before {log_text:?}:\n{}", run.stderr_text);
        }
        run
    }

    /// Runs the command on the last line of `stderr` in a shell, with `extra_arguments` appended.
    fn run_suggested_command(&self, stderr: &str, extra_arguments: &str) -> CommandOutput {
        let script = format!("{} {extra_arguments}", stderr.lines().last().unwrap());
        let cli_command = self.create_command();
        let environment = cli_command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut shell = Command::new("sh");
        run_command(
            shell
                .args(["-c", &script])
                .current_dir(&self.directory)
                .envs(environment),
        )
    }
}

#[track_caller]
fn assert_success(output: &CommandOutput, expected_stdout: &str) {
    assert_eq!(
        (output.code, output.stdout.trim_end()),
        (0, expected_stdout),
        "{}",
        output.stderr
    );
}

/// Asserts that `output` has `expected_code`, an empty stdout, and `expected_message` in its stderr.
#[track_caller]
fn assert_failure(output: &CommandOutput, expected_code: i32, expected_message: &str) {
    assert!(
        output.code == expected_code && output.stdout.is_empty() && output.stderr.contains(expected_message),
        "expected status {expected_code} and {expected_message:?}, got {output:?}"
    );
}

#[test]
fn run_prints_output_to_stdout_and_logs_to_stderr() {
    let project = Project::new("do: {log: \"hello \\e[2J\"}, output: '${input}'");
    project.write_file("input.json", "\u{feff}{\"z\": 18446744073709551615,\r\n \"a\": \"é\"}");
    let output = project.run_workflow(&["--input", "@input.json"]);
    assert_success(&output, r#"{"z":18446744073709551615,"a":"é"}"#);
    assert_eq!(output.stderr, "hello \\u{1b}[2J\n");
}

#[test]
fn run_resumes_with_the_original_retry_deadline_after_sigkill() {
    let project = Project::new(
        "vars: {times: []},
         do: {retry: {delay: 1h, when: true, do: [
           {set: {times: '${times + [now()]}'}},
           {log: 'attempt ${attempt}'},
           {if: {test: '${attempt == 1}', then: {throw: down}}}]}},
         output: '${times[1] | since(times[0])}'",
    );
    let mut run = project.spawn_run_and_wait_for_log(&[], "attempt 1");
    run.process.kill().unwrap();
    run.process.wait().unwrap();
    let output = project.run_workflow(&["--virtual-time"]);
    assert_success(&output, "3600");
    assert!(
        output.stderr.starts_with("resuming ") && output.stderr.ends_with("\nattempt 2\n"),
        "{}",
        output.stderr
    );
    assert!(!output.stderr.contains("attempt 1"));
}

#[test]
fn sigint_saves_the_instance_and_prints_the_resume_command() {
    let project = Project::new("do: [{log: before}, {delay: 1h}, {log: after}], output: '${input.n}'");
    let mut run = project.spawn_run_and_wait_for_log(&["--input", r#"{"n": 7}"#, "--data", "it's here"], "before");
    let kill_output = run_command(Command::new("kill").args(["-INT", &run.process.id().to_string()]));
    assert_eq!(kill_output.code, 0);
    run.stderr_reader.read_to_string(&mut run.stderr_text).unwrap();
    assert_eq!(run.process.wait().unwrap().code(), Some(130), "{}", run.stderr_text);
    let output = project.run_suggested_command(&run.stderr_text, "--virtual-time");
    assert_success(&output, "7");
    assert!(
        output.stderr.ends_with("\nafter\n") && !output.stderr.contains("before"),
        "{}",
        output.stderr
    );
}

#[test]
fn repeated_id_prints_the_stored_result_without_executing_steps() {
    let project = Project::new("do: {log: ran}, output: '${input}'");
    assert_eq!(project.run_workflow(&["--id", "a", "--input", "1"]).stderr, "ran\n");
    let repeated_run = project.run_workflow(&["--id", "a", "--input", "1"]);
    assert_success(&repeated_run, "1");
    assert_eq!(repeated_run.stderr, "a has already ended; printing its stored result\n");
    assert_failure(
        &project.run_workflow(&["--id", "a", "--input", "2"]),
        2,
        "a different input",
    );
    for _ in 0..2 {
        assert_eq!(project.run_workflow(&[]).stderr, "ran\n");
    }
}

#[test]
fn repeated_command_delivers_each_message_once() {
    let project = Project::new("do: {for-each: {in: [1, 2, 3], do: {receive: q}}}");
    let duplicate_messages = ["--id", "a", "--send", "q=1", "--send", "q=1"];
    for _ in 0..2 {
        assert_failure(
            &project.run_workflow(&duplicate_messages),
            1,
            "waiting for a message on \"q\"",
        );
    }
    assert_success(
        &project.run_workflow(&["--id", "a", "--send", r#"q={"a": "b=c"}"#]),
        r#"[1,1,{"a":"b=c"}]"#,
    );
}

#[test]
fn virtual_time_advances_timers_in_called_workflows() {
    let project = Project::new("do: [{delay: 7d}, {call: other}], output: '${now() | since(instance.started_at)}'");
    project.write_file("named otherwise.yaml", "{name: other, do: {delay: 7d}}");
    assert_success(&project.run_workflow(&["--virtual-time"]), "1209600");
}

#[test]
fn workflow_failure_exits_with_1_and_invalid_input_with_2() {
    let project = Project::new("inputs: {n: {type: integer, default: 1}}, do: {throw: {code: late, message: why}}");
    for (arguments, message) in [
        (["--input", "{n: 1}"], "--input: not valid JSON"),
        (["--input", r#"{"n": "one"}"#], "input `n`"),
        (["--input", "@absent.json"], "absent.json"),
        (["--send", "q"], "QUEUE=JSON"),
        (["--send", "q=yes"], "a string needs double quotes"),
        (["--plugins", "absent"], "absent"),
    ] {
        assert_failure(&project.run_workflow(&arguments), 2, message);
        assert!(
            !project.directory.path().join(".wend").exists(),
            "{arguments:?} created the data directory"
        );
    }
    assert_failure(&project.run_workflow(&[]), 1, "failed: late: why\n  at step do/0");
    assert_failure(
        &Project::new("do: {dealy: 1s}").run_workflow(&[]),
        2,
        "did you mean `delay`?",
    );
}

#[test]
fn faulted_run_can_be_migrated_skipped_or_cancelled() {
    let project = Project::new("do: {id: share, set: {n: '${1 / 0}'}}");
    let faulted_runs = ["a", "b", "c"].map(|id| project.run_workflow(&["--id", id]));
    assert_failure(&faulted_runs[0], 1, "faulted: expression: division by 0");
    assert_success(&project.run_workflow(&["--id", "b", "--skip", "5"]), "5");
    assert_failure(&project.run_workflow(&["--id", "c", "--cancel"]), 1, "cancelled");
    project.write_file(
        "test.yaml",
        "{name: test, do: {id: share, set: {n: 1}}, output: '${n}'}",
    );
    assert_failure(
        &project.run_suggested_command(&faulted_runs[0].stderr, ""),
        1,
        "pass --migrate",
    );
    assert_success(
        &project.run_suggested_command(&faulted_runs[0].stderr, "--migrate"),
        "1",
    );
}

#[test]
fn suspended_run_prints_the_resume_command() {
    let project = Project::new("do: {suspend: look at this}, output: 1");
    let output = project.run_workflow(&[]);
    assert_failure(&output, 1, "suspended: look at this");
    assert_success(&project.run_suggested_command(&output.stderr, ""), "1");
}

#[test]
fn example_workflows_produce_their_documented_output() {
    let directory = tempfile::tempdir().unwrap();
    for (example, arguments, expected_text) in [
        (
            "order",
            &[
                "--input",
                r#"{"id": "A", "amount": 1}"#,
                "--send",
                r#"shipped={"tracking": "T"}"#,
            ][..],
            "P-A",
        ),
        ("approval", &["--input", r#"{"request": "a laptop"}"#], "expired"),
        ("nightly-batch", &[], "billed"),
        ("retry", &[], "attempts"),
    ] {
        let file = get_repository_root().join(format!("examples/{example}.yaml"));
        let output = run_command(
            create_cli_command(directory.path())
                .arg("run")
                .arg(file)
                .args(arguments)
                .args(["--virtual-time", "--plugins"])
                .arg(build_example_plugins()),
        );
        assert!(output.code == 0 && output.stdout.contains(expected_text), "{output:?}");
    }
}

#[test]
fn failed_scenario_prints_a_diff_and_invalid_scenario_exits_with_2() {
    let project = Project::new("do: [{log: one}, {delay: 14d}, {log: two}], output: {a: 1, b: 2}");
    let run_scenario = |keys: &str| {
        project.write_file("a.test.yaml", &format!("{{name: story, workflow: test.yaml, {keys}}}"));
        run_command(project.create_command().arg("test"))
    };
    assert_success(
        &run_scenario("expect: {elapsed: 14d}"),
        "ok      ./a.test.yaml: story\n1 passed, 0 failed",
    );
    for (keys, expected_text) in [
        ("expect: {output: {a: 1, b: 3}}", "  -  \"b\": 3\n  +  \"b\": 2\n"),
        (
            "expect: {trace: [log one, +1d log two]}",
            "   log one\n  -+1d log two\n  ++14d log two\n",
        ),
        ("expect: {fault: boom}", "  -\"boom\"\n  +null\n"),
        (
            "until: 1d, expect: {trace: [log one]}",
            "expected completed, got waiting\n  waiting for a timer",
        ),
        (
            "events: [{retry: true}], expect: {status: completed}",
            "the event at 0s was rejected",
        ),
    ] {
        let output = run_scenario(keys);
        assert!(
            output.code == 1 && output.stdout.contains(expected_text),
            "{keys}: {}",
            output.stdout
        );
    }
    for (keys, expected_text) in [
        ("expect: {outptu: 1}", "did you mean `output`?"),
        (
            "stand-ins: {charge: {result: 1}}, expect: {status: completed}",
            "`charge` under `stand-ins` is neither",
        ),
        (
            "events: [{at: 5, cancel: true}], expect: {status: completed}",
            "has no unit",
        ),
        (
            "events: [{cancel: false}], expect: {status: completed}",
            "write `cancel: true`",
        ),
    ] {
        let output = run_scenario(keys);
        assert!(
            output.code == 2 && output.stderr.contains(expected_text),
            "{keys}: {output:?}"
        );
    }
}

#[test]
fn run_delivers_a_message_to_another_instance_without_executing_it() {
    let project = Project::new("do: [{receive: go, as: got}, {log: woken}], output: '${got}'");
    assert_eq!(project.run_workflow(&["--id", "other"]).code, 1);
    project.write_file(
        "sender.yaml",
        "{name: sender, do: {send: {to: other, queue: go, value: 7}}}",
    );
    assert_success(
        &run_command(project.create_command().args(["run", "sender.yaml"])),
        "null",
    );
    let resumed = project.run_workflow(&["--id", "other"]);
    assert_success(&resumed, "7");
    assert!(resumed.stderr.contains("resuming"), "{}", resumed.stderr);
}
