//! The memory budget that all request bodies share.

use crate::api::problem::Result;
use crate::responses::Problem;
use axum::http::StatusCode;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The memory that all bodies in flight may use, including their parsed forms.
const BODY_BUDGET_KIB: usize = 512 << 10;

/// Creates a semaphore with one permit for each KiB of the budget.
pub fn create_body_budget() -> Arc<Semaphore> {
    Arc::new(Semaphore::new(BODY_BUDGET_KIB))
}

/// One body's reservation, which is released on drop. A handler drops it before a long wait.
pub struct BodyPermit(OwnedSemaphorePermit);

impl BodyPermit {
    /// Creates a reservation of zero bytes in `budget`.
    pub fn new(budget: &Arc<Semaphore>) -> Result<Self> {
        acquire_permits(budget, 0).map(Self)
    }

    /// Grows the reservation to `total_bytes`. The reservation is capped at the whole budget, so a larger body is
    /// accepted when no other has a reservation.
    pub fn reserve_bytes(&mut self, total_bytes: usize) -> Result<()> {
        let total_kib = (total_bytes >> 10).min(BODY_BUDGET_KIB);
        let additional_kib = total_kib.saturating_sub(self.0.num_permits());
        if additional_kib > 0 {
            let additional = acquire_permits(self.0.semaphore(), additional_kib)?;
            self.0.merge(additional);
        }
        Ok(())
    }
}

fn acquire_permits(budget: &Arc<Semaphore>, permit_count: usize) -> Result<OwnedSemaphorePermit> {
    budget.clone().try_acquire_many_owned(permit_count as u32).map_err(|_| {
        let detail = format!(
            "the memory budget of {} MiB for request bodies is exhausted",
            BODY_BUDGET_KIB >> 10
        );
        Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oversized_reservation_succeeds_only_when_budget_is_unused() {
        let budget = create_body_budget();
        let mut small = BodyPermit::new(&budget).unwrap();
        let mut oversized = BodyPermit::new(&budget).unwrap();
        small.reserve_bytes(1 << 10).unwrap();
        assert!(oversized.reserve_bytes(usize::MAX).is_err());

        drop(small);
        oversized.reserve_bytes(usize::MAX).unwrap();
        assert_eq!(budget.available_permits(), 0);

        drop(oversized);
        assert_eq!(budget.available_permits(), BODY_BUDGET_KIB);
    }
}
