//! Migrating an installation between stores by backup and restore.

use super::support::{assert_database_consistent, start_server};
use wend_tests::durability;
use wend_tests::postgres::Postgres;
use wend_tests::{create_cli_command, run_command};

#[tokio::test(flavor = "multi_thread")]
async fn backups_migrate_between_sled_and_postgres_without_data_loss() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let url = postgres.get_url();
    let run_restore =
        |arguments: &[&str]| run_command(create_cli_command(directory.path()).arg("restore").args(arguments));
    let (embedded_server, acknowledgement_log) = durability::start_workload(directory.path()).await;
    tokio::select! {
        () = acknowledgement_log.generate_load(8) => {}
        () = acknowledgement_log.wait_for_acknowledgements(150) => {}
    }
    // Instances are still running, but every acknowledged request is in the backup.
    assert_eq!(embedded_server.run_cli(&["backup", "sled.backup"]).code, 0);
    drop(embedded_server);
    let first_restore = run_restore(&["sled.backup", "--store", &url]);
    assert_eq!(first_restore.code, 0, "{first_restore:?}");
    let second_restore = run_restore(&["sled.backup", "--store", &url]);
    assert!(
        second_restore.code != 0 && second_restore.stderr.contains("not empty"),
        "{second_restore:?}"
    );

    let [first, second] = [(); 2].map(|()| start_server(directory.path(), &url));
    acknowledgement_log.set_servers([&*first, &*second]);
    let load = tokio::spawn(acknowledgement_log.generate_load(8));
    acknowledgement_log.wait_for_acknowledgements(100).await;
    assert_eq!(first.run_cli(&["backup", "postgres.backup"]).code, 0);
    load.abort();
    _ = load.await;
    acknowledgement_log.verify_effects(&second).await;
    assert_database_consistent(directory.path(), &url);

    let restore_directory = tempfile::tempdir().unwrap();
    assert_eq!(
        run_restore(&[
            "postgres.backup",
            "--data",
            restore_directory.path().join(".wend").to_str().unwrap()
        ])
        .code,
        0
    );
    durability::assert_store_consistent(restore_directory.path());
}
