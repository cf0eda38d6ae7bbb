//! Renders a workflow as SVG. The layout depends only on the plugins' descriptors, never on an activity's name.

mod activity_style;
mod annotation;
mod card;
mod drop_target;
mod fragment;
mod layout;
mod shapes;
mod state_machine;
mod text;

pub(crate) use activity_style::{get_activity_color, get_activity_icon, get_activity_label};
pub(crate) use annotation::{StepAnnotation, StepAnnotations, StepState};
pub(crate) use card::DiagramMode;
pub use layout::render_standalone_svg;
pub(crate) use layout::{DiagramRenderer, STYLESHEET};
