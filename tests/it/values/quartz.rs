//! A Quartz expression with numeric weekdays is rejected when it is new, and keeps its weekdays when it is stored.

use wend_host::{Json, MemoryStore, ScheduleSpec, VirtualClock, json};
use wend_tests::{VirtualHost, create_host_builder, fixture, parse_time};

const FRIDAY_NOON: &str = "2027-01-08T12:00:00Z";

fn create_spec(cron: &str) -> ScheduleSpec {
    serde_json::from_value(json!({"workflow": "job", "cron": cron})).unwrap()
}

#[test]
fn numeric_weekdays_with_a_question_mark_are_rejected() {
    let host = VirtualHost::start_host_at(FRIDAY_NOON, &["{name: job, do: []}"]);
    for cron in [
        "0 0 9 ? * 2-6",
        "0 0 9 ? * 6L",
        "0 0 9 ? * 6#3",
        "0 0 9 ? * MON,4",
        "0 0 9 ? * 2/2",
        "0 9 ? * 1",
    ] {
        let listed = format!(
            "{{name: listed, do: [], schedules: {{daily: {{cron: {}}}}}}}",
            Json::from(cron)
        );
        let errors = [
            host.with(async |host| host.put_schedule("daily", create_spec(cron)).await)
                .err(),
            host.deploy("listed.yaml", &listed).err(),
            create_spec(cron).upcoming(parse_time(FRIDAY_NOON)).err(),
        ];
        for error in errors {
            assert!(error.expect(cron).to_string().contains("use day names"), "{cron}");
        }
    }
}

#[test]
fn unambiguous_expressions_are_accepted() {
    for (cron, expected_date) in [
        ("0 0 9 ? * MON-FRI", "2027-01-11"),
        ("0 0 9 ? * FRI#3", "2027-01-15"),
        ("0 0 9 ? * FRIL", "2027-01-29"),
        ("0 0 9 15 * ?", "2027-01-15"),
        ("0 0 9 * * 1-5", "2027-01-11"),
    ] {
        let next_run = create_spec(cron)
            .upcoming(parse_time(FRIDAY_NOON))
            .unwrap()
            .next()
            .unwrap()
            .unwrap();
        assert_eq!(next_run.date().to_string(), expected_date, "{cron}");
    }
}

/// 0.1.0 wrote the backup, with `0 0 9 ? * 2-6` set directly and also listed in the file of the workflow `job`.
#[test]
fn stored_schedule_keeps_its_weekdays() {
    let store = MemoryStore::default();
    let backup = std::fs::File::open(fixture::get_directory().join("quartz-schedules-0.1.0.backup")).unwrap();
    wend_host::restore(&store, backup).unwrap();
    let saturday = parse_time("2027-01-09T09:00:00Z");
    let host = create_host_builder()
        .clock(VirtualClock::at(saturday))
        .manual(store)
        .unwrap();
    host.run_all().unwrap();

    let stored_workflow = host.version(host.versions("job").unwrap()[0].digest).unwrap();
    host.with(async |host| host.deploy_version(&stored_workflow).await)
        .unwrap();
    for name in ["direct", "listed"] {
        let schedule = host.schedule(name).unwrap();
        assert_eq!(schedule.last_run, Some(saturday.into()), "{name}");
        let weekdays = schedule
            .upcoming(saturday)
            .unwrap()
            .map(|run| run.unwrap().strftime("%a").to_string());
        assert_eq!(
            weekdays.take(6).collect::<Vec<_>>(),
            ["Tue", "Wed", "Thu", "Fri", "Sat", "Tue"],
            "{name}"
        );
    }
}
