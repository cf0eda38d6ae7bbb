//! Runs each fuzz target on seeded inputs, without coverage guidance. `make fuzz` runs them under libFuzzer.

use crate::check::{LIBRARY, read_workflows};
use fastrand::Rng;
use std::ops::Range;
use wend_host::Error;
use wend_tests::{fuzz, get_repository_root};

/// The fragments that a mutation may insert into any text.
const SPECIAL_CHARACTERS: [&str; 8] = [" ", "\n", "\r", "\t", "\0", "é", "🙂", "\u{feff}"];

const YAML_TOKENS: &str =
    "${ } { [ ] , : - ? &a *a <<: !!str !x | > ' \" \\ # --- ... % ~ null undo: do: id: as: 1e999 0x $ref:";

/// Returns the lines of `tests/fuzz/seeds/{target}.txt`.
fn read_seed_lines(target: &str) -> Vec<String> {
    let path = get_repository_root().join(format!("tests/fuzz/seeds/{target}.txt"));
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(String::from)
        .collect()
}

fn read_workflow_sources(directories: &[&str]) -> Vec<String> {
    let workflows = directories.iter().flat_map(|directory| read_workflows(directory));
    workflows.map(|(_, source)| source).collect()
}

/// Calls `target` with `input`, and prints the input if that panics.
fn run_target(target: impl Fn(&[u8]), input: &[u8]) {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| target(input)));
    assert!(result.is_ok(), "the target panicked on b\"{}\"", input.escape_ascii());
}

fn run_on_random_bytes(target: fn(&[u8]), case_count: u64) {
    for seed in 0..case_count {
        let mut random = Rng::with_seed(seed);
        let mut input = vec![0; random.usize(..512)];
        random.fill(&mut input);
        run_target(target, &input);
    }
}

/// Runs `target` on each of `samples`, and on `case_count` mutations of them. A mutation deletes text, or inserts a
/// substring of another sample or one of the space-separated `tokens`.
fn run_on_mutations(target: fn(&[u8]), samples: &[String], tokens: &str, case_count: u64) {
    for sample in samples {
        run_target(target, sample.as_bytes());
    }
    let tokens: Vec<&str> = tokens.split(' ').chain(SPECIAL_CHARACTERS).collect();
    for seed in 0..case_count {
        let mut random = Rng::with_seed(seed);
        let mut text = random.choice(samples).unwrap().clone();
        for _ in 0..random.u8(1..4) {
            let range = choose_range(&mut random, &text);
            let other_sample = random.choice(samples).unwrap();
            let token = random.choice(&tokens).unwrap();
            match random.u8(..4) {
                0 => text.replace_range(range, ""),
                1 => text.replace_range(range, &other_sample[choose_range(&mut random, other_sample)]),
                2 => text.replace_range(range, token),
                _ => text.insert_str(range.start, token),
            }
        }
        run_target(target, text.as_bytes());
    }
}

/// Returns a range of `text` that is at most 32 bytes long and is on character boundaries.
fn choose_range(random: &mut Rng, text: &str) -> Range<usize> {
    let start = random.usize(..=text.len());
    let max_length = 1 << random.u8(..6);
    let end = start + random.usize(..=max_length);
    text.floor_char_boundary(start)..text.floor_char_boundary(end)
}

#[test]
fn mutated_workflow_compiles_or_has_a_renderable_report() {
    let check_workflow = |input: &[u8]| {
        let report = match LIBRARY.check("test.yaml", str::from_utf8(input).unwrap()) {
            Ok(definition) => definition.report,
            Err(Error::Definition(report)) => *report,
            Err(other) => panic!("{other}"),
        };
        assert_eq!(report.render(true).is_empty(), report.to_json().is_empty());
    };
    let samples = read_workflow_sources(&["examples", "tests/check"]);
    run_on_mutations(check_workflow, &samples, YAML_TOKENS, 1_000);
}

#[test]
fn expression_results_match_the_oracle_in_every_context() {
    let tokens = "( ) [ ] { } | . , : ' \" \\ * ** - ~ 0 99999 9223372036854775807 1e308 null x x.a x.s not if % ${";
    run_on_mutations(fuzz::check_expression, &read_seed_lines("expression"), tokens, 3_000);
    run_on_random_bytes(fuzz::check_expression, 1_000);
}

#[test]
fn durations_round_trip_and_match_their_components() {
    let tokens = "- + . , : 0 99999 9223372036854775807 e ns µs y ago T P inf";
    run_on_mutations(fuzz::check_duration, &read_seed_lines("duration"), tokens, 10_000);
    run_on_random_bytes(fuzz::check_duration, 1_000);
}

#[test]
fn calendar_slots_increase_and_match_the_oracle() {
    let tokens = "* 0 1 7 31 59 - / , L W # ? + SUN FEB ( ) . ' \"\" :";
    run_on_mutations(fuzz::check_calendar, &read_seed_lines("calendar"), tokens, 200);
    run_on_random_bytes(fuzz::check_calendar, 200);
}

#[test]
fn commit_log_returns_committed_rows_or_reports_corruption() {
    run_on_random_bytes(fuzz::check_commit_log, 40);
}

#[test]
fn blocks_return_committed_rows_or_report_corruption() {
    run_on_random_bytes(fuzz::check_blocks, 12);
}

#[test]
fn backup_restores_its_rows_or_is_rejected() {
    run_on_random_bytes(fuzz::check_backup, 100);
}

#[test]
fn designer_edit_has_the_same_result_in_yaml_and_json() {
    let samples = read_workflow_sources(&["examples", "tests/fuzz/seeds"]);
    run_on_mutations(fuzz::check_designer, &samples, YAML_TOKENS, 300);
}
