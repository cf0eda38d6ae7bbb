use crate::model::error::host_error::ResourceKind;

/// A binding starts instances of a workflow: a schedule at given times, and a trigger on events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BindingKind {
    Schedule,
    Trigger,
}

impl BindingKind {
    pub fn to_resource_kind(self) -> ResourceKind {
        match self {
            Self::Schedule => ResourceKind::Schedule,
            Self::Trigger => ResourceKind::Trigger,
        }
    }

    /// The label of the semaphores of the binding `name`. Their ids are hashes of it, so it must not change.
    pub fn format_semaphore_label(self, name: &str) -> String {
        match self {
            Self::Schedule => format!("schedule {name}"),
            Self::Trigger => format!("trigger {name}"),
        }
    }
}
