//! The cost of compiling and running a workflow at a size and at a tenth of that size. The expected ratio is 10.

use crate::harness::InstanceHarness;
use crate::measurement::{format_comparison, measure_cpu_seconds, measure_minimums};
use anyhow::Result;
use serde::de::IgnoredAny;
use wend_host::Json;

/// Takes a size, and returns the YAML of a workflow's steps.
type GenerateSteps = fn(u64) -> String;

pub fn measure_workflow(size: u64, generate_steps: GenerateSteps) -> Result<Json> {
    let sizes = [size / 10, size];
    let seconds = measure_minimums(|size_index| {
        let keys = format!("vars: {{n: 0}}, do: {}", generate_steps(sizes[size_index]));
        measure_cpu_seconds(|| {
            let instance = InstanceHarness::start_instance(&keys)?.run_instance_until_idle()?;
            Ok(instance.output_as::<IgnoredAny>()?)
        })
    })?;
    Ok(format_comparison(
        sizes,
        "milliseconds",
        seconds.map(|seconds| seconds * 1e3),
    ))
}

/// Joins `count` copies of `template` with commas, and replaces `#` in each copy with its index.
fn repeat_template(count: u64, template: &str) -> String {
    let copies = (0..count).map(|index| template.replace('#', &index.to_string()));
    copies.collect::<Vec<_>>().join(", ")
}

fn wrap_in_for_each(item_count: u64, options: &str, steps: &str) -> String {
    format!("{{for-each: {{in: '${{range({item_count})}}', do: {steps}, {options}}}}}")
}

fn wrap_in_while(iteration_count: u64, steps: &str) -> String {
    format!("{{while: {{test: '${{n < {iteration_count}}}', do: [{steps}, {{set: {{n: '${{n + 1}}'}}}}]}}}}")
}

/// Catches the faults `stop` and `timeout` from `steps`.
fn wrap_in_try(steps: &str) -> String {
    format!("{{try: {{do: {steps}, catch: [{{code: stop, do: []}}, {{code: timeout, do: []}}]}}}}")
}

/// Executes `steps` in a saga that then faults, so that each step is undone.
fn wrap_in_failing_saga(steps: &str) -> String {
    wrap_in_try(&format!("{{saga: [{steps}, {{throw: stop}}]}}"))
}

/// Nests `innermost_step` in `size / 100` pairs of `prefix` and `suffix`, because the nesting limit is low. The result
/// is repeated 200 times, so that it runs long enough to measure.
fn nest_steps(size: u64, prefix: &str, innermost_step: &str, suffix: &str) -> String {
    let depth = size.div_ceil(100) as usize;
    let nested_steps = format!("{}{innermost_step}{}", prefix.repeat(depth), suffix.repeat(depth));
    wrap_in_while(200, &wrap_in_try(&nested_steps))
}

const UNDOABLE_STEP: &str = "{work: 1, as: done, undo: {work: '${done}'}}";
const UNLIMITED_CONCURRENCY: &str = "concurrency: unlimited";

/// The name, default size and generator of each case.
pub const CASES: &[(&str, u64, GenerateSteps)] = &[
    ("for-each, one at a time", 100_000, |size| {
        wrap_in_for_each(size, "", "{work: '${item}'}")
    }),
    ("for-each, 50 at a time", 100_000, |size| {
        wrap_in_for_each(size, "concurrency: 50", "{work: '${item}'}")
    }),
    ("for-each, unlimited", 100_000, |size| {
        wrap_in_for_each(size, UNLIMITED_CONCURRENCY, "{work: '${item}'}")
    }),
    ("for-each, all waiting", 20_000, |size| {
        wrap_in_for_each(size, UNLIMITED_CONCURRENCY, "{delay: '${item}s'}")
    }),
    ("for-each, all cancelled", 20_000, |size| {
        let items = wrap_in_for_each(
            size,
            UNLIMITED_CONCURRENCY,
            "{try: {do: {receive: never}, finally: {work: 1}}}",
        );
        wrap_in_try(&format!("{{timeout: {{after: 1d, do: {items}}}}}"))
    }),
    ("for-each, collecting faults", 20_000, |size| {
        wrap_in_for_each(size, "on-fault: collect, concurrency: 50", "{throw: stop}")
    }),
    ("for-each, by rate", 20_000, |size| {
        wrap_in_for_each(size, "rate: 5/s, concurrency: 50", "{set: {}}")
    }),
    ("for-each, indexing a large list", 20_000, |size| {
        format!(
            "[{{set: {{all: '${{range({size})}}'}}}}, {}]",
            wrap_in_for_each(size, "", "{work: '${all[index]}'}")
        )
    }),
    ("saga, undone", 10_000, |size| {
        wrap_in_failing_saga(&wrap_in_for_each(size, "", UNDOABLE_STEP))
    }),
    ("saga, undone after a fan-out", 10_000, |size| {
        wrap_in_failing_saga(&wrap_in_for_each(size, UNLIMITED_CONCURRENCY, UNDOABLE_STEP))
    }),
    ("saga, of sagas", 10_000, |size| {
        wrap_in_failing_saga(&wrap_in_for_each(
            size / 2,
            "concurrency: 50",
            &format!("{{saga: [{}]}}", repeat_template(2, UNDOABLE_STEP)),
        ))
    }),
    ("saga, completed", 10_000, |size| {
        format!("{{saga: [{}]}}", wrap_in_for_each(size, "", UNDOABLE_STEP))
    }),
    ("definition, of tasks", 2_000, |size| {
        format!("[{}]", repeat_template(size, "{id: s#, work: '${n + #}'}"))
    }),
    ("definition, of variables", 2_000, |size| {
        format!("[{}]", repeat_template(size, "[{work: #, as: v#}, {log: '${v#}'}]"))
    }),
    ("definition, of undos", 2_000, |size| {
        wrap_in_failing_saga(&repeat_template(size, UNDOABLE_STEP))
    }),
    ("deep, sequence", 4_000, |size| {
        nest_steps(size, "{sequence: [", "{work: '${n}'}", "]}")
    }),
    ("deep, parallel with a fault", 4_000, |size| {
        nest_steps(size, "{parallel: [{delay: 1d}, ", "{throw: stop}", "]}")
    }),
    ("deep, saga with a fault", 4_000, |size| {
        nest_steps(size, "{saga: [{set: {}, undo: []}, ", "{throw: stop}", "]}")
    }),
    ("wide, set", 4_000, |size| {
        format!("{{set: {{{}}}}}", repeat_template(size, "v#: '${n}'"))
    }),
    ("wide, switch", 4_000, |size| {
        format!("{{switch: [{}]}}", repeat_template(size, "{test: '${n > #}', do: []}"))
    }),
    ("wide, parallel", 4_000, |size| {
        format!("{{parallel: [{}]}}", repeat_template(size, "{delay: '#s'}"))
    }),
    ("wide, race", 4_000, |size| {
        format!(
            "{{race: [{}, {{wait: {{delay: 1s}}}}]}}",
            repeat_template(size, "{wait: {receive: q#}}")
        )
    }),
    ("wide, try", 4_000, |size| {
        format!(
            "{{try: {{do: {{throw: x}}, catch: [{}, {{do: []}}]}}}}",
            repeat_template(size, "{code: c#, do: []}")
        )
    }),
    ("wide, quorum", 4_000, |size| {
        format!(
            "{{quorum: {{need: {size}, branches: [{}]}}}}",
            repeat_template(size, "{delay: '#s'}")
        )
    }),
    ("wide, handle", 4_000, |size| {
        format!(
            "{{handle: {{do: {{delay: 1s}}, events: [{}]}}}}",
            repeat_template(size, "{wait: {receive: q#}, do: []}")
        )
    }),
    ("wide, state-machine", 4_000, |size| {
        let transitions = repeat_template(size, "{wait: {delay: '#s'}, to: b}");
        format!("{{state-machine: {{start: a, states: {{a: {{transitions: [{transitions}]}}, b: {{}}}}}}}}")
    }),
    ("long, state-machine", 4_000, |size| {
        let states: String = (0..size)
            .map(|index| format!("s{index}: {{transitions: [{{to: s{}}}]}}, ", index + 1))
            .collect();
        format!("{{state-machine: {{start: s0, states: {{{states} s{size}: {{}}}}}}}}")
    }),
    ("long, retry", 10_000, |size| {
        format!("{{retry: {{attempts: {size}, backoff: 1, until: '${{attempt == {size}}}', do: []}}}}")
    }),
    ("long, handle", 10_000, |size| {
        format!("{{handle: {{do: {{delay: {size}s}}, events: [{{wait: {{delay: 1s}}, do: []}}]}}}}")
    }),
    ("long, send then receive", 20_000, |size| {
        format!(
            "[{}, {}]",
            wrap_in_for_each(size, "", "{send: q}"),
            wrap_in_for_each(size, "", "{receive: q}")
        )
    }),
    ("rounds of if and log", 20_000, |size| {
        wrap_in_while(size, "{if: {test: '${n is even}', then: {log: '${n}'}}}")
    }),
    ("rounds of throw and try", 10_000, |size| {
        wrap_in_while(size, &wrap_in_try("{throw: stop}"))
    }),
    ("rounds of timeout", 10_000, |size| {
        wrap_in_while(size, &wrap_in_try("{timeout: {after: 1s, do: {receive: never}}}"))
    }),
    ("rounds of saga", 10_000, |size| {
        wrap_in_while(size, &wrap_in_failing_saga(UNDOABLE_STEP))
    }),
    ("rounds of call", 10_000, |size| wrap_in_while(size, "{call: child}")),
    ("rounds of emit and records", 10_000, |size| {
        wrap_in_while(
            size,
            "{emit: e}, {record-set: {list: l, key: '${n}k', value: 1}}, {record-get: {list: l, key: k}}",
        )
    }),
    ("calls, unlimited", 10_000, |size| {
        wrap_in_for_each(size, UNLIMITED_CONCURRENCY, "{call: child}")
    }),
];
