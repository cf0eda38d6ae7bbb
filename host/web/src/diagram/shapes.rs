//! Connectors and arrows. Coordinates are in pixels, and y increases downwards.

use maud::{Markup, html};

const CORNER_RADIUS: i32 = 8;
const ARROWHEAD_LENGTH: i32 = 7;
const ARROWHEAD_HALF_WIDTH: i32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

impl Point {
    pub const ORIGIN: Self = Self::new(0, 0);

    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    /// Returns the point at most `CORNER_RADIUS` from `self` in the direction of `target`.
    fn move_towards_point(self, target: Self) -> Self {
        Self {
            x: self.x + (target.x - self.x).clamp(-CORNER_RADIUS, CORNER_RADIUS),
            y: self.y + (target.y - self.y).clamp(-CORNER_RADIUS, CORNER_RADIUS),
        }
    }
}

impl std::fmt::Display for Point {
    /// Formats the point as a coordinate pair of SVG path data.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} {}", self.x, self.y)
    }
}

/// Renders a polyline with rounded corners. Each segment between `points` must be horizontal or vertical.
pub fn render_connector(points: &[Point]) -> Markup {
    let mut points = points.to_vec();
    points.dedup();
    let (Some(first), Some(last)) = (points.first(), points.last()) else {
        return Markup::default();
    };
    let mut path_data = format!("M{first}");
    for &[previous, corner, next] in points.array_windows() {
        let curve_start = corner.move_towards_point(previous);
        let curve_end = corner.move_towards_point(next);
        path_data += &format!("L{curve_start}Q{corner} {curve_end}");
    }
    path_data += &format!("L{last}");
    html! { path.connector d=(path_data) {} }
}

/// Renders a connector with an arrowhead at the last of `points`.
pub fn render_arrow(points: &[Point]) -> Markup {
    let &[.., previous, tip] = points else {
        return Markup::default();
    };
    let direction_x = (tip.x - previous.x).signum();
    let direction_y = (tip.y - previous.y).signum();
    let base_start = Point {
        x: tip.x - ARROWHEAD_LENGTH * direction_x - ARROWHEAD_HALF_WIDTH * direction_y,
        y: tip.y - ARROWHEAD_LENGTH * direction_y - ARROWHEAD_HALF_WIDTH * direction_x,
    };
    let base_vector = Point {
        x: 2 * ARROWHEAD_HALF_WIDTH * direction_y,
        y: 2 * ARROWHEAD_HALF_WIDTH * direction_x,
    };
    html! {
        (render_connector(points))
        path.marker d=(format!("M{tip}L{base_start}l{base_vector}z")) {}
    }
}
