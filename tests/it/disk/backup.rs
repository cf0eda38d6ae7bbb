//! `wend backup` and `wend restore` on a server under load.

use wend_tests::durability::{assert_store_consistent, start_server, start_workload};
use wend_tests::{create_cli_command, run_command};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn backup_under_load_restores_every_acknowledged_request() {
    let source_directory = tempfile::tempdir().unwrap();
    let restore_directory = tempfile::tempdir().unwrap();
    let (server, acknowledgement_log) = start_workload(source_directory.path()).await;
    let load_task = tokio::spawn(acknowledgement_log.generate_load(8));
    acknowledgement_log.wait_for_acknowledgements(300).await;
    let acknowledged_before_backup = acknowledgement_log.list_acknowledged_requests();
    let backup_path = restore_directory.path().join("backup").display().to_string();
    let backup_result = tokio::task::block_in_place(|| server.run_cli(&["backup", &backup_path]));
    assert_eq!(backup_result.code, 0, "{backup_result:?}");
    load_task.abort();
    _ = load_task.await;
    drop(server);

    let restore_result = run_command(create_cli_command(restore_directory.path()).args(["restore", &backup_path]));
    assert_eq!(restore_result.code, 0, "{restore_result:?}");
    assert_store_consistent(restore_directory.path());
    acknowledgement_log.retain_acknowledged_requests(acknowledged_before_backup);
    let restored_server = start_server(restore_directory.path()).unwrap();
    acknowledgement_log.verify_effects(&restored_server).await;
}
