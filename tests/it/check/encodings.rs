//! The meaning of a file is independent of its byte order mark, line endings and YAML style.

use super::support::{LIBRARY, run_workflow};
use wend_host::definition::yaml;
use wend_host::{Error, Json, json};

const WORKFLOW: &str = r#"name: test
vars:
  country: NO
  word: größe 日本 🙂
  text: |
    one ${1 + 1}
    two
do:
  - set:
      sum: >-
        ${1 +
        2}
output: ["${country}", "${word}", "${text}", "${sum}"]
"#;

#[test]
fn workflow_output_is_independent_of_file_encoding_and_style() {
    let as_json = format!("{:#}", yaml::parse(WORKFLOW).unwrap().to_json());
    for source in [
        WORKFLOW.into(),
        WORKFLOW.replace('\n', "\r\n"),
        WORKFLOW.replace('\n', "\r"),
        format!("\u{feff}{}", WORKFLOW.replace('\n', "\r\n")),
        format!("%YAML 1.2\n---\n{WORKFLOW}...\n"),
        format!("# Größe.\n\n{}\n---\n", WORKFLOW.replace("do:", "do:   # steps\t")),
        WORKFLOW.trim_end().into(),
        WORKFLOW.replace("  ", "    "),
        WORKFLOW.replace("NO", "&code NO").replace(r#""${country}""#, "*code"),
        as_json.replace("  ", "\t"),
        as_json.replace('🙂', r"\ud83d\ude42").replace('ö', r"\u00f6"),
    ] {
        let output: Json = run_workflow(&source, Json::Null)
            .and_then(|instance| instance.output_as())
            .expect(&source);
        assert_eq!(output, json!(["NO", "größe 日本 🙂", "one 2\ntwo\n", 3]), "{source}");
    }
}

#[test]
fn problem_position_is_independent_of_byte_order_mark_and_line_endings() {
    let workflow = "name: größe\ndo:\n  - log: é ${nope}\n";
    for source in [workflow.into(), format!("\u{feff}{}", workflow.replace('\n', "\r\n"))] {
        let Err(Error::Definition(report)) = LIBRARY.check("test.yaml", &source) else {
            panic!("{source}")
        };
        assert_eq!(report.position(&report.problems[0]), (3, 14), "{source:?}");
    }
}

#[test]
fn json_parser_accepts_byte_order_mark_and_crlf() {
    assert_eq!(
        wend_engine::json::parse_value("\u{feff}{\r\n\t\"a\": \"é\"\r\n}\r\n").unwrap(),
        json!({"a": "é"})
    );
}

#[test]
fn json_parser_preserves_numbers_or_rejects_them() {
    for (text, cause) in [
        ("[1e999]", "1e999 is too large a number"),
        (r#"{"$serde_json::private::Number": "1e999"}"#, "is too large a number"),
        (r#"{"a": 1,}"#, "line 1 column 9"),
    ] {
        let error = wend_engine::json::parse_value(text).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
    let valid_json =
        r#"[1e+30,18446744073709551615,"123456789012345678901234567890\" 123456789012345678901234567890"]"#;
    assert_eq!(wend_engine::json::compact_text(valid_json).unwrap(), valid_json);
}

#[test]
fn yaml_spans_index_the_source_with_its_byte_order_mark() {
    let source = "\u{feff}name: [é, b]\n";
    let root = yaml::parse(source).unwrap();
    assert_eq!(root.to_json(), json!({"name": ["é", "b"]}));
    assert_eq!(&source[root.get("name").unwrap().span.clone()], "[é, b]");

    let invalid_source = "\u{feff}a: b: c";
    let problem = yaml::parse(invalid_source).unwrap_err();
    assert_eq!(&invalid_source[problem.span.start..], ": c");
}
