//! Checks that the cost of a step is independent of the number of earlier steps and of the instance's other data.
//!
//! Usage: `engine-benchmark [SCALE [NAME]]`. It prints JSON. `SCALE` multiplies every size, and `NAME` selects the cases
//! whose names contain it. Times are CPU time on one thread, with the store in memory.

mod harness;
mod measurement;
mod step_cost;
mod workflow_cost;

use wend_host::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MIN_SIZE: u64 = 10;

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let scale: f64 = arguments.next().map_or(Ok(1.0), |scale| scale.parse())?;
    let name_filter = arguments.next().unwrap_or_default();
    let scale_size = |size: u64| ((size as f64 * scale) as u64).max(MIN_SIZE);

    let mut results = json!({"share": scale});
    for (name, size, measure) in step_cost::CASES {
        if name.contains(&name_filter) {
            results[name] = measure(scale_size(size), scale_size(step_cost::STEPS_PER_SAMPLE))?;
            eprintln!("{name}: {}", results[name]);
        }
    }
    for &(name, size, generate_steps) in workflow_cost::CASES {
        if name.contains(&name_filter) {
            results[name] = workflow_cost::measure_workflow(scale_size(size), generate_steps)?;
            eprintln!("{name}: {}", results[name]);
        }
    }
    println!("{results:#}");
    Ok(())
}
