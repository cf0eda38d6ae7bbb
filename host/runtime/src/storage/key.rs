//! Every key in the store, with its one encoder and its one decoder.
//!
//! The first byte of a key is its [`KeyKind`]. Numbers and times are big-endian, so that keys sort by them. A name that
//! is not the last field ends with a zero byte, which no name contains.

use crate::model::{BindingKind, Error, Result, Status, get_index_group, get_root_id, get_shard, hash_parts};
use wend_engine::Digest;
use wend_sdk::Timestamp;

/// Declares [`KeyKind`] and its decoder from one list, in which the compiler rejects a repeated byte.
macro_rules! declare_key_kinds {
    ($($kind:ident = $byte:literal,)*) => {
        /// The first byte of a [`StoreKey`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum KeyKind {
            $($kind = $byte,)*
        }

        impl KeyKind {
            fn from_byte(byte: u8) -> Option<Self> {
                match byte {
                    $($byte => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

declare_key_kinds! {
    Format = b'F',
    Restoring = b'R',
    Instance = b'i',
    InstanceData = b'x',
    Output = b'o',
    HistoryPage = b'h',
    MessageDeduplication = b'd',
    CalleeIndex = b'y',
    CalleePin = b'K',
    RunningFaulted = b'b',
    StatusIndex = b's',
    InstanceCount = b'c',
    Timer = b't',
    OutboxMessage = b'm',
    DeferredMessage = b'M',
    Workflow = b'w',
    Definition = b'f',
    Component = b'p',
    Upload = b'P',
    WatchedFile = b'W',
    Cluster = b'C',
    Schedule = b'S',
    Trigger = b'T',
    FiringLog = b'L',
    DeclaredBinding = b'B',
    TriggerIndex = b'E',
    EventId = b'e',
    Backlog = b'D',
    DeferredStart = b'Q',
    Semaphore = b'l',
    Record = b'r',
    RecordVersion = b'V',
}

/// The key of a row. The bytes of every variant are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StoreKey<'a> {
    /// The version of the store, which is read before any other row.
    Format,
    /// Exists from the start of a restore until its end.
    Restoring,

    /// The metadata and snapshot of the instance with this id.
    Instance(&'a str),
    /// A row that the engine stores outside the snapshot.
    InstanceData {
        id: &'a str,
        data_key: &'a [u8],
    },
    /// The output of the instance with this id, if it is too large for the instance's row.
    Output(&'a str),
    /// A page of history, by the number of its last entry.
    HistoryPage {
        id: &'a str,
        last_number: u64,
    },
    /// Records that a message with an idempotency key was accepted. `hash` covers its queue and that key.
    MessageDeduplication {
        id: &'a str,
        hash: [u8; 16],
    },
    /// A live instance in the call tree of `root_id`. Its id is `root_id` followed by `id_suffix`.
    CalleeIndex {
        root_id: &'a str,
        id_suffix: &'a str,
    },
    /// The version of `workflow` that the awaited calls of the instance `scope` and its descendants run.
    CalleePin {
        scope: &'a str,
        workflow: &'a str,
    },
    /// A faulted instance that has a task or other work in progress, which a restart must resume.
    RunningFaulted(&'a str),
    /// The index of instances by status, group of workflows and time.
    StatusIndex {
        status: Status,
        group_hash: [u8; 8],
        time: Timestamp,
        id: &'a str,
    },
    /// One host's share of the number of instances that have `status` in a group of workflows.
    InstanceCount {
        writer: u8,
        status: Status,
        group: &'a str,
    },
    /// The index of timers by deadline.
    Timer(Timestamp, TimerTarget<'a>),
    /// An outbox message, by its sequence number and the host that wrote it.
    OutboxMessage {
        number: u64,
        writer: u8,
    },
    /// An outbox message of an instance that cannot be loaded.
    DeferredMessage {
        id: &'a str,
        number: u64,
    },

    /// The deployed versions of the workflow with this name.
    Workflow(&'a str),
    Definition(Digest),
    Component(Digest),
    /// The digest of the uploaded plugin with this name.
    Upload(&'a str),
    /// The watched file that last defined the workflow with this name.
    WatchedFile(&'a str),
    /// Counts the changes to workflows and uploads in a shared store.
    CatalogRevision,
    /// A version that a host of a shared store has cached as stored, and that garbage collection must keep.
    VersionPin {
        writer: u8,
        version: Digest,
    },
    /// Counts the releases of version pins.
    PinReleaseCount,

    /// The schedule or trigger with this name.
    Binding(BindingKind, &'a str),
    /// An entry in the log of a schedule or a trigger.
    FiringLog {
        kind: BindingKind,
        name: &'a str,
        number: u64,
    },
    /// The index of the schedules and triggers that a workflow's file declares.
    DeclaredBinding {
        workflow_hash: [u8; 16],
        kind: BindingKind,
        name: &'a str,
    },
    /// The index of triggers by their `event` pattern.
    TriggerIndex {
        pattern_hash: [u8; 16],
        trigger: &'a str,
    },
    /// The hash of the source and id of an event that has been dispatched.
    EventId([u8; 16]),
    /// The header of the backlog of the broken workflow with this name.
    Backlog(&'a str),
    /// An entry in the backlog of `workflow`.
    DeferredStart {
        workflow: &'a str,
        index: u64,
    },

    /// The state of the semaphore with this id.
    Semaphore([u8; 16]),
    /// A permit that is granted or requested.
    SemaphoreMember {
        semaphore: [u8; 16],
        owner: &'a str,
    },
    /// A callee that shares the permit of the owner whose id has the hash `owner_hash`.
    SemaphoreSharer {
        semaphore: [u8; 16],
        owner_hash: [u8; 16],
        sharer: &'a str,
    },
    /// The owner of a queued request for a permit.
    SemaphoreQueueEntry {
        semaphore: [u8; 16],
        position: u64,
    },

    Record {
        list: &'a str,
        key: &'a str,
    },
    /// The highest version of any record that one host has deleted. The key of writer 0 is a prefix of the others.
    DeletedRecordVersion {
        writer: u8,
    },
    /// Exists once the tombstones that release 0.1.0 kept for deleted records have been purged.
    TombstonesPurged,
}

/// What a timer wakes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimerTarget<'a> {
    Instance(&'a str),
    Schedule(&'a str),
    /// Deletes a [`StoreKey::EventId`].
    ExpireEventId([u8; 16]),
    /// Checks whether the backlog of this workflow can be released.
    Backlog(&'a str),
}

impl TimerTarget<'_> {
    /// The shard whose owner fires the timer.
    pub fn get_shard(self) -> u8 {
        match self {
            Self::Instance(name) | Self::Schedule(name) | Self::Backlog(name) => get_shard(name),
            Self::ExpireEventId([first_byte, ..]) => first_byte,
        }
    }
}

impl<'a> StoreKey<'a> {
    pub fn for_status_index(status: Status, workflow: &str, time: Timestamp, id: &'a str) -> Self {
        Self::StatusIndex {
            status,
            group_hash: hash_parts(&[get_index_group(workflow)]),
            time,
            id,
        }
    }

    pub fn for_callee_index(id: &'a str) -> Self {
        let (root_id, id_suffix) = id.split_at(get_root_id(id).len());
        Self::CalleeIndex { root_id, id_suffix }
    }

    pub fn for_trigger_index(pattern: &str, trigger: &'a str) -> Self {
        let pattern_hash = hash_parts(&[pattern]);
        Self::TriggerIndex { pattern_hash, trigger }
    }

    pub fn for_declared_binding(workflow: &str, kind: BindingKind, name: &'a str) -> Self {
        let workflow_hash = hash_parts(&[workflow]);
        Self::DeclaredBinding {
            workflow_hash,
            kind,
            name,
        }
    }

    pub fn for_semaphore_sharer(semaphore: [u8; 16], owner: &str, sharer: &'a str) -> Self {
        let owner_hash = hash_parts(&[owner]);
        Self::SemaphoreSharer {
            semaphore,
            owner_hash,
            sharer,
        }
    }

    pub fn encode(self) -> Vec<u8> {
        use KeyKind as Kind;
        match self {
            Self::Format => join_fields(Kind::Format, &[]),
            Self::Restoring => join_fields(Kind::Restoring, &[]),
            Self::Instance(id) => join_fields(Kind::Instance, &[id.as_bytes()]),
            Self::InstanceData { id, data_key } => join_after_name(Kind::InstanceData, id, data_key),
            Self::Output(id) => join_fields(Kind::Output, &[id.as_bytes()]),
            Self::HistoryPage { id, last_number } => join_after_name(Kind::HistoryPage, id, &last_number.to_be_bytes()),
            Self::MessageDeduplication { id, hash } => join_after_name(Kind::MessageDeduplication, id, &hash),
            Self::CalleeIndex { root_id, id_suffix } => {
                join_after_name(Kind::CalleeIndex, root_id, id_suffix.as_bytes())
            }
            Self::CalleePin { scope, workflow } => join_after_name(Kind::CalleePin, scope, workflow.as_bytes()),
            Self::RunningFaulted(id) => join_fields(Kind::RunningFaulted, &[id.as_bytes()]),
            Self::StatusIndex {
                status,
                group_hash,
                time,
                id,
            } => join_fields(
                Kind::StatusIndex,
                &[&[status as u8], &group_hash, &encode_time(time), id.as_bytes()],
            ),
            Self::InstanceCount { writer, status, group } => {
                join_fields(Kind::InstanceCount, &[&[writer, status as u8], group.as_bytes()])
            }
            Self::Timer(deadline, target) => {
                let (tag, name): (&[u8], &[u8]) = match &target {
                    TimerTarget::Instance(id) => (b"i", id.as_bytes()),
                    TimerTarget::Schedule(name) => (b"s", name.as_bytes()),
                    TimerTarget::ExpireEventId(id) => (b"e", id),
                    TimerTarget::Backlog(workflow) => (b"b", workflow.as_bytes()),
                };
                join_fields(Kind::Timer, &[&encode_time(deadline), tag, name])
            }
            Self::OutboxMessage { number, writer } => {
                join_fields(Kind::OutboxMessage, &[&number.to_be_bytes(), &[writer]])
            }
            Self::DeferredMessage { id, number } => join_after_name(Kind::DeferredMessage, id, &number.to_be_bytes()),
            Self::Workflow(name) => join_fields(Kind::Workflow, &[name.as_bytes()]),
            Self::Definition(digest) => join_fields(Kind::Definition, &[&digest.0]),
            Self::Component(digest) => join_fields(Kind::Component, &[&digest.0]),
            Self::Upload(name) => join_fields(Kind::Upload, &[name.as_bytes()]),
            Self::WatchedFile(workflow) => join_fields(Kind::WatchedFile, &[workflow.as_bytes()]),
            Self::CatalogRevision => join_fields(Kind::Cluster, &[b"r"]),
            Self::VersionPin { writer, version } => join_fields(Kind::Cluster, &[b"h", &[writer], &version.0]),
            Self::PinReleaseCount => join_fields(Kind::Cluster, &[b"g"]),
            Self::Binding(BindingKind::Schedule, name) => join_fields(Kind::Schedule, &[name.as_bytes()]),
            Self::Binding(BindingKind::Trigger, name) => join_fields(Kind::Trigger, &[name.as_bytes()]),
            Self::FiringLog { kind, name, number } => join_fields(
                Kind::FiringLog,
                &[&Self::Binding(kind, name).encode(), &[0], &number.to_be_bytes()],
            ),
            Self::DeclaredBinding {
                workflow_hash,
                kind,
                name,
            } => join_fields(
                Kind::DeclaredBinding,
                &[&workflow_hash, &Self::Binding(kind, name).encode()],
            ),
            Self::TriggerIndex { pattern_hash, trigger } => {
                join_fields(Kind::TriggerIndex, &[&pattern_hash, trigger.as_bytes()])
            }
            Self::EventId(id) => join_fields(Kind::EventId, &[&id]),
            Self::Backlog(workflow) => join_fields(Kind::Backlog, &[workflow.as_bytes()]),
            Self::DeferredStart { workflow, index } => {
                join_after_name(Kind::DeferredStart, workflow, &index.to_be_bytes())
            }
            Self::Semaphore(id) => join_fields(Kind::Semaphore, &[&id]),
            Self::SemaphoreMember { semaphore, owner } => {
                join_fields(Kind::Semaphore, &[&semaphore, b"m", owner.as_bytes()])
            }
            Self::SemaphoreSharer {
                semaphore,
                owner_hash,
                sharer,
            } => join_fields(Kind::Semaphore, &[&semaphore, b"s", &owner_hash, sharer.as_bytes()]),
            Self::SemaphoreQueueEntry { semaphore, position } => {
                join_fields(Kind::Semaphore, &[&semaphore, b"q", &position.to_be_bytes()])
            }
            Self::Record { list, key } => join_after_name(Kind::Record, list, key.as_bytes()),
            Self::DeletedRecordVersion { writer: 0 } => join_fields(Kind::RecordVersion, &[b"d"]),
            Self::DeletedRecordVersion { writer } => join_fields(Kind::RecordVersion, &[b"d", &[writer]]),
            Self::TombstonesPurged => join_fields(Kind::RecordVersion, &[b"p"]),
        }
    }

    /// The inverse of [`encode`](Self::encode).
    ///
    /// # Errors
    /// `bytes` are not the encoding of any key.
    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = KeyReader { remaining: bytes };
        match reader.read_key() {
            Some(key) if reader.remaining.is_empty() => Ok(key),
            _ => Err(report_malformed_key(bytes)),
        }
    }
}

impl From<StoreKey<'_>> for Vec<u8> {
    fn from(key: StoreKey) -> Self {
        key.encode()
    }
}

/// The error for a key that cannot be decoded, or that is not of the kind which its range contains.
pub fn report_malformed_key(key: &[u8]) -> Error {
    Error::from_corruption(format_args!("the key \"{}\" is malformed", key.escape_ascii()))
}

/// The name or id that `key` ends with.
pub fn decode_key_name(key: &[u8]) -> Result<&str> {
    match StoreKey::decode(key)? {
        StoreKey::Instance(name)
        | StoreKey::CalleePin { workflow: name, .. }
        | StoreKey::RunningFaulted(name)
        | StoreKey::StatusIndex { id: name, .. }
        | StoreKey::Workflow(name)
        | StoreKey::Upload(name)
        | StoreKey::Binding(_, name)
        | StoreKey::TriggerIndex { trigger: name, .. }
        | StoreKey::Backlog(name)
        | StoreKey::SemaphoreMember { owner: name, .. }
        | StoreKey::SemaphoreSharer { sharer: name, .. }
        | StoreKey::Record { key: name, .. } => Ok(name),
        _ => Err(report_malformed_key(key)),
    }
}

/// The sequence number in `key`.
pub fn decode_key_number(key: &[u8]) -> Result<u64> {
    match StoreKey::decode(key)? {
        StoreKey::HistoryPage {
            last_number: number, ..
        }
        | StoreKey::OutboxMessage { number, .. }
        | StoreKey::DeferredMessage { number, .. } => Ok(number),
        _ => Err(report_malformed_key(key)),
    }
}

fn join_fields(kind: KeyKind, fields: &[&[u8]]) -> Vec<u8> {
    let length = 1 + fields.iter().map(|field| field.len()).sum::<usize>();
    let mut key = Vec::with_capacity(length);
    key.push(kind as u8);
    for field in fields {
        key.extend_from_slice(field);
    }
    key
}

fn join_after_name(kind: KeyKind, name: &str, last_field: &[u8]) -> Vec<u8> {
    join_fields(kind, &[name.as_bytes(), &[0], last_field])
}

/// Flips the sign bit, so that the bytes of a negative time sort before those of a positive one.
fn encode_time(time: Timestamp) -> [u8; 8] {
    (time.0 ^ i64::MIN).to_be_bytes()
}

/// Reads the fields of a key from left to right. Each method returns `None` if the bytes are malformed.
struct KeyReader<'a> {
    remaining: &'a [u8],
}

impl<'a> KeyReader<'a> {
    fn read_key(&mut self) -> Option<StoreKey<'a>> {
        Some(match KeyKind::from_byte(self.read_byte()?)? {
            KeyKind::Format => StoreKey::Format,
            KeyKind::Restoring => StoreKey::Restoring,
            KeyKind::Instance => StoreKey::Instance(self.read_last_name()?),
            KeyKind::InstanceData => StoreKey::InstanceData {
                id: self.read_name()?,
                data_key: std::mem::take(&mut self.remaining),
            },
            KeyKind::Output => StoreKey::Output(self.read_last_name()?),
            KeyKind::HistoryPage => StoreKey::HistoryPage {
                id: self.read_name()?,
                last_number: self.read_number()?,
            },
            KeyKind::MessageDeduplication => StoreKey::MessageDeduplication {
                id: self.read_name()?,
                hash: self.read_array()?,
            },
            KeyKind::CalleeIndex => StoreKey::CalleeIndex {
                root_id: self.read_name()?,
                id_suffix: self.read_last_name()?,
            },
            KeyKind::CalleePin => StoreKey::CalleePin {
                scope: self.read_name()?,
                workflow: self.read_last_name()?,
            },
            KeyKind::RunningFaulted => StoreKey::RunningFaulted(self.read_last_name()?),
            KeyKind::StatusIndex => StoreKey::StatusIndex {
                status: self.read_status()?,
                group_hash: self.read_array()?,
                time: self.read_time()?,
                id: self.read_last_name()?,
            },
            KeyKind::InstanceCount => StoreKey::InstanceCount {
                writer: self.read_byte()?,
                status: self.read_status()?,
                group: self.read_last_name()?,
            },
            KeyKind::Timer => StoreKey::Timer(self.read_time()?, self.read_timer_target()?),
            KeyKind::OutboxMessage => StoreKey::OutboxMessage {
                number: self.read_number()?,
                writer: self.read_byte()?,
            },
            KeyKind::DeferredMessage => StoreKey::DeferredMessage {
                id: self.read_name()?,
                number: self.read_number()?,
            },
            KeyKind::Workflow => StoreKey::Workflow(self.read_last_name()?),
            KeyKind::Definition => StoreKey::Definition(Digest(self.read_array()?)),
            KeyKind::Component => StoreKey::Component(Digest(self.read_array()?)),
            KeyKind::Upload => StoreKey::Upload(self.read_last_name()?),
            KeyKind::WatchedFile => StoreKey::WatchedFile(self.read_last_name()?),
            KeyKind::Cluster => match self.read_byte()? {
                b'r' => StoreKey::CatalogRevision,
                b'h' => StoreKey::VersionPin {
                    writer: self.read_byte()?,
                    version: Digest(self.read_array()?),
                },
                b'g' => StoreKey::PinReleaseCount,
                _ => return None,
            },
            KeyKind::Schedule => StoreKey::Binding(BindingKind::Schedule, self.read_last_name()?),
            KeyKind::Trigger => StoreKey::Binding(BindingKind::Trigger, self.read_last_name()?),
            KeyKind::FiringLog => StoreKey::FiringLog {
                kind: self.read_binding_kind()?,
                name: self.read_name()?,
                number: self.read_number()?,
            },
            KeyKind::DeclaredBinding => StoreKey::DeclaredBinding {
                workflow_hash: self.read_array()?,
                kind: self.read_binding_kind()?,
                name: self.read_last_name()?,
            },
            KeyKind::TriggerIndex => StoreKey::TriggerIndex {
                pattern_hash: self.read_array()?,
                trigger: self.read_last_name()?,
            },
            KeyKind::EventId => StoreKey::EventId(self.read_array()?),
            KeyKind::Backlog => StoreKey::Backlog(self.read_last_name()?),
            KeyKind::DeferredStart => StoreKey::DeferredStart {
                workflow: self.read_name()?,
                index: self.read_number()?,
            },
            KeyKind::Semaphore => self.read_semaphore_key()?,
            KeyKind::Record => StoreKey::Record {
                list: self.read_name()?,
                key: self.read_last_name()?,
            },
            KeyKind::RecordVersion => match self.read_byte()? {
                b'd' => match self.read_byte() {
                    None => StoreKey::DeletedRecordVersion { writer: 0 },
                    Some(0) => return None,
                    Some(writer) => StoreKey::DeletedRecordVersion { writer },
                },
                b'p' => StoreKey::TombstonesPurged,
                _ => return None,
            },
        })
    }

    fn read_semaphore_key(&mut self) -> Option<StoreKey<'a>> {
        let semaphore = self.read_array()?;
        Some(match self.read_byte() {
            None => StoreKey::Semaphore(semaphore),
            Some(b'm') => StoreKey::SemaphoreMember {
                semaphore,
                owner: self.read_last_name()?,
            },
            Some(b's') => StoreKey::SemaphoreSharer {
                semaphore,
                owner_hash: self.read_array()?,
                sharer: self.read_last_name()?,
            },
            Some(b'q') => StoreKey::SemaphoreQueueEntry {
                semaphore,
                position: self.read_number()?,
            },
            Some(_) => return None,
        })
    }

    fn read_timer_target(&mut self) -> Option<TimerTarget<'a>> {
        match self.read_byte()? {
            b'i' => self.read_last_name().map(TimerTarget::Instance),
            b's' => self.read_last_name().map(TimerTarget::Schedule),
            b'e' => self.read_array().map(TimerTarget::ExpireEventId),
            b'b' => self.read_last_name().map(TimerTarget::Backlog),
            _ => None,
        }
    }

    fn read_binding_kind(&mut self) -> Option<BindingKind> {
        match KeyKind::from_byte(self.read_byte()?)? {
            KeyKind::Schedule => Some(BindingKind::Schedule),
            KeyKind::Trigger => Some(BindingKind::Trigger),
            _ => None,
        }
    }

    fn read_array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, remaining) = self.remaining.split_first_chunk()?;
        self.remaining = remaining;
        Some(*array)
    }

    fn read_byte(&mut self) -> Option<u8> {
        self.read_array().map(|[byte]| byte)
    }

    fn read_number(&mut self) -> Option<u64> {
        self.read_array().map(u64::from_be_bytes)
    }

    fn read_time(&mut self) -> Option<Timestamp> {
        Some(Timestamp(i64::from_be_bytes(self.read_array()?) ^ i64::MIN))
    }

    fn read_status(&mut self) -> Option<Status> {
        Status::ALL.get(usize::from(self.read_byte()?)).copied()
    }

    /// Reads a name and the zero byte that ends it.
    fn read_name(&mut self) -> Option<&'a str> {
        let length = self.remaining.iter().position(|&byte| byte == 0)?;
        let name = str::from_utf8(&self.remaining[..length]).ok()?;
        self.remaining = &self.remaining[length + 1..];
        Some(name)
    }

    fn read_last_name(&mut self) -> Option<&'a str> {
        str::from_utf8(std::mem::take(&mut self.remaining)).ok()
    }
}
