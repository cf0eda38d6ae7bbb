//! The modules of this crate are layers, in the order in which `lib.rs` declares them.

use regex::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static MODULE_DECLARATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap());
static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*//.*$").unwrap());
/// Captures the first segment of a path, or the brace of a grouped import.
static CRATE_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bcrate::(\w+|\{)").unwrap());
static SUPER_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:pub\S* )?use ((?:super::)+)").unwrap());
static INHERENT_IMPL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^impl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{").unwrap());
static TYPE_DEFINITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b(?:struct|enum) (\w+)").unwrap());

struct Layer {
    name: String,
    files: Vec<SourceFile>,
}

struct SourceFile {
    /// Relative to `src`.
    path: PathBuf,
    /// The text without comments, whose links may point to any layer.
    code: String,
}

impl SourceFile {
    fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        Self {
            path: path.into(),
            code: COMMENT.replace_all(text, "").into_owned(),
        }
    }

    /// How many `super` segments lead from this file's module to the crate root.
    fn get_module_depth(&self) -> usize {
        self.path.components().count() - usize::from(self.path.ends_with("mod.rs"))
    }
}

fn read_layers() -> Vec<Layer> {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let crate_root = std::fs::read_to_string(source_directory.join("lib.rs")).unwrap();
    let mut layers = Vec::new();
    for declaration in MODULE_DECLARATION.captures_iter(&crate_root) {
        let name = declaration[1].to_owned();
        let mut files = Vec::new();
        let mut pending_paths = vec![
            source_directory.join(&name),
            source_directory.join(format!("{name}.rs")),
        ];
        while let Some(path) = pending_paths.pop() {
            if path.is_dir() {
                pending_paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.is_file() {
                let text = std::fs::read_to_string(&path).unwrap();
                files.push(SourceFile::new(path.strip_prefix(&source_directory).unwrap(), &text));
            }
        }
        assert!(!files.is_empty(), "module `{name}` has no source file");
        layers.push(Layer { name, files });
    }
    layers
}

fn list_violations(layers: &[Layer]) -> Vec<String> {
    let mut violations = Vec::new();
    let mut allowed_modules = BTreeSet::new();
    for layer in layers {
        allowed_modules.insert(&*layer.name);
        let definitions = layer
            .files
            .iter()
            .flat_map(|file| TYPE_DEFINITION.captures_iter(&file.code));
        let own_types: BTreeSet<_> = definitions.map(|definition| definition[1].to_owned()).collect();
        for file in &layer.files {
            let path = file.path.display();
            // This also rejects the re-exports of `lib.rs`, which would hide the layer of an item.
            for import in CRATE_PATH.captures_iter(&file.code) {
                if !allowed_modules.contains(&import[1]) {
                    violations.push(format!("{path}: `{}` is not a lower layer", &import[0]));
                }
            }
            for import in SUPER_PATH.captures_iter(&file.code) {
                if import[1].matches("super").count() >= file.get_module_depth() {
                    violations.push(format!("{path}: `{}` leaves the layer", &import[1]));
                }
            }
            // A lower layer could call such a method without importing anything.
            for block in INHERENT_IMPL.captures_iter(&file.code) {
                if !own_types.contains(&block[1]) {
                    violations.push(format!("{path}: `impl {}` extends a type of another layer", &block[1]));
                }
            }
        }
    }
    violations
}

#[test]
fn modules_import_only_from_lower_layers() {
    let layers = read_layers();
    assert!(layers.iter().any(|layer| layer.name == "scheduler"));
    assert_eq!(list_violations(&layers), [""; 0]);
}

#[test]
fn layer_check_detects_each_kind_of_upward_dependency() {
    let create_layers = |lower_code: &str, upper_code: &str| {
        [("lower", lower_code), ("upper", upper_code)].map(|(name, code)| Layer {
            name: name.into(),
            files: vec![SourceFile::new(format!("{name}/file.rs"), code)],
        })
    };
    assert_eq!(
        list_violations(&create_layers("/// [`crate::upper::Host`]", "use crate::lower::Key;")),
        [""; 0]
    );
    for (lower_code, upper_code) in [
        ("use crate::upper::Host;", ""),
        ("let host = crate::Host::new();", ""),
        ("use crate::{upper::Host};", ""),
        ("use super::super::upper::Host;", ""),
        ("pub struct Key;", "impl<'a> Key<'a> {"),
    ] {
        assert_eq!(
            list_violations(&create_layers(lower_code, upper_code)).len(),
            1,
            "{lower_code} {upper_code}"
        );
    }
}
