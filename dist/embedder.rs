//! The standalone project that `check-install.sh` builds. Usage: embedder WORKFLOW PLUGINS

use wend_host::{Host, Json, SledStore, Start};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [workflow_path, plugin_directory] = &arguments[..] else {
        return Err("usage: embedder WORKFLOW PLUGINS".into());
    };
    let host = Host::builder()
        .plugins(plugin_directory)
        .pooled(SledStore::open("data")?)?;
    let source = std::fs::read_to_string(workflow_path)?;
    let workflow = host.deploy(workflow_path, &source).await?;
    host.start(&workflow.definition.name, Start::new().id("first")).await?;
    println!("{}", host.wait("first").await?.output_as::<Json>()?);
    Ok(())
}
