//! Determines which part of a plugin's grant applies to one build, and creates the faults for denied access.

use super::grant::Grant;
use super::limits::Limits;
use super::origin::{GrantScope, Origin};
use super::sha256::Sha256;
use std::sync::Arc;
use wend_sdk::Fault;

/// A build, as the subject of a grant.
pub struct Grantee {
    plugin_name: Arc<str>,
    scope: GrantScope,
    /// `None` if `scope` is `Full`.
    restriction: Option<Restriction>,
}

struct Restriction {
    reason: String,
    /// The line of `wend.toml` that would remove the restriction.
    digest_line: String,
}

impl Grantee {
    /// `get_sha256` is called only if the build's digest is needed.
    pub fn new<'a>(plugin_name: Arc<str>, origin: &Origin, grant: &Grant, get_sha256: impl Fn() -> &'a Sha256) -> Self {
        let scope = match &grant.digests {
            Some(digests) if digests.contains(get_sha256()) => GrantScope::Full,
            Some(_) => GrantScope::Nothing,
            None => origin.get_grant_scope(&plugin_name),
        };
        let restriction = match scope {
            GrantScope::Full => None,
            GrantScope::Remote | GrantScope::Nothing => Some(Restriction {
                reason: format_restriction_reason(&plugin_name, origin, grant),
                digest_line: format_digest_line(grant, get_sha256()),
            }),
        };
        Self {
            plugin_name,
            scope,
            restriction,
        }
    }

    /// Removes from `grant` the access outside `scope`. `concurrency`, `rate` and limits below `default_limits` remain.
    pub fn restrict_grant(&self, mut grant: Grant, default_limits: Limits) -> Grant {
        if self.scope < GrantScope::Full {
            grant.env.clear();
            grant.folders.clear();
        }
        if self.scope < GrantScope::Remote {
            grant.http.clear();
            grant.operations.clear();
            grant.limits = grant.limits.map(|limits| limits.min(default_limits));
        }
        grant
    }

    /// Returns a warning if part of `grant` does not apply to this build.
    pub fn describe_restriction(&self, grant: &Grant) -> Option<String> {
        let Restriction { reason, digest_line } = self.restriction.as_ref()?;
        let has_local_access = !grant.env.is_empty() || !grant.folders.is_empty();
        if self.scope == GrantScope::Remote && !has_local_access {
            return None;
        }
        let name = &self.plugin_name;
        Some(format!(
            "plugin `{name}` does not receive all of [grants.{name}], because {reason}; to apply the grant, set \
             `{digest_line}` there"
        ))
    }

    /// Returns the fault for a denied `action`, which requires `grant_line` and a scope of at least `required_scope`.
    pub fn create_denial_fault(&self, action: &str, grant_line: &str, required_scope: GrantScope) -> Fault {
        let name = &self.plugin_name;
        let message = match self.restriction.as_ref().filter(|_| self.scope < required_scope) {
            None => format!(
                "plugin `{name}` may not {action}; to allow it, add `{grant_line}` under [grants.{name}] in wend.toml"
            ),
            Some(Restriction { reason, digest_line }) => format!(
                "plugin `{name}` may not {action}, because {reason}; to allow it, add `{digest_line}` under \
                 [grants.{name}] in wend.toml, together with `{grant_line}`"
            ),
        };
        Fault::new("grant.missing", message)
    }
}

fn format_restriction_reason(plugin_name: &str, origin: &Origin, grant: &Grant) -> String {
    if grant.digests.is_some() {
        return "its grant's `digest` does not list this build".into();
    }
    if *origin == Origin::Upload {
        return "an upload receives `env` and `folders` only by `digest`".into();
    }
    let path = origin.as_str();
    format!("the name of its file {path} does not start with `{plugin_name}`")
}

/// Returns the `digest` line that lists `sha256` in addition to the digests in `grant`.
fn format_digest_line(grant: &Grant, sha256: &Sha256) -> String {
    let listed_digests = grant.digests.as_deref().unwrap_or_default();
    if listed_digests.is_empty() {
        return format!("digest = \"{sha256}\"");
    }
    let digests = listed_digests.iter().chain([sha256]);
    let quoted_digests: Vec<_> = digests.map(|digest| format!("\"{digest}\"")).collect();
    format!("digest = [{}]", quoted_digests.join(", "))
}
