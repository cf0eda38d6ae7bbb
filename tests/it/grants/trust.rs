//! An implicit `./wend.toml` can use the user's variables and files only in a trusted directory.

use crate::sandbox_support::{MockServer, create_directory_with_files};
use std::process::Stdio;
use tempfile::TempDir;
use wend_tests::{CommandOutput, create_untrusted_cli_command, run_command};

const SECRET_CONFIG: &str = "[grants.http]\nhttp = ['127.0.0.1']\n[secrets.S]\nenv = 'PRIVATE'\nhosts = ['127.0.0.1']";

/// A project directory, and a user configuration directory with no trusted paths.
struct Checkout {
    directory: TempDir,
    config_home: TempDir,
}

impl Checkout {
    fn new(config: &str, step: &str) -> Self {
        let workflow = format!("name: a\ndo: {step}");
        let directory = create_directory_with_files(&[
            ("wend.toml", config.as_bytes()),
            ("a.yaml", workflow.as_bytes()),
            ("a.test.yaml", b"workflow: a.yaml\nexpect: {status: completed}"),
            ("nested/wend.toml", config.as_bytes()),
        ]);
        Self {
            directory,
            config_home: tempfile::tempdir().unwrap(),
        }
    }

    fn run_in_subdirectory(&self, subdirectory: &str, command_line: &str) -> CommandOutput {
        let mut command =
            create_untrusted_cli_command(&self.directory.path().join(subdirectory), self.config_home.path());
        run_command(
            command
                .args(command_line.split(' '))
                .env("PRIVATE", "CANARY-value")
                .stdin(Stdio::null()),
        )
    }

    fn run_command(&self, command_line: &str) -> CommandOutput {
        self.run_in_subdirectory(".", command_line)
    }
}

#[track_caller]
fn assert_directory_untrusted(result: &CommandOutput) {
    assert!(
        result.code == 2 && result.stderr.contains("run `wend trust`"),
        "{result:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn secret_is_sent_only_while_the_directory_is_trusted() {
    let server = MockServer::start_server().await;
    let checkout = Checkout::new(
        SECRET_CONFIG,
        &format!("{{http: {{url: '{}', body: '${{secret.S}}'}}}}", server.url),
    );
    for command_line in ["run a.yaml", "test --live", "serve --listen 127.0.0.1:0"] {
        let result = checkout.run_command(command_line);
        assert_directory_untrusted(&result);
        assert!(
            result.stderr.contains("send the variable PRIVATE to [127.0.0.1]"),
            "{result:?}"
        );
    }
    assert_eq!(checkout.run_command("check a.yaml").code, 0);
    assert_eq!(server.get_connection_count(), 0);

    assert_eq!(checkout.run_in_subdirectory("nested", "trust ..").code, 0);
    assert_eq!(checkout.run_command("run a.yaml").code, 0);
    assert_eq!(server.get_last_request()["body"], "CANARY-value");
    assert_directory_untrusted(&checkout.run_in_subdirectory("nested", "run ../a.yaml"));

    assert_eq!(checkout.run_command("trust --revoke").code, 0);
    assert_directory_untrusted(&checkout.run_command("run a.yaml"));
}

#[test]
fn only_secrets_variables_and_directories_require_trust() {
    for config in [
        "[secrets.S]\nfile = 'a.yaml'\nhosts = []",
        "[grants.p]\nenv = ['PRIVATE']",
        "[grants.p]\nfolders.'/data' = { path = '.' }",
    ] {
        let checkout = Checkout::new(config, "{log: hello}");
        assert_directory_untrusted(&checkout.run_command("run a.yaml"));
        assert_eq!(checkout.run_command("run a.yaml --config wend.toml").code, 0);
    }
    let checkout = Checkout::new(
        "[limits]\ntask-time = '1m'\n[grants.http]\nhttp = ['a.test']",
        "{log: hello}",
    );
    assert_eq!(checkout.run_command("run a.yaml --secret PRIVATE@a.test").code, 0);
}

#[test]
fn init_trusts_its_directory_and_lists_the_access_of_an_existing_config() {
    let checkout = Checkout::new(SECRET_CONFIG, "{log: hello}");
    let result = checkout.run_command("init");
    assert_eq!(result.code, 0);
    for expected in [
        "send the variable PRIVATE to [127.0.0.1], as the secret S",
        "wend trust --revoke ",
    ] {
        assert!(result.stderr.contains(expected), "{result:?}");
    }
    assert!(!checkout.run_command("init new").stderr.contains("warning"));
    assert_eq!(checkout.run_command("run a.yaml").code, 0);
}

#[test]
fn trust_rejects_a_path_that_is_not_a_directory() {
    let checkout = Checkout::new("", "{log: hello}");
    for path in ["absent", "wend.toml"] {
        let result = checkout.run_command(&format!("trust {path}"));
        assert!(result.code == 2 && result.stderr.contains(path), "{result:?}");
    }
}
