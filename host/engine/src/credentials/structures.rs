//! Finds credentials in JSON whose name is not their own key: `"token": {"value": …}` and `{"name": "token", "value": …}`.

use super::fields::{CredentialField, JsonMember};
use super::names::{CredentialName, FieldKind, classify_name, has_suffix, normalize_name, strip_suffix_ignoring_case};

/// The keys whose value is the credential in an object that has a credential's name.
const VALUE_KEYS: [&str; 9] = [
    "value",
    "values",
    "data",
    "raw",
    "text",
    "plaintext",
    "content",
    "key",
    "pass",
];
/// The suffixes of the keys that only describe an item in a collection of credentials.
const METADATA_KEY_SUFFIXES: [&str; 24] = [
    "id",
    "name",
    "user",
    "login",
    "email",
    "type",
    "kind",
    "scope",
    "scopes",
    "status",
    "description",
    "url",
    "host",
    "domain",
    "path",
    "region",
    "version",
    "samesite",
    "expires",
    "expiry",
    "expiration",
    "expiresat",
    "createdat",
    "updatedat",
];
/// The suffixes of the key whose value is the name in a name-value pair.
const NAME_KEY_SUFFIXES: [&str; 3] = ["name", "key", "header"];

/// Which strings in a JSON value are credentials.
#[derive(Clone, Copy)]
enum Selection {
    Nothing,
    /// The value itself, or the members of it that have one of [`VALUE_KEYS`].
    Value(FieldKind),
    /// Every string at any depth, except metadata.
    Collection(FieldKind),
}

impl Selection {
    fn from_name(CredentialName { kind, is_plural }: CredentialName) -> Self {
        if is_plural {
            Self::Collection(kind)
        } else {
            Self::Value(kind)
        }
    }

    /// Returns the selection for the member `key` of an object that has this selection.
    fn select_member(self, key: &[u8]) -> Self {
        if let Some(name) = classify_name(key) {
            return Self::from_name(name);
        }
        match self {
            Self::Value(_) if VALUE_KEYS.contains(&&*normalize_name(key)) => self,
            Self::Collection(_) if !has_suffix(&normalize_name(key), &METADATA_KEY_SUFFIXES) => self,
            _ => Self::Nothing,
        }
    }
}

/// Visits the members of a text in order.
#[derive(Default)]
pub(super) struct StructureScanner<'a> {
    fields: Vec<CredentialField>,
    /// The end of the last object or list that was scanned. Scanning each byte once keeps the time linear.
    scanned_until: usize,
    /// The last `"name": …` that named a credential, and the index at which that member ends.
    pending_name: Option<(FieldKind, usize)>,
    /// The last `"value": …` that no name has preceded.
    pending_value: Option<JsonMember<'a>>,
}

impl<'a> StructureScanner<'a> {
    /// `name` is the classification of the member's key.
    pub fn visit_member(&mut self, member: JsonMember<'a>, name: Option<CredentialName>) {
        let has_key_suffix = |suffix: &str| strip_suffix_ignoring_case(member.key, suffix).is_some();
        match name {
            Some(name) => self.scan_container(member, Selection::from_name(name)),
            None if has_key_suffix("value") || has_key_suffix("values") => self.visit_pair_value(member),
            None if NAME_KEY_SUFFIXES.into_iter().any(has_key_suffix) => self.visit_pair_name(member),
            None => {}
        }
    }

    pub fn into_fields(self) -> Vec<CredentialField> {
        self.fields
    }

    fn visit_pair_name(&mut self, member: JsonMember<'a>) {
        let Some(content) = member.read_string(member.value_start) else {
            return;
        };
        let content_bytes = &member.text.as_bytes()[content.clone()];
        // A phrase such as "Reset password" is a label.
        let Some(name) = classify_name(content_bytes).filter(|_| !content_bytes.contains(&b' ')) else {
            return;
        };
        let is_in_same_object = |value: &JsonMember| {
            let value_end = value
                .read_string(value.value_start)
                .map_or(value.value_start, |content| content.end);
            !has_brace_between(member.text, value_end, member.value_start)
        };
        match self.pending_value.take().filter(is_in_same_object) {
            Some(value) => value.find_values(name.kind, &mut self.fields),
            None => self.pending_name = Some((name.kind, content.end)),
        }
    }

    fn visit_pair_value(&mut self, member: JsonMember<'a>) {
        match self.pending_name.take() {
            Some((kind, name_end)) if !has_brace_between(member.text, name_end, member.value_start) => {
                member.find_values(kind, &mut self.fields);
            }
            _ => self.pending_value = Some(member),
        }
    }

    /// Adds the selected strings in the value of `member`, if that is an object or a list.
    fn scan_container(&mut self, member: JsonMember<'a>, mut selection: Selection) {
        let bytes = member.text.as_bytes();
        let mut index = member.value_start;
        if index < self.scanned_until || !matches!(bytes.get(index), Some(b'{' | b'[')) {
            return;
        }
        let mut open_containers = Vec::new();
        while let Some(&byte) = bytes.get(index) {
            if let Some(content) = member.read_string(index) {
                index = member.skip_string(&content);
                match (bytes.get(index), open_containers.last(), selection) {
                    (Some(b':'), Some(&object), _) => selection = Selection::select_member(object, &bytes[content]),
                    (_, _, Selection::Value(kind) | Selection::Collection(kind)) => {
                        self.fields.push(member.create_field(content, kind));
                    }
                    (_, _, Selection::Nothing) => {}
                }
                continue;
            }
            match byte {
                b'{' | b'[' => open_containers.push(selection),
                b'}' | b']' => selection = open_containers.pop().unwrap_or(Selection::Nothing),
                // This quote ends the string that contains truncated JSON.
                b'"' => break,
                _ => {}
            }
            index += 1;
            if open_containers.is_empty() {
                break;
            }
        }
        self.scanned_until = index;
    }
}

/// A reversed range, as for a member that is quoted inside the other, counts as having a brace.
fn has_brace_between(text: &str, start: usize, end: usize) -> bool {
    text.as_bytes()
        .get(start..end)
        .is_none_or(|between| memchr::memchr2(b'{', b'}', between).is_some())
}
