//! SVG fragments with their extents, and the operations that combine them. Control flows down the axis x = 0.

use super::shapes::{Point, render_connector};
use super::text::{MAX_TOOLTIP_COLUMNS, truncate_text};
use maud::{Markup, html};

/// The gap between branches, and the padding of a frame.
pub const MARGIN: i32 = 16;
/// The height of the connectors that split the axis into branches.
const FORK_HEIGHT: i32 = 24;
/// The gap between the longest branch and the connector that joins the branches.
const JOIN_GAP: i32 = 8;
const MAX_CAPTION_COLUMNS: i32 = 36;
const CAPTION_HEIGHT: i32 = 20;
const CAPTION_GAP: i32 = 8;

/// Markup that spans from y = 0 to `height`, and from x = -`left` to `right`.
#[derive(Default)]
pub struct SvgFragment {
    pub left: i32,
    pub right: i32,
    pub height: i32,
    pub svg: Markup,
}

/// Branches side by side, connected at the top.
pub struct Fork {
    pub fragment: SvgFragment,
    /// The bottom of each branch's axis.
    pub branch_ends: Vec<Point>,
}

impl SvgFragment {
    pub fn new_centered(width: i32, height: i32, svg: Markup) -> Self {
        Self {
            left: width / 2,
            right: width / 2,
            height,
            svg,
        }
    }

    /// Creates a vertical connector on the axis.
    pub fn new_connector(height: i32) -> Self {
        let svg = render_connector(&[Point::ORIGIN, Point::new(0, height)]);
        Self::new_centered(MARGIN, height, svg)
    }

    /// Creates a label on the axis.
    pub fn new_caption(text: &str) -> Self {
        let label = truncate_text(text, MAX_CAPTION_COLUMNS);
        // A column of the 11 px monospace font is 20/3 px wide.
        let width = 18 + label.column_count * 20 / 3;
        let svg = html! {
            g.caption {
                title { (truncate_text(text, MAX_TOOLTIP_COLUMNS).text) }
                rect x=(-width / 2) width=(width) height=(CAPTION_HEIGHT) rx="10" {}
                text y="14" { (label.text) }
            }
        };
        stack_fragments([
            Self::new_connector(CAPTION_GAP),
            Self::new_centered(width, CAPTION_HEIGHT, svg),
        ])
    }

    pub fn render_at_position(&self, x: i32, y: i32) -> Markup {
        translate_markup(&self.svg, x, y)
    }
}

pub fn translate_markup(svg: &Markup, x: i32, y: i32) -> Markup {
    html! { g transform={ "translate(" (x) " " (y) ")" } { (svg) } }
}

/// Stacks `fragments` vertically on a common axis.
pub fn stack_fragments(fragments: impl IntoIterator<Item = SvgFragment>) -> SvgFragment {
    let mut stack = SvgFragment::default();
    for fragment in fragments {
        stack.svg.0 += &fragment.render_at_position(0, stack.height).0;
        stack.left = stack.left.max(fragment.left);
        stack.right = stack.right.max(fragment.right);
        stack.height += fragment.height;
    }
    stack
}

/// Arranges `branches` from left to right. The result's axis is midway between the first and the last branch's axes.
pub fn fork_branches(branches: &[SvgFragment]) -> Fork {
    let mut axes = Vec::with_capacity(branches.len());
    let mut next_left_edge = 0;
    for branch in branches {
        axes.push(next_left_edge + branch.left);
        next_left_edge += branch.left + branch.right + MARGIN;
    }
    let center = (axes.first().unwrap_or(&0) + axes.last().unwrap_or(&0)) / 2;
    let top = if branches.len() > 1 { FORK_HEIGHT } else { 0 };

    let mut svg = Markup::default();
    let mut branch_ends = Vec::with_capacity(branches.len());
    for (branch, axis) in branches.iter().zip(axes) {
        let x = axis - center;
        let route = [
            Point::ORIGIN,
            Point::new(0, top / 2),
            Point::new(x, top / 2),
            Point::new(x, top),
        ];
        svg.0 += &render_connector(&route).0;
        svg.0 += &branch.render_at_position(x, top).0;
        branch_ends.push(Point::new(x, top + branch.height));
    }
    let fragment = SvgFragment {
        left: center,
        right: (next_left_edge - MARGIN - center).max(0),
        height: branch_ends.iter().map(|end| end.y).max().unwrap_or(0),
        svg,
    };
    Fork { fragment, branch_ends }
}

/// Like [`fork_branches`], and also connects the end of each branch back to the axis.
pub fn fork_and_join_branches(branches: &[SvgFragment]) -> SvgFragment {
    let Fork {
        mut fragment,
        branch_ends,
    } = fork_branches(branches);
    let join_y = fragment.height + JOIN_GAP;
    fragment.height = join_y + MARGIN;
    for end in branch_ends {
        let route = [
            end,
            Point::new(end.x, join_y),
            Point::new(0, join_y),
            Point::new(0, fragment.height),
        ];
        fragment.svg.0 += &render_connector(&route).0;
    }
    fragment
}
