//! Cron, `every`, `at`, zones and excluded dates.

use std::time::Duration;

use jiff::Timestamp;
use wend_calendar::{Cadence, Error, Rule, Spec, Verdict};

use crate::support::*;

#[test]
fn cron_expressions_yield_expected_slots() {
    for (expression, expected) in [
        ("* * * * *", "2026-01-09T12:01Z 2026-01-09T12:02Z"),
        (
            "*/20 * * * * *",
            "2026-01-09T12:00:20Z 2026-01-09T12:00:40Z 2026-01-09T12:01Z",
        ),
        (
            "0 5/30 * * * ?",
            "2026-01-09T12:05Z 2026-01-09T12:35Z 2026-01-09T13:05Z",
        ),
        ("0 9 * * mon-fri", "2026-01-12T09:00Z 2026-01-13T09:00Z"),
        ("0 0 * * 7", "2026-01-11T00:00Z"),
        ("0 0 13 * FRI", "2026-01-13T00:00Z 2026-01-16T00:00Z"),
        ("0 0 13 * +FRI", "2026-02-13T00:00Z 2026-03-13T00:00Z 2026-11-13T00:00Z"),
        ("0 0 L * *", "2026-01-31T00:00Z 2026-02-28T00:00Z"),
        ("0 0 LW * *", "2026-01-30T00:00Z 2026-02-27T00:00Z"),
        ("0 0 15W * *", "2026-01-15T00:00Z 2026-02-16T00:00Z"),
        ("0 0 * * FRI#2", "2026-02-13T00:00Z"),
        ("0 0 * * 5L", "2026-01-30T00:00Z"),
        ("0 0 29 2 *", "2028-02-29T00:00Z 2032-02-29T00:00Z"),
        ("0 0 29 2 +MON", "2044-02-29T00:00Z 2072-02-29T00:00Z 2112-02-29T00:00Z"),
        ("@weekly", "2026-01-11T00:00Z"),
    ] {
        assert_next_runs(&create_cron_spec(expression, ""), FRIDAY_NOON, expected);
    }
}

#[test]
fn invalid_cron_expression_is_rejected_with_its_cause() {
    for (expression, expected) in [
        ("", "expected 5 fields, or 6 with seconds first, but found 0"),
        ("0 0 0 1 1 * 2030", "but found 7"),
        ("61 * * * *", "\"61\" is not a valid minute (0-59)"),
        ("0 0 24 * * *", "\"24\" is not a valid hour (0-23)"),
        ("*/0 * * * *", "\"*/0\" is not a valid minute"),
        ("0 0 * * FUN", "\"FUN\" is not a valid day of week"),
        ("@reboot", "the names are @yearly"),
        ("0 0 30 2 *", "can never fire"),
        ("0 0 31 4,6,9,11 *", "can never fire"),
        ("0 0 1 * +MON#2", "can never fire"),
        (&"1,".repeat(600), "1200 bytes, and the limit is 1024"),
    ] {
        let message = get_error_message(&create_cron_spec(expression, ""));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn next_slot_is_strictly_after_a_fractional_timestamp() {
    let rule = build_rule(&create_cron_spec("* * * * * *", ""));
    assert_eq!(
        rule.find_next_slot(parse_timestamp("2026-01-09T11:59:59.999999999Z")),
        Some(parse_timestamp(FRIDAY_NOON))
    );
    assert_eq!(
        rule.find_next_slot(parse_timestamp("1969-12-31T23:59:58.5Z")),
        Some(parse_timestamp("1969-12-31T23:59:59Z"))
    );
}

#[test]
fn every_counts_elapsed_time_from_creation() {
    let every = |period| create_spec(Cadence::Every(period), "Europe/Berlin");
    let daily = every(Duration::from_secs(86_400));
    assert_next_runs(&daily, "2020-01-01T00:00:00Z", "2026-01-10T13:00+01:00");
    assert_next_runs(
        &daily,
        "2026-03-28T00:00:00Z",
        "2026-03-28T13:00+01:00 2026-03-29T14:00+02:00",
    );
    let every_millisecond = build_rule(&every(Duration::from_millis(1)));
    assert_eq!(
        every_millisecond.find_next_slot(parse_timestamp("2036-01-01T00:00:00.0005Z")),
        Some(parse_timestamp("2036-01-01T00:00:00.001Z"))
    );
    assert_eq!(
        get_error_message(&every(Duration::from_micros(999))),
        "`every` must be at least 1ms, not 999µs"
    );
    assert!(get_error_message(&every(Duration::MAX)).contains("can never fire"));
}

#[test]
fn at_fires_once() {
    for (text, expected) in [
        ("2026-06-01T09:00:00Z", "2026-06-01T11:00+02:00"),
        ("2026-06-01T09:00:00-04:00", "2026-06-01T15:00+02:00"),
        ("2026-06-01T09:00[Asia/Tokyo]", "2026-06-01T02:00+02:00"),
        ("2026-06-01 09:00", "2026-06-01T09:00+02:00"),
        ("2026-06-01", "2026-06-01T00:00+02:00"),
        ("2026-03-29T02:00", "2026-03-29T03:00+02:00"),
        ("2026-03-29T02:30", "2026-03-29T03:00+02:00"),
        ("2026-10-25T02:30", "2026-10-25T02:30+02:00"),
    ] {
        let spec = create_spec(Cadence::At(text.into()), "Europe/Berlin");
        assert_next_runs(&spec, FRIDAY_NOON, expected);
        assert_eq!(build_rule(&spec).iter_runs(parse_timestamp(FRIDAY_NOON)).count(), 1);
    }
    assert_eq!(
        build_rule(&create_spec(Cadence::At("2001-01-01T00:00:00Z".into()), ""))
            .find_next_slot(parse_timestamp(FRIDAY_NOON)),
        None
    );
    assert!(
        get_error_message(&create_spec(Cadence::At("tomorrow".into()), ""))
            .starts_with("invalid `at` time \"tomorrow\"")
    );
}

#[test]
fn excluded_dates_skip_slots_by_local_date() {
    let except = vec!["2026-01-11".to_owned()];
    let nightly = Spec {
        except: except.clone(),
        ..create_cron_spec("0 1 * * *", "Asia/Tokyo")
    };
    assert_next_runs(&nightly, FRIDAY_NOON, "2026-01-10T01:00+09:00 2026-01-12T01:00+09:00");
    let slot = build_rule(&nightly)
        .find_next_slot(parse_timestamp("2026-01-10T00:00:00Z"))
        .unwrap();
    assert_eq!(slot, parse_timestamp("2026-01-10T16:00:00Z"));
    assert_eq!(
        build_rule(&nightly).evaluate_slot(slot, parse_timestamp(FRIDAY_NOON)),
        Ok(Verdict::Skip("2026-01-11 is an excluded date".into()))
    );

    let every_millisecond = Spec {
        except: except.clone(),
        ..create_spec(Cadence::Every(Duration::from_millis(1)), "")
    };
    assert_next_runs(&every_millisecond, "2026-01-11T00:00:00Z", "2026-01-12T00:00Z");
    assert!(
        get_error_message(&Spec {
            except,
            ..create_spec(Cadence::At("2026-01-11T09:00".into()), "")
        })
        .contains("can never fire")
    );
    for invalid_date in ["2026-02-30", "2026-1-1", "2026-01-01T10:00", ""] {
        let spec = Spec {
            except: vec![invalid_date.into()],
            ..create_cron_spec("@daily", "")
        };
        assert_eq!(
            Rule::new(&spec, parse_timestamp(FRIDAY_NOON)).unwrap_err(),
            Error::ExcludedDate(invalid_date.into())
        );
    }
}

#[test]
fn zone_names_and_aliases_resolve_in_any_case() {
    for (name, iana) in [
        ("uTc", "UTC"),
        ("china", "Asia/Shanghai"),
        ("ITALY", "Europe/Rome"),
        ("us", "America/Los_Angeles"),
        ("CA", "America/Los_Angeles"),
        ("gb", "Europe/London"),
        ("De", "Europe/Berlin"),
        ("FR", "Europe/Paris"),
        ("JP", "Asia/Tokyo"),
        ("ES", "Europe/Madrid"),
        ("MX", "America/Mexico_City"),
        ("AU", "Australia/Brisbane"),
        ("asia/kolkata", "Asia/Kolkata"),
    ] {
        assert_eq!(
            build_rule(&create_cron_spec("@daily", name)).zone().iana_name(),
            Some(iana)
        );
        assert_eq!(
            build_rule(&create_script_spec(&format!("parser.Daily().TimeZone('{name}')")))
                .zone()
                .iana_name(),
            Some(iana)
        );
    }
    assert_eq!(
        build_rule(&create_cron_spec("@daily", "Local")).zone(),
        &jiff::tz::TimeZone::system()
    );
    for name in ["Europe/Berlni", "berlin"] {
        assert_eq!(
            get_error_message(&create_cron_spec("@daily", name)),
            format!("unknown time zone {name:?}; did you mean \"Europe/Berlin\"?")
        );
    }
}

#[test]
fn rules_accept_minimum_and_maximum_timestamps() {
    let every = create_spec(Cadence::Every(Duration::from_secs(1)), "");
    for spec in [
        create_cron_spec("* * * * * *", "Pacific/Kiritimati"),
        create_cron_spec("@yearly", "US"),
        every,
        create_script_spec("parser.Daily().When(() => true)"),
    ] {
        let rule = build_rule(&spec);
        assert!(rule.find_next_slot(Timestamp::MIN).is_some());
        assert_eq!(rule.find_next_slot(Timestamp::MAX), None);
        assert_eq!(rule.evaluate_slot(Timestamp::MAX, Timestamp::MIN), Ok(Verdict::Run));
    }
}

#[test]
fn preview_iterator_can_be_sent_to_another_thread() {
    let rule = build_rule(&create_script_spec("parser.Daily().When(() => true)"));
    let mut preview = rule.iter_runs(parse_timestamp(FRIDAY_NOON));
    let first = std::thread::scope(|scope| scope.spawn(move || preview.next()).join().unwrap());
    assert_eq!(
        first.unwrap().unwrap().timestamp(),
        parse_timestamp("2026-01-10T00:00:00Z")
    );
}
