//! Golden files, which contain the expected output of a test.

use std::path::Path;

/// Panics with a diff unless `file` contains exactly `actual`. If `WEND_BLESS` is set, writes `actual` to `file`.
pub fn assert_matches_golden_file(file: &Path, actual: &str) {
    if std::env::var_os("WEND_BLESS").is_some() {
        std::fs::write(file, actual).expect("the checkout is writable");
        return;
    }
    let expected = std::fs::read_to_string(file).unwrap_or_default();
    let diff = similar::TextDiff::from_lines(&*expected, actual)
        .unified_diff()
        .to_string();
    assert!(
        expected == actual,
        "{} is out of date; to rewrite it, run this test with WEND_BLESS=1\n{diff}",
        file.display()
    );
}
