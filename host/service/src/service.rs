//! The handle through which every operation reaches the host.

use crate::authorization::{Action, Principal, Resource};
use crate::error::{Error, Result};
use wend_host::{Host, Reader, Timestamp};

/// A handle to a host that acts as one principal. Clones share the host.
///
/// On a manual host no method suspends, so all except [`wait_for_instance`](Self::wait_for_instance) can be called
/// inside [`Manual::with`](wend_host::Manual::with).
///
/// # Errors
/// Any operation can fail with [`Error::Forbidden`] or with an error of the store.
#[derive(Clone)]
pub struct Service {
    /// Private to this module, so that an operation can obtain it only from [`Self::authorize_operation`].
    host: Host,
    principal: Principal,
}

impl Service {
    pub(crate) fn new(host: Host, principal: Principal) -> Self {
        Self { host, principal }
    }

    /// A handle for the process that owns `host`, which acts as [`Principal::LocalOperator`].
    pub fn from_local_host(host: Host) -> Self {
        Self::new(host, Principal::LocalOperator)
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// The current time by the host's clock.
    pub fn now(&self) -> Timestamp {
        self.host.now()
    }

    /// The single authorization point. Returns the host if the principal may perform `action` on `resource`.
    pub(crate) fn authorize_operation(&self, action: Action, resource: Resource) -> Result<&Host> {
        if !self.principal.is_allowed(action, resource) {
            return Err(Error::Forbidden {
                principal: self.principal.clone(),
                action,
                resource: resource.to_string(),
            });
        }
        tracing::trace!(principal = %self.principal, ?action, %resource, "operation authorized");
        Ok(&self.host)
    }

    /// Authorizes a read of `resource`, and runs the blocking `query` without blocking the async runtime.
    pub(crate) async fn run_query<T: Send + 'static>(
        &self,
        resource: Resource<'_>,
        query: impl FnOnce(&Reader) -> wend_host::Result<T> + Send + 'static,
    ) -> Result<T> {
        let host = self.authorize_operation(Action::Read, resource)?;
        Ok(host.run_query(query).await?)
    }
}
