//! Authentication and error classification, on a manual host with a virtual clock and no async runtime.

use wend_host::{Clock, Duration, Host, Manual, MemoryStore, Signal, Start, Status, Timestamp, VirtualClock, json};
use wend_service::{
    Authenticator, DeployOptions, Error, ErrorKind, LOGIN_CODE_LIFETIME, Principal, Result, SESSION_LIFETIME, Service,
    Token,
};

const SECRET: &str = "secret";
const SOURCE: &str = "{name: wait, do: {receive: go}}";

struct Harness {
    clock: VirtualClock,
    manual: Manual,
    host: Host,
}

impl Harness {
    fn new() -> Self {
        let clock = VirtualClock::at(Timestamp::parse("2027-01-01T00:00:00Z").unwrap());
        let manual = Host::builder()
            .clock(clock.clone())
            .manual(MemoryStore::default())
            .unwrap();
        let host = manual.with(async |host| Ok(host.clone())).unwrap();
        Self { clock, manual, host }
    }

    fn create_authenticator(&self, secret: &str) -> Authenticator {
        Authenticator::new(self.host.clone(), Token::new(secret))
    }

    fn advance_time(&self, duration: Duration) {
        self.clock.set(self.clock.now() + duration);
    }

    /// Runs `test` as the local operator. Panics if an operation suspends.
    fn run_as_operator(&self, test: impl AsyncFnOnce(&Service)) {
        let service = Service::from_local_host(self.host.clone());
        let result = self.manual.with(async |_| {
            test(&service).await;
            Ok(())
        });
        result.unwrap();
    }
}

#[track_caller]
fn assert_error_kind<T>(result: Result<T>, expected: ErrorKind) {
    assert_eq!(result.err().as_ref().map(Error::kind), Some(expected));
}

#[test]
fn bearer_credentials_require_scheme_and_secret() {
    let authenticator = Harness::new().create_authenticator(SECRET);
    for credentials in ["Bearer secret", "bEARER  secret "] {
        let service = authenticator.authenticate_bearer(credentials).unwrap();
        assert_eq!(service.principal(), &Principal::Administrator);
    }
    for credentials in ["", "secret", "Bearer", "Bearer ", "Basic secret", "Bearer Secret"] {
        assert_error_kind(
            authenticator.authenticate_bearer(credentials),
            ErrorKind::Unauthenticated,
        );
    }
}

#[test]
fn session_is_valid_only_for_its_token_and_lifetime() {
    let harness = Harness::new();
    let authenticator = harness.create_authenticator(SECRET);
    let session = authenticator.create_session(&authenticator.authenticate_token(SECRET).unwrap());
    assert!(
        harness
            .create_authenticator(SECRET)
            .authenticate_session(&session)
            .is_ok()
    );
    let other_authenticator = harness.create_authenticator("other");
    assert_error_kind(
        other_authenticator.authenticate_session(&session),
        ErrorKind::Unauthenticated,
    );

    let extended_session = format!("2{}", &session[1..]);
    for invalid_session in ["", ".", &session[..session.len() - 1], &extended_session] {
        assert_error_kind(
            authenticator.authenticate_session(invalid_session),
            ErrorKind::Unauthenticated,
        );
    }
    harness.advance_time(SESSION_LIFETIME);
    assert_error_kind(authenticator.authenticate_session(&session), ErrorKind::Unauthenticated);
}

#[test]
fn login_code_is_single_use_and_expires() {
    let harness = Harness::new();
    let authenticator = harness.create_authenticator(SECRET);
    let code = authenticator.generate_login_code().unwrap();
    assert_error_kind(authenticator.redeem_login_code("wrong"), ErrorKind::Unauthenticated);
    assert!(authenticator.clone().redeem_login_code(&code).is_ok());
    assert_error_kind(authenticator.redeem_login_code(&code), ErrorKind::Unauthenticated);

    let code = authenticator.generate_login_code().unwrap();
    harness.advance_time(LOGIN_CODE_LIFETIME);
    assert_error_kind(authenticator.redeem_login_code(&code), ErrorKind::Unauthenticated);
}

#[test]
fn dry_run_and_name_mismatch_deploy_nothing() {
    Harness::new().run_as_operator(async |service| {
        let dry_run = DeployOptions {
            dry_run: true,
            ..DeployOptions::default()
        };
        service.deploy_workflow("wait.yaml", SOURCE, dry_run).await.unwrap();
        let other_name = DeployOptions {
            expected_name: Some("other"),
            ..DeployOptions::default()
        };
        assert_error_kind(
            service.deploy_workflow("wait.yaml", SOURCE, other_name).await,
            ErrorKind::Invalid,
        );
        assert!(service.list_workflows(None, 10).await.unwrap().items.is_empty());
    });
}

/// The resource that is authorized is the name, so a digest must not give access to another workflow.
#[test]
fn version_of_another_workflow_is_not_found() {
    Harness::new().run_as_operator(async |service| {
        let workflow = service
            .deploy_workflow("wait.yaml", SOURCE, DeployOptions::default())
            .await
            .unwrap();
        let version = Some(workflow.digest);
        assert_eq!(
            service.get_version("wait", version).await.unwrap().digest,
            workflow.digest
        );
        assert_error_kind(service.get_version("other", version).await, ErrorKind::NotFound);
        assert_error_kind(service.restore_version("other", version).await, ErrorKind::NotFound);
    });
}

#[test]
fn host_errors_are_classified_by_kind() {
    Harness::new().run_as_operator(async |service| {
        assert_error_kind(service.get_instance("a").await, ErrorKind::NotFound);
        let error = service
            .check_source("invalid.yaml", "{name: invalid}")
            .await
            .err()
            .unwrap();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.as_report().is_some());

        service
            .deploy_workflow("wait.yaml", SOURCE, DeployOptions::default())
            .await
            .unwrap();
        service.start_instance("wait", Start::new().id("a")).await.unwrap();
        let instance = service
            .send_signal("a", Signal::Terminate(String::new()))
            .await
            .unwrap();
        assert_eq!(instance.status, Status::Terminated);
        assert_error_kind(
            service.send_message("a", "go", &json!(1), None).await,
            ErrorKind::Conflict,
        );

        let stale_write = service.put_record("list", "key", &json!(1), Some(7)).await;
        assert_error_kind(stale_write, ErrorKind::PreconditionFailed);
    });
}
