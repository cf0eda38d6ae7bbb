//! Extracts the code blocks, links and heading anchors of a Markdown page.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::fs;
use std::path::{Path, PathBuf};
use wend_tests::get_repository_root;

/// The directories that contain documentation, relative to the repository root.
const PAGE_DIRECTORIES: [&str; 4] = ["", "docs", "examples", "plugins/python"];

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub code_blocks: Vec<CodeBlock>,
    pub links: Vec<Link>,
    pub anchors: Vec<String>,
}

pub struct CodeBlock {
    /// The line of the opening fence.
    pub line_number: usize,
    pub language: String,
    pub text: String,
    /// `FILE`, if the text before the block ends with "`FILE`:".
    pub file_name: Option<String>,
}

/// A link or an image.
pub struct Link {
    pub line_number: usize,
    pub target: String,
}

pub fn read_all_pages() -> Vec<Page> {
    let mut pages = Vec::new();
    for directory in PAGE_DIRECTORIES {
        for entry in fs::read_dir(get_repository_root().join(directory)).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(read_page(path));
            }
        }
    }
    pages
}

/// Parses the page at `path`, which is absolute or relative to the repository root.
pub fn read_page(path: impl AsRef<Path>) -> Page {
    let mut page = Page {
        path: get_repository_root().join(path),
        ..Page::default()
    };
    let source = fs::read_to_string(&page.path).unwrap();
    // The text since the start of the current heading or code block.
    let mut element_text = String::new();
    for (event, span) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
        let preceding_text = &source[..span.start];
        let get_line_number = || preceding_text.matches('\n').count() + 1;
        match event {
            Event::Start(Tag::Heading { .. }) => element_text.clear(),
            Event::End(TagEnd::Heading(_)) => page.anchors.push(create_anchor(&element_text)),
            Event::Start(Tag::CodeBlock(kind)) => {
                element_text.clear();
                page.code_blocks.push(CodeBlock {
                    line_number: get_line_number(),
                    language: match kind {
                        CodeBlockKind::Fenced(language) => language.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    },
                    text: String::new(),
                    file_name: find_file_name(preceding_text).map(String::from),
                });
            }
            Event::End(TagEnd::CodeBlock) => page.code_blocks.last_mut().unwrap().text = element_text.clone(),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => page.links.push(Link {
                line_number: get_line_number(),
                target: dest_url.into_string(),
            }),
            Event::Text(text) | Event::Code(text) => element_text += &text,
            _ => {}
        }
    }
    page
}

impl Page {
    pub fn format_location(&self, line_number: usize) -> String {
        format!("{}:{line_number}", self.path.display())
    }
}

/// Returns `FILE` if `preceding_text` ends with "`FILE`:".
fn find_file_name(preceding_text: &str) -> Option<&str> {
    preceding_text.trim_end().strip_suffix("`:")?.rsplit('`').next()
}

/// Returns the anchor that GitHub generates for `heading`.
fn create_anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || matches!(character, '-' | '_'));
    anchor
}
