//! The types of an activity's fields. Each is a handle to a property of the step, which is read on demand.

mod collections;
mod expr;
mod steps;
mod traits;

pub use collections::{Assignments, List, Map};
pub use expr::Expr;
pub use steps::Steps;
pub use traits::Property;
