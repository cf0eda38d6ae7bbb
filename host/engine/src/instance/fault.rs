//! Unhandled faults and their classes.

use serde::{Deserialize, Serialize};
use wend_sdk::{Fault, Ticket};

/// Decides which steps may react to a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultClass {
    /// An expected failure of the work. Any step may handle it.
    Business,
    /// A programming or configuration error. It never starts compensation and never fails the instance.
    Defect,
    /// A defect in a callee whose cancellation would run undos.
    DefectWithUndos,
    /// A fault that only an operator may resolve, such as one in clean-up.
    OperatorOnly,
}

/// A fault with its class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassifiedFault {
    pub fault: Fault,
    pub class: FaultClass,
}

/// A fault that has stopped its run until an operator acts.
#[derive(Clone, Serialize, Deserialize)]
pub struct UnhandledFault {
    pub fault: Fault,
    pub class: FaultClass,
    pub target: FaultTarget,
}

/// What an operator's `retry` or `skip` applies to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FaultTarget {
    Step,
    Output,
    /// The instance that this request called.
    Callee(Ticket),
}
