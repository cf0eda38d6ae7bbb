//! Stored workflows are parsed again at each load, so every release must parse them in the same way.
//!
//! 0.1.0 stored no fingerprints, so only these golden files protect its instances. A difference means that live
//! instances would be renumbered or reinterpreted: fix the code, and do not bless the file.

use std::path::Path;
use wend_host::definition::Options;
use wend_host::{Definition, Host};
use wend_tests::{assert_matches_golden_file, create_host_builder, fixture, get_repository_root};

/// Formats the canonical form and the fingerprint of each workflow in the file at `path`.
fn format_canonical_forms(path: &Path) -> String {
    let host = create_host_builder().manual(wend_host::MemoryStore::default()).unwrap();
    let mut plugins = (*host.library().plugins()).clone();
    let fixture_plugins = fixture::with_work_task(Host::builder(), true)
        .library()
        .unwrap()
        .plugins();
    for (plugin, _) in fixture_plugins.find("work") {
        plugins.add(plugin.clone());
    }

    let format_workflow = |source| {
        let options = Options {
            stored: true,
            ..Options::default()
        };
        let definition = Definition::compile("test.yaml", source, &plugins, options);
        let definition = definition.unwrap_or_else(|report| panic!("{report}"));
        let form = definition.to_canonical_form();
        let fingerprint = definition.compute_fingerprint();
        let document = if &*definition.name == "yaml" {
            &*form.document
        } else {
            ""
        };
        format!(
            "# {}\n{fingerprint:?}\n{document}{}{}",
            definition.name, form.steps, form.expressions
        )
    };
    std::fs::read_to_string(path)
        .unwrap()
        .split("\n---\n")
        .map(format_workflow)
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn fixture_workflow_fingerprints_match_golden_file() {
    let forms = format_canonical_forms(&fixture::get_directory().join("workflows.yaml"));
    assert_matches_golden_file(&get_repository_root().join("tests/fingerprints/fixture.txt"), &forms);
}

#[test]
fn grammar_corpus_fingerprints_match_golden_file() {
    let forms = format_canonical_forms(&get_repository_root().join("tests/fingerprints/grammar.yaml"));
    assert_matches_golden_file(&get_repository_root().join("tests/fingerprints/grammar.txt"), &forms);
}
