//! The CLI commands that are clients of a server.

use super::{count_items, deploy_workflow, start_server};
use serde_json::Value as Json;
use std::path::Path;
use wend_tests::{CommandOutput, Server, TOKEN, build_example_plugins, create_cli_command, run_command, wait_until};

/// Runs `command`, whose arguments are separated by single spaces.
fn run_client(server: &Server, command: &str) -> CommandOutput {
    let arguments: Vec<_> = command.split(' ').collect();
    server.run_cli(&arguments)
}

/// Runs `command`, which must succeed, and returns its standard output.
#[track_caller]
fn read_stdout(server: &Server, command: &str) -> String {
    let output = run_client(server, command);
    assert_eq!(output.code, 0, "{command}: {output:?}");
    output.stdout
}

#[track_caller]
fn assert_stdout(server: &Server, command: &str, expected: &str) {
    assert_eq!(read_stdout(server, command), expected, "{command}");
}

#[track_caller]
fn assert_stdout_contains(server: &Server, command: &str, expected: &str) {
    let stdout = read_stdout(server, command);
    assert!(
        stdout.contains(expected),
        "{command}: {expected:?} is missing from:\n{stdout}"
    );
}

#[tokio::test]
async fn show_lists_waits_and_faults_without_control_characters() {
    let (directory, server) = start_server(&[]).await;
    let source = "
name: stuck
do:
  parallel:
    - {delay: 3d, id: timer}
    - {receive: go, id: receiver}
    - {retry: {attempts: 2, delay: 1ms, do: {throw: {code: down, message: \"\\e[2J\", retryable: true}, id: pay}}, id: retrier}
";
    std::fs::write(directory.path().join("stuck.yaml"), source).unwrap();
    assert!(read_stdout(&server, "deploy stuck.yaml").starts_with("stuck "));
    let output = run_client(&server, "start stuck --id s --wait");
    assert!(
        output.code == 1 && output.stderr.contains("s is faulted: down"),
        "{output:?}"
    );
    read_stdout(&server, "send s goo 1");

    let stdout = read_stdout(&server, "show s");
    for expected in [
        "at step pay",
        "delay [timer]\n      waits until",
        "(in 2d 23h 5",
        "a message on \"go\"",
        "retry [retrier], attempt 2",
        "1 on \"goo\"",
        "wend retry s",
    ] {
        assert!(stdout.contains(expected), "{expected:?} is missing from:\n{stdout}");
    }
    for command in ["show s", "history s", "list"] {
        assert!(!read_stdout(&server, command).contains('\x1b'), "{command}");
    }
    let detail: Json = serde_json::from_str(&read_stdout(&server, "show s --json")).unwrap();
    assert_eq!(detail["instance"]["status"], "faulted");
}

#[tokio::test]
async fn signal_commands_select_instances_by_id_or_filter() {
    let (_directory, server) = start_server(&[]).await;
    for id in ["a1", "a2", "a3", "b1"] {
        assert_stdout(&server, &format!("start wait --id {id}"), &format!("{id}\n"));
    }
    assert_stdout(&server, "send a3 go -5 --wait", "-5\n");
    assert_stdout(
        &server,
        "suspend --prefix a --reason audit",
        "suspend: 2 done, 0 rejected\n",
    );
    assert_stdout(&server, "resume a1", "a1 waiting\n");
    assert_stdout(
        &server,
        "cancel --workflow wait --status suspended",
        "cancel: 1 done, 0 rejected\n",
    );
    let page: Json = serde_json::from_str(&read_stdout(&server, "list --prefix a --json")).unwrap();
    let instances = page["items"].as_array().unwrap();
    let statuses: Vec<_> = instances.iter().map(|instance| &instance["status"]).collect();
    assert_eq!(statuses, ["waiting", "cancelled", "completed"]);

    for (command, expected_code) in [("cancel", 2), ("cancel absent", 2), ("retry b1", 1)] {
        assert_eq!(run_client(&server, command).code, expected_code, "{command}");
    }
    assert_eq!(server.run_cli(&["cancel", "--prefix", ""]).code, 2);
    assert_stdout(&server, "terminate --workflow wait", "terminate: 2 done, 0 rejected\n");
}

#[tokio::test]
async fn bulk_migration_changes_nothing_if_one_instance_is_incompatible() {
    let (_directory, server) = start_server(&[]).await;
    let old_source = "{name: m, do: [{receive: one, id: first}, {receive: two, id: second}], output: old}";
    deploy_workflow(&server, "m", old_source).await;
    for command in ["start m --id a", "start m --id b", "send b one"] {
        read_stdout(&server, command);
    }
    deploy_workflow(&server, "m", "{name: m, do: [{receive: two, id: second}], output: new}").await;
    let output = run_client(&server, "migrate --workflow m");
    assert!(output.code == 1 && output.stderr.contains("first"), "{output:?}");
    assert_eq!(
        output.stdout,
        "1 can be migrated, 0 up to date, 1 rejected; nothing was changed\n"
    );

    read_stdout(&server, "send a one");
    let expected_summary = "2 can be migrated, 0 up to date, 0 rejected; nothing was changed\n";
    assert_stdout(&server, "migrate --workflow m --dry-run", expected_summary);
    assert_stdout(&server, "migrate b", "1 migrated, 0 up to date, 0 rejected\n");
    assert_stdout(&server, "send a two --wait", "\"old\"\n");
    assert_stdout(&server, "send b two --wait", "\"new\"\n");
}

#[tokio::test]
async fn schedule_commands_create_run_and_remove_schedule() {
    let (_directory, server) = start_server(&[]).await;
    let set_command = "schedule set yearly --workflow wait --cron @yearly --overlap queue";
    assert_stdout_contains(&server, set_command, "-01-01T00:00:00Z");
    assert_stdout(&server, "schedule pause yearly", "next: paused\n");
    assert_stdout(
        &server,
        "schedule backfill yearly --from 2020-01-01T00:00:00Z --to 2021-06-01T00:00:00Z",
        "yearly@2020-01-01T00:00:00Z\nyearly@2021-01-01T00:00:00Z\n",
    );
    assert!(read_stdout(&server, "schedule run yearly").starts_with("yearly@"));
    assert_stdout_contains(&server, "schedule show yearly", "started yearly@2020");
    read_stdout(&server, "schedule resume yearly");
    assert_stdout_contains(&server, "schedule list", "@yearly");
    read_stdout(&server, "schedule remove yearly");
    assert_stdout(&server, "schedule list --json", "[]\n");
}

#[tokio::test]
async fn emit_and_record_commands_fire_trigger() {
    let (_directory, server) = start_server(&[]).await;
    read_stdout(&server, "trigger set t --workflow wait --event * --overlap skip");
    assert!(read_stdout(&server, "emit paid 1 --subject l/k").starts_with("t@"));
    assert_stdout(&server, "record set l k [1] --expect 0", "1\n");
    assert_eq!(run_client(&server, "record set l k 2 --expect 0").code, 1);
    assert_stdout(&server, "record get l k", "[1]\n");
    assert_stdout_contains(&server, "trigger show t", "l/k: skipped: an earlier run");
}

fn start_server_without_plugins(directory: &Path) -> Server {
    let mut command = create_cli_command(directory);
    command
        .args(["serve", "--listen", "127.0.0.1:0"])
        .env("WEND_TOKEN", TOKEN);
    Server::spawn_process(&mut command).unwrap()
}

#[tokio::test]
async fn restored_backup_contains_uploaded_plugins_and_live_instances() {
    let source_directory = tempfile::tempdir().unwrap();
    let target_directory = tempfile::tempdir().unwrap();
    let server = start_server_without_plugins(source_directory.path());
    let workflow = "{name: w, do: [{receive: go, as: n}, {add: '${n}'}]}";
    std::fs::write(source_directory.path().join("w.yaml"), workflow).unwrap();
    let output = run_client(&server, "deploy w.yaml");
    assert!(
        output.code == 2 && output.stderr.starts_with("error: unknown activity `add`"),
        "{output:?}"
    );
    let plugin_path = build_example_plugins().join("add.wasm");
    assert_eq!(
        server
            .run_cli(&["deploy", "w.yaml", plugin_path.to_str().unwrap()])
            .code,
        0
    );
    read_stdout(&server, "start w --id a");
    read_stdout(&server, "backup all.bak");

    let backup_path = source_directory.path().join("all.bak");
    let restore_backup = || {
        run_command(
            create_cli_command(target_directory.path())
                .arg("restore")
                .arg(&backup_path),
        )
    };
    assert_eq!(restore_backup().code, 0);
    assert!(restore_backup().stderr.contains("not empty"));
    let restored_server = start_server_without_plugins(target_directory.path());
    assert_stdout(&restored_server, "send a go 4 --wait", "5\n");
}

#[tokio::test]
async fn skip_by_filter_resolves_all_faulted_callees() {
    let (_directory, server) = start_server(&[]).await;
    deploy_workflow(
        &server,
        "child",
        "{name: child, do: {throw: {code: down, retryable: true}}}",
    )
    .await;
    let parent = "{name: parent, do: {for-each: {in: [1, 2, 3], concurrency: 3, do: {call: child}}}}";
    deploy_workflow(&server, "parent", parent).await;
    read_stdout(&server, "start parent --id p");

    let count_instances = async |status| count_items(&server, &format!("/v1/instances?status={status}")).await;
    wait_until("4 instances are faulted", async || {
        count_instances("faulted").await == 4
    })
    .await;
    assert_stdout(&server, "skip --status faulted", "skip: 3 done, 0 rejected\n");
    wait_until("4 instances are completed", async || {
        count_instances("completed").await == 4
    })
    .await;
}

#[tokio::test]
async fn show_marks_faulted_step_and_suggests_migration_after_deployment() {
    let (_directory, server) = start_server(&[]).await;
    let source = "{name: trip, do: {id: all, saga: [{id: reserve, throw: {code: down, retryable: true}}]}}";
    deploy_workflow(&server, "trip", source).await;
    run_client(&server, "start trip --id t --wait");
    let stdout = read_stdout(&server, "show t");
    assert!(
        stdout.contains("throw [reserve], faulted") && !stdout.contains("migrate"),
        "{stdout}"
    );

    deploy_workflow(&server, "trip", &source.replace("down", "up")).await;
    assert_stdout_contains(&server, "show t", "wend migrate t");
    read_stdout(&server, "skip t");
    let history = read_stdout(&server, "history t");
    assert!(
        history
            .lines()
            .any(|line| line.contains("skip") && line.ends_with("reserve")),
        "{history}"
    );
}
