//! The cursors over the two kinds of index that wake instances: timers, and the instances that were running when their
//! last host stopped. Both are read a page at a time, and the next page only when the last has been admitted.

use super::action::{TimerJob, TimerJobKind};
use crate::model::{Error, Result, Status};
use crate::storage::{KeyKind, KeyRange, StoreKey, TimerTarget, decode_key_name, report_malformed_key};
use std::collections::VecDeque;
use std::sync::Arc;
use wend_sdk::Timestamp;
use wend_store::{Row, Scan};

pub const ROWS_PER_WAKE_PAGE: usize = 64;

/// A reason to run something without an input.
pub enum Wake {
    /// The instance with this id has work in progress according to the store.
    Recovery(Arc<str>),
    Timer {
        id: Arc<str>,
        deadline: Timestamp,
    },
    Job(TimerJob),
}

/// The ranges to read next. Each is `None` if its index needs no read.
pub struct WakeScans {
    pub recovery: Option<Scan>,
    pub timers: Option<Scan>,
}

/// The rows of each of the [`WakeScans`].
pub struct WakePages {
    pub recovery: Option<Vec<Row>>,
    pub timers: Option<Vec<Row>>,
}

/// Why there is nothing to read now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WakeWait {
    /// The wakes of the last page have not all been admitted.
    Backlog,
    /// Too many instances are in memory, so the next wake needs a call of `grant_throttle_credit`.
    Throttle,
    /// Nothing is due before this deadline, if there is one.
    Deadline(Option<Timestamp>),
}

#[derive(Clone, Copy, PartialEq)]
enum NextTimer {
    /// The index must be read, or is being read.
    Unknown,
    Known(Option<Timestamp>),
}

pub struct WakeSources {
    pub queue: VecDeque<Wake>,
    /// The unread parts of the recovery indexes.
    recovery_scans: VecDeque<Scan>,
    restarts_recovery: bool,
    /// The timers that have not fired.
    timer_scan: Scan,
    next_timer: NextTimer,
    /// The earliest deadline that has been set before `next_timer`. The timer scan restarts there.
    rewind_to: Option<Timestamp>,
    is_poll_requested: bool,
    is_throttle_reported: bool,
}

impl WakeSources {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            recovery_scans: VecDeque::new(),
            restarts_recovery: false,
            timer_scan: KeyKind::Timer.to_scan().limit(ROWS_PER_WAKE_PAGE),
            next_timer: NextTimer::Unknown,
            rewind_to: None,
            is_poll_requested: false,
            is_throttle_reported: false,
        }
    }

    /// Records that the first queued wake is throttled. A driver that waits for the backlog must poll again.
    pub fn report_throttle(&mut self) {
        self.is_poll_requested |= !self.is_throttle_reported;
        self.is_throttle_reported = true;
    }

    /// Records that a wake has left the queue. The next page can be read once the queue is empty.
    pub fn report_admission(&mut self) {
        self.is_throttle_reported = false;
        self.is_poll_requested |= self.queue.is_empty();
    }

    pub fn take_poll_request(&mut self) -> bool {
        std::mem::take(&mut self.is_poll_requested)
    }

    /// Makes the next poll read both indexes from their start.
    pub fn restart_scans(&mut self) {
        self.restarts_recovery = true;
        self.notify_deadline(Timestamp(i64::MIN));
    }

    /// Records that a durable timer has `deadline`.
    pub fn notify_deadline(&mut self, deadline: Timestamp) {
        if matches!(self.next_timer, NextTimer::Known(Some(next)) if next < deadline) {
            return;
        }
        self.rewind_to = Some(self.rewind_to.map_or(deadline, |earliest| earliest.min(deadline)));
        self.is_poll_requested = true;
    }

    pub fn plan_scans(&mut self, now: Timestamp) -> Result<WakeScans, WakeWait> {
        if std::mem::take(&mut self.restarts_recovery) {
            let ranges = [
                KeyRange::Status(Status::Running),
                KeyRange::Kind(KeyKind::RunningFaulted),
            ];
            self.recovery_scans = ranges.map(|range| range.to_scan().limit(ROWS_PER_WAKE_PAGE)).into();
        }
        if let Some(deadline) = self.rewind_to.take() {
            let first_key = KeyRange::TimersAt(deadline).to_prefix();
            if first_key < self.timer_scan.from {
                self.timer_scan.from = first_key;
            }
            self.next_timer = NextTimer::Unknown;
        }
        if matches!(self.next_timer, NextTimer::Known(Some(deadline)) if deadline <= now) {
            self.next_timer = NextTimer::Unknown;
        }
        let recovery = self.recovery_scans.front().cloned();
        match self.next_timer {
            NextTimer::Unknown => Ok(WakeScans {
                recovery,
                timers: Some(self.timer_scan.clone()),
            }),
            NextTimer::Known(_) if recovery.is_some() => Ok(WakeScans { recovery, timers: None }),
            NextTimer::Known(deadline) => Err(WakeWait::Deadline(deadline)),
        }
    }

    /// Advances the recovery scan past `rows`, and returns their instance ids.
    pub fn read_recovery_page(&mut self, rows: &[Row]) -> Vec<Arc<str>> {
        if let Some(scan) = self.recovery_scans.pop_front()
            && let Some((last_key, _)) = rows.get(ROWS_PER_WAKE_PAGE - 1)
        {
            self.recovery_scans.push_front(scan.after(last_key));
        }
        let decode_id = |(key, _): &Row| decode_key_name(key).inspect_err(log_skipped_row).ok().map(Arc::from);
        rows.iter().filter_map(decode_id).collect()
    }

    /// Advances the timer scan past the timers in `rows` that are due at `now`, and returns those that `is_local`.
    pub fn read_timer_page(
        &mut self,
        rows: &[Row],
        now: Timestamp,
        is_local: impl Fn(TimerTarget) -> bool,
    ) -> Vec<Wake> {
        let mut wakes = Vec::new();
        let mut next_deadline = None;
        let mut last_passed_key = None;
        for (key, _) in rows {
            match StoreKey::decode(key) {
                Ok(StoreKey::Timer(deadline, target)) if deadline > now => {
                    // Another host's timer is a reason to poll again only if the page has no later, local one.
                    next_deadline = Some(deadline);
                    if is_local(target) {
                        break;
                    }
                }
                Ok(StoreKey::Timer(deadline, target)) => {
                    last_passed_key = Some(key);
                    if is_local(target) {
                        wakes.push(create_timer_wake(deadline, target));
                    }
                }
                _ if next_deadline.is_some() => {}
                _ => {
                    last_passed_key = Some(key);
                    log_skipped_row(&report_malformed_key(key));
                }
            }
        }
        if let Some(key) = last_passed_key {
            self.timer_scan = self.timer_scan.clone().after(key);
        }
        let may_have_more_due = next_deadline.is_none() && rows.len() == ROWS_PER_WAKE_PAGE;
        if !may_have_more_due {
            self.next_timer = NextTimer::Known(next_deadline);
        }
        wakes
    }
}

fn create_timer_wake(deadline: Timestamp, target: TimerTarget) -> Wake {
    let kind = match target {
        TimerTarget::Instance(id) => {
            return Wake::Timer {
                id: id.into(),
                deadline,
            };
        }
        TimerTarget::Schedule(name) => TimerJobKind::FireSchedule(name.into()),
        TimerTarget::Backlog(workflow) => TimerJobKind::ReleaseBacklog(workflow.into()),
        TimerTarget::ExpireEventId(id) => TimerJobKind::ExpireEventId(id),
    };
    Wake::Job(TimerJob { deadline, kind })
}

/// One malformed index entry must not stop the other instances.
fn log_skipped_row(error: &Error) {
    tracing::error!("an index entry is skipped: {error}");
}
