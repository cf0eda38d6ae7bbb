//! `wend deploy` and `wend undeploy`.

use crate::client::api::ApiClient;
use crate::client::connection::ConnectionArgs;
use crate::client::output::format_value;
use crate::exit::{ExitStatus, report_error};
use crate::terminal::{escape_controls, print_line};
use anyhow::{Context, Result, bail};
use reqwest::Method;
use std::path::{Path, PathBuf};
use wend_host::files;
use wend_server::responses::{DeployResponse, Diagnostic, UploadedPlugin};

/// The path segment for a file that has no usable `name`. The server then responds with the file's diagnostics.
const PLACEHOLDER_NAME: &str = "unnamed";

#[derive(clap::Args)]
pub struct DeployArgs {
    /// Workflow files, `.wasm` plugins, or directories that contain them. Plugins are uploaded first.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Check the workflows against the server's plugins without deploying them.
    #[arg(long)]
    dry_run: bool,
    /// Upload a plugin even if it breaks deployed workflows.
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn deploy_files(args: DeployArgs) -> Result<ExitStatus> {
    let paths = list_deployable_files(&args)?;
    let client = args.connection.create_client()?;
    let mut status = ExitStatus::Success;
    for path in paths {
        let result = if is_plugin(&path) {
            upload_plugin(&client, &path, &args).await
        } else {
            deploy_workflow(&client, &path, &args).await
        };
        if let Err(error) = result {
            status = status.max(report_error(error));
        }
    }
    Ok(status)
}

fn is_plugin(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}

/// Expands the directories in `args.files`, and returns the plugins followed by the workflows.
fn list_deployable_files(args: &DeployArgs) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in &args.files {
        if path.is_dir() {
            let entries = files::list_directory(path)?.into_iter();
            paths.extend(entries.filter(|entry| is_plugin(entry) || files::is_source(entry)));
        } else {
            paths.push(path.clone());
        }
    }
    paths.retain(|path| !files::is_scenario(path));
    if args.dry_run {
        paths.retain(|path| !is_plugin(path));
    }
    if paths.is_empty() {
        let expected_kind = if args.dry_run { "workflow" } else { "workflow or plugin" };
        bail!("found no {expected_kind} in {:?}", args.files);
    }
    paths.sort_by_key(|path| !is_plugin(path));
    Ok(paths)
}

async fn deploy_workflow(client: &ApiClient, path: &Path, args: &DeployArgs) -> Result<()> {
    let file_name = path.display().to_string();
    let source = files::read_source(path)?;
    let declared_name = format_value(&files::parse_yaml(&file_name, &source)?["name"]);
    // A URL cannot have an empty, `.` or `..` segment here.
    let is_valid_segment = !declared_name.trim_matches('.').is_empty();
    let name = if is_valid_segment {
        &declared_name
    } else {
        PLACEHOLDER_NAME
    };

    let query = [("file", Some(&*file_name)), ("dry_run", args.dry_run.then_some("true"))];
    let request = client.build_request(Method::PUT, &["workflows", name], &query);
    let response: DeployResponse = client.fetch_json(request.body(source)).await?;
    for Diagnostic(warning) in &response.problems {
        let [line, column, message] = ["line", "column", "message"].map(|field| format_value(&warning[field]));
        eprintln!(
            "warning: {}",
            escape_controls(format_args!("{file_name}:{line}:{column}: {message}"))
        );
    }
    print_line(escape_controls(format_args!(
        "{} {:.12}",
        response.name, response.version
    )))
}

async fn upload_plugin(client: &ApiClient, path: &Path, args: &DeployArgs) -> Result<()> {
    let get_file_name = || path.display().to_string();
    let component = std::fs::read(path).with_context(get_file_name)?;
    let query = [("force", args.force.then_some("true"))];
    let request = client.build_request(Method::POST, &["plugins"], &query).body(component);
    let UploadedPlugin { plugin, warning } = client.fetch_json(request).await.with_context(get_file_name)?;
    if let Some(warning) = warning {
        eprintln!("warning: {}", escape_controls(warning));
    }
    let sha256 = plugin.sha256.unwrap_or_default();
    print_line(escape_controls(format_args!(
        "plugin {} sha256:{sha256}",
        plugin.descriptor.name
    )))
}

#[derive(clap::Args)]
pub struct UndeployArgs {
    /// The name of the workflow or plugin.
    name: String,
    /// Remove the uploaded plugin NAME instead of a workflow.
    #[arg(long)]
    plugin: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn remove_deployment(args: UndeployArgs) -> Result<()> {
    let collection = if args.plugin { "plugins" } else { "workflows" };
    args.connection
        .create_client()?
        .delete_resource(&[collection, &args.name])
        .await
}
