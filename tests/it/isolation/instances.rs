//! A guest cannot read the memory of another, block other workflow instances, or leak the host's memory.

use super::support::create_test_policy;
use crate::sandbox_support::{MockServer, run_to_output, start_host, start_steps};
use wend_host::{Signal, Status};
use wend_tests::wait_until;

#[tokio::test]
async fn new_instance_cannot_read_the_memory_of_a_previous_one() {
    let host = start_host(create_test_policy());
    for writer in ["in-turn", "in-task", "in-turn"] {
        let marker_count = run_to_output(&host, &format!("{{{writer}: write-markers}}")).await;
        assert!(marker_count.as_u64() > Some(500_000), "{marker_count}");
        for reader in ["in-task", "in-turn"] {
            assert_eq!(run_to_output(&host, &format!("{{{reader}: count-markers}}")).await, 0);
        }
    }
}

/// The tokio runtime has one thread, so a task that never yielded would block every instance.
#[tokio::test]
async fn infinite_task_does_not_block_other_instances_and_can_be_cancelled() {
    let host = start_host(create_test_policy());
    let server = MockServer::start_server().await;
    let hanging_request = format!("{{fetch: '{}/hang'}}", server.url);
    let mut blocked_ids = Vec::new();
    for step in ["{in-task: spin}", "{in-task: sleep}", &hanging_request] {
        blocked_ids.push(start_steps(&host, step).await);
    }
    wait_until("the server received the request", async || {
        !server.get_requests().is_empty()
    })
    .await;
    assert_eq!(
        run_to_output(&host, "[{in-turn: behave}, {in-task: behave}]").await,
        "behaved"
    );
    for id in blocked_ids {
        assert!(!host.status(&id).unwrap().is_settled());
        host.signal(&id, Signal::Cancel).await.unwrap();
        assert_eq!(host.wait(&id).await.unwrap().status, Status::Cancelled);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn host_memory_does_not_grow_with_faulting_guests() {
    use crate::sandbox_support::{create_directory_with_files, read_test_plugin};

    let config = b"plugins = ['plugins']\n[limits]\nmemory = '32 MiB'\ncall-cpu = '1m'\ntask-cpu = '1m'";
    let directory = create_directory_with_files(&[
        ("wend.toml", config),
        ("plugins/misbehave.wasm", &read_test_plugin("misbehave")),
    ]);
    let server = wend_tests::Server::start_process(directory.path(), &[]);
    let faulting_steps = [
        "in-turn: allocate",
        "in-task: allocate",
        "in-turn: huge-state",
        "in-task: leak-handles",
    ];
    let steps = faulting_steps.map(|step| format!("{{try: {{do: {{{step}}}, catch: [{{do: []}}]}}}}"));
    let workflow = format!("{{name: a, do: [{}]}}", steps.join(", "));
    server.put("/v1/workflows/a", workflow).await.expect_success();
    let run_instances = async |instance_count| {
        for _ in 0..instance_count {
            let response = server.post("/v1/workflows/a/instances?wait=60s", "{}").await;
            assert_eq!(response.expect_success()["status"], "completed");
        }
    };
    let read_resident_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.get_process_id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon")).unwrap();
        let resident_kib: i64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
        resident_kib >> 10
    };

    run_instances(2).await;
    let initial_mib = read_resident_mib();
    // These instances allocate 640 MiB in total.
    run_instances(10).await;
    let final_mib = read_resident_mib();
    assert!(
        final_mib - initial_mib < 32,
        "RssAnon grew from {initial_mib} MiB to {final_mib} MiB"
    );
}
