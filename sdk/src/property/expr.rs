use super::Property;
use crate::raw::{Host, Path};
use crate::{Context, Json, Result, Value, descriptor::Kind};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

/// A property that is a `T`, or an expression that evaluates to one. Every read evaluates it again.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[activity]
/// struct Example {
///     #[property(sees = ["count"])]
///     enough: Expr<bool>,
/// }
///
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     cx.bind("count", 3);
///     Ok(Status::Done(self.enough.get(cx)?.into()))
/// }
/// # }
/// # plugin!(Example);
/// // As a workflow's `enough: ${count == 3}` would be.
/// let step = Step::new(plugin(), "example", json!({})).expression("enough", |names| Ok(names["count"] == 3));
/// assert_eq!(step.run().result(), true);
/// ```
pub struct Expr<T = Json>(pub(super) Path, PhantomData<T>);

impl<T: DeserializeOwned> Expr<T> {
    /// Evaluates the property.
    ///
    /// # Errors
    /// An expression failed, or its result is not a `T`.
    pub fn get(&self, cx: &mut Context) -> Result<T> {
        let value = self.value(cx)?;
        cx.read(&value).map_err(|mut fault| {
            fault.message = format!("`{}`: {}", self.0, fault.message);
            fault
        })
    }

    /// Evaluates the property without deserializing it, at a cost that is independent of its size.
    ///
    /// # Errors
    /// An expression failed.
    pub fn value(&self, cx: &mut Context) -> Result<Value> {
        cx.host.evaluate(&self.0, &cx.locals)
    }
}

impl Context<'_> {
    /// Evaluates `property`, or returns `None` if the step omits it.
    pub fn optional<T: DeserializeOwned>(&mut self, property: &Option<Expr<T>>) -> Result<Option<T>> {
        property.as_ref().map(|property| property.get(self)).transpose()
    }

    /// Evaluates `property` without deserializing it, or returns `null` if the step omits it.
    pub fn or_null<T: DeserializeOwned>(&mut self, property: &Option<Expr<T>>) -> Result<Value> {
        match property {
            Some(property) => property.value(self),
            None => Ok(Value::null()),
        }
    }
}

impl<T: JsonSchema> Property for Expr<T> {
    fn kind() -> Kind {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        schema.remove("description");
        Kind::Value {
            schema: schema.to_value(),
        }
    }

    fn at(path: Path, _: &mut dyn Host) -> Self {
        Self(path, PhantomData)
    }
}
