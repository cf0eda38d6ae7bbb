use super::{Expr, Property};
use crate::raw::{Host, Path, Shape, join_path};
use crate::{Context, Result, descriptor::Kind};
use std::marker::PhantomData;

/// A list of properties, such as branches. A step may omit it only if it is an `Option`.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[activity]
/// struct Example {
///     branches: List<Steps>,
/// }
///
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     for index in 0..self.branches.len() {
///         self.branches.get(cx, index).start(cx, index)?;
///     }
///     Ok(Status::Waiting(()))
/// }
/// # }
/// # plugin!(Example);
/// // By default, an activity closes with the outcome of its first event.
/// let step = Step::new(plugin(), "example", json!({}))
///     .slot("branches/0", [Answer::never()])
///     .slot("branches/1", [Answer::result("quick")]);
/// assert_eq!(step.run().result(), "quick");
/// ```
pub struct List<P> {
    path: Path,
    len: u64,
    item: PhantomData<P>,
}

impl<P: Property> List<P> {
    /// The number of items.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether the list has no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the item at `index`. Evaluating or starting an item past the end is a fault.
    pub fn get(&self, cx: &mut Context, index: u64) -> P {
        P::at(join_path(&self.path, index.to_string()), cx.host)
    }
}

impl<P: Property> Property for List<P> {
    fn kind() -> Kind {
        Kind::List {
            item: Box::new(P::kind()),
        }
    }

    fn at(path: Path, host: &mut dyn Host) -> Self {
        let len = match host.shape(&path) {
            Shape::Items(len) => len.into(),
            _ => 0,
        };
        Self {
            path,
            len,
            item: PhantomData,
        }
    }
}

/// A map of properties whose keys the workflow chooses, such as states.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[activity]
/// struct Example {
///     prices: Map<Expr<u32>>,
/// }
///
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     let price = self.prices.get(cx, "tea");
///     Ok(Status::Done(cx.optional(&price)?.unwrap_or(0).into()))
/// }
/// # }
/// # plugin!(Example);
/// assert_eq!(Step::new(plugin(), "example", json!({"prices": {"tea": 3}})).run().result(), 3);
/// ```
pub struct Map<P>(Path, PhantomData<P>);

impl<P: Property> Map<P> {
    /// Returns the keys, in source order.
    pub fn keys(&self, cx: &mut Context) -> Vec<String> {
        match cx.host.shape(&self.0) {
            Shape::Keys(keys) => keys,
            _ => Vec::new(),
        }
    }

    /// Returns the property at `key`, if the step has one.
    pub fn get(&self, cx: &mut Context, key: &str) -> Option<P> {
        Option::at(join_path(&self.0, key.to_owned()), cx.host)
    }
}

impl<P: Property> Property for Map<P> {
    fn kind() -> Kind {
        Kind::Map {
            item: Box::new(P::kind()),
            assigns: false,
        }
    }

    fn at(path: Path, _: &mut dyn Host) -> Self {
        Self(path, PhantomData)
    }
}

/// A map from variable names to the expressions to assign.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[activity]
/// struct Example {
///     set: Assignments,
/// }
///
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     self.set.apply(cx)?;
///     Ok(Status::Done(Value::null()))
/// }
/// # }
/// # plugin!(Example);
/// assert_eq!(Step::new(plugin(), "example", json!({"set": {"total": 5}})).run().variables["total"], 5);
/// ```
pub struct Assignments(Map<Expr>);

impl Assignments {
    /// Evaluates and assigns each entry in source order, so that an expression can read earlier assignments.
    pub fn apply(&self, cx: &mut Context) -> Result<()> {
        for name in self.0.keys(cx) {
            let value = cx.host.evaluate(&join_path(&self.0.0, name.clone()), &cx.locals)?;
            cx.host.assign(&name, value)?;
        }
        Ok(())
    }
}

impl Property for Assignments {
    fn kind() -> Kind {
        Kind::Map {
            item: Box::new(<Expr>::kind()),
            assigns: true,
        }
    }

    fn at(path: Path, host: &mut dyn Host) -> Self {
        Self(Map::at(path, host))
    }
}
