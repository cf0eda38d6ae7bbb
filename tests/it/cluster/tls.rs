//! `sslmode`, `sslrootcert` and their environment variables.

use wend_host::PostgresStore;
use wend_tests::postgres::Postgres;
use wend_tests::{create_cli_command, run_command};

/// The paths of the server's certificate, and of an unrelated one.
struct Certificates {
    server: String,
    unrelated: String,
}

/// Restarts `postgres` with TLS, accepting only the pg_hba.conf `connection_type`.
fn enable_tls(postgres: &mut Postgres, connection_type: &str) -> Certificates {
    let generate_certificate = |name: &str| rcgen::generate_simple_self_signed([name.into()]).unwrap();
    let write_file = |name: &str, text: &str| postgres.write_private_file(name, text).display().to_string();
    let server = generate_certificate("127.0.0.1");
    let certificates = Certificates {
        server: write_file("server.pem", &server.cert.pem()),
        unrelated: write_file("unrelated.pem", &generate_certificate("127.0.0.1").cert.pem()),
    };
    let key_path = write_file("server.key", &server.signing_key.serialize_pem());
    let rules_path = write_file(
        "rules",
        &format!("{connection_type} all all 127.0.0.1/32 scram-sha-256"),
    );
    postgres.restart_server(&[
        "ssl=on",
        &format!("ssl_cert_file={}", certificates.server),
        &format!("ssl_key_file={key_path}"),
        &format!("hba_file={rules_path}"),
    ]);
    certificates
}

fn open_store(url: &str, query: &str) -> Result<(), String> {
    PostgresStore::open(&format!("{url}?{query}"))
        .map(drop)
        .map_err(|error| error.to_string())
}

#[track_caller]
fn assert_connection_rejected(url: &str, query: &str, expected_cause: &str) {
    let error = open_store(url, query).unwrap_err();
    assert!(
        error.contains("misconfigured") && error.contains(expected_cause),
        "{query}: {error}"
    );
}

#[test]
fn only_optional_ssl_modes_accept_plaintext() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    let url = postgres.get_url();
    for mode in ["disable", "allow", "prefer"] {
        assert_eq!(open_store(&url, &format!("sslmode={mode}")), Ok(()), "{mode}");
    }
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_connection_rejected(&url, &format!("sslmode={mode}"), "does not support TLS");
    }
    let certificates = enable_tls(&mut postgres, "hostnossl");
    assert_eq!(open_store(&url, "sslmode=prefer"), Ok(()));
    assert_connection_rejected(
        &url,
        &format!("sslmode=require&sslrootcert={}", certificates.server),
        "pg_hba.conf",
    );
}

#[test]
fn ssl_modes_verify_certificate_and_host_name_as_documented() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    let Certificates { server, unrelated } = enable_tls(&mut postgres, "hostssl");
    let url = postgres.get_url();
    assert_connection_rejected(&url, "sslmode=disable", "no encryption");
    assert_eq!(open_store(&url, &format!("sslrootcert={server}")), Ok(()));
    for mode in ["allow", "prefer"] {
        assert_eq!(open_store(&url, &format!("sslmode={mode}")), Ok(()), "{mode}");
    }
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_connection_rejected(&url, &format!("sslmode={mode}"), "set `sslrootcert`");
    }
    for mode in ["allow", "prefer", "require", "verify-ca", "verify-full"] {
        assert_eq!(
            open_store(&url, &format!("sslmode={mode}&sslrootcert={server}")),
            Ok(()),
            "{mode}"
        );
        assert_connection_rejected(
            &url,
            &format!("sslmode={mode}&sslrootcert={unrelated}"),
            "set `sslrootcert`",
        );
        assert_connection_rejected(&url, &format!("sslmode={mode}&sslrootcert=system"), "set `sslrootcert`");
    }

    let misnamed_url = url.replace("127.0.0.1", "localhost");
    let query = format!("hostaddr=127.0.0.1&sslrootcert={server}");
    assert_eq!(open_store(&misnamed_url, &format!("{query}&sslmode=verify-ca")), Ok(()));
    for mode in ["require", "verify-full"] {
        assert_connection_rejected(&misnamed_url, &format!("{query}&sslmode={mode}"), "not valid for name");
    }
}

#[test]
fn environment_variables_are_defaults_for_the_url() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    PostgresStore::open(&postgres.get_url()).unwrap();
    let Certificates { server, unrelated } = enable_tls(&mut postgres, "hostssl");
    let directory = tempfile::tempdir().unwrap();
    let verify_store = |query: &str, variables: &[(&str, &str)]| {
        let url = format!("{}?{query}", postgres.get_url());
        run_command(
            create_cli_command(directory.path())
                .args(["verify", "--store", &url])
                .envs(variables.iter().copied()),
        )
    };

    assert!(verify_store("", &[]).stderr.contains("no encryption"));
    assert!(
        verify_store("", &[("PGSSLMODE", "require")])
            .stderr
            .contains("set `sslrootcert`")
    );
    assert!(
        verify_store("", &[("PGSSLROOTCERT", "absent.pem")])
            .stderr
            .contains("`PGSSLROOTCERT` absent.pem")
    );
    assert_eq!(
        verify_store("", &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &server)]).code,
        0
    );
    let overridden = [("PGSSLMODE", "disable"), ("PGSSLROOTCERT", &unrelated)];
    assert_eq!(
        verify_store(&format!("sslmode=require&sslrootcert={server}"), &overridden).code,
        0
    );
}
