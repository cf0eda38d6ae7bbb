//! The exit status of a failed start-up, by which the systemd unit decides whether to restart.

use std::path::Path;
use wend_host::{SledStore, store};
use wend_tests::postgres::{PASSWORD, PgBouncer, Postgres};
use wend_tests::{Server, TOKEN, create_cli_command};

const TRANSIENT: i32 = 1;
const PERMANENT: i32 = 2;

#[track_caller]
fn assert_startup_fails(directory: &Path, arguments: &[&str], expected_status: i32, expected_cause: &str) {
    let mut command = create_cli_command(directory);
    command
        .arg("serve")
        .args(arguments)
        .env("WEND_TOKEN", TOKEN)
        .env_remove("PGPASSWORD");
    if !arguments.contains(&"--listen") {
        command.args(["--listen", "127.0.0.1:0"]);
    }
    let log = Server::spawn_process(&mut command).err().expect("start-up should fail");
    let wait_status = format!("unix_wait_status({})", expected_status << 8);
    assert!(
        log.contains(&wait_status) && log.contains(expected_cause),
        "{arguments:?}: {log}"
    );
}

#[test]
fn invalid_settings_exit_with_status_2() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("file"), "not = [toml").unwrap();
    for (arguments, expected_cause) in [
        (["--store", "127.0.0.1/wend"], "postgres://"),
        (["--store", "postgres://127.0.0.1:port/wend"], "port"),
        (["--store", "postgres://127.0.0.1/wend?sslmode=maybe"], "sslmode"),
        (
            ["--store", "postgres://127.0.0.1/wend?sslrootcert=absent.pem"],
            "absent.pem",
        ),
        (["--store", "postgres:///wend"], "host"),
        (["--data", "file"], "file"),
        (["--data", "file/data"], "file/data"),
        (["--listen", "no-port"], "not an address"),
        (["--config", "file"], "file:1"),
        (["--workflows", "absent"], "absent"),
        (["--plugins", "absent"], "absent"),
        (["--tls-cert", "file"], "tls-key"),
    ] {
        assert_startup_fails(directory.path(), &arguments, PERMANENT, expected_cause);
    }
}

#[test]
fn port_or_store_in_use_exits_with_status_1_and_corrupt_store_with_2() {
    let directory = tempfile::tempdir().unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    assert_startup_fails(directory.path(), &["--listen", &address], TRANSIENT, "cannot listen");

    let data_directory = directory.path().join(".wend");
    let open_store = SledStore::open(&data_directory).unwrap();
    assert_startup_fails(directory.path(), &[], TRANSIENT, "in use");
    drop(open_store);

    std::fs::write(data_directory.join("store/format"), "").unwrap();
    assert_startup_fails(directory.path(), &[], PERMANENT, "corrupt");
    std::fs::write(data_directory.join("store/format"), "99").unwrap();
    assert_startup_fails(directory.path(), &[], PERMANENT, "newer");
}

#[tokio::test]
async fn database_outage_exits_with_status_1_and_rejected_login_with_2() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    let Some(pooler) = PgBouncer::start_pooler(&postgres) else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let assert_status = |url: &str, expected_status, expected_cause| {
        assert_startup_fails(directory.path(), &["--store", url], expected_status, expected_cause);
    };
    let url = postgres.get_url();
    for url in [&url, &pooler.get_url()] {
        assert_status(&url.replace(PASSWORD, "wrong"), PERMANENT, "authentication failed");
        assert_status(&url.replace(&format!(":{PASSWORD}"), ""), PERMANENT, "password missing");
        assert_status(&format!("{url}2"), PERMANENT, "postgres2");
        assert_status(&format!("{url}?sslmode=require"), PERMANENT, "does not support TLS");
    }
    assert_status(&format!("{url}?options=-csearch_path%3Dabsent"), PERMANENT, "no schema");
    assert_status(
        &format!("{url}?options=-csearch_path%3Dinformation_schema"),
        PERMANENT,
        "permission denied",
    );
    assert_status(
        &format!("{url}?options=-cdefault_transaction_read_only%3Don"),
        TRANSIENT,
        "does not allow writes",
    );

    wend_host::PostgresStore::open(&url).unwrap();
    postgres.run_sql("REVOKE INSERT ON wend_rows FROM wend").await;
    assert_status(&url, PERMANENT, "INSERT privilege");

    postgres.stop_server_immediately();
    assert_status(&url, TRANSIENT, "cannot connect");
}

#[tokio::test]
async fn rejected_login_after_startup_is_reported_as_outage() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let open_store = wend_host::PostgresStore::open(&postgres.get_url()).unwrap();
    postgres.run_sql("ALTER ROLE wend PASSWORD 'rotated'").await;
    assert!(matches!(
        wend_host::Store::join(&open_store),
        Err(store::Error::Unavailable(_))
    ));
}
