use wend_sdk::{Rate, prelude::*};

/// Items that one callback starts. A timer that is already due starts the next batch, so other work can interleave.
const MAX_STARTS_PER_CALL: u64 = 1000;

/// A start that is at most this late keeps the schedule. A later one resets it, so that a pause causes no burst.
const MAX_TIMER_LATENCY: Duration = Duration::from_millis(10);

/// Runs steps for each item of a list. The result is the list of their results, in item order.
#[activity(shape = "loop", never_repeats, icon = "∀", colour = "#7c3aed")]
pub struct ForEach {
    /// The list of items.
    r#in: Expr<Vec<Json>>,
    /// The steps for one item, with the item and its zero-based `index` in scope. The variables that they assign are
    /// local.
    #[property(sees = ["$item", "index"], scope, iterates = "in", nonempty_unless = "until")]
    r#do: Steps,
    /// The name that the item is bound to.
    #[property(default = "item", literal)]
    item: Expr<String>,
    /// The maximum number of items that run concurrently, or `unlimited`.
    #[property(default = 1)]
    concurrency: Expr<Concurrency>,
    /// The maximum rate of item starts, such as `5/s`, `100/15m` or `1/h`. Starts are evenly spaced.
    rate: Option<Expr<Rate>>,
    /// Evaluated after each item, with the item, its `index` and its `result` in scope. Once it is true, no further
    /// item starts.
    #[property(sees = ["$item", "index", "result"])]
    until: Option<Expr<bool>>,
    /// With `collect`, an item's fault does not stop the others, and each result is `{ok, value, fault}`.
    #[property(default = "fail")]
    on_fault: Expr<OnFault>,
}

#[data]
#[serde(untagged, expecting = "expected a number from 1 up, or `unlimited`")]
#[schemars(extend("examples" = [10, "unlimited"]))]
enum Concurrency {
    Limited(std::num::NonZeroU64),
    Unlimited(Unlimited),
}

#[data]
#[serde(rename_all = "lowercase")]
enum Unlimited {
    Unlimited,
}

#[data]
#[serde(rename_all = "lowercase")]
#[derive(PartialEq)]
enum OnFault {
    Fail,
    Collect,
}

/// One item's result with `on-fault: collect`.
#[data]
struct CollectedResult {
    ok: bool,
    value: Value,
    fault: Option<Fault>,
}

/// The size is independent of the list's length, because the host stores both `items` and `results`.
#[data]
pub struct State {
    items: Value,
    results: Value,
    #[serde(rename = "name")]
    item_name: String,
    /// The items in `next_index..end_index` have not started.
    #[serde(rename = "next")]
    next_index: u64,
    #[serde(rename = "end")]
    end_index: u64,
    #[serde(rename = "running")]
    running_count: u64,
    #[serde(rename = "most")]
    max_running: u64,
    #[serde(rename = "collect")]
    collects_faults: bool,
    /// The minimum time between two starts.
    #[serde(rename = "gap")]
    start_interval: Duration,
    #[serde(rename = "not_before")]
    next_start_time: Timestamp,
    timer: Option<Ticket>,
}

impl State {
    fn bind_item(&self, cx: &mut Context, index: u64) -> Result<()> {
        let item = cx.item(&self.items, index)?;
        cx.bind(self.item_name.clone(), item);
        cx.bind("index", index);
        Ok(())
    }

    fn has_unstarted_items(&self) -> bool {
        self.next_index < self.end_index
    }
}

impl ForEach {
    /// Starts items up to the concurrency limit. Sets a timer if the rate limit or the batch size delays the next item.
    fn start_items(&self, cx: &mut Context, mut state: State) -> Result<Status<State>> {
        let now = cx.now();
        let first_index = state.next_index;
        while state.has_unstarted_items() && state.running_count < state.max_running && state.timer.is_none() {
            let is_rate_limited = state.start_interval > Duration::ZERO && now < state.next_start_time;
            let is_batch_full = state.next_index - first_index == MAX_STARTS_PER_CALL;
            if is_rate_limited || is_batch_full {
                state.timer = Some(cx.sleep_until(state.next_start_time)?);
                break;
            }
            state.bind_item(cx, state.next_index)?;
            self.r#do.start(cx, state.next_index)?;
            state.next_index += 1;
            state.running_count += 1;
            let is_on_schedule = now - state.next_start_time <= MAX_TIMER_LATENCY;
            let scheduled_time = if is_on_schedule { state.next_start_time } else { now };
            state.next_start_time = scheduled_time + state.start_interval;
        }
        if state.running_count == 0 && !state.has_unstarted_items() {
            return Ok(Status::Done(state.results));
        }
        cx.note(&format!(
            "{} of {} done",
            state.next_index - state.running_count,
            state.end_index
        ));
        Ok(Status::Waiting(state))
    }
}

impl Activity for ForEach {
    type State = State;

    fn execute(&self, cx: &mut Context) -> Result<Status<State>> {
        let items = self.r#in.value(cx)?;
        let item_count = cx
            .length(&items)
            .map_err(|_| Fault::new("value.type", "`in` must be a list"))?;
        let state = State {
            items,
            results: cx.new_list()?,
            item_name: self.item.get(cx)?,
            next_index: 0,
            end_index: item_count,
            running_count: 0,
            max_running: match self.concurrency.get(cx)? {
                Concurrency::Limited(limit) => limit.get(),
                Concurrency::Unlimited(_) => u64::MAX,
            },
            collects_faults: self.on_fault.get(cx)? == OnFault::Collect,
            start_interval: cx.optional(&self.rate)?.map_or(Duration::ZERO, Rate::to_interval),
            next_start_time: cx.now(),
            timer: None,
        };
        self.start_items(cx, state)
    }

    fn fault(&self, _: &mut Context, state: &mut State, _: Ticket, _: &Fault) -> Verdict {
        if state.collects_faults {
            Verdict::Handle
        } else {
            Verdict::Pass
        }
    }

    fn resume(&self, cx: &mut Context, mut state: State, event: Event) -> Result<Status<State>> {
        let Event::Child(child) = event else {
            return self.start_items(cx, State { timer: None, ..state });
        };
        let index = child.occurrence;
        let result = match child.outcome {
            Outcome::Completed(value) if !state.collects_faults => value,
            Outcome::Completed(value) => cx.value(&CollectedResult {
                ok: true,
                value,
                fault: None,
            })?,
            Outcome::Faulted(fault) => cx.value(&CollectedResult {
                ok: false,
                value: Value::null(),
                fault: Some(fault),
            })?,
            Outcome::Cancelled => return Ok(Status::Cancelled),
        };
        state.running_count -= 1;
        cx.put(&state.results, index, result.clone())?;
        if state.has_unstarted_items()
            && let Some(until) = &self.until
        {
            state.bind_item(cx, index)?;
            cx.bind("result", result);
            if until.get(cx)? {
                state.end_index = state.next_index;
            }
        }
        self.start_items(cx, state)
    }

    fn validate(properties: &Json) -> Vec<Problem> {
        let name = properties["item"].as_str().unwrap_or_default();
        let mut problems = Vec::new();
        if ["index", "result"].contains(&name) {
            problems.push(Problem::new(
                "item",
                format!("`{name}` is a reserved local, so it cannot be the value of `item`"),
            ));
        }
        problems
    }
}
