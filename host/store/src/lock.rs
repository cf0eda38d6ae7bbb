//! The locks that the hosts of a cluster acquire on a shared store.

/// Identifies a lockable resource. The caller assigns the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LockId(pub u64);

/// The access that a lock permits. The stronger mode compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LockMode {
    Shared,
    Exclusive,
}

/// The resource `id`, locked in `mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lock {
    pub id: LockId,
    pub mode: LockMode,
}

/// Identifies one lock request among those of a cluster session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LockTicket(pub u64);

impl LockMode {
    /// Whether two holders cannot have one resource in this mode and in `other` at the same time.
    pub fn conflicts_with(self, other: Self) -> bool {
        self == Self::Exclusive || other == Self::Exclusive
    }
}

impl Lock {
    /// Whether `other` locks the same resource in a conflicting mode.
    pub fn conflicts_with(self, other: Self) -> bool {
        self.id == other.id && self.mode.conflicts_with(other.mode)
    }
}
