//! A temporary PgBouncer in session mode.

use super::programs::{find_pgbouncer, report_missing_program};
use super::server::{MAX_PORT_ATTEMPTS, PASSWORD, Postgres, STARTUP_POLL_INTERVAL, choose_random_port, format_url};
use crate::polling::WAIT_TIMEOUT;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

const LOG_FILE: &str = "pgbouncer.log";

/// A connection pooler for a test's PostgreSQL server. Dropping the value kills the process.
pub struct PgBouncer {
    process: Child,
    port: u16,
}

impl PgBouncer {
    /// Starts a pooler for `postgres`. If PgBouncer is not installed, reports the test as skipped and returns `None`.
    ///
    /// # Panics
    /// If PgBouncer is not installed and `WEND_REQUIRE_POSTGRES` is 1.
    pub fn start_pooler(postgres: &Postgres) -> Option<Self> {
        let Some(program) = find_pgbouncer() else {
            report_missing_program("PgBouncer");
            return None;
        };
        for _ in 0..MAX_PORT_ATTEMPTS {
            if let Some(pooler) = Self::try_start_process(postgres, &program, choose_random_port()) {
                return Some(pooler);
            }
        }
        panic!("PgBouncer failed to start:\n{}", read_log(postgres));
    }

    /// Returns `None` if the process exits before it listens, as it does when `port` is in use.
    fn try_start_process(postgres: &Postgres, program: &Path, port: u16) -> Option<Self> {
        let users_path = postgres.write_private_file("pgbouncer-users", &format!("\"wend\" \"{PASSWORD}\"\n"));
        let settings = [
            "[databases]",
            &format!("postgres = host=127.0.0.1 port={}", postgres.port),
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            &format!("listen_port = {port}"),
            "unix_socket_dir =",
            "pool_mode = session",
            "auth_type = scram-sha-256",
            &format!("auth_file = {}\n", users_path.display()),
        ];
        let settings_path = postgres.write_private_file("pgbouncer.ini", &settings.join("\n"));
        let log = std::fs::File::create(postgres.get_path(LOG_FILE)).expect("the temporary directory is writable");
        let mut command = postgres.create_command(program);
        command.arg(settings_path).stdin(Stdio::null()).stderr(log);
        let mut pooler = Self {
            process: command.spawn().expect("`pgbouncer` can be executed"),
            port,
        };
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while !read_log(postgres).contains("process up") {
            let exit_status = pooler.process.try_wait().expect("PgBouncer is a child process");
            if exit_status.is_some() || Instant::now() > deadline {
                return None;
            }
            std::thread::sleep(STARTUP_POLL_INTERVAL);
        }
        Some(pooler)
    }

    pub fn get_url(&self) -> String {
        format_url(self.port)
    }
}

fn read_log(postgres: &Postgres) -> String {
    std::fs::read_to_string(postgres.get_path(LOG_FILE)).unwrap_or_default()
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
