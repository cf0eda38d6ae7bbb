//! How the files in `--workflows` interact with `deploy` and `undeploy`.

use serde_json::{Value as Json, json};
use std::path::Path;
use wend_tests::{Server, wait_until};

fn build_source(output: &str) -> String {
    format!("{{name: w, do: {{log: running}}, output: {output}}}")
}

fn write_file(directory: &Path, output: &str) {
    std::fs::write(directory.join("w.yaml"), build_source(output)).unwrap();
}

fn start_server(directory: &Path) -> Server {
    Server::start_process(directory, &["--workflows", "."])
}

/// Runs a new instance of `w`. Returns its output, or null if the workflow is not deployed.
async fn run_workflow(server: &Server) -> Json {
    server.post("/v1/workflows/w/instances?wait=1m", "").await.body["output"].take()
}

#[tokio::test]
async fn only_changed_file_replaces_api_deployment() {
    let directory = tempfile::tempdir().unwrap();
    write_file(directory.path(), "faulty");
    let server = start_server(directory.path());
    server
        .put("/v1/workflows/w", build_source("rollback"))
        .await
        .expect_success();

    write_file(directory.path(), "faulty");
    wait_until("the rewritten file is read", async || {
        server.read_log().contains("is unchanged")
    })
    .await;
    assert_eq!(run_workflow(&server).await, "rollback");
    server.post("/v1/gc", "").await.expect_success();
    drop(server);
    assert_eq!(run_workflow(&start_server(directory.path())).await, "rollback");

    for output in ["fixed", "faulty"] {
        write_file(directory.path(), output);
        assert_eq!(run_workflow(&start_server(directory.path())).await, output);
    }
}

#[tokio::test]
async fn undeployed_workflow_is_redeployed_only_when_its_file_is_recreated() {
    let directory = tempfile::tempdir().unwrap();
    let delete_file = || std::fs::remove_file(directory.path().join("w.yaml")).unwrap();
    write_file(directory.path(), "file");
    start_server(directory.path())
        .delete("/v1/workflows/w")
        .await
        .expect_success();
    drop(Server::start_process(directory.path(), &[]));
    let server = start_server(directory.path());
    assert_eq!(run_workflow(&server).await, json!(null));

    delete_file();
    wait_until("the deletion is detected", async || {
        server.read_log().contains("was deleted")
    })
    .await;
    write_file(directory.path(), "file");
    wait_until("the file is deployed", async || run_workflow(&server).await == "file").await;

    server.delete("/v1/workflows/w").await.expect_success();
    drop(server);
    delete_file();
    drop(start_server(directory.path()));
    write_file(directory.path(), "file");
    assert_eq!(run_workflow(&start_server(directory.path())).await, "file");
}

/// Release 0.1.0 stored a file's deployment exactly as it stored one through the API.
#[tokio::test]
async fn rollback_is_retained_when_store_has_no_watched_file_record() {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start_process(directory.path(), &[]);
    for output in ["faulty", "rollback"] {
        server
            .put("/v1/workflows/w", build_source(output))
            .await
            .expect_success();
    }
    drop(server);
    write_file(directory.path(), "faulty");
    assert_eq!(run_workflow(&start_server(directory.path())).await, "rollback");
}
