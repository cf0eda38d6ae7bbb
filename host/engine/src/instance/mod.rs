//! The state of an instance between turns. Every serde type here is part of the stored format.

mod blob;
mod credentials;
mod data_overlay;
mod dequeued_message;
mod fault;
mod header;
mod inbox;
mod ledger;
mod node;
mod run;
mod snapshot;
mod state;
mod tree;
mod undo;
mod v1;
mod view;

pub(crate) use blob::ValueStore;
pub(crate) use data_overlay::DataOverlay;
pub use data_overlay::RowWrites;
pub(crate) use dequeued_message::{DequeuedMessage, MessageProgress, MessageState};
pub use fault::{ClassifiedFault, FaultClass};
pub(crate) use fault::{FaultTarget, UnhandledFault};
pub(crate) use header::{CancelMode, KeyScheme, StepIdentity};
pub(crate) use ledger::{
    Ambiguity, ItemCount, ItemProgress, ItemRecord, KeyLedger, LedgerEntry, RequestFingerprint, RequestUse,
    Reservation, ReservationState,
};
pub(crate) use node::{AssignedKey, NO_OWNER, Node, NodeKind, PendingResult, ROOT, RequestNode, TaskNode};
pub(crate) use run::{CancelState, CloseReason, IncompleteUndo, Item, ItemList, Redelivery, Run, RunState};
pub use snapshot::Snapshot;
pub use state::{FaultedStep, Instance, InstanceOutcome};
pub(crate) use undo::{NO_UNDO, UndoLog, UndoRecord};
pub use view::{InstanceView, LiveStep, Phase, Wait, WaitingFor};
