//! A task performs side effects. It runs at least once, so it must be idempotent. An argument of
//! type `&Attempt` provides a key that is identical for every attempt.

use wend_sdk::prelude::*;

/// Returns a greeting for `name`.
#[task(name = "NAME")]
fn format_greeting(
    /// The name to greet.
    name: String,
    /// The text before the name.
    #[property(default = "Hello")]
    greeting: String,
) -> Result<String> {
    if name.is_empty() {
        return Err(Fault::permanent("NAME.nobody", "`name` is empty"));
    }
    Ok(format!("{greeting}, {name}!"))
}

// Capabilities follow a semicolon: `plugin!(format_greeting; http = ["api.example.com"])`.
plugin!(format_greeting);

#[cfg(test)]
mod tests {
    use super::*;
    use wend_sdk::testing::Step;

    fn create_step(properties: Json) -> Step {
        Step::new(plugin(), "NAME", properties)
    }

    #[test]
    fn greeting_includes_name() {
        let report = create_step(json!({"name": "world"})).run();
        assert_eq!(report.result(), "Hello, world!");
    }

    #[test]
    fn empty_name_faults() {
        let report = create_step(json!({"name": ""})).run();
        assert_eq!(report.fault().code, "NAME.nobody");
    }
}
