//! `When`, `Skip`, `DateUtils` and the engine's limits.

use wend_calendar::{Error, Verdict};

use crate::support::*;

/// Evaluates `function` for a slot that is on Saturday in Tokyo and on Friday in UTC. The last run was on Wednesday.
fn evaluate_predicate(function: &str) -> Result<Verdict, Error> {
    let rule = build_rule(&create_script_spec(&format!(
        "parser.TimeZone('JP').Hourly().When({function})"
    )));
    rule.evaluate_slot(
        parse_timestamp("2026-01-10T01:00:00+09:00"),
        parse_timestamp("2026-01-07T08:30:00+09:00"),
    )
}

#[test]
fn date_api_uses_the_slot_and_the_rule_zone() {
    for (expression, expected) in [
        ("new Date().toISOString()", "2026-01-09T16:00:00.000Z"),
        ("Date.now() - last", "232200000"),
        ("Date()", "Sat Jan 10 2026 01:00:00 GMT+0900"),
        ("last.toLocaleString()", "1/7/2026, 8:30:00 AM"),
        (
            "[last.getDay(), last.getHours(), last.getTimezoneOffset(), last instanceof Date]",
            "3,8,-540,true",
        ),
        (
            "new Date(last.setHours(0, 0)).toISOString()",
            "2026-01-06T15:00:00.000Z",
        ),
        ("new Date(2026, 0, 1).toISOString()", "2025-12-31T15:00:00.000Z"),
        ("new Date('2026-01-01T00:00').toISOString()", "2025-12-31T15:00:00.000Z"),
        (
            "new Date('2026-01-01 00:00:00').toISOString()",
            "2025-12-31T15:00:00.000Z",
        ),
        ("new Date('Jan 1, 2026').toISOString()", "2025-12-31T15:00:00.000Z"),
        (
            "new Date('2026-01-01T00:00+01:00').toISOString()",
            "2025-12-31T23:00:00.000Z",
        ),
        ("new Date('2026-01-01').toISOString()", "2026-01-01T00:00:00.000Z"),
        ("new Date(NaN).getHours()", "NaN"),
        (
            "[DateUtils.IsToday(last), DateUtils.IsToday(new Date(2026, 0, 10, 23))]",
            "false,true",
        ),
        (
            "[DateUtils.IsWeekend(new Date()), DateUtils.IsWeekDay(last), DateUtils.isWeekend(last)]",
            "true,true,false",
        ),
        (
            "DateUtils.ToDateTime(DateUtils.GetFirstDayOfMonth(last))",
            "2026-01-01 00:00:00",
        ),
        (
            "DateUtils.ToDateTime(DateUtils.GetLastDayOfMonth(last))",
            "2026-01-31 00:00:00",
        ),
        (
            "[DateUtils.GetFirstDayOfMonth(last, 1).getDate(), DateUtils.GetLastDayOfMonth(last, 5).getDate()]",
            "5,30",
        ),
        (
            "DateUtils.ToDateTime(DateUtils.GetFirstDayOfWeek(last))",
            "2026-01-05 08:30:00",
        ),
        (
            "[DateUtils.GetLastDayOfWeek(last).getDate(), DateUtils.GetLastDayOfWeek(last, 0).getDate()]",
            "11,10",
        ),
        (
            "['GetWeekday', 'GetNextWeekday', 'GetPreviousWeekday'].map(m => DateUtils[m](last, 2).getDate())",
            "6,13,6",
        ),
        ("DateUtils.GetCountDaysOfMonth(new Date(2028, 1, 3))", "29"),
        (
            "DateUtils.ToDateTime(DateUtils.SetTime(last, 17, 5, 9))",
            "2026-01-07 17:05:09",
        ),
        ("DateUtils.GetTimeSpan(last, new Date()).TotalHours", "64.5"),
        (
            "['require', 'fetch', 'std', 'os', 'performance', 'setTimeout'].some(name => name in globalThis)",
            "false",
        ),
    ] {
        let thrown = evaluate_predicate(&format!("last => {{ throw String({expression}); }}")).unwrap_err();
        assert_eq!(
            thrown.to_string(),
            format!("script: uncaught exception: {expected}"),
            "{expression}"
        );
    }
}

#[test]
fn skip_reason_names_the_rejecting_predicate() {
    let rule = build_rule(&create_script_spec(
        "parser.Daily()\n.When(last => last.getDate() > 1)\n.Skip(DateUtils.IsWeekend)",
    ));
    let evaluate_after = |last_run| {
        rule.evaluate_slot(parse_timestamp(FRIDAY_NOON), parse_timestamp(last_run))
            .unwrap()
    };
    assert_eq!(evaluate_after("2026-01-02T00:00:00Z"), Verdict::Run);
    assert_eq!(
        evaluate_after("2026-01-01T00:00:00Z"),
        Verdict::Skip("the script's When function on line 2 returned false".into())
    );
    assert_eq!(
        evaluate_after("2026-01-03T00:00:00Z"),
        Verdict::Skip("the script's Skip function on line 3 returned true".into())
    );
}

#[test]
fn failing_predicate_returns_an_error_with_its_cause() {
    for (function, expected) in [
        ("t => { t.getDay() }", "the When function must return true or false"),
        ("async t => true", "must return true or false"),
        (
            "t => DateUtils.IsWeeknd(t)",
            "DateUtils has no method IsWeeknd; did you mean IsWeekend?",
        ),
        ("t => DateUtils.IsToday()", "DateUtils needs a date, not undefined"),
        ("t =>\n missing", "line 2, column 2: missing is not defined"),
        ("t => { for (;;) try { for (;;) {} } catch {} }", "execution timed out"),
        ("t => /^(a+)+$/.test('a'.repeat(64) + 'b')", "execution timed out"),
        (
            "t => { const all = []; for (;;) all.push('x'.repeat(100000) + all.length) }",
            "the heap limit is 8 MiB",
        ),
        ("t => { let all; for (;;) all = { all } }", "the heap limit is 8 MiB"),
        ("function again() { return !again() }", "stack overflow"),
    ] {
        let message = evaluate_predicate(function).unwrap_err().to_string();
        assert!(message.contains(expected), "{function}: {message}");
    }
}

#[test]
fn uninterruptible_builtin_times_out_without_blocking_other_scripts() {
    let rule = build_rule(&create_script_spec(
        "parser.Daily().When(() => new Array(2 ** 32 - 1).join('') == '')",
    ));
    for _ in 0..2 {
        let message = rule
            .evaluate_slot(parse_timestamp(FRIDAY_NOON), parse_timestamp(FRIDAY_NOON))
            .unwrap_err()
            .to_string();
        assert!(message.contains("execution timed out"), "{message}");
    }
    assert_eq!(evaluate_predicate("() => true"), Ok(Verdict::Run));
}

#[test]
fn preview_passes_each_run_as_the_next_last_run() {
    let spaced = create_script_spec("parser.Hourly().When(last => Date.now() - last > 2.5 * 3600e3)");
    assert_next_runs(&spaced, FRIDAY_NOON, "2026-01-09T15:00Z 2026-01-09T18:00Z");
    let first_of_the_day = create_script_spec("parser.SecondAt(1).Skip(last => DateUtils.IsToday(last))");
    assert_next_runs(&first_of_the_day, FRIDAY_NOON, "2026-01-10T00:00Z 2026-01-11T00:00Z");
}

#[test]
fn preview_finds_the_run_after_a_weekend_of_skipped_slots() {
    let spec = create_script_spec("parser.SecondAt(10).Skip(() => DateUtils.IsWeekend(new Date()))");
    assert_next_runs(&spec, "2026-01-09T23:59:40Z", "2026-01-09T23:59:50Z 2026-01-12T00:00Z");
}

#[test]
fn preview_without_further_runs_ends_with_an_error() {
    let preview = |text| {
        build_rule(&create_script_spec(text))
            .iter_runs(parse_timestamp("2026-01-10T12:00:00Z"))
            .collect::<Vec<_>>()
    };
    let stalled = preview("parser.SecondAt(10).Skip(last => DateUtils.IsWeekend(last))");
    assert!(matches!(stalled[..], [Err(Error::Stalled { .. })]), "{stalled:?}");
    let today_only = preview("parser.DailyAt('13:00').When(last => DateUtils.IsToday(last))");
    assert!(
        matches!(today_only[..], [Ok(_), Err(Error::SearchLimit { .. })]),
        "{today_only:?}"
    );
    let never = preview("parser.Monthly().When(() => Date.now() < 0)");
    assert!(matches!(never[..], [Err(Error::SearchLimit { .. })]), "{never:?}");
}

#[test]
fn preview_equals_evaluation_of_each_slot() {
    for text in [
        "parser.Hourly().When(() => Math.random() < 0.3)",
        "const now = new Date(); parser.Hourly().When(() => now.getHours() % 5 == 0)",
        "let n = 0; parser.Hourly().When(() => ++n > 1 || new Date().getHours() % 3 == 0)",
        "parser.Hourly().When(() => (n = (globalThis.n ?? 0) + 1) > 1 || new Date().getHours() % 3 == 0)",
        "parser.Hourly().Skip(DateUtils.IsToday).TimeZone('US')",
    ] {
        let rule = build_rule(&create_script_spec(text));
        let mut slot = parse_timestamp(FRIDAY_NOON);
        let mut runs = vec![slot];
        for _ in 0..50 {
            slot = rule.find_next_slot(slot).unwrap();
            if rule.evaluate_slot(slot, runs[runs.len() - 1]) == Ok(Verdict::Run) {
                runs.push(slot);
            }
        }
        assert!((3..30).contains(&runs.len()), "{text}");
        let preview: Vec<_> = rule
            .iter_runs(parse_timestamp(FRIDAY_NOON))
            .take(runs.len() - 1)
            .map(|time| time.unwrap().timestamp())
            .collect();
        assert_eq!(preview, runs[1..], "{text}");
    }
}
