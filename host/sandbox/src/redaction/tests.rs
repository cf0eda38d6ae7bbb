use super::*;

const JSON: &str = "application/json";

fn create_redactor(secrets: &[(&str, &str)]) -> SecretRedactor {
    let mut redactor = SecretRedactor::default();
    for (name, value) in secrets {
        redactor.add_secret(name, SecretPattern::compile_pattern(value).unwrap().into());
    }
    redactor
}

fn redact_bytes(secret: &str, content_type: &str, body: &[u8]) -> Vec<u8> {
    create_redactor(&[("S", secret)])
        .redact_body(content_type, body)
        .unwrap_or_else(|| body.to_vec())
}

fn redact_body(secret: &str, content_type: &str, body: &str) -> String {
    String::from_utf8(redact_bytes(secret, content_type, body.as_bytes())).unwrap()
}

#[test]
fn short_secret_leaves_other_json_data_unchanged() {
    for (secret, body) in [
        (
            "4711",
            r#"{"amount": 147110, "exact": 4711, "price": 4711.5, "id": "A47110", "text": "4711.50"}"#,
        ),
        (
            "4711",
            r#"{"nested": "{\"amount\":4711}", "phone": "555-4711", "name": "é4711", "code": "\u4711"}"#,
        ),
        ("4711", "4711"),
        ("4711", "{\"a\":4711}\n{\"a\":4711}\n"),
        ("true", r#"{"paid": true}"#),
        ("null", "[null]"),
        ("id", r#"{"id" : 7, "valid": "paid"}"#),
        ("n", r#"["line\nbreak"]"#),
        (":", r#"{"a":1}"#),
    ] {
        assert_eq!(redact_body(secret, JSON, body), body);
    }
    assert_eq!(redact_body("4711", "text/plain", "[4711]"), "[4711]");
}

#[test]
fn short_secret_is_redacted_as_a_whole_word() {
    let body = r#"{"n": 1.10, "a": "4711", "b": "pin\n4711.", "c": "{\"pin\":\"4711\"}"}"#;
    let expected = r#"{"n": 1.10, "a": "[secret S]", "b": "pin\n[secret S].", "c": "{\"pin\":\"[secret S]\"}"}"#;
    assert_eq!(redact_body("4711", JSON, body), expected);
    for (body, expected) in [
        ("4711", "[secret S]"),
        ("pin=4711&amount=147110", "pin=[secret S]&amount=147110"),
        (
            "pin%3D4711 “4711” me:4711",
            "pin%3D[secret S] “[secret S]” me:[secret S]",
        ),
    ] {
        assert_eq!(redact_body("4711", "text/plain", body), expected);
    }
    assert_eq!(redact_body("a-a", "text/plain", "xa-a-a"), "xa-[secret S]");
    // The threshold counts characters, not bytes.
    assert_eq!(
        redact_body("пароль", "text/plain", "парольный пароль"),
        "парольный [secret S]"
    );
}

#[test]
fn long_secret_keeps_json_valid() {
    let body = r#"{"exact": 12345678, "longer": 9123456780, "text": "x12345678y", "12345678": 1}"#;
    let expected = r#"{"exact": "[secret S]", "longer": 9123456780, "text": "x[secret S]y", "[secret S]": 1}"#;
    assert_eq!(redact_body("12345678", JSON, body), expected);
    assert_eq!(
        redact_body(r"password\", JSON, r#"["password\\\"", 1]"#),
        r#"["[secret S]\"", 1]"#
    );
    assert_eq!(
        redact_body("password", JSON, "\u{feff}[\"\\ud83d password\"]"),
        "\u{feff}[\"\\ud83d [secret S]\"]"
    );
}

#[test]
fn secret_that_is_json_is_redacted_whole() {
    let secret = r#"{"key":"CANARY"}"#;
    assert_eq!(
        redact_body(secret, JSON, r#"{"echo": "{\"key\":\"CANARY\"}"}"#),
        r#"{"echo": "[secret S]"}"#
    );
    assert_eq!(
        redact_body(secret, JSON, r#"{"echo": {"key":"CANARY"}, "n": 1}"#),
        r#"{"echo": "[secret S]", "n": 1}"#
    );
}

#[test]
fn binary_body_keeps_its_length() {
    assert_eq!(redact_bytes("4711", "image/png", b"\x89PNG 4711 "), b"\x89PNG 4711 ");
    assert_eq!(
        redact_bytes("password", "application/x-protobuf", b"\x0a\x08password\x10"),
        b"\x0a\x08********\x10"
    );
}

#[test]
fn utf16_body_stays_utf16() {
    let encode = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let redacted = redact_bytes("4711", JSON, &encode("\u{feff}[147110, \"4711\"]"));
    assert_eq!(redacted, encode("\u{feff}[147110, \"[secret S]\"]"));
}

#[test]
fn marker_is_not_redacted_again_and_overlapping_secrets_are_merged() {
    let redactor = create_redactor(&[("A", "secret"), ("B", "long-value"), ("C", "long-value-suffix")]);
    assert_eq!(
        redactor.redact_string("long-value, long-value-suffix".into()),
        "[secret B], [secret C]"
    );
}

#[test]
fn secret_that_straddles_the_start_of_a_suffix_is_redacted() {
    assert_eq!(
        create_redactor(&[("S", "long-value")]).redact_suffix(b"a long-value b", 7),
        b"[secret S] b"
    );
}

#[test]
fn every_encoding_of_a_secret_is_found() {
    let redactor = create_redactor(&[("S", "k+/\"é 9")]);
    let encodings: [&[u8]; 8] = [
        "k+/\"é 9".as_bytes(),
        br#"k\u002B\/\"\u00e9 9"#,
        br#"k+/\\\"\\u00E9 9"#,
        b"k%2B%2f%22%C3%A9+9",
        b"k&#43;&#x2F;&quot;&#233; 9",
        b"k+/\"\xe9 9",
        b"k\0+\0/\0\"\0\xe9\0 \x009",
        b"aysvIsOpIDk",
    ];
    for encoded in encodings {
        let redacted = redactor.redact_text(&[b"<", encoded, b">"].concat(), ShortSecrets::MatchWholeWords);
        assert_eq!(
            redacted.as_deref(),
            Some(&b"<[secret S]>"[..]),
            "{}",
            encoded.escape_ascii()
        );
    }
    assert_eq!(redactor.redact_text(b"k+/ 9", ShortSecrets::MatchWholeWords), None);
}

#[test]
fn values_that_a_server_derives_from_a_secret_are_found() {
    for (secret, echoed, expected) in [
        (" CANARYSPACE", "[CANARYSPACE]", "[*]"),
        ("it's-CANARY???", "it&apos;s-CANARY???", "*"),
        ("it's-CANARY???", "aXQncy1DQU5BUlk_Pz8=", "*="),
        ("CANARYBASIC", "Ym9iOkNBTkFSWUJBU0lD", "Ym9iOk*"),
        (
            "http://bob:CANARYPASS@example.com/db",
            "Basic Ym9iOkNBTkFSWVBBU1M=",
            "Basic *=",
        ),
        (
            "http://example.com/hook?token=CANARY",
            "/hook/messages?token=CANARY",
            "/hook/messages?*",
        ),
        ("http://example.com/bot-CANARY/", "/bot-CANARY", "*"),
    ] {
        assert_eq!(
            redact_body(secret, "text/plain", echoed),
            expected.replace('*', "[secret S]"),
            "{secret}"
        );
    }
}

#[test]
fn longest_allowed_secret_compiles() {
    let secret = "k+/?é~ 9>".repeat(1_638);
    assert_eq!(
        create_redactor(&[("S", &secret)]).redact_string(secret.clone()),
        "[secret S]"
    );
}
