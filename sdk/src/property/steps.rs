use super::Property;
use crate::raw::{Host, Path};
use crate::{Context, Result, Ticket, descriptor::Kind};

/// A slot for one step or a list of them.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[activity]
/// struct Example {
///     r#do: Steps,
/// }
///
/// # impl Activity for Example { type State = ();
/// fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
///     self.r#do.start(cx, 0)?;
///     Ok(Status::Waiting(()))
/// }
/// # }
/// # plugin!(Example);
/// let step = Step::new(plugin(), "example", json!({})).slot("do", [Answer::result("done")]);
/// assert_eq!(step.run().result(), "done");
/// ```
pub struct Steps(Path);

impl Steps {
    /// Starts a new run of the steps. The activity receives an [`Event::Child`](crate::Event) when the run closes.
    ///
    /// Tasks in the run derive their idempotency keys from `occurrence`. Pass a new number for new work, such as the
    /// next iteration of a loop, and the same number to retry the same work.
    pub fn start(&self, cx: &mut Context, occurrence: u64) -> Result<Ticket> {
        cx.host.start(&self.0, &cx.locals, occurrence, false)
    }

    /// Starts the steps as clean-up, to which cancellation does not propagate.
    pub fn start_shielded(&self, cx: &mut Context, occurrence: u64) -> Result<Ticket> {
        cx.host.start(&self.0, &cx.locals, occurrence, true)
    }
}

impl Property for Steps {
    fn kind() -> Kind {
        Kind::Steps
    }

    fn at(path: Path, _: &mut dyn Host) -> Self {
        Self(path)
    }
}
