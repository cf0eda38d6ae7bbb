//! The authorization policy: which principal may perform which action on which resource.

use std::fmt;

/// The identity on whose behalf an operation runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Principal {
    /// A client that presented the server's token, or a session or login code derived from it.
    Administrator,
    /// The process that opened the store: `wend run`, or the directory watcher of `wend serve`.
    LocalOperator,
}

impl Principal {
    /// Whether this principal may perform `action` on `resource`. The match has no wildcard arm, so a new kind of
    /// principal does not compile until it has a rule.
    pub(crate) fn is_allowed(&self, _action: Action, _resource: Resource) -> bool {
        match self {
            Self::Administrator | Self::LocalOperator => true,
        }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Administrator => "the administrator",
            Self::LocalOperator => "the local operator",
        })
    }
}

/// The class of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Gets, lists or waits for a resource, or checks a source file.
    Read,
    /// Starts an instance, directly or by running a schedule.
    Start,
    /// Sends a message to an instance, or emits an event.
    Send,
    /// Signals or migrates an instance, or pauses or resumes a schedule.
    Control,
    /// Adds, replaces or removes a workflow, plugin, schedule or trigger.
    Deploy,
    /// Writes or deletes a record.
    Write,
    /// Collects garbage, creates a backup or reloads the plugin directories.
    Administer,
}

/// The target of an operation. A plural variant is the whole collection, which a list or a count reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource<'a> {
    /// The host itself: its statistics and its store.
    Host,
    Workflows,
    /// A workflow, by name.
    Workflow(&'a str),
    Instances,
    /// An instance, by id.
    Instance(&'a str),
    Plugins,
    /// A plugin, by name.
    Plugin(&'a str),
    Schedules,
    /// A schedule, by name.
    Schedule(&'a str),
    Triggers,
    /// A trigger, by name.
    Trigger(&'a str),
    /// The events of one type.
    EventType(&'a str),
    /// The records of one list, by the list's name.
    RecordList(&'a str),
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Host => formatter.write_str("the host"),
            Self::Workflows => formatter.write_str("all workflows"),
            Self::Workflow(name) => write!(formatter, "workflow {name:?}"),
            Self::Instances => formatter.write_str("all instances"),
            Self::Instance(id) => write!(formatter, "instance {id:?}"),
            Self::Plugins => formatter.write_str("all plugins"),
            Self::Plugin(name) => write!(formatter, "plugin {name:?}"),
            Self::Schedules => formatter.write_str("all schedules"),
            Self::Schedule(name) => write!(formatter, "schedule {name:?}"),
            Self::Triggers => formatter.write_str("all triggers"),
            Self::Trigger(name) => write!(formatter, "trigger {name:?}"),
            Self::EventType(name) => write!(formatter, "events of type {name:?}"),
            Self::RecordList(name) => write!(formatter, "record list {name:?}"),
        }
    }
}
