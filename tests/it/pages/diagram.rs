//! The standalone SVG diagram that `wend graph` prints.

use super::harness::find_card;
use std::sync::Arc;
use wend_host::sdk::descriptor::{ActivityInfo, Descriptor, Field, Kind, Look};
use wend_host::sdk::raw::Guest;
use wend_host::{Definition, Fault, Plugin, Plugins, definition::Options};
use wend_tests::{CommandOutput, create_cli_command, run_command};
use wend_web::diagram::render_standalone_svg;

/// A plugin that has a descriptor and no implementation.
struct DescriptorOnlyPlugin(Descriptor);

impl Plugin for DescriptorOnlyPlugin {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault> {
        unreachable!("compiling with `stored: true` does not call the plugin")
    }
}

fn run_graph_command(source: &str) -> CommandOutput {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("workflow.yaml"), source).unwrap();
    run_command(create_cli_command(directory.path()).args(["graph", "workflow.yaml"]))
}

/// Renders a workflow with one container step, whose activity has the shape, label, icon and color of `style`.
fn render_activity(style: ActivityInfo) -> String {
    let slot = Field {
        name: "body".into(),
        holds: Kind::Steps,
        ..Field::default()
    };
    let activity = ActivityInfo {
        name: "container".into(),
        properties: Kind::Record { fields: vec![slot] },
        ..style
    };
    let plugin: Arc<dyn Plugin> = Arc::new(DescriptorOnlyPlugin(Descriptor {
        activities: vec![activity],
        ..Descriptor::default()
    }));
    let options = Options {
        stored: true,
        ..Options::default()
    };
    let source = "{name: test, do: {container: []}}";
    let definition = Definition::compile("test.yaml", source, &Plugins::from_iter([plugin]), options).unwrap();
    render_standalone_svg(&definition).unwrap()
}

#[test]
fn graph_command_prints_escaped_svg() {
    let output = run_graph_command("name: test\ndo:\n  - retry: {do: {log: \"a < b \\u0007\\uFFFE\"}}\n");
    assert_eq!(output.code, 0, "{output:?}");
    let svg = &output.stdout;
    assert!(svg.starts_with("<svg "), "{svg}");
    for expected in ["<style>", "class=\"frame loop\"", "class=\"back-edge\""] {
        assert!(svg.contains(expected), "{svg} lacks {expected}");
    }
    assert!(find_card(svg, "do/0/retry/do/0").contains("a &lt; b"));
    assert!(!svg.contains("a < b"), "{svg}");
    assert!(!svg.contains(['\u{7}', '\u{fffe}']), "XML forbids U+0007 and U+FFFE");
}

#[test]
fn graph_command_reports_problems_of_invalid_workflow() {
    let output = run_graph_command("name: test\ndo: {lgo: a}\n");
    assert_eq!(output.code, 2, "{output:?}");
    assert_eq!(output.stdout, "");
    assert!(output.stderr.contains("`log`"), "{output:?}");
}

#[test]
fn state_machine_diagram_has_one_arrow_per_transition() {
    let source = "
name: door
do:
  state-machine:
    start: closed
    states:
      open: {transitions: [{wait: {receive: push}, to: closed}, {wait: {delay: 1d}, to: expired}]}
      closed: {transitions: [{wait: {receive: pull}, to: open}]}
      expired: {}";
    let output = run_graph_command(source);
    for (class, expected_count) in [("state", 2), ("state final", 1), ("transition", 3)] {
        let count = output.stdout.matches(&format!("class=\"{class}\"")).count();
        assert_eq!(count, expected_count, "{class}: {output:?}");
    }
}

#[test]
fn descriptor_determines_shape_label_icon_and_color() {
    let svg = render_activity(ActivityInfo {
        shape: Look::Loop,
        label: "Repeat".into(),
        icon: "↻".into(),
        colour: "#123abc".into(),
        ..ActivityInfo::default()
    });
    for expected in ["Repeat", "↻", "fill=\"#123abc\"", "frame loop\""] {
        assert!(svg.contains(expected), "{svg} lacks {expected}");
    }
}

#[test]
fn descriptor_text_is_escaped_and_invalid_color_is_ignored() {
    for shape in [Look::Step, Look::Sequence, Look::Branches, Look::States] {
        let svg = render_activity(ActivityInfo {
            shape,
            label: "<script>".into(),
            icon: "<i".into(),
            colour: "url(//external.invalid)".into(),
            ..ActivityInfo::default()
        });
        for expected in ["&lt;script&gt;", "&lt;i"] {
            assert!(svg.contains(expected), "{svg} lacks {expected}");
        }
        for forbidden in ["<script", "<i", "external.invalid", "frame loop\""] {
            assert!(!svg.contains(forbidden), "{svg} contains {forbidden}");
        }
    }
}
