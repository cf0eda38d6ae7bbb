//! A random edit has the same effect on a file of mixed styles as on its JSON equivalent, and preserves all comments.

use super::harness::{WebHarness, list_attribute_values};
use wend_host::definition::yaml;
use wend_host::{Json, json};

const SEED_COUNT: u64 = 30;
const EDITS_PER_SEED: usize = 12;

/// Each comment is a distinct number.
const MIXED_STYLE_SOURCE: &str = r#"# 1
name: styles # 2
do:
# 3
- log: 'it''s # text'   # 4

- # 5
  retry:
      attempts: 2 # 6
      do:
          # 7
          - log: >
              folded
              # text

          - {set: {é: 1}, id: named}   # 8
          -   if:
                test: true
                then: {log: "quoted"} # 9
                else:
                  log: plain
                    and continued
- parallel:
  - - delay: 1s # 10
    - log: |-
        kept
  - [log: a, {log: b}]
  - delay: 2s
- saga: [ # 11
    {log: c}, # 12
    # 13
    {sequence: {do: [
       {log: d}]}},
  ]
- try:
    do:
    finally: []
# 14
output: done
"#;

/// Returns the numbers of the comments in `source`, sorted.
fn list_comment_numbers(source: &str) -> Vec<u32> {
    let parse_number = |suffix: &str| suffix.lines().next()?.trim().parse().ok();
    let mut numbers: Vec<u32> = source.split("# ").filter_map(parse_number).collect();
    numbers.sort_unstable();
    numbers
}

fn parse_to_json(source: &str) -> Json {
    yaml::parse(source).unwrap().to_json()
}

/// Generates an edit of one of the steps and drop targets in `diagram`.
fn generate_edit(random: &mut fastrand::Rng, diagram: &str) -> Json {
    let step = random
        .choice(list_attribute_values(diagram, "data-step"))
        .unwrap_or("do/0");
    let slots = list_attribute_values(diagram, "data-slot");
    let target_index = random.usize(..slots.len());
    let slot = slots[target_index];
    let index: usize = list_attribute_values(diagram, "data-index")[target_index]
        .parse()
        .unwrap();
    let activity = random.choice(["log", "while", "parallel"]);
    match random.u8(..8) {
        0 => json!({"kind": "remove", "path": step}),
        1 => json!({"kind": "add", "activity": activity, "slot": slot, "index": index}),
        2 => json!({"kind": "set", "path": format!("{step}/as"), "text": random.choice(["a", ""])}),
        3 => json!({"kind": "set", "path": format!("{step}/log/level"), "text": "warn"}),
        _ => json!({"kind": "move", "step": step, "slot": slot, "index": index}),
    }
}

#[tokio::test]
async fn random_edits_are_style_independent_and_preserve_comments() {
    let harness = WebHarness::start_default_server().await;
    for seed in 0..SEED_COUNT {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut view = harness.render_draft(MIXED_STYLE_SOURCE).await;
        for _ in 0..EDITS_PER_SEED {
            let source = view["source"].as_str().unwrap();
            let edit = generate_edit(&mut random, view["diagram"].as_str().unwrap());
            let context = format!("seed {seed}: {edit} on\n{source}");
            let json_result = harness.apply_edit(&parse_to_json(source).to_string(), &edit).await;
            let expected = json_result.map(|json_source| serde_json::from_str::<Json>(&json_source).unwrap());

            let edited_view = match harness.post_draft(json!({"source": source, "edit": edit})).await {
                Ok(edited_view) => edited_view,
                Err(message) => {
                    assert!(!message.contains("in the YAML"), "{context}\n{message}");
                    assert_eq!(Err(message), expected, "{context}");
                    continue;
                }
            };
            let edited_source = edited_view["source"].as_str().unwrap();
            assert_eq!(Ok(parse_to_json(edited_source)), expected, "{context}");
            let is_removal = edit["kind"] == "remove" || edit["text"] == "";
            if !is_removal {
                let comment_numbers = list_comment_numbers(edited_source);
                assert_eq!(
                    comment_numbers,
                    list_comment_numbers(source),
                    "{context}\nresult:\n{edited_source}"
                );
            }
            view = edited_view;
        }
    }
}
