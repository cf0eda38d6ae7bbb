//! The dimensions of wasmtime's instance pool, and the permits that keep its use within them.
//!
//! Every instance owns a permit. The slots are divided into three partitions, so that no holder of a permit ever waits
//! for another one in the same partition, which rules out a deadlock:
//!
//! | Partition | Held for | When it is exhausted |
//! |---|---|---|
//! | Task | One task | The task waits asynchronously, in FIFO order. |
//! | Retained | All calls of a turn or a compilation, which can hold several | The caller uses the next partition. |
//! | Single-call | One synchronous call, which cannot block or call another guest | The thread blocks. |

use crate::policy::Limits;
use parking_lot::{Condvar, Mutex};
use std::sync::atomic::{AtomicU32, Ordering};
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::Component;
use wasmtime::{Enabled, PoolingAllocationConfig};

pub const TASK_SLOT_COUNT: usize = 512;
/// Enough for the four guests that a turn retains, each of the maximum size.
const RETAINED_SLOTS_PER_THREAD: u32 = 4 * MAX_SLOTS_PER_GUEST;
/// A slot is one linear memory, one stack and this many tables.
const TABLES_PER_SLOT: u32 = 4;
const MAX_SLOTS_PER_GUEST: u32 = 4;
const MAX_CORE_INSTANCES_PER_GUEST: u32 = 256;
/// A permit guarantees a free slot, but wasmtime probes its shards one at a time, and can miss a slot that other
/// threads allocate and free meanwhile. Such an allocation is repeated immediately, up to this many attempts in total.
const MAX_ALLOCATION_ATTEMPTS: u32 = 16;

pub struct GuestPool {
    total_slot_count: u32,
    task_slots: Semaphore,
    free_retained_slots: AtomicU32,
    /// Each of these permits stands for `MAX_SLOTS_PER_GUEST` slots.
    free_single_call_permits: Mutex<u32>,
    single_call_permit_released: Condvar,
}

/// The slots of one instance that serves synchronous calls. They are released on drop, which must follow the store's.
pub struct CallPermit<'a> {
    pool: &'a GuestPool,
    partition: Partition,
}

enum Partition {
    Retained { slot_count: u32 },
    SingleCall,
}

impl GuestPool {
    /// Sizes the pool for `thread_count` concurrent turns.
    pub fn new(thread_count: u32) -> Self {
        let retained_slot_count = thread_count * RETAINED_SLOTS_PER_THREAD;
        let single_call_slot_count = thread_count * MAX_SLOTS_PER_GUEST;
        Self {
            total_slot_count: TASK_SLOT_COUNT as u32 + retained_slot_count + single_call_slot_count,
            task_slots: Semaphore::new(TASK_SLOT_COUNT),
            free_retained_slots: AtomicU32::new(retained_slot_count),
            free_single_call_permits: Mutex::new(thread_count),
            single_call_permit_released: Condvar::new(),
        }
    }

    pub fn create_allocation_config(&self) -> PoolingAllocationConfig {
        let slot_count = self.total_slot_count;
        let mut config = PoolingAllocationConfig::new();
        config
            .total_component_instances(slot_count)
            .total_stacks(slot_count)
            .total_memories(slot_count)
            .total_tables(slot_count * TABLES_PER_SLOT)
            .total_core_instances(slot_count * MAX_CORE_INSTANCES_PER_GUEST)
            .max_memories_per_component(MAX_SLOTS_PER_GUEST)
            .max_tables_per_component(MAX_SLOTS_PER_GUEST * TABLES_PER_SLOT)
            .max_core_instances_per_component(MAX_CORE_INSTANCES_PER_GUEST)
            .table_elements(Limits::MAX_TABLE_ELEMENTS)
            .max_unused_warm_slots(32)
            .linear_memory_keep_resident(2 << 20)
            .table_keep_resident(64 << 10)
            .pagemap_scan(Enabled::Auto);
        config
    }

    /// Waits until `slot_count` task slots are free.
    pub async fn acquire_task_permit(&self, slot_count: u32) -> SemaphorePermit<'_> {
        let permit = self.task_slots.acquire_many(slot_count).await;
        permit.expect("the task semaphore is never closed")
    }

    /// Returns a permit that may be held between calls, or `None` if fewer than `slot_count` such slots are free.
    pub fn try_acquire_retained_permit(&self, slot_count: u32) -> Option<CallPermit<'_>> {
        self.free_retained_slots
            .try_update(Ordering::Acquire, Ordering::Relaxed, |free_count| {
                free_count.checked_sub(slot_count)
            })
            .ok()?;
        Some(CallPermit {
            pool: self,
            partition: Partition::Retained { slot_count },
        })
    }

    /// Blocks until a permit for a guest of any size is free. The caller must drop it after one call.
    pub fn acquire_single_call_permit(&self) -> CallPermit<'_> {
        let mut free_count = self.free_single_call_permits.lock();
        while *free_count == 0 {
            self.single_call_permit_released.wait(&mut free_count);
        }
        *free_count -= 1;
        CallPermit {
            pool: self,
            partition: Partition::SingleCall,
        }
    }
}

impl Drop for CallPermit<'_> {
    fn drop(&mut self) {
        match self.partition {
            Partition::Retained { slot_count } => {
                self.pool.free_retained_slots.fetch_add(slot_count, Ordering::Release);
            }
            Partition::SingleCall => {
                *self.pool.free_single_call_permits.lock() += 1;
                self.pool.single_call_permit_released.notify_one();
            }
        }
    }
}

/// Returns the number of slots that one instance of `component` occupies.
pub fn count_required_slots(component: &Component) -> u32 {
    let Some(resources) = component.resources_required() else {
        return 1;
    };
    let table_slot_count = resources.num_tables.div_ceil(TABLES_PER_SLOT);
    resources.num_memories.max(table_slot_count).max(1)
}

/// Whether attempt number `attempt`, counted from 1, failed only because wasmtime missed a free slot.
pub fn is_retryable_allocation_error(error: &wasmtime::Error, attempt: u32) -> bool {
    attempt < MAX_ALLOCATION_ATTEMPTS && error.is::<wasmtime::PoolConcurrencyLimitError>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;
    use std::pin::pin;

    #[test]
    fn retained_permits_are_limited_by_slot_count_and_released_on_drop() {
        let pool = GuestPool::new(1);
        let large_permit = pool.try_acquire_retained_permit(RETAINED_SLOTS_PER_THREAD - 1).unwrap();
        assert!(pool.try_acquire_retained_permit(2).is_none());
        let _last_permit = pool.try_acquire_retained_permit(1).unwrap();
        assert!(pool.try_acquire_retained_permit(1).is_none());
        drop(large_permit);
        assert!(pool.try_acquire_retained_permit(RETAINED_SLOTS_PER_THREAD).is_none());
        assert!(
            pool.try_acquire_retained_permit(RETAINED_SLOTS_PER_THREAD - 1)
                .is_some()
        );
    }

    #[test]
    fn single_call_permits_bound_concurrency_and_wake_every_waiter() {
        const PERMIT_COUNT: u32 = 2;
        let pool = GuestPool::new(PERMIT_COUNT);
        let _retained_permit = pool
            .try_acquire_retained_permit(PERMIT_COUNT * RETAINED_SLOTS_PER_THREAD)
            .unwrap();
        let holder_count = AtomicU32::new(0);
        let run_calls = || {
            for _ in 0..50 {
                let _permit = pool.acquire_single_call_permit();
                let other_holder_count = holder_count.fetch_add(1, Ordering::SeqCst);
                assert!(other_holder_count < PERMIT_COUNT);
                std::thread::yield_now();
                holder_count.fetch_sub(1, Ordering::SeqCst);
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(run_calls);
            }
        });
        assert_eq!(*pool.free_single_call_permits.lock(), PERMIT_COUNT);
    }

    #[test]
    fn task_waits_for_a_release_and_does_not_block_calls() {
        let pool = GuestPool::new(1);
        let all_task_slots = pool.acquire_task_permit(TASK_SLOT_COUNT as u32).now_or_never().unwrap();
        let mut waiting_task = pin!(pool.acquire_task_permit(1));
        assert!(waiting_task.as_mut().now_or_never().is_none());
        assert!(pool.try_acquire_retained_permit(MAX_SLOTS_PER_GUEST).is_some());
        drop(all_task_slots);
        assert!(waiting_task.now_or_never().is_some());
    }
}
