//! Opening a database: schema creation, session settings and connection errors.

use super::support::create_exclusive_lock;
use wend_host::store::Error;
use wend_host::{PostgresStore, Store};
use wend_tests::postgres::{PASSWORD, Postgres};
use wend_tests::{Server, create_cli_command, run_command};

#[tokio::test]
async fn concurrent_hosts_create_one_schema_and_reject_a_newer_version() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let url = postgres.get_url();
    let barrier = std::sync::Barrier::new(6);
    let join_cluster = || {
        barrier.wait();
        let store = PostgresStore::open(&url).unwrap();
        (store.join().unwrap().unwrap(), store)
    };
    let sessions = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(join_cluster))
            .map(|thread| thread.join().unwrap())
    });
    let mut writer_ids = sessions
        .each_ref()
        .map(|(session, _)| session.get_local_peer().writer_id);
    writer_ids.sort_unstable();
    assert_eq!(writer_ids, [0, 1, 2, 3, 4, 5]);
    assert_eq!(
        postgres
            .run_sql("SELECT version FROM wend_schema; SELECT count(*) FROM wend_shards")
            .await,
        ["2", "256"]
    );

    postgres.run_sql("UPDATE wend_schema SET version = 99").await;
    assert!(matches!(PostgresStore::open(&url), Err(Error::Newer(99))));
    assert!(matches!(sessions[0].1.join(), Err(Error::Newer(99))));
}

#[tokio::test]
async fn schemas_are_independent_stores() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    postgres.run_sql("CREATE SCHEMA one; CREATE SCHEMA other").await;
    let [first, second] = ["one", "other"].map(|schema| {
        let store = PostgresStore::open(&format!("{}?options=-csearch_path%3D{schema}", postgres.get_url())).unwrap();
        store.join().unwrap().unwrap()
    });
    for session in [&first, &second] {
        assert!(
            session
                .try_acquire_locks(&[create_exclusive_lock(1)])
                .unwrap()
                .is_some()
        );
    }
    first.commit(&[(b"key".into(), Some(vec![1]))].into()).unwrap();
    assert_eq!(
        (second.get(b"key").unwrap(), second.list_peers().unwrap().len()),
        (None, 1)
    );
}

#[tokio::test]
async fn connection_overrides_synchronous_commit_and_lock_timeout() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    PostgresStore::open(&postgres.get_url()).unwrap();
    let setup_sql = "
        ALTER TABLE wend_rows
            ADD settings text DEFAULT current_setting('synchronous_commit') || current_setting('lock_timeout');
        ALTER ROLE wend SET synchronous_commit = off; ALTER ROLE wend SET lock_timeout = 1";
    postgres.run_sql(setup_sql).await;
    PostgresStore::open(&postgres.get_url())
        .unwrap()
        .commit(&[(b"key".into(), Some(vec![1]))].into())
        .unwrap();
    assert_eq!(postgres.run_sql("SELECT settings FROM wend_rows").await, ["on0"]);
}

#[tokio::test]
async fn cli_errors_name_the_cause_and_omit_the_password() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let url = postgres.get_url();
    let assert_rejected = |url: &str, expected_cause: &str| {
        let log = Server::spawn_process(Server::create_command(directory.path()).env("WEND_STORE", url))
            .err()
            .unwrap();
        assert!(log.contains(expected_cause) && !log.contains(PASSWORD), "{log}");
    };
    assert_rejected(
        &url.replace(PASSWORD, &format!("{PASSWORD}!")),
        "password authentication failed",
    );
    assert_rejected(&format!("{url}2"), "\"postgres2\" does not exist");
    assert_rejected(&url.replace("postgres://", "mysql://"), "postgres://");

    let help = run_command(
        create_cli_command(directory.path())
            .args(["serve", "--help"])
            .env("WEND_STORE", &url),
    );
    assert!(
        help.stdout.contains("WEND_STORE") && !help.stdout.contains(PASSWORD),
        "{help:?}"
    );
    let verify_output = run_command(create_cli_command(directory.path()).args(["verify", "--store", &url]));
    assert!(
        verify_output.code != 0 && verify_output.stderr.contains("no Wend store"),
        "{verify_output:?}"
    );
    assert_eq!(
        postgres
            .run_sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'wend%'")
            .await,
        ["0"]
    );

    postgres.stop_server_immediately();
    assert_rejected(
        &url,
        &format!("cannot connect to PostgreSQL at 127.0.0.1:{}/postgres", postgres.port),
    );
}
