//! The cost of one step in a small and in a large instance. The expected ratio is 1.

use crate::harness::{InstanceHarness, LIBRARY, START_TIME};
use crate::measurement::{format_comparison, measure_cpu_seconds, measure_minimums};
use anyhow::{Result, ensure};
use wend_engine::{Instance, ReadError, Turn, TurnEnvironment, WorkKey, codec};
use wend_host::{Json, Status};

pub const STEPS_PER_SAMPLE: u64 = 10_000;
/// The iteration count of the small instance.
const BASELINE_ITERATIONS: u64 = 100;

/// Takes the size of the large instance and the number of steps in a sample.
type MeasureCase = fn(u64, u64) -> Result<Json>;

/// The name, default size and measurement of each case.
pub const CASES: [(&str, u64, MeasureCase); 5] = [
    ("snapshot after many rounds", 1_000_000, measure_snapshot_size),
    ("step after many rounds", 1_000_000, measure_after_iterations),
    ("step beside a large variable", 5_000_000, measure_with_large_variable),
    ("sending behind a backlog", 100_000, |size, step_count| {
        measure_with_backlog(size, step_count, QueueOperation::Send)
    }),
    ("receiving ahead of a backlog", 100_000, |size, step_count| {
        measure_with_backlog(size, step_count, QueueOperation::Receive)
    }),
];

#[derive(Clone, Copy)]
enum QueueOperation {
    Send,
    Receive,
}

/// Returns the keys of a workflow that repeats `step` and has a variable of `variable_bytes`. The loop pauses at
/// iteration `stop`, and receives the next value of `stop` from the queue of that name.
fn generate_loop(step: &str, variable_bytes: u64) -> String {
    format!(
        "vars: {{n: 0, stop: 0, large: '${{\"x\" * {variable_bytes}}}'}},
         do: {{while: {{test: true, do: [
           {{if: {{test: '${{n == stop}}', then: {{receive: stop, as: stop}}}}}}, {step}, {{set: {{n: '${{n + 1}}'}}}}]}}}}"
    )
}

/// An instance of [`generate_loop`] that is paused after `iteration_count` iterations.
struct LoopInstance {
    harness: InstanceHarness,
    iteration_count: u64,
}

impl LoopInstance {
    fn start_loop(step: &str, variable_bytes: u64, iteration_count: u64) -> Result<Self> {
        let mut instance = Self {
            harness: InstanceHarness::start_instance(&generate_loop(step, variable_bytes))?,
            iteration_count: 0,
        };
        instance.measure_iterations(iteration_count)?;
        Ok(instance)
    }

    /// Runs `count` more iterations, and returns their mean CPU time in microseconds.
    fn measure_iterations(&mut self, count: u64) -> Result<f64> {
        self.iteration_count += count;
        self.harness.send_message("stop", self.iteration_count)?;
        let seconds = measure_cpu_seconds(|| {
            let status = self.harness.run_instance_until_idle()?.status;
            ensure!(
                status == Status::Waiting,
                "the loop has status {status}, expected waiting"
            );
            Ok(())
        })?;
        Ok(seconds * 1e6 / count as f64)
    }

    fn send_messages(&self, count: u64) -> Result<()> {
        (0..count).try_for_each(|value| self.harness.send_message("q", value))
    }
}

fn measure_after_iterations(iteration_count: u64, step_count: u64) -> Result<Json> {
    let step = "{work: 1}";
    let mut large_instance = LoopInstance::start_loop(step, 0, iteration_count)?;
    let microseconds = measure_minimums(|size_index| match size_index {
        0 => LoopInstance::start_loop(step, 0, BASELINE_ITERATIONS)?.measure_iterations(step_count),
        _ => large_instance.measure_iterations(step_count),
    })?;
    let sizes = [BASELINE_ITERATIONS, iteration_count];
    Ok(format_comparison(sizes, "microseconds", microseconds))
}

fn measure_with_large_variable(variable_bytes: u64, step_count: u64) -> Result<Json> {
    // The `delay` evicts the instance from memory in every iteration.
    let step = "[{work: 1}, {delay: 1s}]";
    let sizes = [1, variable_bytes];
    let microseconds = measure_minimums(|size_index| {
        LoopInstance::start_loop(step, sizes[size_index], 1)?.measure_iterations(step_count)
    })?;
    Ok(format_comparison(sizes, "microseconds", microseconds))
}

fn measure_with_backlog(backlog_length: u64, step_count: u64, operation: QueueOperation) -> Result<Json> {
    let step = "[{receive: q}, {work: 1}]";
    let mut instances = [
        LoopInstance::start_loop(step, 0, 0)?,
        LoopInstance::start_loop(step, 0, 0)?,
    ];
    instances[1].send_messages(backlog_length)?;
    let microseconds = measure_minimums(|size_index| {
        let instance = &mut instances[size_index];
        let send_seconds = measure_cpu_seconds(|| instance.send_messages(step_count))?;
        let receive_microseconds = instance.measure_iterations(step_count)?;
        Ok(match operation {
            QueueOperation::Send => send_seconds * 1e6 / step_count as f64,
            QueueOperation::Receive => receive_microseconds,
        })
    })?;
    Ok(format_comparison([0, backlog_length], "microseconds", microseconds))
}

/// The environment of an instance that has no data rows.
struct EmptyEnvironment;

impl TurnEnvironment for EmptyEnvironment {
    fn get_row(&self, _: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        Ok(None)
    }

    fn scan_rows(&self, _: &[u8]) -> Result<Vec<(Vec<u8>, Vec<u8>)>, ReadError> {
        Ok(Vec::new())
    }
}

fn measure_snapshot_size(iteration_count: u64, _step_count: u64) -> Result<Json> {
    let sizes = [BASELINE_ITERATIONS, iteration_count];
    let bytes = [compute_snapshot_bytes(sizes[0])?, compute_snapshot_bytes(sizes[1])?];
    Ok(format_comparison(sizes, "bytes", bytes.map(|bytes| bytes as f64)))
}

/// Returns the snapshot's size after `iteration_count` iterations. It calls the engine directly, because the host
/// stores recent history in the same row as the snapshot.
fn compute_snapshot_bytes(iteration_count: u64) -> Result<usize> {
    let source = format!("{{name: scale, {}}}", generate_loop("[]", 0));
    let definition = LIBRARY.check("scale.yaml", &source)?;
    let mut instance = Instance::new(WorkKey([7; 16]));
    let mut turn = Turn::new(&definition, &mut instance, &EmptyEnvironment, START_TIME);
    turn.begin_instance("{}".into());
    turn.accept_message("stop", &iteration_count.to_string().into(), START_TIME, 1)?;
    turn.process_work_until_blocked();
    while turn.finish_turn()?.has_more_work {
        turn = Turn::new(&definition, &mut instance, &EmptyEnvironment, START_TIME);
        turn.process_work_until_blocked();
    }
    ensure!(
        instance.get_oldest_fault().is_none() && !instance.has_data_rows(),
        "the instance has a fault or data rows outside its snapshot"
    );
    Ok(codec::encode_record(&instance).len())
}
