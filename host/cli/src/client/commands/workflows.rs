//! `wend workflows`.

use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::terminal::{escape_controls, print_table};
use anyhow::Result;
use wend_server::responses::{DeployedWorkflow, WorkflowDetail, WorkflowVersion};

#[derive(clap::Args)]
pub struct WorkflowsArgs {
    /// List the versions of this workflow, newest first.
    name: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn list_workflows(args: WorkflowsArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    if let Some(name) = &args.name {
        let detail: WorkflowDetail = client.get_json(&["workflows", name], &[]).await?;
        warn_if_workflow_broken(&detail.current);
        return args.output.print_result(&detail, |detail| {
            let current_version = &detail.current.current;
            print_versions(std::iter::once(current_version).chain(&detail.earlier))
        });
    }
    let workflows: Vec<DeployedWorkflow> = client.fetch_all_items(&["workflows"]).await?;
    for workflow in &workflows {
        warn_if_workflow_broken(workflow);
    }
    args.output.print_result(&workflows, |workflows| {
        print_versions(workflows.iter().map(|workflow| &workflow.current))
    })
}

fn print_versions<'a>(versions: impl Iterator<Item = &'a WorkflowVersion>) -> Result<()> {
    let rows = versions.map(|version| {
        vec![
            version.name.clone(),
            version.deployed_at.clone(),
            version.version.clone(),
        ]
    });
    print_table(&["name", "deployed_at", "version"], rows)
}

fn warn_if_workflow_broken(workflow: &DeployedWorkflow) {
    if let Some(problem) = &workflow.problem {
        eprintln!("warning: {}", escape_controls(problem));
    }
}
