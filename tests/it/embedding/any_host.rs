//! One blocking interface to both kinds of host, so that a test can run on each.

use super::support::{HANG_TIMEOUT, await_with_timeout};
use tokio::runtime::Runtime;
use wend_host::{Builder, Host, Manual, Reader, Result, Status, Store};
use wend_tests::wait_until;

#[derive(Clone, Copy, PartialEq)]
pub enum HostKind {
    Pooled,
    Manual,
}

/// For each function that takes a [`HostKind`], declares a module of that name with the tests `pooled` and `manual`.
macro_rules! test_on_both_hosts {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::embedding::any_host::HostKind;

            #[test]
            fn pooled() {
                super::$test(HostKind::Pooled);
            }

            #[test]
            fn manual() {
                super::$test(HostKind::Manual);
            }
        }
    )+};
}
pub(super) use test_on_both_hosts;

pub enum AnyHost {
    Pooled { host: Host, tokio: Runtime },
    Manual(Manual),
}

impl AnyHost {
    pub fn new(kind: HostKind, builder: Builder, store: impl Store) -> Self {
        match kind {
            HostKind::Pooled => {
                let tokio = Runtime::new().unwrap();
                let host = tokio.block_on(async { builder.pooled(store).unwrap() });
                Self::Pooled { host, tokio }
            }
            HostKind::Manual => Self::Manual(builder.manual(store).unwrap()),
        }
    }

    /// Blocks until `request` completes.
    pub fn send_request<T>(&self, request: impl AsyncFnOnce(&Host) -> Result<T>) -> Result<T> {
        match self {
            Self::Pooled { host, tokio } => tokio.block_on(await_with_timeout(request(host))),
            Self::Manual(host) => host.with(request),
        }
    }

    pub fn deploy_workflow(&self, source: &str) {
        self.send_request(async |host| host.deploy("test.yaml", source).await)
            .unwrap();
    }

    pub fn start_instance(&self, workflow: &str, id: &str) -> Result<wend_host::Started> {
        self.send_request(async |host| host.start(workflow, wend_host::Start::new().id(id)).await)
    }

    /// Runs the host until the instance `id` has the status `expected`. A manual host runs all of its ready work once.
    #[track_caller]
    pub fn run_until_status(&self, id: &str, expected: Status) {
        match self {
            Self::Pooled { host, tokio } => {
                let description = format!("instance {id:?} is {expected}");
                let has_status = async || host.status(id).is_ok_and(|status| status == expected);
                tokio.block_on(wait_until(&description, has_status));
            }
            Self::Manual(host) => {
                host.run_ready().unwrap();
                assert_eq!(host.status(id).unwrap(), expected, "instance {id:?}");
            }
        }
    }

    pub fn get_stats(&self) -> wend_host::Stats {
        self.send_request(async |host| Ok(host.stats())).unwrap()
    }

    pub fn shut_down_host(&self) {
        let shut_down = async |host: &Host| {
            host.shutdown(HANG_TIMEOUT).await;
            Ok(())
        };
        self.send_request(shut_down).unwrap();
    }
}

impl std::ops::Deref for AnyHost {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        match self {
            Self::Pooled { host, .. } => host,
            Self::Manual(host) => host,
        }
    }
}
