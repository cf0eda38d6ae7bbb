//! Schedules, in virtual time.

use wend_host::{Clock, Duration, Error, Json, MemoryStore, ScheduleInfo, Timestamp, VirtualClock, json};
use wend_tests::{VirtualHost, create_cli_command, create_host_builder, parse_time, run_command, wait_until};

/// Runs for `input.duration`, faults if `input.faults` is true, and outputs its scheduled time.
const JOB: &str = "
name: job
inputs: {duration: {type: string, default: 1s}, faults: {type: boolean, default: false}}
do:
  - delay: ${input.duration}
  - if: {test: '${input.faults}', then: {flaky: {rate: 1}}}
output: ${instance.scheduled_at}
";

fn put_schedule(host: &VirtualHost, mut spec: Json) -> Result<ScheduleInfo, Error> {
    if spec.get("step").is_none() && spec.get("workflow").is_none() {
        spec["workflow"] = "job".into();
    }
    host.with(async |host| host.put_schedule("s", serde_json::from_value(spec).unwrap()).await)
}

/// Creates a host at 00:30 UTC on a Monday, with `spec` as the schedule `s`.
fn create_scheduled_host(spec: Json) -> VirtualHost {
    let host = VirtualHost::start_host_at("2027-01-04T00:30:00Z", &[JOB]);
    put_schedule(&host, spec).unwrap();
    host
}

/// Formats the slot, the status and the last update time of each run.
fn list_runs(host: &VirtualHost) -> Vec<String> {
    let instances = host.list_instances("s@").into_iter();
    instances
        .map(|run| {
            format!(
                "{} {} {}",
                &run.id[13..18],
                run.status,
                run.updated_at.strftime("%H:%M")
            )
        })
        .collect()
}

/// Formats the log entries of skipped slots, oldest first.
fn list_skips(host: &VirtualHost) -> Vec<String> {
    let log = host.schedule_log("s", 100).unwrap().into_iter().rev();
    log.filter_map(|entry| {
        Some(format!(
            "{} x{}: {}",
            entry.at.strftime("%H:%M"),
            entry.count,
            entry.skipped?
        ))
    })
    .collect()
}

#[test]
fn each_slot_runs_once_with_its_scheduled_time() {
    let mut host = create_scheduled_host(json!({"cron": "0 * * * *"}));
    for _ in 0..12 {
        host.advance_time("10m");
        host.crash_and_restart_host("0s");
    }
    assert_eq!(list_runs(&host), ["01:00 completed 01:00", "02:00 completed 02:00"]);
    assert_eq!(
        host.list_instances("s@")[1].output_as::<String>().unwrap(),
        "2027-01-04T02:00:00.000Z"
    );
    assert_eq!(
        host.schedule("s").unwrap().next,
        Some(parse_time("2027-01-04T03:00:00Z").into())
    );
}

#[test]
fn clock_rollback_does_not_repeat_a_slot() {
    let host = create_scheduled_host(json!({"cron": "0 * * * *"}));
    host.advance_time("2h");
    host.clock.set(parse_time("2027-01-04T00:45:00Z"));
    host.advance_time("2h30m");
    assert_eq!(
        list_runs(&host),
        [
            "01:00 completed 01:00",
            "02:00 completed 02:00",
            "03:00 completed 03:00"
        ]
    );
}

#[test]
fn overlap_policy_applies_to_slots_during_an_active_run() {
    let run_three_slots = |overlap: &str, concurrency: Option<u32>| {
        let spec = json!({"cron": "0 1-3 * * *", "input": {"duration": "150m"}, "overlap": overlap, "concurrency": concurrency});
        let host = create_scheduled_host(spec);
        host.advance_time("12h");
        [list_runs(&host), list_skips(&host)].concat()
    };
    assert_eq!(
        run_three_slots("skip", None),
        ["01:00 completed 03:30", "02:00 x2: an earlier run was still active"]
    );
    assert_eq!(
        run_three_slots("queue", None),
        [
            "01:00 completed 03:30",
            "02:00 completed 06:00",
            "03:00 completed 08:30"
        ]
    );
    assert_eq!(
        run_three_slots("replace", None),
        [
            "01:00 cancelled 02:00",
            "02:00 cancelled 03:00",
            "03:00 completed 05:30"
        ]
    );
    assert_eq!(
        run_three_slots("allow", None),
        [
            "01:00 completed 03:30",
            "02:00 completed 04:30",
            "03:00 completed 05:30"
        ]
    );
    assert_eq!(
        run_three_slots("allow", Some(2)),
        [
            "01:00 completed 03:30",
            "02:00 completed 04:30",
            "03:00 completed 06:00"
        ]
    );
    assert_eq!(
        run_three_slots("skip", Some(2)),
        [
            "01:00 completed 03:30",
            "02:00 completed 04:30",
            "03:00 x1: an earlier run was still active"
        ]
    );
}

#[test]
fn overlap_replace_cancels_only_the_oldest_run_at_the_concurrency_limit() {
    let host = create_scheduled_host(
        json!({"cron": "0 1-3 * * *", "input": {"duration": "150m"}, "overlap": "replace", "concurrency": 2}),
    );
    host.advance_time("12h");
    assert_eq!(
        list_runs(&host),
        [
            "01:00 cancelled 03:00",
            "02:00 completed 04:30",
            "03:00 completed 05:30"
        ]
    );
}

#[test]
fn catch_up_policy_selects_the_missed_slots_that_run() {
    let run_after_downtime = |catch_up: &str| {
        let mut host =
            create_scheduled_host(json!({"cron": "0 * * * *", "input": {"duration": "1m"}, "catch-up": catch_up}));
        host.crash_and_restart_host("3h");
        host.advance_time("10m");
        [list_runs(&host), list_skips(&host)].concat()
    };
    assert_eq!(
        run_after_downtime("none"),
        ["01:00 x3: the slot was missed, and `catch-up` is `none`"]
    );
    assert_eq!(
        run_after_downtime("latest"),
        [
            "03:00 completed 03:31",
            "01:00 x2: the slot was missed, and a later slot was due"
        ]
    );
    assert_eq!(
        run_after_downtime("all"),
        [
            "01:00 completed 03:31",
            "02:00 completed 03:32",
            "03:00 completed 03:33"
        ]
    );
}

#[test]
fn catch_up_latest_runs_the_last_slot_that_is_not_skipped() {
    let spec = json!({"cron": "0 * * * *", "when": "${scheduled_at | date('%H') != '03'}"});
    let mut host = create_scheduled_host(spec);
    host.crash_and_restart_host("3h");
    host.advance_time("10m");
    assert_eq!(list_runs(&host), ["02:00 completed 03:30"]);
    assert_eq!(
        list_skips(&host),
        [
            "01:00 x1: the slot was missed, and a later slot was due",
            "03:00 x1: `when` was false"
        ]
    );
}

#[test]
fn faulted_run_does_not_block_later_slots() {
    let host = create_scheduled_host(json!({"cron": "0 * * * *", "input": {"faults": true}}));
    host.advance_time("2h");
    assert_eq!(list_runs(&host), ["01:00 faulted 01:00", "02:00 faulted 02:00"]);
}

#[test]
fn resume_skips_the_slots_of_the_pause() {
    let mut host = create_scheduled_host(json!({"cron": "0 * * * *", "catch-up": "all"}));
    assert!(
        host.with(async |host| host.pause_schedule("s", true).await)
            .unwrap()
            .paused
    );
    host.advance_time("2h");
    host.crash_and_restart_host("1h");
    host.with(async |host| host.pause_schedule("s", false).await).unwrap();
    host.advance_time("1h");
    assert_eq!(list_runs(&host), ["04:00 completed 04:00"]);
    assert_eq!(list_skips(&host), ["01:00 x3: the schedule was paused"]);
}

#[test]
fn a_backfill_runs_only_the_slots_that_have_not_run() {
    let host = create_scheduled_host(json!({"cron": "0 * * * *", "input": {"duration": "1m"}}));
    host.advance_time("1h");
    let run_backfill = |to| {
        host.with(async |host| {
            host.backfill("s", parse_time("2027-01-04T00:00:00Z"), parse_time(to))
                .await
        })
    };
    assert_eq!(
        run_backfill("2027-01-04T01:30:00Z").unwrap(),
        ["s@2027-01-04T00:00:00Z"]
    );
    assert!(run_backfill("2027-01-04T01:30:00Z").unwrap().is_empty());
    assert!(matches!(run_backfill("2027-01-05T00:00:00Z"), Err(Error::Invalid(_))));
    assert_eq!(
        host.with(async |host| host.run_schedule("s").await).unwrap(),
        ["s@2027-01-04T01:30:00Z"]
    );
    host.advance_time("10m");
    assert_eq!(
        list_runs(&host),
        [
            "00:00 completed 01:31",
            "01:00 completed 01:01",
            "01:30 completed 01:32"
        ]
    );
}

#[test]
fn skipped_slots_are_logged_with_their_reason() {
    let script = r#"parser.DailyAt("9:00").Skip(function () { return DateUtils.IsWeekend(new Date()); })"#;
    let host = create_scheduled_host(
        json!({"script": script, "except": ["2027-01-05"], "when": "${scheduled_at | date('%d') != '06'}"}),
    );
    host.advance_time("7d");
    let days: Vec<_> = host
        .list_instances("s@")
        .iter()
        .map(|run| run.id[10..12].to_owned())
        .collect();
    assert_eq!(days, ["04", "07", "08"]);
    let skips = list_skips(&host);
    assert_eq!(
        skips[..2],
        ["09:00 x1: 2027-01-05 is an excluded date", "09:00 x1: `when` was false"]
    );
    assert!(
        skips[2].starts_with("09:00 x2: ") && skips[2].contains("Skip"),
        "{skips:?}"
    );

    let preview = host.schedule("s").unwrap().spec;
    let preview = preview.upcoming(parse_time("2027-01-04T00:30:00Z")).unwrap().take(4);
    assert_eq!(
        preview
            .map(|run| run.unwrap().strftime("%d").to_string())
            .collect::<Vec<_>>(),
        ["04", "07", "08", "11"]
    );
}

#[test]
fn one_off_schedule_runs_its_inline_step_once() {
    let host = create_scheduled_host(json!({"at": "2027-01-04T02:00", "zone": "Europe/Berlin", "step": {"add": 4}}));
    host.advance_time("3d");
    assert_eq!(list_runs(&host), ["01:00 completed 01:00"]);
    assert_eq!(host.list_instances("s@")[0].output_as::<u8>().unwrap(), 5);
    assert_eq!(host.schedule("s").unwrap().next, None);
    host.with(async |host| host.remove_schedule("s").await).unwrap();
    let workflows: Vec<_> = host
        .workflows(None, 10)
        .unwrap()
        .items
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(
        workflows,
        ["job"],
        "the generated workflow must be removed with its schedule"
    );
}

#[test]
fn next_slot_changes_only_when_the_rule_changes() {
    let host = create_scheduled_host(json!({"every": "1h"}));
    host.advance_time("50m");
    put_schedule(&host, json!({"every": "1h"})).unwrap();
    host.advance_time("5m");
    put_schedule(&host, json!({"every": "1h", "input": {"duration": "2s"}})).unwrap();
    host.advance_time("15m");
    put_schedule(&host, json!({"cron": "15 * * * *"})).unwrap();
    host.advance_time("1h");
    host.with(async |host| host.remove_schedule("s").await).unwrap();
    host.advance_time("3h");
    assert_eq!(list_runs(&host), ["01:30 completed 01:30", "02:15 completed 02:15"]);
    assert_eq!(host.next_deadline().unwrap(), None);
}

#[test]
fn a_workflow_file_sets_and_removes_the_schedules_that_it_lists() {
    let host = VirtualHost::start_host_at(
        "2027-01-04T00:30:00Z",
        &[&format!("{JOB}schedules: {{s: {{cron: '0 * * * *'}}}}")],
    );
    host.advance_time("1h");
    host.deploy("job.yaml", JOB).unwrap();
    host.advance_time("3h");
    assert_eq!(list_runs(&host), ["01:00 completed 01:00"]);
    assert!(matches!(host.schedule("s"), Err(Error::NotFound(_))));
}

#[test]
fn invalid_schedule_is_rejected_with_its_cause() {
    let host = VirtualHost::start_host_at("2027-01-04T00:30:00Z", &[JOB]);
    for (spec, expected_cause) in [
        (json!({"cron": "0 0 30 2 *"}), "can never fire"),
        (json!({"cron": "0 * * * *", "every": "1h"}), "exactly one of"),
        (json!({"cron": "0 * * * *", "zone": "Europe/Berlim"}), "Europe/Berlin"),
        (json!({"every": "5"}), "unit"),
        (json!({"every": "1h", "workflow": "nope"}), "no workflow \"nope\""),
        (json!({"every": "1h", "input": {"duration": 1}}), "duration"),
        (json!({"every": "1h", "when": "${nope}"}), "nope"),
        (json!({"every": "1h", "step": {"ad": 1}}), "did you mean `add`"),
    ] {
        let error = put_schedule(&host, spec).unwrap_err().to_string();
        assert!(error.contains(expected_cause), "{error}");
    }
    assert!(host.schedules(None, 10).unwrap().items.is_empty());
}

#[test]
fn the_preview_reads_flags_scripts_schedules_and_workflows() {
    let directory = tempfile::tempdir().unwrap();
    for (file, text) in [
        (
            "rule.js",
            "\u{feff}parser.TimeZone(\"\"DE\"\")\r\n  .DailyAt(\"\"2:30\"\")\r\n",
        ),
        ("schedule.yaml", "{workflow: x, cron: 30 2 * * *, zone: Europe/Berlin}"),
        (
            "workflow.yaml",
            "{name: x, do: {unloaded: 1}, schedules: [{name: a, cron: 30 2 * * *, zone: Europe/Berlin}]}",
        ),
    ] {
        std::fs::write(directory.path().join(file), text).unwrap();
    }
    let preview_next = |rule: &[&str]| {
        run_command(
            create_cli_command(directory.path())
                .args(["schedule", "next", "--after", "2026-03-28T12:00:00Z", "--count", "2"])
                .args(rule),
        )
    };
    for rule in [
        &["--cron", "30 2 * * *", "--zone", "Europe/Berlin"][..],
        &["--script", "rule.js"],
        &["schedule.yaml"],
        &["workflow.yaml"],
    ] {
        let output = preview_next(rule);
        assert_eq!(
            output.stdout, "2026-03-29T03:00:00+02:00\n2026-03-30T02:30:00+02:00\n",
            "{output:?}"
        );
    }
    let impossible_output = preview_next(&["--cron", "0 0 31 4 *"]);
    assert!(
        impossible_output.code == 2 && impossible_output.stderr.contains("can never fire"),
        "{impossible_output:?}"
    );
}

#[test]
fn backfill_does_not_repeat_a_slot_whose_instance_was_purged() {
    let host = create_scheduled_host(json!({"cron": "0 0 1 * *"}));
    let run_backfill = |from| {
        host.with(async |host| {
            host.backfill("s", parse_time(from), parse_time("2027-01-02T00:00:00Z"))
                .await
        })
    };
    assert_eq!(
        run_backfill("2027-01-01T00:00:00Z").unwrap(),
        ["s@2027-01-01T00:00:00Z"]
    );
    host.advance_time("31d");
    assert_eq!(host.with(async |host| host.gc().await).unwrap().instances, 1);
    assert_eq!(
        run_backfill("2026-12-01T00:00:00Z").unwrap(),
        ["s@2026-12-01T00:00:00Z"]
    );
    assert_eq!(
        list_skips(&host),
        ["00:00 x1: the slot may have run, and is older than the retention period"]
    );
}

#[test]
fn inline_step_workflow_is_counted_as_a_group_and_cannot_be_undeployed() {
    let host = create_scheduled_host(json!({"every": "1h", "step": {"log": "hi"}}));
    host.advance_time("2h");
    let name = host.list_instances("s@")[0].workflow.clone();
    assert_eq!(
        Vec::from_iter(host.counts().unwrap()),
        [(("schedule.*".into(), wend_host::Status::Completed), 2)]
    );
    for workflow in [&*name, "schedule.*"] {
        let filter = wend_host::Filter {
            workflow: Some(workflow.into()),
            ..Default::default()
        };
        assert_eq!(host.list(&filter, None, 10).unwrap().items.len(), 2);
    }
    assert!(matches!(
        host.with(async |host| host.undeploy(&name).await),
        Err(Error::Conflict(_))
    ));
}

#[test]
fn preview_of_a_stored_schedule_uses_its_last_run() {
    let script = "parser.Hourly().When(function (last) { return new Date() - last >= 3 * 3600000; })";
    let host = create_scheduled_host(json!({"script": script}));
    host.advance_time("5h");
    let schedule = host.schedule("s").unwrap();
    let next_run = schedule.upcoming(host.now()).unwrap().next().unwrap().unwrap();
    host.advance_time("2h");
    assert_eq!(list_runs(&host), ["04:00 completed 04:00", "07:00 completed 07:00"]);
    assert_eq!(next_run.hour(), 7);
}

/// Advances by one second at every reading, so a schedule with that period is always due.
struct AutoAdvancingClock(VirtualClock);

impl Clock for AutoAdvancingClock {
    fn now(&self) -> Timestamp {
        self.0.advance(Duration::from_secs(1));
        self.0.now()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backfill_commits_while_its_schedule_keeps_firing() {
    let clock = AutoAdvancingClock(VirtualClock::at(parse_time("2027-01-04T00:00:00Z")));
    let host = create_host_builder()
        .clock(clock)
        .pooled(MemoryStore::default())
        .unwrap();
    let when = "${scheduled_at == '2027-01-03T00:00:00.000Z'}";
    let spec = json!({"step": {"log": "run"}, "cron": "* * * * * *", "when": when});
    host.put_schedule("s", serde_json::from_value(spec).unwrap())
        .await
        .unwrap();
    wait_until("the schedule fires", async || host.stats().timers > 1).await;

    let backfill = host.backfill(
        "s",
        parse_time("2027-01-03T00:00:00Z"),
        parse_time("2027-01-03T00:30:00Z"),
    );
    let started = tokio::time::timeout(std::time::Duration::from_secs(180), backfill).await;
    assert_eq!(
        started.expect("the backfill timed out").unwrap(),
        ["s@2027-01-03T00:00:00Z"]
    );
    let timer_count = host.stats().timers;
    wait_until("the schedule still fires", async || {
        host.stats().timers > timer_count + 1
    })
    .await;
    assert_eq!(host.pause_schedule("s", true).await.unwrap().next, None);
}

#[test]
fn scheduled_at_is_in_the_schedules_time_zone() {
    let when = "${(scheduled_at | date) == '2027-01-05'}";
    let host = create_scheduled_host(json!({"cron": "30 0 * * *", "zone": "Asia/Tokyo", "when": when}));
    host.with(async |host| host.run_schedule("s").await).unwrap();
    host.advance_time("2d");
    let outputs: Vec<String> = host
        .list_instances("s@")
        .iter()
        .map(|run| run.output_as().unwrap())
        .collect();
    assert_eq!(
        outputs,
        [
            "2027-01-04T09:30:00+09:00[Asia/Tokyo]",
            "2027-01-05T00:30:00+09:00[Asia/Tokyo]"
        ]
    );
}

#[test]
fn declared_schedule_is_validated_at_the_time_of_the_host() {
    // The predicate throws for every slot after 1999, and the system time is later than that.
    let script =
        "parser.Hourly().When(function () { if (new Date().getFullYear() > 1999) throw 'late'; return true; })";
    let source = json!({"name": "w", "do": {"log": "x"}, "schedules": {"s": {"script": script}}}).to_string();
    let host = VirtualHost::start_host_at("1999-01-04T00:30:00Z", &[]);
    host.deploy("w.json", &source).unwrap();
    host.clock.set(parse_time("2000-01-04T00:30:00Z"));
    assert!(matches!(host.deploy("w.json", &source), Err(Error::Definition(_))));
}
