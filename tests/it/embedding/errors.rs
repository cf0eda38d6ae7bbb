//! A caller can match the variant and the payload of each error.

use super::any_host::{AnyHost, HostKind, test_on_both_hosts};
use super::support::WAIT_WORKFLOW;
use std::assert_matches;
use std::io::{self, ErrorKind, Write};
use wend_host::{
    Conflict, Error, Host, InputError, InvalidRequest, Json, MemoryStore, NameKind, NotFound, Overload, ResourceKind,
    Signal, Status, json,
};

test_on_both_hosts!(
    not_found_contains_resource_kind_and_name,
    invalid_contains_rejected_value,
    conflict_contains_state_of_target,
    full_inbox_is_overloaded,
    requests_after_shutdown_fail_with_stopped,
    backup_write_failure_is_io_error_and_host_continues,
);

/// Starts a host whose inboxes have a capacity of one message, and the instance `a` of [`WAIT_WORKFLOW`].
fn start_host(kind: HostKind) -> AnyHost {
    let host = AnyHost::new(kind, Host::builder().max_inbox(1), MemoryStore::default());
    host.deploy_workflow(WAIT_WORKFLOW);
    host.start_instance("wait", "a").unwrap();
    host
}

fn send_message(host: &AnyHost, id: &str, queue: &str) -> wend_host::Result<()> {
    host.send_request(async |host| host.send(id, queue, &Json::Null, None).await)?;
    Ok(())
}

fn not_found_contains_resource_kind_and_name(kind: HostKind) {
    let host = start_host(kind);
    for (error, expected_kind) in [
        (host.start_instance("missing", "b").unwrap_err(), ResourceKind::Workflow),
        (
            send_message(&host, "missing", "go").unwrap_err(),
            ResourceKind::Instance,
        ),
        (host.status("missing").unwrap_err(), ResourceKind::Instance),
        (host.schedule("missing").unwrap_err(), ResourceKind::Schedule),
        (host.trigger("missing").unwrap_err(), ResourceKind::Trigger),
    ] {
        assert_matches!(
            error,
            Error::NotFound(NotFound { kind, name, .. }) if kind == expected_kind && name == "missing"
        );
    }
}

fn invalid_contains_rejected_value(kind: HostKind) {
    let host = start_host(kind);
    assert_matches!(
        host.start_instance("wait", ".."),
        Err(Error::Invalid(InvalidRequest::Name { kind: NameKind::InstanceId, name, .. })) if name == ".."
    );
    host.deploy_workflow("{name: typed, inputs: {amount: {type: integer}}, do: []}");
    assert_matches!(
        host.start_instance("typed", "b"),
        Err(Error::Invalid(InvalidRequest::WorkflowInput { cause })) if cause.contains("amount")
    );
}

fn conflict_contains_state_of_target(kind: HostKind) {
    let host = start_host(kind);
    host.deploy_workflow("{name: other, do: []}");
    assert_matches!(
        host.start_instance("other", "a"),
        Err(Error::Conflict(Conflict::WorkflowMismatch { id, workflow })) if id == "a" && workflow == "wait"
    );

    let terminate = Signal::Terminate(String::new());
    host.send_request(async |host| host.signal("a", terminate).await)
        .unwrap();
    assert_matches!(
        send_message(&host, "a", "go"),
        Err(Error::Conflict(Conflict::InstanceEnded { id, status: Status::Terminated })) if id == "a"
    );

    let set_record = |expected_version| {
        host.send_request(async |host| host.set_record("list", "key", Some(&json!(1)), expected_version).await)
    };
    let version = set_record(None).unwrap();
    assert_matches!(
        set_record(Some(version + 1)),
        Err(Error::Conflict(Conflict::RecordVersion { current, expected, .. }))
            if current == version && expected == version + 1
    );
}

fn full_inbox_is_overloaded(kind: HostKind) {
    let host = start_host(kind);
    send_message(&host, "a", "unread").unwrap();
    assert_matches!(
        send_message(&host, "a", "unread"),
        Err(Error::Overloaded(Overload::Input(InputError::InboxFull { limit: 1 })))
    );
}

fn requests_after_shutdown_fail_with_stopped(kind: HostKind) {
    let host = start_host(kind);
    host.shut_down_host();
    assert_matches!(host.start_instance("wait", "b"), Err(Error::Stopped));
    assert_matches!(send_message(&host, "a", "go"), Err(Error::Stopped));
    assert_matches!(host.status("a"), Err(Error::Stopped));
    assert_matches!(host.send_request(async |host| host.health()), Err(Error::Stopped));
    assert_matches!(
        host.send_request(async |host| Ok(host.stopped().await)),
        Ok(Error::Stopped)
    );
}

/// A writer that fails in the named method.
#[derive(Clone, Copy, Debug)]
enum FailingWriter {
    Write,
    Flush,
}

impl Write for FailingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Write => Err(ErrorKind::StorageFull.into()),
            Self::Flush => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Err(ErrorKind::StorageFull.into())
    }
}

fn backup_write_failure_is_io_error_and_host_continues(kind: HostKind) {
    let host = start_host(kind);
    for writer in [FailingWriter::Write, FailingWriter::Flush] {
        assert_matches!(
            host.send_request(async |host| host.backup(writer).await),
            Err(Error::Io { operation: "write the backup", cause }) if cause.kind() == ErrorKind::StorageFull,
            "{writer:?}"
        );
    }
    let backup = host.send_request(async |host| host.backup(Vec::new()).await).unwrap();
    assert!(wend_host::restore(&MemoryStore::default(), backup.as_slice()).unwrap() > 0);
    send_message(&host, "a", "go").unwrap();
    host.run_until_status("a", Status::Completed);
}
