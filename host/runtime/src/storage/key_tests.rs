use super::key::{StoreKey, TimerTarget};
use super::key_range::KeyRange;
use crate::model::{BindingKind, Status, hash_parts};
use wend_engine::Digest;
use wend_sdk::Timestamp;

const HASH: [u8; 16] = *b"0123456789abcdef";
const DIGEST: Digest = Digest(*b"0123456789abcdef0123456789ABCDEF");

/// One key of each variant, with the bytes that stores contain.
fn list_encodings() -> Vec<(StoreKey<'static>, &'static [u8])> {
    use BindingKind::{Schedule, Trigger};
    let (id, semaphore, time) = ("a", HASH, Timestamp(1));
    vec![
        (StoreKey::Format, b"F"),
        (StoreKey::Restoring, b"R"),
        (StoreKey::Instance(id), b"ia"),
        (StoreKey::InstanceData { id, data_key: b"\0k" }, b"xa\0\0k"),
        (StoreKey::Output(id), b"oa"),
        (StoreKey::HistoryPage { id, last_number: 2 }, b"ha\0\0\0\0\0\0\0\0\x02"),
        (
            StoreKey::MessageDeduplication { id, hash: HASH },
            b"da\x000123456789abcdef",
        ),
        (StoreKey::for_callee_index("a~b"), b"ya\0~b"),
        (
            StoreKey::CalleePin {
                scope: id,
                workflow: "w",
            },
            b"Ka\0w",
        ),
        (StoreKey::RunningFaulted(id), b"ba"),
        (
            StoreKey::StatusIndex {
                status: Status::Waiting,
                group_hash: *b"01234567",
                time,
                id,
            },
            b"s\x0101234567\x80\0\0\0\0\0\0\x01a",
        ),
        (
            StoreKey::InstanceCount {
                writer: 3,
                status: Status::Failed,
                group: "w",
            },
            b"c\x03\x05w",
        ),
        (
            StoreKey::Timer(time, TimerTarget::Instance(id)),
            b"t\x80\0\0\0\0\0\0\x01ia",
        ),
        (
            StoreKey::Timer(Timestamp(-1), TimerTarget::Schedule("n")),
            b"t\x7f\xff\xff\xff\xff\xff\xff\xffsn",
        ),
        (
            StoreKey::Timer(time, TimerTarget::ExpireEventId(HASH)),
            b"t\x80\0\0\0\0\0\0\x01e0123456789abcdef",
        ),
        (
            StoreKey::Timer(time, TimerTarget::Backlog("w")),
            b"t\x80\0\0\0\0\0\0\x01bw",
        ),
        (
            StoreKey::OutboxMessage { number: 2, writer: 3 },
            b"m\0\0\0\0\0\0\0\x02\x03",
        ),
        (StoreKey::DeferredMessage { id, number: 2 }, b"Ma\0\0\0\0\0\0\0\0\x02"),
        (StoreKey::Workflow("w"), b"ww"),
        (StoreKey::Definition(DIGEST), b"f0123456789abcdef0123456789ABCDEF"),
        (StoreKey::Component(DIGEST), b"p0123456789abcdef0123456789ABCDEF"),
        (StoreKey::Upload("n"), b"Pn"),
        (StoreKey::WatchedFile("w"), b"Ww"),
        (StoreKey::CatalogRevision, b"Cr"),
        (
            StoreKey::VersionPin {
                writer: 3,
                version: DIGEST,
            },
            b"Ch\x030123456789abcdef0123456789ABCDEF",
        ),
        (StoreKey::PinReleaseCount, b"Cg"),
        (StoreKey::Binding(Schedule, "n"), b"Sn"),
        (StoreKey::Binding(Trigger, "n"), b"Tn"),
        (
            StoreKey::FiringLog {
                kind: Trigger,
                name: "n",
                number: 2,
            },
            b"LTn\0\0\0\0\0\0\0\0\x02",
        ),
        (
            StoreKey::DeclaredBinding {
                workflow_hash: HASH,
                kind: Schedule,
                name: "n",
            },
            b"B0123456789abcdefSn",
        ),
        (
            StoreKey::TriggerIndex {
                pattern_hash: HASH,
                trigger: "n",
            },
            b"E0123456789abcdefn",
        ),
        (StoreKey::EventId(HASH), b"e0123456789abcdef"),
        (StoreKey::Backlog("w"), b"Dw"),
        (
            StoreKey::DeferredStart {
                workflow: "w",
                index: 2,
            },
            b"Qw\0\0\0\0\0\0\0\0\x02",
        ),
        (StoreKey::Semaphore(HASH), b"l0123456789abcdef"),
        (
            StoreKey::SemaphoreMember { semaphore, owner: id },
            b"l0123456789abcdefma",
        ),
        (
            StoreKey::SemaphoreSharer {
                semaphore,
                owner_hash: HASH,
                sharer: id,
            },
            b"l0123456789abcdefs0123456789abcdefa",
        ),
        (
            StoreKey::SemaphoreQueueEntry { semaphore, position: 2 },
            b"l0123456789abcdefq\0\0\0\0\0\0\0\x02",
        ),
        (StoreKey::Record { list: "l", key: "k" }, b"rl\0k"),
        (StoreKey::DeletedRecordVersion { writer: 0 }, b"Vd"),
        (StoreKey::DeletedRecordVersion { writer: 2 }, b"Vd\x02"),
        (StoreKey::TombstonesPurged, b"Vp"),
    ]
}

#[test]
fn keys_encode_to_stored_bytes_and_decode_back() {
    for (key, bytes) in list_encodings() {
        assert_eq!(key.encode(), bytes, "{key:?}");
        assert_eq!(StoreKey::decode(bytes).unwrap(), key);
    }
}

#[test]
fn decoder_rejects_unknown_truncated_and_overlong_keys() {
    let malformed_keys: [&[u8]; 8] = [
        b"",
        b"?",
        b"Fx",
        b"ha",
        b"ha\0\x01",
        b"t\x80\0\0\0\0\0\0\x01?a",
        b"c\0\x08w",
        b"i\xff",
    ];
    for bytes in malformed_keys {
        assert!(StoreKey::decode(bytes).is_err(), "{}", bytes.escape_ascii());
    }
}

#[test]
fn range_prefixes_end_before_the_varying_fields() {
    let workflow_hash: [u8; 16] = hash_parts(&["w"]);
    let prefixes: [(KeyRange, &[u8]); 10] = [
        (KeyRange::History("a"), b"ha\0"),
        (KeyRange::MessageDeduplication("a"), b"da\0"),
        (KeyRange::DeferredMessages("a"), b"Ma\0"),
        (KeyRange::Status(Status::Waiting), b"s\x01"),
        (
            KeyRange::StatusOfWorkflow(Status::Waiting, "w"),
            &[b"s\x01", &workflow_hash[..8]].concat(),
        ),
        (KeyRange::TimersAt(Timestamp(1)), b"t\x80\0\0\0\0\0\0\x01"),
        (KeyRange::VersionPins, b"Ch"),
        (KeyRange::FiringLog(BindingKind::Trigger, "n"), b"LTn\0"),
        (KeyRange::DeclaredBindings("w"), &[b"B", &workflow_hash[..]].concat()),
        (KeyRange::DeferredStarts("w"), b"Qw\0"),
    ];
    for (range, expected) in prefixes {
        assert_eq!(range.to_prefix(), expected);
    }
}
