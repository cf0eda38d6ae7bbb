//! Compiles and evaluates `${…}`: Jinja expressions with strict types and bounded cost.

mod access;
mod arithmetic;
mod canonical;
mod compare;
mod condition;
mod dates;
mod depth;
mod environment;
mod error;
mod expression;
mod filters;
mod fuel;
mod guards;
mod input;
mod number;
mod operators;
mod output;
mod request_body;
mod rewrite;
mod segments;
mod signature;
mod template;
#[cfg(test)]
mod tests;
mod time_formats;
mod types;

pub(crate) use canonical::format_template;
pub use condition::Condition;
pub(crate) use depth::exceeds_depth_limit;
pub(crate) use expression::NameResolver;
pub(crate) use input::parse_object;
pub(crate) use request_body::RequestBody;
pub(crate) use rewrite::Necessity;
pub(crate) use template::{Template, TextOptions};
