//! No descriptor can make the host or the workflow checker panic or hang.

use std::{assert_matches, mem::discriminant, sync::Arc};
use wend_host::sandbox::{DescriptorError, LoadError, PropertyError, read_descriptor};
use wend_host::sdk::{descriptor::Descriptor, raw::Guest};
use wend_host::{Definition, Fault, Json, Plugin, Plugins, definition::editor_schema, json};

/// A plugin with an arbitrary descriptor and the code of `std`.
struct StubPlugin(Descriptor);

impl Plugin for StubPlugin {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault> {
        Ok(Box::new(wend_std::plugin()))
    }
}

/// Loads `descriptor`, and compiles a step of each of its activities with each of `property_sets`.
fn load_descriptor_and_compile_steps(descriptor: &Json, property_sets: &[Json]) -> Result<(), LoadError> {
    let descriptor = read_descriptor(&descriptor.to_string())?;
    let plugin: Arc<dyn Plugin> = Arc::new(StubPlugin(descriptor.clone()));
    let plugins = Plugins::from_iter([plugin]);
    editor_schema(&plugins);
    for activity in &descriptor.activities {
        for properties in property_sets {
            let source = json!({"name": "a", "do": {&activity.name: properties}}).to_string();
            match Definition::compile("a.json", &source, &plugins, Default::default()) {
                Ok(definition) => definition.report.render(false),
                Err(report) => report.render(false),
            };
        }
    }
    Ok(())
}

fn list_edge_case_values() -> Vec<Json> {
    let values = json!([
        null, true, false, 0, -1, 1e300, u64::MAX, "", "do", "$", "$item", "é\u{0}", "${", "${x}", "${secret.A}", "steps",
        "list", "map", "record", "value", "duration", "object", [], [[]], ["$do", "input"], {}, {"a": {}}, {"kind": "steps"},
        {"kind": "map", "item": {"kind": "steps"}, "assigns": true}, {"kind": "value", "schema": false}, {"$ref": "#"},
        {"pattern": "("}, {"multipleOf": 0}, {"type": 7, "examples": 7, "enum": []}, {"$schema": "a", "$id": "%"},
    ]);
    values.as_array().unwrap().clone()
}

/// Appends to `pointers` the JSON Pointer of each descendant of `value`, and then `pointer`, which is that of `value`.
fn collect_pointers(value: &Json, pointer: String, pointers: &mut Vec<String>) {
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_pointers(item, format!("{pointer}/{index}"), pointers);
            }
        }
        Json::Object(fields) => {
            for (name, field) in fields {
                collect_pointers(field, format!("{pointer}/{name}"), pointers);
            }
        }
        _ => {}
    }
    pointers.push(pointer);
}

/// Replaces a random value in `document`. Most of the chosen `replacements` have the same type, so that they parse.
fn mutate_document(document: &mut Json, rng: &mut fastrand::Rng, replacements: &[Json]) {
    let mut pointers = Vec::new();
    collect_pointers(document, String::new(), &mut pointers);
    let target = document.pointer_mut(&rng.choice(pointers).unwrap()).unwrap();
    let may_change_type = rng.u8(..5) == 0 || target.is_null();
    let candidates: Vec<_> = replacements
        .iter()
        .filter(|&candidate| may_change_type || discriminant(candidate) == discriminant(&*target))
        .collect();
    *target = rng.choice(candidates).unwrap().clone();
}

/// Returns a descriptor with one activity, whose only property is `field`.
fn create_descriptor(field: Json) -> Json {
    json!({"abi": 1, "name": "p", "activities": [{"name": "a", "properties": {"kind": "record", "fields": [field]}}]})
}

fn get_descriptor_error(descriptor: &Json) -> DescriptorError {
    match read_descriptor(&descriptor.to_string()) {
        Err(LoadError::Descriptor(error)) => error,
        result => panic!("expected a descriptor error, but the result is {:?}", result.map(drop)),
    }
}

#[test]
fn mutated_descriptors_load_or_fail_without_panic() {
    const SEED_COUNT: u64 = 1_500;
    let std_descriptor = wend_std::plugin().describe();
    let edge_cases = list_edge_case_values();
    let mut loaded_count = 0;
    for seed in 0..SEED_COUNT {
        let mut rng = fastrand::Rng::with_seed(seed);
        let activity = rng.choice(&std_descriptor.activities).unwrap().clone();
        let mut descriptor = json!(Descriptor {
            activities: vec![activity],
            needs: Default::default(),
            ..std_descriptor.clone()
        });
        let mut all_properties = json!({});
        if let Some(fields) = descriptor["activities"][0]["properties"]["fields"].as_array() {
            for field in fields {
                all_properties[field["name"].as_str().unwrap()] = rng.choice(&edge_cases).unwrap().clone();
            }
        }
        let property_sets = [all_properties, json!({}), rng.choice(&edge_cases).unwrap().clone()];
        for _ in 0..rng.u8(1..4) {
            mutate_document(&mut descriptor, &mut rng, &edge_cases);
        }
        match std::panic::catch_unwind(|| load_descriptor_and_compile_steps(&descriptor, &property_sets)) {
            Ok(Ok(())) => loaded_count += 1,
            Ok(Err(_)) => {}
            Err(_) => panic!("seed {seed} panicked: {descriptor}"),
        }
    }
    let expected_range = SEED_COUNT / 10..SEED_COUNT * 9 / 10;
    assert!(
        expected_range.contains(&loaded_count),
        "{loaded_count} of {SEED_COUNT} descriptors loaded"
    );
}

#[test]
fn recursive_and_exponential_schemas_compile_in_bounded_time() {
    let mut definitions = json!({"d60": false});
    for depth in 0..60 {
        let reference = json!({"$ref": format!("#/$defs/d{}", depth + 1)});
        definitions[format!("d{depth}")] = json!({"anyOf": [reference, reference]});
    }
    for schema in [
        json!({"$ref": "#"}),
        json!({"$ref": "#/$defs/d0", "$defs": definitions}),
    ] {
        let descriptor = create_descriptor(json!({"name": "x", "holds": {"kind": "value", "schema": schema}}));
        load_descriptor_and_compile_steps(&descriptor, &[json!({"x": 1})]).unwrap();
    }
}

#[test]
fn default_that_uses_its_own_activity_is_rejected() {
    let field = json!({"name": "x", "holds": {"kind": "list", "item": {"kind": "steps"}}, "default": [{"a": {}}]});
    assert_matches!(
        get_descriptor_error(&create_descriptor(field)),
        DescriptorError::InvalidProperty { activity, cause: PropertyError::NonEmptyDefault(property) }
            if activity == "a" && property == "x"
    );
}

#[test]
fn each_invalid_descriptor_has_its_own_error_variant() {
    let get_error_after_edit = |pointer: &str, value: Json| {
        let mut descriptor = create_descriptor(json!({"name": "x", "holds": {"kind": "steps"}}));
        descriptor["needs"] = json!({"http": []});
        *descriptor.pointer_mut(pointer).unwrap() = value;
        get_descriptor_error(&descriptor)
    };
    assert_matches!(get_error_after_edit("/abi", json!(0)), DescriptorError::InvalidAbi);
    assert_matches!(get_error_after_edit("/name", json!(7)), DescriptorError::Malformed(_));
    assert_matches!(
        get_error_after_edit("/name", json!("a b")),
        DescriptorError::InvalidName(_)
    );
    assert_matches!(
        get_error_after_edit("/name", json!("x".repeat(1 << 20))),
        DescriptorError::TooLarge
    );
    assert_matches!(
        get_error_after_edit("/needs/http", json!(["a/b"])),
        DescriptorError::InvalidHost(_)
    );
    assert_matches!(
        get_error_after_edit("/activities/0/name", json!("undo")),
        DescriptorError::NameConflict(_)
    );
    assert_matches!(read_descriptor(r#"{"abi": 2}"#).map(drop), Err(LoadError::Abi(_)));
}
