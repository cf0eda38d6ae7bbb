//! Checks that the kind of an operation, not its name, determines how the engine treats a request.

use crate::definition::{Definition, Options};
use crate::environment::{OperationKind, ReadError, Row, TurnEnvironment};
use crate::instance::{Instance, InstanceOutcome};
use crate::plugin::{Native, Plugin, Plugins};
use crate::turn::{CancelledRequest, Effects, Signal, Turn};
use crate::work_key::WorkKey;
use std::sync::Arc;
use wend_sdk::{Outcome, Ticket, Timestamp};

const OPERATION: &str = "custom";
const NOW: Timestamp = Timestamp(0);

mod activities {
    use wend_sdk::prelude::*;

    /// Requests the operation `custom`, and closes with its response.
    #[activity(waits)]
    pub struct SendRequest;

    impl Activity for SendRequest {
        type State = ();

        fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
            cx.request(super::OPERATION, &json!({"reason": "test"}))?;
            Ok(Status::Waiting(()))
        }
    }

    plugin!(SendRequest; operations = ["custom"]);
}

/// A host without data rows, in which every operation has the same kind.
struct TestEnvironment(OperationKind);

impl TurnEnvironment for TestEnvironment {
    fn get_row(&self, _key: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        Ok(None)
    }

    fn scan_rows(&self, _prefix: &[u8]) -> Result<Vec<Row>, ReadError> {
        Ok(Vec::new())
    }

    fn get_operation_kind(&self, _operation: &str) -> OperationKind {
        self.0
    }
}

struct TestInstance {
    definition: Definition,
    instance: Instance,
    environment: TestEnvironment,
}

impl TestInstance {
    fn new(kind: OperationKind) -> Self {
        let plugin: Arc<dyn Plugin> = Arc::new(Native::new(activities::plugin()));
        let source = "{name: test, do: {send-request: {}}}";
        let definition = Definition::compile("test.yaml", source, &Plugins::from_iter([plugin]), Options::default());
        Self {
            definition: definition.unwrap_or_else(|report| panic!("{report}")),
            instance: Instance::new(WorkKey::default()),
            environment: TestEnvironment(kind),
        }
    }

    fn run_turn(&mut self, apply_input: impl FnOnce(&mut Turn)) -> Effects {
        let mut turn = Turn::new(&self.definition, &mut self.instance, &self.environment, NOW);
        apply_input(&mut turn);
        turn.process_work_until_blocked();
        turn.finish_turn().unwrap()
    }

    fn run_first_turn(&mut self) -> Effects {
        self.run_turn(|turn| turn.begin_instance("{}".into()))
    }

    /// Starts the instance and then sends it `signal`. Returns the ticket of its request and the signal's effects.
    fn start_and_signal_instance(&mut self, signal: Signal) -> (Ticket, Effects) {
        let ticket = self.run_first_turn().requests[0].ticket;
        (ticket, self.run_turn(|turn| turn.apply_signal(signal).unwrap()))
    }
}

fn create_cancelled_request(ticket: Ticket) -> CancelledRequest {
    CancelledRequest {
        ticket,
        operation: OPERATION.into(),
    }
}

#[test]
fn cancel_reports_cancellable_request_and_waits_for_its_response() {
    let mut instance = TestInstance::new(OperationKind::Cancellable);
    let (ticket, effects) = instance.start_and_signal_instance(Signal::Cancel);
    assert_eq!(effects.cancelled_requests, [create_cancelled_request(ticket)]);
    assert_eq!(effects.signals, []);
    assert_eq!(effects.outcome, None);

    let effects = instance.run_turn(|turn| turn.accept_response(ticket, Outcome::Cancelled, NOW));
    assert_eq!(effects.outcome, Some(InstanceOutcome::Cancelled(None)));
}

#[test]
fn terminate_reports_cancellable_request() {
    let signal = Signal::Terminate("test".into());
    let (ticket, effects) = TestInstance::new(OperationKind::Cancellable).start_and_signal_instance(signal);
    assert_eq!(effects.cancelled_requests, [create_cancelled_request(ticket)]);
    assert_eq!(effects.signals, []);
}

#[test]
fn cancel_signals_callee_of_call() {
    let (ticket, effects) = TestInstance::new(OperationKind::Call).start_and_signal_instance(Signal::Cancel);
    assert_eq!(effects.signals, [(ticket, Signal::Abandon)]);
    assert_eq!(effects.cancelled_requests, []);
}

#[test]
fn cancel_does_not_report_immediate_request() {
    let (_, effects) = TestInstance::new(OperationKind::Immediate).start_and_signal_instance(Signal::Cancel);
    assert_eq!(effects.cancelled_requests, []);
    assert_eq!(effects.signals, []);
    assert_eq!(effects.outcome, None);
}

#[test]
fn terminate_operation_ends_instance_without_host_request() {
    let effects = TestInstance::new(OperationKind::Terminate).run_first_turn();
    assert_eq!(effects.outcome, Some(InstanceOutcome::Terminated("test".into())));
    assert!(effects.requests.is_empty());
}

#[test]
fn suspend_operation_suspends_instance_without_host_request() {
    let mut test = TestInstance::new(OperationKind::Suspend);
    assert!(test.run_first_turn().requests.is_empty());
    assert_eq!(test.instance.get_suspension_reason(), Some("test"));
}
