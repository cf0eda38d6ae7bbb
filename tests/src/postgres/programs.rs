//! Locates the installed PostgreSQL and PgBouncer programs.

use std::io::Write;
use std::path::PathBuf;

fn list_path_directories() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).collect()
}

/// Returns the `bin` directory of each PostgreSQL version that Debian has installed, in descending name order.
fn list_debian_directories() -> Vec<PathBuf> {
    let Ok(versions) = std::fs::read_dir("/usr/lib/postgresql") else {
        return Vec::new();
    };
    let mut directories: Vec<_> = versions.flatten().map(|version| version.path().join("bin")).collect();
    directories.sort_by(|left, right| right.cmp(left));
    directories
}

/// Returns the directory that contains `initdb` and `postgres`. Searches `PATH`, then Debian's directories.
pub fn find_postgres_directory() -> Option<PathBuf> {
    let mut directories = list_path_directories().into_iter().chain(list_debian_directories());
    directories.find(|directory| directory.join("initdb").is_file() && directory.join("postgres").is_file())
}

/// Returns the path of `pgbouncer`. Searches `PATH`, then the directory in which Debian installs it.
pub fn find_pgbouncer() -> Option<PathBuf> {
    let directories = list_path_directories().into_iter().chain(["/usr/sbin".into()]);
    directories
        .map(|directory| directory.join("pgbouncer"))
        .find(|program| program.is_file())
}

/// Reports the current test as skipped, or fails it if `WEND_REQUIRE_POSTGRES` is 1.
pub fn report_missing_program(name: &str) {
    let is_required = std::env::var_os("WEND_REQUIRE_POSTGRES").is_some_and(|value| value == "1");
    assert!(!is_required, "{name} is not installed, and WEND_REQUIRE_POSTGRES is 1");
    let test_name = std::thread::current().name().unwrap_or_default().to_owned();
    // The test harness captures `eprintln`, but not direct writes to stderr.
    _ = writeln!(std::io::stderr(), "SKIPPED {test_name}: {name} is not installed");
}
