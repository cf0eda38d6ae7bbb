use crate::descriptor::Kind;
use crate::raw::{Host, Path, Shape};

/// A type that a field of an [`activity`](macro@crate::activity) or [`properties`](macro@crate::properties)
/// struct may have: [`Expr`](crate::Expr), [`Steps`](crate::Steps), [`List`](crate::List), [`Map`](crate::Map),
/// another such struct, or an `Option` of one.
pub trait Property: Sized {
    #[doc(hidden)]
    const REQUIRED: bool = true;

    #[doc(hidden)]
    fn kind() -> Kind;

    #[doc(hidden)]
    fn at(path: Path, host: &mut dyn Host) -> Self;
}

impl<P: Property> Property for Option<P> {
    const REQUIRED: bool = false;

    fn kind() -> Kind {
        P::kind()
    }

    fn at(path: Path, host: &mut dyn Host) -> Self {
        (host.shape(&path) != Shape::Absent).then(|| P::at(path, host))
    }
}
