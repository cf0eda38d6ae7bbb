//! What `parser.js` records while a script runs.

use rquickjs::{Ctx, FromJs, Object, Value};

use crate::error::SourcePosition;

/// A use of one of `parser`'s methods.
pub(super) struct MethodCall {
    pub(super) name: String,
    /// `None` if the script read the method but did not call it.
    pub(super) arguments: Option<Vec<Argument>>,
    pub(super) position: Option<SourcePosition>,
}

pub(super) enum Argument {
    Number(f64),
    Text(String),
    Function,
    Other,
}

impl<'js> FromJs<'js> for Argument {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        if let Some(number) = value.as_number() {
            return Ok(Self::Number(number));
        }
        if let Some(string) = value.as_string()
            && let Ok(text) = string.to_string()
        {
            return Ok(Self::Text(text));
        }
        Ok(if value.is_function() {
            Self::Function
        } else {
            Self::Other
        })
    }
}

/// The result of calling a `When` or `Skip` function for a slot.
pub(super) struct PredicateResult {
    pub(super) is_skip: bool,
    /// `None` if the function returned `undefined` or a promise.
    pub(super) value: Option<bool>,
    /// Whether the script had read the slot's date when the function returned.
    pub(super) has_read_date: bool,
    /// Whether the script had read the slot's exact time when the function returned.
    pub(super) has_read_time: bool,
}

impl<'js> FromJs<'js> for PredicateResult {
    fn from_js(context: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let object = Object::from_js(context, value)?;
        Ok(Self {
            is_skip: object.get("isSkip")?,
            value: object.get("value")?,
            has_read_date: object.get("hasReadDate")?,
            has_read_time: object.get("hasReadTime")?,
        })
    }
}
