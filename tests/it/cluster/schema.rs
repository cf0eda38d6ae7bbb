//! Schema migrations, and logical replication.

use super::support::{TaskLog, connect_client, create_exclusive_lock, wait_for_output};
use wend_host::{PostgresStore, Start, Store, json};
use wend_tests::postgres::Postgres;

const SCHEMA_1: &str = include_str!("../../../host/store/src/postgres/schema/1.sql");
const PUBLISH_ALL_TABLES: &str = "CREATE PUBLICATION everything FOR ALL TABLES";

const TABLES_WITHOUT_REPLICA_IDENTITY: &str = "
    SELECT relname FROM pg_class
    WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relreplident <> 'f'
        AND NOT (relreplident = 'd' AND EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary))";

#[tokio::test(flavor = "multi_thread")]
async fn hosts_run_in_a_database_that_publishes_all_tables() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    postgres.run_as_superuser(PUBLISH_ALL_TABLES);
    postgres.restart_server(&["wal_level=logical"]);

    let [first, second] = TaskLog::default().start_hosts(&postgres.get_url()).await;
    first
        .deploy("echo.yaml", "{name: echo, do: {receive: go}}")
        .await
        .unwrap();
    first.start("echo", Start::new().id("a")).await.unwrap();
    first.shutdown(std::time::Duration::ZERO).await;
    second.send("a", "go", &json!(7), None).await.unwrap();
    assert_eq!(wait_for_output(&second, "a").await, 7);
    assert_eq!(postgres.run_sql(TABLES_WITHOUT_REPLICA_IDENTITY).await, [""; 0]);
}

#[tokio::test]
async fn schema_1_migrates_under_a_publication_and_its_hosts_are_disconnected() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    postgres.run_sql(SCHEMA_1).await;
    postgres
        .run_sql("UPDATE wend_schema SET version = 1; INSERT INTO wend_rows VALUES ('key', 'value')")
        .await;
    postgres.run_as_superuser(PUBLISH_ALL_TABLES);
    postgres.restart_server(&["wal_level=logical"]);
    assert_eq!(
        PostgresStore::inspect(&postgres.get_url())
            .unwrap()
            .get(b"key")
            .unwrap()
            .unwrap(),
        b"value"
    );

    let paused_host = connect_client(&postgres.get_url()).await;
    paused_host
        .batch_execute("SELECT pg_advisory_lock('wend_hosts'::regclass::oid::integer, 0)")
        .await
        .unwrap();

    let store = PostgresStore::open(&postgres.get_url()).unwrap();
    let session = store.join().unwrap().unwrap();
    assert!(paused_host.batch_execute("SELECT pg_sleep(60)").await.is_err());
    session.acquire_locks(&[create_exclusive_lock(1)]).unwrap();
    assert_eq!(session.get(b"key").unwrap().unwrap(), b"value");
    assert_eq!(postgres.run_sql("SELECT version FROM wend_schema").await, ["2"]);
    assert_eq!(postgres.run_sql(TABLES_WITHOUT_REPLICA_IDENTITY).await, [""; 0]);
}
