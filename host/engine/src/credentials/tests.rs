use super::*;
use crate::json::quote_string;
use wend_sdk::{Fault, Json, Value, json};

fn collect_named_fields(json: &Json) -> CredentialSet {
    let mut credentials = CredentialSet::default();
    credentials.collect_named_fields(&json.to_string(), &Value::null());
    credentials
}

fn list_values(credentials: &CredentialSet) -> Vec<&str> {
    credentials.iter_values().map(|value| &**value).collect()
}

fn redact_text(credentials: &CredentialSet, text: &str) -> String {
    let mut text = text.to_owned();
    credentials.redact_text(&mut text);
    text.replace(REDACTED, "*")
}

fn create_preview(credentials: &CredentialSet, json: &Json) -> String {
    credentials
        .create_preview(&json.to_string().into())
        .replace(REDACTED, "*")
}

#[test]
fn names_are_classified_in_any_case_and_with_any_separator() {
    let credential_names = "access_token refreshToken id-token token X-Amz-Security-Token client_secret DB_PASSWORD \
        x-api-key apiKey private_key SecretAccessKey Authorization Set-Cookie cookie access_tokens api_keys pwd \
        password_confirmation passwordConfirm password2 credentials";
    for name in credential_names.split(' ') {
        assert!(is_credential_name(name), "{name}");
    }
    let other_names = "token_type next_page_token NextToken max_tokens key idempotency-key public_key password_hint \
        payment_authorization fortune_cookie string secret_name keys prompt_tokens order_confirmation \
        x-ratelimit-remaining-tokens value";
    for name in other_names.split(' ') {
        assert!(!is_credential_name(name), "{name}");
    }
}

#[test]
fn values_are_extracted_from_fields_headers_forms_and_urls() {
    let nested = json!({"refresh_token": "nested\"\\"}).to_string();
    let credentials = collect_named_fields(&json!({
        "access_token": "line\nbreak",
        "headers": {"authorization": "Bearer abcd1234", "set-cookie": ["sid=cookie-1; Path=/", "lang=en"]},
        "cookie": "a=cookie-2; b=cookie-3",
        "body": nested,
        "form": "scope=repo&access_token=form%2Fvalue&token_type=bearer",
        "url": "postgres://me:url-password@db.test:5432/a",
        "password": 4711,
    }));
    let expected = [
        "line\nbreak",
        "abcd1234",
        "cookie-1",
        "lang=en",
        "cookie-2",
        "cookie-3",
        "nested\"\\",
        "form/value",
        "url-password",
        "4711",
    ];
    assert_eq!(list_values(&credentials), expected);
}

#[test]
fn structured_credentials_are_tracked_and_their_metadata_stays_visible() {
    for value in [
        json!({"access_token": {"type": "visible", "value": "CANARY"}}),
        json!({"token": {"user": {"value": "visible"}, "refresh_token": {"value": "CANARY"}}}),
        json!({"access_tokens": ["CANARY"], "other": "visible"}),
        json!({"tokens": [{"id": "visible", "access": "CANARY"}], "other": "visible"}),
        json!({"credentials": {"username": "visible", "database": {"pass": "CANARY"}}}),
        json!([{"name": "Authorization", "value": "Bearer CANARY"}, {"name": "Accept", "value": "visible"}]),
        json!([{"Value": "visible", "Key": "region"}, {"Value": "CANARY", "Key": "DB_PASSWORD"}]),
        json!("<r><access_token>CANARY</access_token><scope>visible</scope></r>"),
        json!("<wsse:Password Type=\"visible\">\n  CANARY\n</wsse:Password>"),
        json!("<credentials>\n<user>visible</user><pwd><![CDATA[CANARY]]></pwd></credentials>"),
        json!("<login user=\"visible\" password=\"CANARY\" token='CANARY'/>"),
        json!("Authorization: Bearer CANARY\r\nAccept: visible"),
    ] {
        let quoted = Json::from(value.to_string());
        for value in [value, quoted] {
            let preview = create_preview(&CredentialSet::default(), &value);
            assert!(!preview.contains("CANARY"), "{preview}");
            assert_eq!(
                preview.matches("visible").count(),
                value.to_string().matches("visible").count(),
                "{preview}"
            );
            assert!(serde_json::from_str::<Json>(&preview).is_ok(), "{preview}");
        }
    }
    let value =
        json!([{"name": "Authorization", "value": "Bearer first"}, "<token>second</token>", {"jwt": {"raw": "third"}}]);
    assert_eq!(list_values(&collect_named_fields(&value)), ["first", "second", "third"]);
}

#[test]
fn data_of_a_sensitive_fault_is_redacted_at_any_size() {
    let rows: Json = (0..5_000)
        .map(|index| json!({"iban": format!("CANARY-{index}")}))
        .collect();
    for data in [json!({"pin": 12}), json!(7), json!("CANARY ".repeat(10_000)), rows] {
        let mut credentials = CredentialSet::default();
        let mut fault = Fault::new("failed", "visible").with_data(data);
        credentials.collect_sensitive_fault(&fault);
        credentials.redact_fault(&mut fault);
        assert_eq!((&*fault.message, &fault.data), ("visible", &json!(REDACTED)));
    }
}

#[test]
fn placeholders_markers_and_other_types_are_not_credentials() {
    let value = json!({
        "bearer": "wend-secret-00ff",
        "authorization": "Bearer [secret PAY]",
        "url": "https://a.test:8080/a@b?token=[secret PAY]",
        "secret": true,
        "token": {"id": "visible"},
        "cost_per_token": 1234,
        "access-control-allow-credentials": "true",
        "authorization_record": {"authorization": {"amount": {"value": "10.99"}}},
        "pairs": [{"name": "token"}, {"value": "visible"}, {"name": "Reset password", "value": "visible"}],
        "usage": ["<p>Bearer <token> here</p>", "<token>", "</token>", "?token=", "visible"],
        "password": "",
    });
    assert!(collect_named_fields(&value).is_empty());
    assert_eq!(
        redact_text(&CredentialSet::default(), &value.to_string()),
        value.to_string()
    );
}

#[test]
fn named_fields_are_redacted_without_being_tracked() {
    let credentials = CredentialSet::default();
    let value = json!({"token": "a", "password": 12, "set-cookie": ["a=1", "b=2"], "n": 1});
    assert_eq!(
        create_preview(&credentials, &value),
        r#"{"token":"*","password":"*","set-cookie":["*","*"],"n":1}"#
    );
    assert_eq!(
        redact_text(&credentials, r#"got { "token" : "trunc…"#),
        r#"got { "token" : "*…"#
    );
}

#[test]
fn copies_are_found_in_every_encoding() {
    let password = "p@ss \"wörd\"\\/\n1";
    let credentials = collect_named_fields(&json!({"password": password}));
    for (text, expected) in [
        (format!("x{password}y"), "x*y"),
        (quote_string(password), "\"*\""),
        (quote_string(&quote_string(password)), r#""\"*\"""#),
        (r#"p\u0040ss \"w\u00f6rd\"\\\/\n1"#.into(), "*"),
        ("?q=p%40ss+%22w%C3%b6rd%22%5C/%0A1&n=1".into(), "?q=*&n=1"),
        ("expected a number, not p@ss \"w…".into(), "expected a number, not *…"),
        ("p@ss word".into(), "p@ss word"),
    ] {
        assert_eq!(redact_text(&credentials, &text), expected, "{text}");
    }
}

#[test]
fn short_credential_matches_whole_words_and_previews_stay_json() {
    let credentials = collect_named_fields(&json!({"password": "4711"}));
    let value = json!({"a": 147_110, "b": 4711, "c": "pin\n4711", "d": "x4711", "e\"": [-4711.4711]});
    assert_eq!(
        create_preview(&credentials, &value),
        r#"{"a":147110,"b":"*","c":"pin\n*","d":"x4711","e\"":["*"]}"#
    );
}

#[test]
fn preview_is_redacted_before_it_is_truncated() {
    for token_length in [40, 300, 5_000, 40_000] {
        let token = "CANARY".repeat(token_length / 6);
        let credentials = collect_named_fields(&json!({"token": token}));
        for padding_length in [0, 240, 254] {
            let preview = create_preview(&credentials, &json!(["x".repeat(padding_length), token]));
            assert!(
                !preview.contains('C') && preview.len() <= 256 + '…'.len_utf8(),
                "{preview}"
            );
        }
    }
}

#[test]
fn fault_is_redacted_with_its_data_and_suppressed_faults() {
    let credentials = collect_named_fields(&json!({"token": "CANARY-1"}));
    let mut fault = Fault::new("a", "bad CANARY-1").with_data(json!({"sent": ["CANARY-1"], "status": 400}));
    fault.suppressed.push(Fault::new("b", "CANARY-1 again"));
    credentials.redact_fault(&mut fault);
    assert_eq!(fault.message, "bad [redacted]");
    assert_eq!(fault.data, json!({"sent": [REDACTED], "status": 400}));
    assert_eq!(fault.suppressed[0].message, "[redacted] again");
}

#[test]
fn sensitive_value_is_redacted_whole_and_in_parts() {
    let mut credentials = CredentialSet::default();
    let value = json!({"ssn": "078-05-1120", "age": 41});
    assert_eq!(
        credentials.collect_sensitive_value(&value.to_string(), &Value::null()),
        Coverage::Complete
    );
    assert_eq!(
        create_preview(&credentials, &json!([value, "is 078-05-1120", 41])),
        r#"["*","is *",41]"#
    );
}

#[test]
fn passwords_are_found_through_nested_schemas() {
    let schema = json!({
        "$defs": {"pin": {"format": "password"}, "loop": {"$ref": "#/$defs/loop"}},
        "properties": {
            "user": {"$ref": "#/$defs/loop"},
            "pins": {"items": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/pin"}]}},
        },
        "additionalProperties": {"format": "password"},
    });
    let mut credentials = CredentialSet::default();
    credentials.collect_passwords(
        &schema,
        &json!({"user": "me", "pins": [7, null], "other": "abc"}),
        &Value::null(),
    );
    assert_eq!(list_values(&credentials), ["abc", "7"]);
}

#[test]
fn set_is_bounded_and_keeps_referenced_and_recent_credentials() {
    let mut credentials = CredentialSet::default();
    for index in 0..5_000 {
        credentials.insert_values([format!("token-{index}-{}", "x".repeat(index % 900))], &Value::null());
        if credentials.is_over_limit() {
            credentials.prune_credentials(|value, _| {
                if value == "token-0-" {
                    Retention::InSmallValue
                } else {
                    Retention::Unreferenced
                }
            });
            assert!(!credentials.is_over_limit());
        }
    }
    let values = list_values(&credentials);
    assert_eq!(values[0], "token-0-");
    assert!(values.last().unwrap().starts_with("token-4999-"));

    let rows: Json = (0..5_000)
        .map(|index| json!({"token": format!("row-{index}")}))
        .collect();
    assert_eq!(list_values(&collect_named_fields(&rows)).len(), 256);
}

#[test]
fn credential_is_redacted_after_arbitrary_text() {
    let fragments = [
        "\"",
        "\\",
        ":",
        "=",
        "token",
        "password",
        "[",
        ",",
        "…",
        "é",
        "://",
        "@",
        "%",
        "4",
        " ",
        "u00e9",
        "{",
        "}",
        "]",
        "'",
        "<",
        ">",
        "<token>",
        "</token>",
        "<![CDATA[",
        "]]>",
        "\"tokens\":",
        "\\\"token\\\":",
        "\"name\":\"pwd\"",
        "\"value\":",
        "token: Bearer ",
        "token=",
    ];
    let mut state = 1_u64;
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..14 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            text.push_str(fragments[(state >> 59) as usize]);
        }
        let mut credentials = CredentialSet::default();
        credentials.collect_named_fields(&text, &Value::null());
        credentials.insert_values(["é4", "\\", "4"], &Value::null());
        credentials.create_preview(&text.as_str().into());
        assert!(
            !redact_text(&credentials, &format!("{text} é4")).ends_with("é4"),
            "{text}"
        );
    }
}
