//! A temporary PostgreSQL server.

use super::programs::{find_postgres_directory, report_missing_program};
use crate::command::run_command;
use crate::polling::WAIT_TIMEOUT;
use std::fs::File;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};

/// The password of the role `wend`, which owns the database and is not a superuser.
pub const PASSWORD: &str = "a-password-for-tests";
/// PostgreSQL does not run as root, so tests that run as root start it as `nobody`.
const NOBODY_USER_ID: u32 = 65_534;
/// The number of random ports to try before startup fails.
pub(super) const MAX_PORT_ATTEMPTS: usize = 10;
pub(super) const STARTUP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A server with durable commits. Dropping the value stops the server and deletes its data.
pub struct Postgres {
    program_directory: PathBuf,
    directory: TempDir,
    /// The user and group id to run as, if they differ from those of the test.
    user_id: Option<u32>,
    pub port: u16,
    process: Option<Child>,
}

/// Returns a port below the ephemeral range, so that the kernel cannot assign it to another socket during a restart.
pub(super) fn choose_random_port() -> u16 {
    fastrand::u16(15_000..30_000)
}

impl Postgres {
    /// Starts a server. If PostgreSQL is not installed, reports the test as skipped and returns `None`.
    ///
    /// # Panics
    /// If PostgreSQL is not installed and `WEND_REQUIRE_POSTGRES` is 1.
    pub fn start_server() -> Option<Self> {
        let Some(program_directory) = find_postgres_directory() else {
            report_missing_program("PostgreSQL");
            return None;
        };
        let directory = TempDir::new().expect("a temporary directory can be created");
        let metadata = directory.path().metadata().expect("the temporary directory exists");
        let user_id = (metadata.uid() == 0).then_some(NOBODY_USER_ID);
        chown(directory.path(), user_id, user_id).expect("the test owns the temporary directory");
        let mut postgres = Self {
            program_directory,
            directory,
            user_id,
            port: 0,
            process: None,
        };
        postgres.initialize_database();
        for _ in 0..MAX_PORT_ATTEMPTS {
            postgres.port = choose_random_port();
            if postgres.try_start_process(&[]) {
                return Some(postgres);
            }
        }
        panic!("PostgreSQL failed to start:\n{}", postgres.read_log());
    }

    fn initialize_database(&mut self) {
        let mut initdb = self.create_command("initdb");
        initdb
            .args(["-N", "--no-locale", "-U", "root"])
            .args(["--auth-local=reject", "--auth-host=scram-sha-256"]);
        let output = run_command(&mut initdb);
        assert_eq!(output.code, 0, "`initdb` failed: {output:?}");
        self.run_as_superuser(&format!(
            "CREATE ROLE wend LOGIN PASSWORD '{PASSWORD}'; ALTER DATABASE postgres OWNER TO wend"
        ));
    }

    /// Stops the server, and runs `statements`, which must be one line, in single-user mode.
    pub fn run_as_superuser(&mut self, statements: &str) {
        self.stop_server_immediately();
        let script_path = self.write_private_file("script", &format!("{statements}\n"));
        let script = File::open(script_path).expect("the script file exists");
        let mut command = self.create_command("postgres");
        let output = run_command(command.args(["--single", "-F", "postgres"]).stdin(script));
        assert!(
            output.code == 0 && !output.stderr.contains("ERROR"),
            "`{statements}` failed: {output:?}"
        );
    }

    /// Returns a command that runs `program` as the server's user. A relative `program` is one of PostgreSQL's.
    pub(super) fn create_command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.program_directory.join(program));
        command
            .current_dir(self.directory.path())
            .env("PGDATA", self.get_path("data"));
        if let Some(user_id) = self.user_id {
            command.uid(user_id).gid(user_id);
        }
        command
    }

    /// Returns the path of `name` in the server's temporary directory.
    pub(super) fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn read_log(&self) -> String {
        std::fs::read_to_string(self.get_path("log")).unwrap_or_default()
    }

    /// Writes `contents` to the file `name`, which only the server's user can read, and returns its path.
    pub fn write_private_file(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.get_path(name);
        std::fs::write(&path, contents).expect("the temporary directory is writable");
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).expect("the test owns the file");
        chown(&path, self.user_id, self.user_id).expect("the test owns the file");
        path
    }

    /// Starts the process and waits until it accepts connections. Returns false if it exits or times out first.
    fn try_start_process(&mut self, settings: &[&str]) -> bool {
        let mut command = self.create_command("postgres");
        command.args(["-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        for setting in settings {
            command.args(["-c", setting]);
        }
        let log = File::create(self.get_path("log")).expect("the temporary directory is writable");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        let data_directory = self.get_path("data");
        let process = self
            .process
            .insert(command.spawn().expect("`postgres` can be executed"));
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while !is_ready(&data_directory) {
            let exit_status = process.try_wait().expect("PostgreSQL is a child process");
            if exit_status.is_some() || Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(STARTUP_POLL_INTERVAL);
        }
        true
    }

    /// Stops the server without a checkpoint, so that the next start recovers from the write-ahead log.
    pub fn stop_server_immediately(&mut self) {
        if let Some(mut process) = self.process.take() {
            let pid = process.id().to_string();
            run_command(self.create_command("pg_ctl").args(["kill", "QUIT", &pid]));
            _ = process.wait();
        }
    }

    /// Stops the server immediately, and starts it on the same port with `settings` such as `ssl=on`.
    pub fn restart_server(&mut self, settings: &[&str]) {
        self.stop_server_immediately();
        let is_started = self.try_start_process(settings);
        assert!(is_started, "PostgreSQL failed to restart:\n{}", self.read_log());
    }

    pub fn get_url(&self) -> String {
        format_url(self.port)
    }

    /// Runs `statements`, and returns the first column of each row as text.
    pub async fn run_sql(&self, statements: &str) -> Vec<String> {
        let (client, connection) = tokio_postgres::connect(&self.get_url(), NoTls)
            .await
            .expect("PostgreSQL accepts connections");
        tokio::spawn(connection);
        let messages = client
            .simple_query(statements)
            .await
            .unwrap_or_else(|error| panic!("`{statements}` failed: {error:?}"));
        let get_first_column = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        messages.into_iter().filter_map(get_first_column).collect()
    }
}

/// Returns the connection URL of a test server, or of a proxy for one, that listens on `port`.
pub fn format_url(port: u16) -> String {
    format!("postgres://wend:{PASSWORD}@127.0.0.1:{port}/postgres")
}

fn is_ready(data_directory: &Path) -> bool {
    let status = std::fs::read_to_string(data_directory.join("postmaster.pid")).unwrap_or_default();
    status.lines().any(|line| line.trim() == "ready")
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop_server_immediately();
    }
}
