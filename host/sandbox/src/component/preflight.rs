//! Checks, before a task runs, whether the configuration would reject its step's request.

use super::loaded::Component;
use crate::outbound::describe_unbound_secret;
use crate::policy::Destination;
use std::time::Duration;

impl Component {
    /// Returns the `task-time` limit of this plugin's tasks.
    pub fn get_task_time_limit(&self) -> Duration {
        self.limits.task_time
    }

    /// Whether the configuration declares the secret `name`. Its value is not read.
    pub fn has_secret(&self, name: &str) -> bool {
        self.secrets.get_secret(name).is_some()
    }

    /// Returns the reason that a request to `url` with the secrets `secret_names` would be rejected, if any. No host
    /// name is resolved.
    pub fn find_request_rejection(&self, url: &str, secret_names: &[String]) -> Option<String> {
        let url = url::Url::parse(url).ok()?;
        if !matches!(url.scheme(), "http" | "https") || self.descriptor.needs.http.is_empty() {
            return None;
        }
        let destination = Destination::from_url(&url)?;
        if let Err(fault) = self.egress_policy.authorize_destination(&destination) {
            return Some(fault.message.clone());
        }
        for name in secret_names {
            if let Some(secret) = self.secrets.get_secret(name)
                && !secret.is_bound_to(&destination)
            {
                return Some(describe_unbound_secret(name, &destination));
            }
        }
        None
    }
}
