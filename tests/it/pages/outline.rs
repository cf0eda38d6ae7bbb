//! The designer and the compiler find the same steps in every example and scenario workflow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wend_engine::definition::yaml::{self, Data, Node};
use wend_engine::definition::{Options, Span, StepResolver};
use wend_engine::{Definition, Plugins};
use wend_host::MemoryStore;
use wend_tests::{create_host_builder, get_repository_root};
use wend_web::draft::find_node;
use wend_web::outline::{Outline, ParsedDefinition};

const CORPUS_DIRECTORIES: [&str; 2] = ["examples", "tests/scenarios"];
/// A lower bound that detects a corpus that is no longer found.
const MIN_WORKFLOW_COUNT: usize = 400;

#[derive(Debug, PartialEq)]
struct StepSummary {
    span: Span,
    activity_name: String,
    id: Option<String>,
    result_variable: Option<String>,
    has_undo: bool,
}

/// The steps that have an activity, by path.
type StepSummaries = BTreeMap<String, StepSummary>;

fn summarize_definition(definition: &Definition) -> StepSummaries {
    let mut summaries = StepSummaries::new();
    for step in &definition.steps {
        let Some(activity) = step.uses() else { continue };
        let summary = StepSummary {
            span: step.span.clone(),
            activity_name: definition.info(activity).name.clone(),
            id: step.id.as_deref().map(String::from),
            result_variable: step.assign.as_deref().map(String::from),
            has_undo: step.undo.is_some(),
        };
        summaries.insert(step.path.to_string(), summary);
    }
    summaries
}

fn summarize_outline(outline: &Outline) -> StepSummaries {
    let mut summaries = StepSummaries::new();
    for step in outline.list_steps() {
        let Some(activity) = step.activity else { continue };
        let summary = StepSummary {
            span: step.span.clone(),
            activity_name: activity.name.clone(),
            id: step.id.clone(),
            result_variable: step.result_variable.clone(),
            has_undo: step.undo.is_some(),
        };
        summaries.insert(step.path.clone(), summary);
    }
    summaries
}

fn collect_yaml_files(directory: &Path, files: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect_yaml_files(&path, files);
        } else if path.extension().is_some_and(|extension| extension == "yaml") {
            files.push(path);
        }
    }
}

/// Returns the text of a workflow file, or the inline workflows of a scenario file as JSON.
fn read_workflow_sources(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap();
    let documents = yaml::parse_all(&text).unwrap();
    if documents.len() == 1 && documents[0].get("do").is_some() {
        return vec![text];
    }
    let mut workflows: Vec<&Node> = Vec::new();
    for scenario in &documents {
        workflows.extend(scenario.get("workflow"));
        if let Some(Data::List(callees)) = scenario.get("workflows").map(|node| &node.data) {
            workflows.extend(callees);
        }
    }
    // The other entries are the names of workflow files.
    workflows.retain(|workflow| matches!(workflow.data, Data::Map(_)));
    workflows
        .iter()
        .map(|workflow| workflow.to_json().to_string())
        .collect()
}

fn assert_same_steps(source: &str, plugins: &Plugins) {
    let options = Options {
        stored: true,
        ..Options::default()
    };
    let definition = Definition::compile("test.yaml", source, plugins, options);
    let definition = definition.unwrap_or_else(|report| panic!("{report}"));
    let expected = summarize_definition(&definition);

    let parsed_definition = ParsedDefinition::from_definition(&definition).unwrap();
    assert_eq!(
        summarize_outline(&parsed_definition.build_outline()),
        expected,
        "{source}"
    );

    let (root, layout) = yaml::parse_with_layout(source).unwrap();
    assert!(layout.is_some(), "no layout for {source}");
    let resolver = StepResolver::new(plugins);
    let draft_outline = Outline::from_source_tree(&root, resolver);
    assert_eq!(summarize_outline(&draft_outline), expected, "{source}");
    for (path, step) in &expected {
        let edited_span = find_node(&root, resolver, path).map(|node| &node.span);
        assert_eq!(edited_span, Some(&step.span), "{path} in {source}");
    }
}

#[test]
fn designer_and_compiler_agree_on_steps_of_all_examples_and_scenarios() {
    let mut files = Vec::new();
    for directory in CORPUS_DIRECTORIES {
        collect_yaml_files(&get_repository_root().join(directory), &mut files);
    }
    let sources: Vec<String> = files.iter().flat_map(|path| read_workflow_sources(path)).collect();
    assert!(sources.len() >= MIN_WORKFLOW_COUNT, "found {} workflows", sources.len());
    let host = create_host_builder().manual(MemoryStore::default()).unwrap();
    let plugins = host.library().plugins();
    for source in &sources {
        assert_same_steps(source, &plugins);
    }
}
