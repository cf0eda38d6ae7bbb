//! Runs `wend serve` as a child process.

use crate::artifacts::{build_example_plugins, create_cli_command};
use crate::client::{Client, TOKEN};
use crate::command::{CommandOutput, run_command};
use parking_lot::Mutex;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::{Arc, mpsc};

/// A server process. Dropping the value kills the process.
pub struct Server {
    process: Child,
    directory: PathBuf,
    log: Arc<Mutex<String>>,
    client: Client,
}

impl Server {
    /// Returns a command that serves on a free port, with the example plugins and its data in `directory/.wend`.
    pub fn create_command(directory: &Path) -> Command {
        let mut command = create_cli_command(directory);
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--plugins"])
            .arg(build_example_plugins())
            .env("WEND_TOKEN", TOKEN);
        command
    }

    /// Spawns [`create_command`](Self::create_command) with `arguments` appended, and waits until the server listens.
    pub fn start_process(directory: &Path, arguments: &[&str]) -> Self {
        Self::spawn_process(Self::create_command(directory).args(arguments))
            .unwrap_or_else(|log| panic!("the server exited during startup:\n{log}"))
    }

    /// Spawns `command` and waits until the server listens. If the process exits first, the error contains its exit
    /// status and stderr.
    pub fn spawn_process(command: &mut Command) -> Result<Self, String> {
        let mut process = command
            .stdin(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("the server binary can be executed");
        let stderr = process.stderr.take().expect("stderr is piped");
        let log = Arc::<Mutex<String>>::default();
        let (url_sender, url_receiver) = mpsc::channel();
        std::thread::spawn({
            let log = log.clone();
            move || capture_log(stderr, &log, &url_sender)
        });
        let Ok(url) = url_receiver.recv() else {
            return Err(format!("{:?}\n{}", process.wait(), log.lock()));
        };
        Ok(Self {
            process,
            directory: command.get_current_dir().unwrap_or(Path::new(".")).into(),
            log,
            client: Client::new(&url),
        })
    }

    pub fn get_process_id(&self) -> u32 {
        self.process.id()
    }

    /// Returns everything that the server has written to stderr so far.
    pub fn read_log(&self) -> String {
        self.log.lock().clone()
    }

    /// Sends the signal `name`, such as `TERM` or `STOP`, to the server process.
    pub fn send_signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.get_process_id());
        let output = run_command(Command::new("sh").args(["-c", &script]));
        assert_eq!(output.code, 0, "`{script}` failed: {}", output.stderr);
    }

    /// Waits for the process to exit. Returns its exit status, or `None` if a signal terminated it.
    pub fn wait_for_exit(&mut self) -> Option<i32> {
        self.process.wait().expect("the server is a child process").code()
    }

    /// Runs `wend` with `arguments` as a client of this server, in the server's working directory.
    pub fn run_cli(&self, arguments: &[&str]) -> CommandOutput {
        let mut command = create_cli_command(&self.directory);
        command
            .args(arguments)
            .env("WEND_URL", &self.url)
            .env("WEND_TOKEN", TOKEN);
        run_command(&mut command)
    }
}

/// Appends each line of `stderr` to `log`, and sends the URL that the server reports to `url_sender`.
fn capture_log(stderr: ChildStderr, log: &Mutex<String>, url_sender: &mpsc::Sender<String>) {
    for line in BufReader::new(stderr).lines().map_while(Result::ok) {
        log.lock().push_str(&format!("{line}\n"));
        if let Some(url) = line.strip_prefix("listening on ") {
            _ = url_sender.send(url.to_owned());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
