use super::condition::FixedResolver;
use super::filters::{FILTERS, TESTS};
use super::{Template, TextOptions};
use crate::limits::EXPRESSION_LENGTH;
use wend_sdk::Timestamp;

const VARIABLE_JSON: &str = r#"{"z":1,"a":[1,2,3],"big":18446744073709551615,"text":"a/b c","nothing":null}"#;

fn evaluate_with_options(text: &str, options: TextOptions) -> Result<String, String> {
    let template = Template::compile_text(text, options, &mut Vec::new()).map_err(|error| error.message)?;
    let mut json = String::new();
    let mut resolver = FixedResolver {
        variables: &[("x", VARIABLE_JSON)],
        now: Timestamp(1_900_000_000_000_000),
    };
    template
        .write_json(&mut resolver, &mut json, 0)
        .map_err(|fault| fault.to_string())?;
    Ok(json)
}

fn evaluate_text(text: &str) -> Result<String, String> {
    evaluate_with_options(text, TextOptions::default())
}

#[test]
fn valid_expressions_return_expected_json() {
    for (text, json) in [
        ("${x}", VARIABLE_JSON),
        ("${1.5 * 2}", "3.0"),
        ("${-x.z + 2 ** 3 - 7 // 2 % 2}", "6"),
        ("${x.big}", "18446744073709551615"),
        (
            "${x.a[-1]} ${x.a[1:]} ${x.nothing} ${1 < 2 <= 2}",
            r#""3 [2,3] null true""#,
        ),
        ("${null}", "null"),
        ("${x.nothing is null and x.y is not defined and 4 not in x.a}", "true"),
        ("${x.y.z | default('none')}", r#""none""#),
        ("${ {'k': '}'} }", r#"{"k":"}"}"#),
        ("$${x} ${'é\\n\\u0001'}", r#""${x} é\n\u0001""#),
        ("${[x.a, [], range(2)] | flatten}", "[1,2,3,0,1]"),
        ("${range(5, 0, -2)}", "[5,3,1]"),
        (
            "${x.a | map('string') | join(', ') | replace('1', 'one')}",
            r#""one, 2, 3""#,
        ),
        (
            "${'%05.1f' | format(2.5)} ${x.a | batch(2) | list | tojson} ${[0] * 2}",
            r#""002.5 [[1, 2], [3]] [0,0]""#,
        ),
        (
            "${'a' ~ null ~ true ~ [1]} ${[null, 1.5] | join('/')} ${false | string}",
            r#""anulltrue[1] null/1.5 false""#,
        ),
        (
            "${[] | max | default(0)} ${null | int(7)} ${1 < 2 == 2} ${'a' >= 'b'}",
            r#""0 7 true false""#,
        ),
        ("${[x, {}] | selectattr('z', 'defined') | sum(attribute='a.0')}", "1"),
        ("${[x, {}] | map(attribute='z', default=0)}", "[1,0]"),
        (
            "${('a' * 16777216) | length} ${1700000000.5 | plus('0s')}",
            r#""16777216 2023-11-14T22:13:20.500Z""#,
        ),
        (
            "${'2030-01-31T09:00:00+01:00' | plus('1h')}",
            r#""2030-01-31T10:00:00+01:00""#,
        ),
        ("${ {'a': true, 'b': 'x y'} | urlencode}", r#""a=true&b=x%20y""#),
        ("${x.a | select('gt', 1) | list} ${x.a | max}", r#""[2,3] 3""#),
        ("${x | tojson | fromjson}", VARIABLE_JSON),
        ("${now()}", r#""2030-03-17T17:46:40.000Z""#),
        (
            "${now() | zone('Europe/Berlin') | plus('14d') | date('%F %R %z')}",
            r#""2030-03-31 18:46 +0200""#,
        ),
        (
            "${'2030-01-31' | plus('1 month') | date} ${now() | weekday}",
            r#""2030-02-28 7""#,
        ),
        (
            "${now() | since(now() | minus('90m')) | duration} ${'1m' | seconds}",
            r#""1h 30m 60""#,
        ),
    ] {
        assert_eq!(evaluate_text(text).as_deref(), Ok(json), "{text}");
    }
}

#[test]
fn invalid_or_oversized_expressions_fail_with_their_cause() {
    let long_chain = format!("${{1{}}}", "+1".repeat(50_000));
    let deep_chain = format!("${{1{}}}", "+1".repeat(2_000));
    for (text, cause) in [
        ("${y}", "`y` has not been set"),
        ("${x.txt == 1}", "`x` has no field `txt`; did you mean `text`?"),
        ("${[x.nothing.y]}", "`x.nothing` is null"),
        ("${x.a[3]}", "has length 3"),
        ("${'50' is gt 100}", "cannot compare text with a number"),
        (
            "${[x] | selectattr('text', '>', 100) | list}",
            "cannot compare text with a number",
        ),
        ("${['50', 100] | max}", "cannot compare text with a number"),
        ("${x.nothing[0:1]}", "expects text or a list, not null"),
        ("${'[1e999]' | fromjson}", "is too large a number"),
        ("${[] | first}", "`first` found nothing"),
        ("${([] | max) is null}", "`max` found nothing"),
        ("${x.text > 100}", "`>` cannot compare text with a number"),
        ("${0 < 1 <= x.nothing}", "`<=` cannot compare a number with null"),
        ("${x.text * 100}", "`*` expects a number, not text"),
        ("${x.nothing | int}", "`int` cannot convert null"),
        ("${x.nothing | join}", "`join` expects a list, not null"),
        ("${'nan' | float > 1}", "`float` cannot convert"),
        (
            "${[x] | sum(attribute='zz')}",
            "an item has no field `zz`; did you mean `z`?",
        ),
        ("${[x] | selectattr('y')}", "an item has no field `y`"),
        ("${[[]] | map('first') | length}", "an item is undefined"),
        ("${[['a' * 9999999] * 20] * 20 ~ ''}", "limit.fuel"),
        ("${[x] | map(attribute='y') | list}", "an item has no field `y`"),
        ("${1 / 0}", "division by 0"),
        ("${1e308 * 10}", "not a finite number"),
        ("${x.big + 1}", "64 bits"),
        ("${[1] * 2000000000}", "limit.fuel"),
        ("${'a' * 9999999999}", "limit.fuel"),
        ("${range(100000) | join('a' * 100000)}", "limit.fuel"),
        ("${range(1000) | map('indent', 2000000000) | list}", "fuel"),
        ("${'%2000000000d' | format(1)}", "limit.fuel"),
        ("${range(2000000000)}", "over the limit"),
        ("${'a' * 40000000}", "limit.value"),
        ("${x | tojson(indent=2000000000)}", "from 0 to 16"),
        ("${[x.a] | sum(start=[])}", "expects a number for `start`"),
        ("${x | lenght}", "did you mean `length`?"),
        ("${x && x}", "write `and`"),
        ("${secret.A}", "cannot contain a secret"),
        (&long_chain, "length limit"),
        (&deep_chain, "nesting limit"),
    ] {
        let error = evaluate_text(text).unwrap_err();
        assert!(error.contains(cause), "{text:.60}: {error}");
    }
}

#[test]
fn expression_at_the_depth_limit_compiles() {
    assert_eq!(
        evaluate_text(&format!("${{1{}}}", "+1".repeat(47))).as_deref(),
        Ok("48")
    );
}

#[test]
fn interpolated_url_values_are_percent_encoded() {
    let evaluate_url = |text| {
        evaluate_with_options(
            text,
            TextOptions {
                encodes_for_url: true,
                allows_secrets: false,
            },
        )
    };
    assert_eq!(
        evaluate_url("${'http://h/v1'}/${x.text}?q=${'&'}").as_deref(),
        Ok(r#""http://h/v1/a%2Fb%20c?q=%26""#)
    );
    assert!(
        evaluate_url("http://h/a/${'..'}/b")
            .unwrap_err()
            .contains("would change the path")
    );
}

/// Evaluates each `EXPRESSION => JSON` or `EXPRESSION => fault: MESSAGE` line of `results.txt`.
#[test]
fn expressions_return_their_pinned_results() {
    let mut failures = Vec::new();
    for (source, expected) in parse_pinned_results() {
        let actual = evaluate_text(&format!("${{ {source} }}"));
        let is_match = match (expected.strip_prefix("fault: "), &actual) {
            (Some(message), Err(fault)) => fault.starts_with("expression: ") && fault.contains(message),
            (None, Ok(json)) => json == expected,
            _ => false,
        };
        if !is_match {
            failures.push(format!("{source}\n    expected {expected}\n    actual   {actual:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_filter_and_test_has_a_pinned_result() {
    for (table, prefix) in [(&*FILTERS, "| "), (&*TESTS, " is ")] {
        let names = table.signatures.iter().map(|signature| signature.name);
        let aliases = table
            .aliases
            .iter()
            .map(|(alias, _)| *alias)
            .filter(|alias| alias.starts_with(char::is_alphabetic));
        for name in names.chain(aliases) {
            let uses_name = |(source, _): (&str, &str)| {
                let mut operands = source.split(prefix).skip(1);
                operands.any(|rest| rest.split([' ', '(', ')', ',', ']']).next() == Some(name))
            };
            assert!(
                parse_pinned_results().any(uses_name),
                "results.txt does not use the {} `{name}`",
                table.noun
            );
        }
    }
}

fn parse_pinned_results() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("results.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(" => ").expect(line))
}

/// The stack is too small for minijinja to parse any of these, at any optimization level.
#[test]
fn deep_expression_is_rejected_before_it_is_parsed() {
    let prefixes = [
        "(",
        "[",
        "{1:",
        "x[",
        "x|d(",
        "-",
        "not ",
        "1 if 1 else ",
        "not not 1 + (",
        "--x[",
    ];
    let check = move || {
        for prefix in prefixes {
            let source = format!("{}1", prefix.repeat(EXPRESSION_LENGTH / prefix.len() - 1));
            let error = super::rewrite::rewrite_expression(&source).err().expect(prefix);
            assert!(error.contains("nesting limit of 48"), "{prefix}: {error}");
        }
    };
    std::thread::Builder::new()
        .stack_size(32 << 10)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn wide_expression_is_within_the_depth_limit() {
    let items = ["not -x.z - 1 if x.z else (2)"; 100].join(", ");
    assert_eq!(evaluate_text(&format!("${{[{items}] | length}}")).as_deref(), Ok("100"));
}
