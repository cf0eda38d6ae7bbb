//! Compares the two runners.

use super::case::Case;
use super::observation::{Observation, StepStatus};
use super::{host_runner, kit_runner};
use wend_sdk::Json;

impl Case {
    /// Runs the case in the kit and in a host, and returns the observation that both produce.
    #[track_caller]
    pub fn assert_conformance(self) -> Observation {
        let in_kit = kit_runner::run_case(&self);
        let in_host = host_runner::run_case(&self);
        assert_eq!(in_kit, in_host, "the kit (left) differs from the host (right)");
        in_host
    }

    #[track_caller]
    pub fn assert_result(self, expected_result: impl Into<Json>) -> Observation {
        let observation = self.assert_conformance();
        assert_eq!(
            observation.status,
            StepStatus::Completed(expected_result.into()),
            "{observation:#?}"
        );
        observation
    }

    #[track_caller]
    pub fn assert_fault(self, expected_code: &str) -> Observation {
        let observation = self.assert_conformance();
        let has_code = matches!(&observation.status, StepStatus::Faulted { code, .. } if code == expected_code);
        assert!(has_code, "expected the fault {expected_code}: {observation:#?}");
        observation
    }

    #[track_caller]
    pub fn assert_step_cancelled(self) -> Observation {
        let observation = self.assert_conformance();
        assert_eq!(observation.status, StepStatus::Cancelled, "{observation:#?}");
        observation
    }
}
