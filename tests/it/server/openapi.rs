//! The OpenAPI document, and the rules that hold for every operation in it. `tests/openapi` tests the generated clients.

use super::start_server;
use reqwest::Method;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use wend_tests::{HttpResponse, Server, assert_matches_golden_file, get_repository_root};

struct Operation {
    method: Method,
    path: String,
    description: Json,
}

async fn fetch_document(server: &Server) -> Json {
    server.get("/openapi.json").await.expect_success()
}

fn list_operations(document: &Json) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, description) in item.as_object().unwrap() {
            operations.push(Operation {
                method: method.to_uppercase().parse().unwrap(),
                path: path.clone(),
                description: description.clone(),
            });
        }
    }
    assert!(
        operations.len() > 40,
        "the document has only {} operations",
        operations.len()
    );
    operations
}

fn iter_array(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

fn iter_object(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Returns the name of the schema of the JSON `content` of a request body or response, or `-` if it has none.
fn get_schema_name(content: &Json) -> &str {
    let reference = iter_object(content).find_map(|(_, media_type)| media_type["schema"]["$ref"].as_str());
    reference.map_or("-", |reference| reference.trim_start_matches("#/components/schemas/"))
}

fn format_operation(operation: &Operation) -> String {
    let Operation {
        method,
        path,
        description,
    } = operation;
    let mut details = BTreeSet::new();
    for parameter in iter_array(&description["parameters"]) {
        details.insert(format!(
            "{} {}",
            parameter["in"].as_str().unwrap(),
            parameter["name"].as_str().unwrap()
        ));
    }
    if let Some(body) = description.get("requestBody") {
        details.insert(format!("body {}", get_schema_name(&body["content"])));
    }
    for (status, response) in iter_object(&description["responses"]) {
        details.insert(format!("response {status} {}", get_schema_name(&response["content"])));
    }
    let id = description["operationId"].as_str().unwrap();
    format_entry(&format!("operation {id}: {method} {path}"), &details)
}

/// Adds the property names and string constants of `schema` and of its variants to `members`. An optional property has
/// the suffix `?`.
fn collect_members(schema: &Json, members: &mut BTreeSet<String>) {
    for (name, property) in iter_object(&schema["properties"]) {
        let is_required = iter_array(&schema["required"]).any(|required| required == name);
        members.insert(match property.get("const") {
            Some(value) => format!("{name} = {value}"),
            None if is_required => name.clone(),
            None => format!("{name}?"),
        });
    }
    members.extend(
        iter_array(&schema["enum"])
            .chain(schema.get("const"))
            .map(Json::to_string),
    );
    for variant in iter_array(&schema["oneOf"]) {
        collect_members(variant, members);
    }
}

fn format_entry(heading: &str, details: &BTreeSet<String>) -> String {
    let mut entry = format!("{heading}\n");
    for detail in details {
        entry += &format!("    {detail}\n");
    }
    entry
}

/// Generated clients name their functions, classes and fields after the entries in the golden file.
#[tokio::test]
async fn operation_ids_schema_names_and_fields_match_golden_file() {
    let (_directory, server) = start_server(&[]).await;
    let document = fetch_document(&server).await;
    let mut entries: BTreeSet<String> = list_operations(&document).iter().map(format_operation).collect();
    for (name, schema) in iter_object(&document["components"]["schemas"]) {
        let mut members = BTreeSet::new();
        collect_members(schema, &mut members);
        entries.insert(format_entry(&format!("schema {name}"), &members));
    }
    let golden_path = get_repository_root().join("tests/it/server/openapi_names.txt");
    assert_matches_golden_file(&golden_path, &String::from_iter(entries));
}

#[tokio::test]
async fn operation_ids_are_unique_and_references_resolve() {
    let (_directory, server) = start_server(&[]).await;
    let document = fetch_document(&server).await;
    let mut ids = BTreeSet::new();
    for operation in list_operations(&document) {
        let id = operation.description["operationId"].as_str().unwrap().to_owned();
        assert!(ids.insert(id.clone()), "the operation id {id} is not unique");
    }
    for suffix in document.to_string().split("\"$ref\":\"#").skip(1) {
        let (pointer, _) = suffix.split_once('"').unwrap();
        assert!(
            document.pointer(pointer).is_some(),
            "the reference {pointer} does not resolve"
        );
    }
}

#[tokio::test]
async fn every_operation_except_health_requires_token() {
    let (_directory, server) = start_server(&[]).await;
    for Operation {
        method,
        path,
        description,
    } in list_operations(&fetch_document(&server).await)
    {
        let is_public = path == "/healthz";
        let build_anonymous_request = || server.http.request(method.clone(), format!("{}{path}", server.url));
        for request in [
            build_anonymous_request(),
            build_anonymous_request().bearer_auth("wrong"),
        ] {
            let response = HttpResponse::fetch_response(request).await.unwrap();
            assert_eq!(response.status, if is_public { 200 } else { 401 }, "{path}");
        }
        assert_eq!(description.get("security").is_none(), is_public, "{path}");
    }
}

#[tokio::test]
async fn every_v1_operation_rejects_unknown_query_parameter() {
    let (_directory, server) = start_server(&[]).await;
    for Operation { method, path, .. } in list_operations(&fetch_document(&server).await) {
        if !path.starts_with("/v1/") {
            continue;
        }
        let request = server.build_request(method.clone(), &format!("{path}?undocumented=1"));
        let response = HttpResponse::fetch_response(request).await.unwrap();
        let detail = response.body["detail"].as_str().unwrap_or_default();
        assert!(
            response.status == 400 && detail.contains("undocumented"),
            "{method} {path}: {response:?}"
        );
    }
}

/// These two schemas are written by hand, so the compiler does not keep them equal to the serialized types.
#[tokio::test]
async fn diagnostics_and_plugins_match_their_schemas() {
    let (_directory, server) = start_server(&[]).await;
    let document = fetch_document(&server).await;
    let problem = server
        .put("/v1/workflows/invalid", "name: invalid\ndo: {dely: 1s}")
        .await
        .body;
    let plugins = server.get("/v1/plugins").await.expect_success();
    for (name, value) in [
        ("Diagnostic", &problem["problems"][0]),
        ("LoadedPlugin", &plugins["items"][0]),
    ] {
        let mut schema = document["components"]["schemas"][name].clone();
        schema["additionalProperties"] = json!(false);
        if let Err(error) = jsonschema::validate(&schema, value) {
            panic!("the response does not match the schema {name}: {error}");
        }
    }
}
