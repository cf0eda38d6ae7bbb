//! Human-readable lists of a plugin's needs and grants.

use super::loaded::Component;

impl Component {
    /// Returns one line for each need that the plugin declares.
    pub fn needs(&self) -> Vec<String> {
        let needs = &self.descriptor.needs;
        let mut lines = Vec::new();
        for (label, items) in [
            ("http", &needs.http),
            ("operation", &needs.operations),
            ("env", &needs.env),
            ("folder", &needs.folders),
        ] {
            lines.extend(items.iter().map(|item| format!("{label} {item}")));
        }
        lines
    }

    /// Returns one line for each declared need that is granted, for each usable secret, and for the `concurrency` and
    /// `rate` limits. The values of secrets are omitted.
    pub fn grants(&self) -> Vec<String> {
        let needs = &self.descriptor.needs;
        let grant = &self.grant;
        let mut lines = Vec::new();
        for host in &self.egress_policy.granted_hosts {
            lines.push(format!("http {host}"));
        }
        for (name, secret) in self.secrets.iter() {
            let reachable_hosts = secret.hosts.iter().filter(|host| self.egress_policy.is_reachable(host));
            lines.extend(reachable_hosts.map(|host| format!("secret {name}, sent to {host}")));
        }
        for (label, declared, granted) in [
            ("operation", &needs.operations, &grant.operations),
            ("env", &needs.env, &grant.env),
        ] {
            let effective = declared.iter().filter(|item| granted.contains(item));
            lines.extend(effective.map(|item| format!("{label} {item}")));
        }
        for (guest_path, directory) in &grant.folders {
            if needs.folders.contains(guest_path) {
                let access = if directory.write { "read and write" } else { "read only" };
                lines.push(format!("folder {guest_path} at {}, {access}", directory.path.display()));
            }
        }
        if let Some(concurrency) = grant.concurrency {
            lines.push(format!("at most {concurrency} tasks at once"));
        }
        if let Some(rate) = grant.rate {
            let rounded_rate = (rate * 1e6).round() / 1e6;
            lines.push(format!("at most {rounded_rate} tasks a second"));
        }
        lines
    }
}
