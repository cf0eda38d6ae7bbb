//! The destinations that one plugin's requests may reach.

use super::address::AddressFilter;
use crate::policy::{Destination, GrantScope, Grantee, HostPattern};
use std::{net::IpAddr, sync::Arc};
use wend_sdk::Fault;

/// Allows a destination that matches both `declared_hosts` and `granted_hosts`.
pub struct EgressPolicy {
    pub plugin_name: Arc<str>,
    pub grantee: Arc<Grantee>,
    pub declared_hosts: Vec<HostPattern>,
    pub granted_hosts: Vec<HostPattern>,
}

impl EgressPolicy {
    /// Checks that a request may be sent to `destination`, and returns the filter for its resolved addresses.
    pub fn authorize_destination(&self, destination: &Destination) -> Result<AddressFilter, Fault> {
        let is_match = |pattern: &HostPattern| pattern.matches_destination(destination);
        if !self.declared_hosts.iter().any(is_match) {
            let name = &self.plugin_name;
            let message = format!("plugin `{name}` called {destination} without declaring it in `needs.http`");
            return Err(Fault::new("plugin.misuse", message));
        }
        let is_exact_match = |pattern: &HostPattern| !pattern.is_wildcard() && is_match(pattern);
        if self.granted_hosts.iter().any(is_exact_match) {
            return Ok(AddressFilter::AllowAll);
        }
        if !self.granted_hosts.iter().any(is_match) {
            return Err(self.create_denial_fault(destination, ""));
        }
        // The client does not pass an IP literal to its resolver, so it is filtered here.
        if let Some(address) = destination.get_ip_address()
            && !AddressFilter::PublicOnly.is_allowed(address)
        {
            return Err(self.create_non_public_fault(destination, address));
        }
        Ok(AddressFilter::PublicOnly)
    }

    /// Whether `pattern` overlaps both a declared host and a granted host.
    pub fn is_reachable(&self, pattern: &HostPattern) -> bool {
        pattern.overlaps_any_pattern(&self.declared_hosts) && pattern.overlaps_any_pattern(&self.granted_hosts)
    }

    /// Returns the fault for a `destination` that only a wildcard grants, and whose `address` is not public.
    pub fn create_non_public_fault(&self, destination: &Destination, address: IpAddr) -> Fault {
        let reason = format!(", since a wildcard does not allow the non-public address {address}");
        self.create_denial_fault(destination, &reason)
    }

    fn create_denial_fault(&self, destination: &Destination, reason: &str) -> Fault {
        let action = format!("call {destination}{reason}");
        let grant_line = format!("http = [\"{destination}\"]");
        let mut fault = self
            .grantee
            .create_denial_fault(&action, &grant_line, GrantScope::Remote);
        fault.message.push_str(&format!(", or pass --allow-http {destination}"));
        fault
    }
}
