//! The label, icon and color of an activity. All three come from an untrusted descriptor.

use super::text::truncate_text;
use wend_sdk::descriptor::ActivityInfo;

const DEFAULT_COLOR: &str = "#64748b";
const MAX_ICON_CHARACTERS: usize = 2;
const MAX_ICON_COLUMNS: i32 = 4;

pub fn get_activity_label(activity: &ActivityInfo) -> &str {
    if activity.label.is_empty() {
        &activity.name
    } else {
        &activity.label
    }
}

/// Returns the activity's `icon`, or else the first letter of its `name`.
pub fn get_activity_icon(activity: &ActivityInfo) -> String {
    let icon = if activity.icon.is_empty() {
        activity.name.get(..1).unwrap_or_default()
    } else {
        &activity.icon
    };
    let icon: String = icon.chars().take(MAX_ICON_CHARACTERS).collect();
    truncate_text(&icon, MAX_ICON_COLUMNS).text
}

/// Returns the activity's `colour` if it has the form `#rrggbb`. Any other paint value could reference a URL.
pub fn get_activity_color(activity: Option<&ActivityInfo>) -> &str {
    match activity {
        Some(activity) if is_hex_color(&activity.colour) => &activity.colour,
        _ => DEFAULT_COLOR,
    }
}

fn is_hex_color(color: &str) -> bool {
    let digits = color.strip_prefix('#').unwrap_or_default();
    digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}
