use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use wend_host::{Host, InstanceInfo, Json, Library, MemoryStore, Start, files};
use wend_tests::{build_example_plugins, get_repository_root};

/// The built-in and example plugins.
pub static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
    let builder = Host::builder().plugins(build_example_plugins());
    builder.library().unwrap().into()
});

/// Returns the path and source of each workflow in `directory`, which is relative to the repository's root.
pub fn read_workflows(directory: &str) -> Vec<(PathBuf, String)> {
    let mut workflows = Vec::new();
    for path in files::list_directory(&get_repository_root().join(directory)).unwrap() {
        if files::is_source(&path) && !files::is_scenario(&path) {
            let source = files::read_source(&path).unwrap();
            workflows.push((path, source));
        }
    }
    assert!(!workflows.is_empty(), "{directory} has no workflows");
    workflows
}

/// Runs the workflow `source` with `input` until its instance ends or waits.
pub fn run_workflow(source: &str, input: Json) -> wend_host::Result<InstanceInfo> {
    let host = Host::builder()
        .with_library(LIBRARY.clone())
        .manual(MemoryStore::default())?;
    let workflow = host.deploy("test.yaml", source)?;
    host.start(&workflow.definition.name, Start::new().id("test").input(input))?;
    host.run("test")
}
