//! Misbehaviors that use no engine import, so they apply both to a callback and to a task.

use crate::memory;
use std::hint::black_box;
use wend_sdk::prelude::*;

pub fn run_behavior(behavior: &str) -> Result<Json> {
    match behavior {
        "behave" => return Ok("behaved".into()),
        "spin" => loop {
            black_box(());
        },
        "sleep" => std::thread::sleep(std::time::Duration::from_secs(3_600)),
        "sleep-briefly" => std::thread::sleep(std::time::Duration::from_secs(1)),
        "allocate" => loop {
            black_box(vec![1_u8; 1 << 20]).leak();
        },
        "grow-table" => memory::grow_table(),
        "recurse" => _ = recurse_forever(0),
        "panic" => panic!("injected panic"),
        "exit" => std::process::exit(0),
        "print" => {
            for line_number in 0..20_000 {
                println!("output line {line_number}");
            }
        }
        "leak-handles" => loop {
            std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(1 << 40));
        },
        "write-markers" => return Ok(memory::write_markers().into()),
        "count-markers" => return Ok(memory::count_markers().into()),
        _ => return Err(Fault::permanent("misbehave.unknown", behavior)),
    }
    Ok(Json::Null)
}

fn recurse_forever(depth: u64) -> u64 {
    if black_box(true) {
        black_box(recurse_forever(black_box(depth + 1))) + 1
    } else {
        depth
    }
}
