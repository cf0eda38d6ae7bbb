//! Slots around changes of UTC offset: gaps, in which local times are skipped, and folds, in which they are repeated.

use crate::support::*;

const BEFORE_BERLIN_GAP: &str = "2026-03-29T01:10:00+01:00";
const BEFORE_BERLIN_FOLD: &str = "2026-10-25T01:50:00+02:00";

fn create_berlin_spec(calls: &str) -> wend_calendar::Spec {
    create_script_spec(&format!("parser.TimeZone('DE').{calls}"))
}

#[test]
fn time_in_a_gap_fires_once_at_the_end_of_the_gap() {
    for spec in [
        create_cron_spec("30 2 * * *", "DE"),
        create_berlin_spec("DailyAt('2:30')"),
        create_berlin_spec("DailyAt('2:30').Between('2:00', '2:45')"),
    ] {
        assert_next_runs(
            &spec,
            BEFORE_BERLIN_GAP,
            "2026-03-29T03:00+02:00 2026-03-30T02:30+02:00",
        );
        assert_next_runs(&spec, "2026-03-29T01:59:59.5+01:00", "2026-03-29T03:00+02:00");
    }
    assert_next_runs(
        &create_cron_spec("*/30 * * * *", "DE"),
        BEFORE_BERLIN_GAP,
        "2026-03-29T01:30+01:00 2026-03-29T03:00+02:00 2026-03-29T03:30+02:00",
    );
    assert_next_runs(
        &create_berlin_spec("HourlyAt(17)"),
        BEFORE_BERLIN_GAP,
        "2026-03-29T01:17+01:00 2026-03-29T03:00+02:00 2026-03-29T03:17+02:00",
    );
    assert_next_runs(
        &create_cron_spec("30 2 * * *", "America/New_York"),
        "2026-03-08T00:00:00Z",
        "2026-03-08T03:00-04:00 2026-03-09T02:30-04:00",
    );
}

#[test]
fn time_in_a_gap_does_not_fire_in_an_excluded_window() {
    assert_next_runs(
        &create_berlin_spec("Hourly().UnlessBetween('3:00', '4:00')"),
        BEFORE_BERLIN_GAP,
        "2026-03-29T05:00+02:00",
    );
}

#[test]
fn repeated_fixed_time_fires_at_its_first_occurrence() {
    for spec in [
        create_cron_spec("30 2 * * *", "DE"),
        create_berlin_spec("DailyAt('2:30')"),
    ] {
        assert_next_runs(
            &spec,
            BEFORE_BERLIN_FOLD,
            "2026-10-25T02:30+02:00 2026-10-26T02:30+01:00",
        );
        assert_next_runs(&spec, "2026-10-25T02:10:00+01:00", "2026-10-26T02:30+01:00");
    }
    assert_next_runs(
        &create_cron_spec("0,30 2 * * *", "DE"),
        BEFORE_BERLIN_FOLD,
        "2026-10-25T02:00+02:00 2026-10-25T02:30+02:00 2026-10-26T02:00+01:00",
    );
    for spec in [
        create_cron_spec("0 */2 * * *", "DE"),
        create_cron_spec("0 0-22/2 * * *", "DE"),
        create_berlin_spec("SecondAt(7200)"),
        create_berlin_spec("TwiceDaily('4:00', '2:00')"),
    ] {
        assert_next_runs(
            &spec,
            BEFORE_BERLIN_FOLD,
            "2026-10-25T02:00+02:00 2026-10-25T04:00+01:00",
        );
    }
    assert_next_runs(
        &create_cron_spec("30 1 * * *", "America/New_York"),
        "2026-11-01T00:00:00Z",
        "2026-11-01T01:30-04:00 2026-11-02T01:30-05:00",
    );
}

#[test]
fn interval_of_an_hour_or_less_fires_in_both_repeated_hours() {
    for spec in [
        create_cron_spec("0 * * * *", "DE"),
        create_cron_spec("@hourly", "DE"),
        create_cron_spec("0 1-5 * * *", "DE"),
        create_berlin_spec("Hourly()"),
    ] {
        assert_next_runs(
            &spec,
            BEFORE_BERLIN_FOLD,
            "2026-10-25T02:00+02:00 2026-10-25T02:00+01:00 2026-10-25T03:00+01:00",
        );
    }
    for spec in [
        create_cron_spec("*/30 2 * * *", "DE"),
        create_berlin_spec("EveryThirtyMinutes().Between('2:00', '2:30')"),
    ] {
        let both = "2026-10-25T02:00+02:00 2026-10-25T02:30+02:00 2026-10-25T02:00+01:00 2026-10-25T02:30+01:00";
        assert_next_runs(&spec, BEFORE_BERLIN_FOLD, &format!("{both} 2026-10-26T02:00+01:00"));
    }
}

#[test]
fn rules_follow_half_hour_transitions() {
    let zone = "Australia/Lord_Howe";
    assert_next_runs(
        &create_cron_spec("15 2 * * *", zone),
        "2026-10-03T00:00:00Z",
        "2026-10-04T02:30+11:00 2026-10-05T02:15+11:00",
    );
    assert_next_runs(
        &create_cron_spec("45 1 * * *", zone),
        "2026-04-04T00:00:00Z",
        "2026-04-05T01:45+11:00 2026-04-06T01:45+10:30",
    );
    assert_next_runs(
        &create_cron_spec("45 * * * *", zone),
        "2026-04-05T01:00:00+11:00",
        "2026-04-05T01:45+11:00 2026-04-05T01:45+10:30 2026-04-05T02:45+10:30",
    );
}

#[test]
fn rules_follow_transitions_at_midnight_and_gaps_of_a_whole_day() {
    assert_next_runs(
        &create_cron_spec("@daily", "America/Sao_Paulo"),
        "2018-11-03T12:00:00Z",
        "2018-11-04T01:00-02:00 2018-11-05T00:00-02:00",
    );
    assert_next_runs(
        &create_cron_spec("30 23 * * *", "America/Sao_Paulo"),
        "2018-02-17T12:00:00Z",
        "2018-02-17T23:30-02:00 2018-02-18T23:30-03:00",
    );
    assert_next_runs(
        &create_cron_spec("0 9 * * *", "Pacific/Apia"),
        "2011-12-29T10:00:00-10:00",
        "2011-12-31T00:00+14:00 2011-12-31T09:00+14:00",
    );
}
