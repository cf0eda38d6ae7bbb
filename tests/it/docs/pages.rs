//! Tests of the documentation's content.

use super::markdown::{CodeBlock, Link, Page, read_all_pages, read_page};
use super::shell_session::ShellSession;
use std::fs;
use wend_engine::definition::yaml;
use wend_sdk::descriptor::{ActivityInfo, Descriptor, Field, Needs};
use wend_sdk::json;
use wend_tests::{build_example_plugins, create_cli_command, run_command};

const TUTORIAL_PATH: &str = "docs/tutorial.md";

/// Whether `block` has a document with `name` and `do`. Panics if `block` is invalid YAML.
fn is_complete_workflow(page: &Page, block: &CodeBlock) -> bool {
    let documents = yaml::parse_all(&block.text)
        .unwrap_or_else(|error| panic!("{}: {}", page.format_location(block.line_number), error.message));
    documents
        .iter()
        .any(|root| root.get("name").is_some() && root.get("do").is_some())
}

#[test]
fn documented_workflows_pass_check() {
    let directory = tempfile::tempdir().unwrap();
    let mut file_names = Vec::new();
    // The tutorial's workflow uses the tutorial's plugin, so the tutorial test checks it.
    for page in read_all_pages()
        .iter()
        .filter(|page| !page.path.ends_with(TUTORIAL_PATH))
    {
        for block in &page.code_blocks {
            if block.language != "yaml" || !is_complete_workflow(page, block) {
                continue;
            }
            let file_name = format!(
                "{}-{}.yaml",
                page.path.file_name().unwrap().display(),
                block.line_number
            );
            // The leading blank lines make a diagnostic's line number equal to its line number in the page.
            let source = "\n".repeat(block.line_number) + &block.text;
            fs::write(directory.path().join(&file_name), source).unwrap();
            file_names.push(file_name);
        }
    }
    let mut command = create_cli_command(directory.path());
    command
        .arg("check")
        .args(&file_names)
        .arg("--plugins")
        .arg(build_example_plugins());
    let output = run_command(&mut command);
    assert_eq!(output.code, 0, "{}", output.stderr);
}

/// Whether the file of the relative `link` on `page` exists, and has the link's anchor.
fn is_link_valid(page: &Page, link: &Link) -> bool {
    let (relative_path, anchor) = link.target.split_once('#').unwrap_or((&link.target, ""));
    let target_path = match relative_path {
        "" => page.path.clone(),
        _ => page.path.with_file_name(relative_path),
    };
    if !target_path.exists() {
        return false;
    }
    anchor.is_empty() || read_page(target_path).anchors.contains(&anchor.to_owned())
}

#[test]
fn relative_links_resolve_to_files_and_headings() {
    let mut link_count = 0;
    let mut broken_links = Vec::new();
    for page in read_all_pages() {
        for link in page.links.iter().filter(|link| !link.target.contains(':')) {
            link_count += 1;
            if !is_link_valid(&page, link) {
                broken_links.push(format!("{}: {}", page.format_location(link.line_number), link.target));
            }
        }
    }
    assert!(link_count > 0, "the documentation has no relative links");
    assert!(broken_links.is_empty(), "broken links:\n{}", broken_links.join("\n"));
}

#[test]
fn abi_reference_lists_every_function_and_descriptor_key() {
    let text = fs::read_to_string(read_page("docs/abi.md").path).unwrap();
    let function_names = wend_sdk::raw::WIT.lines().filter_map(|line| {
        let (name, _) = line.split_once(": func")?;
        Some(name.trim())
    });
    let descriptor_objects = [
        json!(Descriptor::default()),
        json!(Needs::default()),
        json!(ActivityInfo::default()),
        json!(Field::default()),
    ];
    let descriptor_keys = descriptor_objects
        .iter()
        .flat_map(|object| object.as_object().unwrap().keys());
    let mut names: Vec<&str> = function_names.collect();
    names.extend(descriptor_keys.map(String::as_str));
    for name in names {
        let is_documented = text.contains(&format!("`{name}`")) || text.contains(&format!(".{name}`"));
        assert!(is_documented, "docs/abi.md does not mention `{name}`");
    }
}

#[test]
fn abi_reference_example_has_the_current_abi_version() {
    let page = read_page("docs/abi.md");
    let example = page.code_blocks.iter().find(|block| block.language == "json").unwrap();
    let descriptor: Descriptor = serde_json::from_str(&example.text).unwrap();
    assert_eq!(descriptor.abi, wend_sdk::raw::ABI);
}

#[test]
fn tutorial_commands_produce_the_documented_output() {
    let page = read_page(TUTORIAL_PATH);
    assert!(page.code_blocks.iter().any(|block| block.language == "console"));
    ShellSession::new().execute_page(&page);
}
