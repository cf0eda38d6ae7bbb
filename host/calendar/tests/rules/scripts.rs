//! The fluent syntax.

use wend_calendar::{Cadence, Spec};

use crate::support::*;

#[test]
fn frequencies_and_constraints_yield_expected_slots() {
    for (calls, expected) in [
        ("SecondAt(10)", "2026-01-09T12:00:10Z 2026-01-09T12:00:20Z"),
        ("SecondAt(50000)", "2026-01-09T13:53:20Z 2026-01-10T00:00Z"),
        ("EveryMinute()", "2026-01-09T12:01Z 2026-01-09T12:02Z"),
        ("EveryFiveMinutes()", "2026-01-09T12:05Z 2026-01-09T12:10Z"),
        ("EveryTenMinutes()", "2026-01-09T12:10Z 2026-01-09T12:20Z"),
        ("EveryThirtyMinutes()", "2026-01-09T12:30Z 2026-01-09T13:00Z"),
        ("Hourly().TimeZone('Asia/Kolkata')", "2026-01-09T18:00+05:30"),
        ("HourlyAt(17)", "2026-01-09T12:17Z 2026-01-09T13:17Z"),
        ("Daily()", "2026-01-10T00:00Z 2026-01-11T00:00Z"),
        ("dailyAt('13:00:05')", "2026-01-09T13:00:05Z 2026-01-10T13:00:05Z"),
        ("TwiceDaily('1:00', '13:00')", "2026-01-09T13:00Z 2026-01-10T01:00Z"),
        ("Weekly()", "2026-01-10T00:00Z 2026-01-17T00:00Z"),
        ("Monthly()", "2026-02-01T00:00Z 2026-03-01T00:00Z"),
        ("MonthlyOn(4, '15:00')", "2026-02-04T15:00Z"),
        ("MonthlyOn(31, '0:00')", "2026-01-31T00:00Z 2026-03-31T00:00Z"),
        (
            "Quarterly()",
            "2026-04-01T00:00Z 2026-07-01T00:00Z 2026-10-01T00:00Z 2027-01-01T00:00Z",
        ),
        ("Yearly().Mondays()", "2029-01-01T00:00Z 2035-01-01T00:00Z"),
        ("Daily().Weekdays()", "2026-01-12T00:00Z"),
        ("Daily().Tuesdays().Weekdays()", "2026-01-13T00:00Z"),
        ("Daily().Wednesdays()", "2026-01-14T00:00Z"),
        ("Daily().Thursdays()", "2026-01-15T00:00Z"),
        ("Daily().Fridays()", "2026-01-16T00:00Z"),
        ("Daily().Saturdays()", "2026-01-10T00:00Z 2026-01-17T00:00Z"),
        ("Daily().Sundays().DailyAt('0:00')", "2026-01-11T00:00Z"),
        (
            "Hourly().Between('23:00', '1:00')",
            "2026-01-09T23:00Z 2026-01-10T00:00Z 2026-01-10T01:00Z 2026-01-10T23:00Z",
        ),
        ("Hourly().UnlessBetween('13:00', '15:00')", "2026-01-09T16:00Z"),
        ("Hourly().UnlessBetweenBetween('13:00', '9:00')", "2026-01-10T10:00Z"),
    ] {
        assert_next_runs(&create_script_spec(&format!("parser.{calls}")), FRIDAY_NOON, expected);
    }
}

#[test]
fn immediately_is_one_slot_at_creation() {
    let rule = build_rule(&create_script_spec("parser.Immediately().Weekdays()"));
    assert_eq!(
        rule.find_next_slot(parse_timestamp("2026-01-09T11:59:59Z")),
        Some(parse_timestamp(FRIDAY_NOON))
    );
    assert_eq!(rule.find_next_slot(parse_timestamp(FRIDAY_NOON)), None);
}

#[test]
fn slots_are_independent_of_call_order() {
    let mut calls = [
        "TimeZone('Europe/Berlin')",
        "Weekdays()",
        "SecondAt(10)",
        "Between('9:00', '17:30')",
        "Skip(function (lastExecTime) { return DateUtils.IsWeekend(lastExecTime); })",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let expected = "2026-01-09T17:30+01:00 2026-01-12T09:00+01:00 2026-01-12T09:00:10+01:00";
        assert_next_runs(
            &create_script_spec(&format!("parser.{}", calls.join("."))),
            "2026-01-09T17:29:50+01:00",
            expected,
        );
        random.shuffle(&mut calls);
    }
}

#[test]
fn script_accepts_csharp_quoting_crlf_and_byte_order_mark() {
    for text in [
        r#"parser.DailyAt(""13:00"")"#,
        r#"@"parser.DailyAt(""13:00"")""#,
        "var script = @\"parser\r\n  .DailyAt(\"\"13:00\"\")\";\r\n",
        r#"parser.DailyAt(""13:00"").When(function (t) { return """" + t != """"; })"#,
        r#"parser.DailyAt("13:00" + "")"#,
        r#"parser.DailyAt('13:00' + "" + "")"#,
        r#"parser.DailyAt("13:00").When("function (t) { return true; }")"#,
        "\u{feff}// Nach dem Essen\r\nconst at = '13:00';\r\nparser.Weekdays();\r\nparser.DailyAt(at); // end",
    ] {
        assert_next_runs(&create_script_spec(text), FRIDAY_NOON, "2026-01-09T13:00Z");
    }
}

#[test]
fn script_zone_must_equal_the_spec_zone() {
    let in_zone = |text: &str, zone| create_spec(Cadence::Script(text.into()), zone);
    assert_next_runs(&in_zone("parser.Daily()", "JP"), FRIDAY_NOON, "2026-01-10T00:00+09:00");
    assert_next_runs(
        &in_zone("parser.Daily().TimeZone('jp')", "Asia/Tokyo"),
        FRIDAY_NOON,
        "2026-01-10T00:00+09:00",
    );
    assert_next_runs(
        &in_zone("parser.Daily().TimeZone('utc')", "Etc/UTC"),
        FRIDAY_NOON,
        "2026-01-10T00:00Z",
    );
    let conflict: Spec = in_zone("parser.Daily().TimeZone('DE')", "UTC");
    assert!(get_error_message(&conflict).ends_with("TimeZone sets Europe/Berlin, but the rule's zone is already UTC"));
}

#[test]
fn invalid_script_is_rejected_with_its_cause() {
    for (text, expected) in [
        ("", "no frequency is set"),
        ("parser.Weekdays()", "no frequency is set"),
        ("parser.Daily().Hourly()", "Hourly contradicts the earlier Daily"),
        ("parser.Dialy()", "parser has no method Dialy; did you mean Daily?"),
        ("parser.Daily().Weekdays", "Weekdays is not called: write Weekdays()"),
        ("parser.Daily('9:00')", "wrong number of arguments: write Daily()"),
        (
            "parser.DailyAt('25:00')",
            r#"DailyAt: expected a time from "0:00" to "23:59:59", not "25:00""#,
        ),
        ("parser.SecondAt(0)", "expected an integer from 1 to 86400, not 0"),
        ("parser.SecondAt(1.5)", "not 1.5"),
        ("parser.HourlyAt(60)", "from 0 to 59, not 60"),
        ("parser.MonthlyOn(32, '1:00')", "from 1 to 31, not 32"),
        ("parser.Daily().When(true)", "When: expected a function"),
        ("parser.Daily().TimeZone('Mars')", "unknown time zone \"Mars\""),
        ("parser.Daily().TimeZone('DE').TimeZone('JP')", "already Europe/Berlin"),
        ("parser.Daily(", "unexpected end of input"),
        ("parser.Daily().Mondays().Fridays()", "can never fire"),
        ("parser.Weekly().Weekdays()", "Weekly fires on Saturdays"),
        ("parser.Daily().Between('9:00', '17:00')", "exclude every time of Daily"),
        ("parser.Immediately().Sundays()", "can never fire"),
        ("for (;;) parser.Daily()", "more than 256 calls"),
        ("for (;;) {}", "execution timed out"),
        (&"[".repeat(50_000), "stack overflow"),
        (&" ".repeat(70_000), "the script is too large"),
    ] {
        let message = get_error_message(&create_script_spec(text));
        assert!(message.contains(expected), "{expected}: {message}");
    }
}

#[test]
fn script_error_has_its_line_and_column() {
    for (text, expected) in [
        ("parser.Dialy()", "script line 1, column 8:"),
        (
            "parser\r\n  .Weekdays()\r\n  .DailyAt('25:00')\r\n  .Mondays()",
            "script line 3, column 4:",
        ),
        ("parser.Daily()\n  .When(t => t >)", "script line 2, column 17:"),
        (r#"parser.TimeZone(""utc"").Dialy()"#, "script line 1, column 26:"),
        ("parser.TimeZone(\"\"utc\"\")\n.Daily(,)", "script line 2, column 8:"),
        ("/* 每天 */ parser.Dialy()", "script line 1, column 17:"),
    ] {
        let message = get_error_message(&create_script_spec(text));
        assert!(message.starts_with(expected), "{expected} {message}");
    }
}
