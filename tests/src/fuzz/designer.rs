//! The designer's edits of a workflow's text, through [`Edit`].

use super::choices::Choices;
use super::library::LIBRARY;
use wend_host::definition::yaml;
use wend_host::{Json, json};
use wend_web::draft::Edit;

const EDITS_PER_INPUT: usize = 6;

/// Aliases can expand a small input to megabytes, which would only slow the fuzzer down.
const MAX_JSON_BYTES: usize = 64 << 10;

/// The property paths that an edit appends to the path of a step.
const PROPERTY_SUFFIXES: [&str; 8] = [
    "",
    "/0",
    "/id",
    "/as",
    "/undo",
    "/log/level",
    "/log/message",
    "/if/else",
];

const VALUE_TEXTS: [&str; 9] = [
    "",
    "a",
    "007",
    "true",
    "a: b",
    "it's # text",
    "${x}",
    "[1, {a: 2}]",
    "two\nlines",
];

/// Applies edits to the YAML document `input`, and checks that each one that succeeds:
/// - produces valid YAML, with the same value as that edit produces from the document's JSON form;
/// - loses no scalar and no comment, unless it is a `remove` or a `set`.
pub fn check_designer(input: &[u8]) {
    let Ok(source) = str::from_utf8(input) else { return };
    let Ok(document) = yaml::parse(source).map(|root| root.to_json()) else {
        return;
    };
    if document.to_string().len() > MAX_JSON_BYTES {
        return;
    }
    // The edits are a function of the whole input, so that the input can be a plain workflow file.
    let mut choice_bytes = [0; 16 * EDITS_PER_INPUT];
    fastrand::Rng::with_seed(crc32fast::hash(input).into()).fill(&mut choice_bytes);
    let mut choices = Choices::new(&choice_bytes);
    for _ in 0..EDITS_PER_INPUT {
        check_edit(source, &document, &generate_edit(&document, &mut choices));
    }
}

fn check_edit(source: &str, document: &Json, edit: &Json) {
    let Ok(edited_source) = apply_edit(edit, source) else {
        return;
    };
    let context = format!("{edit} on\n{source}\nproduced\n{edited_source}");
    let actual = yaml::parse(&edited_source).expect(&context).to_json();
    let edited_json = apply_edit(edit, &document.to_string()).expect(&context);
    assert_eq!(
        actual,
        yaml::parse(&edited_json).expect(&context).to_json(),
        "{context}"
    );

    if !matches!(edit["kind"].as_str(), Some("remove" | "set")) {
        let count_comment_markers = |text: &str| text.matches(" #").count() + text.matches("\n#").count();
        let [original_count, edited_count] = [source, &edited_source].map(count_comment_markers);
        assert!(edited_count >= original_count, "a comment was lost: {context}");
        assert!(
            count_scalars(&actual) >= count_scalars(document),
            "a value was lost: {context}"
        );
    }
}

/// Counts the strings, numbers and booleans in `json`.
fn count_scalars(json: &Json) -> usize {
    match json {
        Json::Null => 0,
        Json::Array(items) => items.iter().map(count_scalars).sum(),
        Json::Object(fields) => fields.values().map(count_scalars).sum(),
        _ => 1,
    }
}

fn apply_edit(edit: &Json, source: &str) -> Result<String, String> {
    let edit: Edit = serde_json::from_value(edit.clone()).unwrap();
    let result = edit.apply_edit_to_source(source, &LIBRARY.plugins());
    result.map(|edited| edited.source).map_err(|error| error.to_string())
}

fn generate_edit(document: &Json, choices: &mut Choices) -> Json {
    let mut paths = DocumentPaths {
        lists: vec!["do".into()],
        items: vec!["do/0".into()],
        all: vec!["output".into()],
    };
    for (key, value) in document.as_object().into_iter().flatten() {
        paths.collect_paths(key.clone(), value);
    }
    let slot = choices.choose_item(&paths.lists);
    let index = choices.choose_integer(0..=2);
    let step = choices.choose_item(&paths.items);
    let path = if choices.choose_boolean() {
        choices.choose_item(&paths.all).clone()
    } else {
        format!("{step}{}", choices.choose_item(&PROPERTY_SUFFIXES))
    };
    match choices.choose_integer(0..=5) {
        0 => {
            let activity = choices.choose_item(&["log", "while", "parallel", "switch"]);
            json!({"kind": "add", "activity": activity, "slot": slot, "index": index})
        }
        1 => json!({"kind": "remove", "path": path}),
        2 => json!({"kind": "set", "path": path, "text": choices.choose_item(&VALUE_TEXTS)}),
        3 => json!({"kind": "extend", "path": path, "name": choices.choose_item(&[None, Some("name")])}),
        _ => json!({"kind": "move", "step": step, "slot": slot, "index": index}),
    }
}

/// The paths of a document's values. Those that are not steps or slots exercise the designer's errors.
struct DocumentPaths {
    lists: Vec<String>,
    /// The items of those lists.
    items: Vec<String>,
    all: Vec<String>,
}

impl DocumentPaths {
    fn collect_paths(&mut self, path: String, value: &Json) {
        match value {
            Json::Array(items) => {
                self.lists.push(path.clone());
                for (index, item) in items.iter().enumerate() {
                    let item_path = format!("{path}/{index}");
                    self.items.push(item_path.clone());
                    self.collect_paths(item_path, item);
                }
            }
            Json::Object(fields) => {
                for (key, field) in fields {
                    self.collect_paths(format!("{path}/{key}"), field);
                }
            }
            _ => {}
        }
        self.all.push(path);
    }
}
