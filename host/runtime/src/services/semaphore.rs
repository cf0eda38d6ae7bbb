//! Durable FIFO semaphores, which implement the `concurrency` of workflows and the `overlap` of schedules and triggers.
//! A permit is acquired and released in the same commit as the instance's own change, so it cannot leak.
//!
//! A permit has an owner, and is shared by those of the owner's awaited callees that are under the same limit. It is
//! released when the last of them has released it.

use super::v1::MembershipV1;
use crate::model::{Error, OutboxMessage, Result, SemaphoreKind, SemaphoreRef, hash_parts};
use crate::storage::{LockKey, ReadRows, StoreKey, Transaction, decode_key_name};
use serde::{Deserialize, Serialize};
use wend_engine::{Definition, codec};
use wend_store::Scan;

/// The number of memberships that [`find_permit_holder`] reads, in successively larger scans.
const HOLDER_SCAN_LIMITS: [usize; 2] = [8, 1_024];

type SemaphoreId = [u8; 16];

#[derive(Default, Serialize, Deserialize)]
pub struct SemaphoreState {
    permit_count: u32,
    /// Whether a deployment has set `permit_count`, which then overrides the limits of earlier versions. Such a row is
    /// kept while the semaphore has no members.
    is_set_by_deployment: bool,
    pub granted_count: u32,
    pub queued_count: u64,
    /// A lower bound of the occupied queue positions.
    front: u64,
    /// The position of the next queued request.
    back: u64,
}

/// One granted or requested permit, and the instances that use it.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    /// `None` once the permit has been granted.
    pub queue_position: Option<u64>,
    pub includes_owner: bool,
    pub sharer_count: u64,
}

/// The semaphore that enforces the `concurrency` of `definition`, if it has one.
pub fn get_workflow_semaphore(definition: &Definition) -> Option<SemaphoreRef> {
    definition.concurrency.map(|_| build_workflow_semaphore(definition))
}

fn build_workflow_semaphore(definition: &Definition) -> SemaphoreRef {
    // The id is a hash of the label, so the label's format must not change.
    let label = format!("workflow {}", definition.name);
    SemaphoreRef {
        id: hash_parts(&[&label]),
        permit_count: definition.concurrency.unwrap_or(u32::MAX),
        label,
        kind: SemaphoreKind::Workflow,
        owner: None,
    }
}

/// Locks `semaphore` for the rest of `transaction`, and reads its state.
pub(super) fn lock_semaphore_state(semaphore: &SemaphoreRef, transaction: &mut Transaction) -> Result<SemaphoreState> {
    transaction.acquire_exclusive_lock(LockKey::Semaphore(semaphore.id))?;
    Ok(transaction
        .read_record(StoreKey::Semaphore(semaphore.id))?
        .unwrap_or_default())
}

fn build_member_key(semaphore: SemaphoreId, owner: &str) -> StoreKey<'_> {
    StoreKey::SemaphoreMember { semaphore, owner }
}

fn build_queue_key(semaphore: SemaphoreId, position: u64) -> StoreKey<'static> {
    StoreKey::SemaphoreQueueEntry { semaphore, position }
}

fn build_member_scan(semaphore: SemaphoreId) -> Scan {
    build_member_key(semaphore, "").to_prefix_scan()
}

/// Lists the owners of the granted and requested permits, sorted by id.
pub(super) fn list_permit_owners(semaphore: &SemaphoreRef, rows: &impl ReadRows) -> Result<Vec<String>> {
    let mut owners = Vec::new();
    for (key, _) in rows.scan_rows(&build_member_scan(semaphore.id))? {
        owners.push(decode_key_name(&key)?.to_owned());
    }
    Ok(owners)
}

/// The oldest owner of a granted permit. It relies on ids that sort by time, as those of schedules and triggers do.
pub fn find_permit_holder(semaphore: &SemaphoreRef, rows: &impl ReadRows) -> Result<Option<String>> {
    for limit in HOLDER_SCAN_LIMITS {
        for (key, row) in rows.scan_rows(&build_member_scan(semaphore.id).limit(limit))? {
            let membership: Membership = codec::decode_record(&row)?;
            if membership.queue_position.is_none() {
                return Ok(Some(decode_key_name(&key)?.into()));
            }
        }
    }
    Ok(None)
}

/// Requests a permit for the instance `id`, and returns whether it was granted immediately. Otherwise the instance
/// later receives [`OutboxMessage::PermitGranted`].
pub fn acquire_permit(semaphore: &SemaphoreRef, transaction: &mut Transaction, id: &str) -> Result<bool> {
    transaction.acquire_exclusive_lock(LockKey::Semaphore(semaphore.id))?;
    let owner = semaphore.owner.as_deref().unwrap_or(id);
    let member_key = build_member_key(semaphore.id, owner);
    let mut membership = match transaction.read_record(member_key)? {
        Some(membership) => membership,
        None => request_permit(semaphore, transaction, owner)?,
    };
    let sharer_key = StoreKey::for_semaphore_sharer(semaphore.id, owner, id);
    if owner == id {
        membership.includes_owner = true;
    } else if !transaction.has_row(sharer_key)? {
        transaction.put_marker(sharer_key);
        membership.sharer_count += 1;
    }
    transaction.put_record(member_key, &membership);
    Ok(membership.queue_position.is_none())
}

/// Grants or queues a permit for `owner`, and returns a membership that no instance uses yet.
fn request_permit(semaphore: &SemaphoreRef, transaction: &mut Transaction, owner: &str) -> Result<Membership> {
    let mut state = lock_semaphore_state(semaphore, transaction)?;
    if !state.is_set_by_deployment {
        state.permit_count = semaphore.permit_count;
    }
    grant_queued_permits(transaction, semaphore.id, &mut state)?;
    let mut membership = Membership {
        queue_position: None,
        includes_owner: false,
        sharer_count: 0,
    };
    if state.granted_count < state.permit_count {
        state.granted_count += 1;
    } else {
        transaction.put_record(build_queue_key(semaphore.id, state.back), owner);
        membership.queue_position = Some(state.back);
        state.queued_count += 1;
        state.back += 1;
    }
    save_state(transaction, semaphore.id, &state);
    Ok(membership)
}

/// Removes the instance `id` from `semaphore`, and releases its permit unless another instance still shares it.
pub fn release_permit(semaphore: &SemaphoreRef, transaction: &mut Transaction, id: &str) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::Semaphore(semaphore.id))?;
    let owner = semaphore.owner.as_deref().unwrap_or(id);
    let member_key = build_member_key(semaphore.id, owner);
    let Some(mut membership) = transaction.read_record::<Membership>(member_key)? else {
        return Ok(());
    };
    let sharer_key = StoreKey::for_semaphore_sharer(semaphore.id, owner, id);
    if owner == id {
        membership.includes_owner = false;
    } else if transaction.has_row(sharer_key)? {
        transaction.delete_row(sharer_key);
        membership.sharer_count = membership.sharer_count.saturating_sub(1);
    }
    if membership.includes_owner || membership.sharer_count > 0 {
        transaction.put_record(member_key, &membership);
        return Ok(());
    }

    transaction.delete_row(member_key);
    let mut state = lock_semaphore_state(semaphore, transaction)?;
    match membership.queue_position {
        None => state.granted_count = state.granted_count.saturating_sub(1),
        Some(position) => {
            transaction.delete_row(build_queue_key(semaphore.id, position));
            state.queued_count = state.queued_count.saturating_sub(1);
        }
    }
    grant_queued_permits(transaction, semaphore.id, &mut state)?;
    save_state(transaction, semaphore.id, &state);
    Ok(())
}

/// Applies the `concurrency` of `definition`, or its absence, to the workflow's existing instances too.
pub fn set_concurrency_limit(transaction: &mut Transaction, definition: &Definition) -> Result<()> {
    let semaphore = build_workflow_semaphore(definition);
    let mut state = lock_semaphore_state(&semaphore, transaction)?;
    let is_unused = state.permit_count == 0 && definition.concurrency.is_none();
    let is_unchanged = state.is_set_by_deployment && state.permit_count == semaphore.permit_count;
    if is_unused || is_unchanged {
        return Ok(());
    }
    state.permit_count = semaphore.permit_count;
    state.is_set_by_deployment = true;
    grant_queued_permits(transaction, semaphore.id, &mut state)?;
    save_state(transaction, semaphore.id, &state);
    Ok(())
}

/// Grants the free permits to the requests at the front of the queue.
fn grant_queued_permits(
    transaction: &mut Transaction,
    semaphore: SemaphoreId,
    state: &mut SemaphoreState,
) -> Result<()> {
    while state.granted_count < state.permit_count && state.queued_count > 0 && state.front < state.back {
        let queue_key = build_queue_key(semaphore, state.front);
        if let Some(owner) = transaction.read_record::<String>(queue_key)? {
            transaction.delete_row(queue_key);
            grant_permit(transaction, semaphore, &owner)?;
            state.granted_count += 1;
            state.queued_count -= 1;
        }
        state.front += 1;
    }
    Ok(())
}

/// Marks the membership of `owner` as granted, and notifies every instance that uses it.
fn grant_permit(transaction: &mut Transaction, semaphore: SemaphoreId, owner: &str) -> Result<()> {
    let member_key = build_member_key(semaphore, owner);
    let Some(mut membership) = transaction.read_record::<Membership>(member_key)? else {
        return Err(Error::from_corruption(format!(
            "the queued permit of `{owner}` has no membership"
        )));
    };
    membership.queue_position = None;
    transaction.put_record(member_key, &membership);
    if membership.includes_owner {
        transaction.enqueue_message(owner.into(), OutboxMessage::PermitGranted(semaphore));
    }
    if membership.sharer_count > 0 {
        let sharer_scan = StoreKey::for_semaphore_sharer(semaphore, owner, "").to_prefix_scan();
        for (key, _) in transaction.scan_rows(&sharer_scan)? {
            let sharer = decode_key_name(&key)?;
            transaction.enqueue_message(sharer.into(), OutboxMessage::PermitGranted(semaphore));
        }
    }
    Ok(())
}

fn save_state(transaction: &mut Transaction, semaphore: SemaphoreId, state: &SemaphoreState) {
    let has_members = state.granted_count > 0 || state.queued_count > 0;
    if has_members || state.is_set_by_deployment {
        transaction.put_record(StoreKey::Semaphore(semaphore), state);
    } else {
        transaction.delete_row(StoreKey::Semaphore(semaphore));
    }
}

wend_engine::record!(SemaphoreState);
wend_engine::record!(Membership, version = 2, 1 => MembershipV1);
