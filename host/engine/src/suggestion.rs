//! Suggests a correction for a misspelled name.

use crate::json::truncate_text;
use crate::limits::NAME_LENGTH;

/// Bounds the time that one suggestion takes.
const MAX_COMPARED_NAMES: usize = 5_000;

/// Returns "did you mean …?" for the name in `known` that is closest to `name`, if their edit distance is at most a
/// third of the length of `name`.
pub fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = truncate_text(name, NAME_LENGTH).to_lowercase();
    let with_distance = |known_name: &'a str| (strsim::osa_distance(&name, &known_name.to_lowercase()), known_name);
    let (distance, closest_name) = known.take(MAX_COMPARED_NAMES).map(with_distance).min()?;
    let max_distance = name.chars().count().div_ceil(3);
    (distance <= max_distance).then(|| format!("did you mean `{closest_name}`?"))
}
