//! Configures `aide`, and builds the parts of an operation that the extractors and responses describe.

use aide::axum::ApiRouter;
use aide::generate::GenContext;
use aide::openapi::{MediaType, OpenApi, Operation, RequestBody, Response, SchemaObject, SecurityScheme, StatusCode};
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema, set_body};
use aide::transform::TransformOperation;
use axum::Router;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas};
use schemars::{JsonSchema, Schema, json_schema};
use serde_json::Value as Json;

/// The name of the bearer token's security scheme.
pub const SECURITY_SCHEME: &str = "token";
pub const JSON_MEDIA_TYPE: &str = "application/json";
pub const BINARY_MEDIA_TYPE: &str = "application/octet-stream";

const SCHEMA_PATH: &str = "#/components/schemas/";

/// The responses of an operation by status code. `None` is the default response.
pub type ResponseList = Vec<(Option<StatusCode>, Response)>;

/// Calls `create_routes`, and returns its router with the document that describes it.
pub fn generate_document<S>(create_routes: impl FnOnce() -> ApiRouter<S>) -> (Router<S>, OpenApi)
where
    S: Clone + Send + Sync + 'static,
{
    // `aide` collects schemas in a thread-local context, which must be configured before any route is created.
    aide::generate::in_context(|context| context.schema = create_schema_settings().into_generator());
    let bearer_scheme = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    let mut document = OpenApi::default();
    let router = create_routes().finish_api_with(&mut document, |api| {
        api.title("Wend")
            .version(env!("CARGO_PKG_VERSION"))
            .description("A 2xx response means that the change is durable.")
            .security_scheme(SECURITY_SCHEME, bearer_scheme)
    });
    (router, document)
}

fn create_schema_settings() -> SchemaSettings {
    // `openapi-python-client` rejects the schema `true`, except as `additionalProperties`.
    let mut replace_booleans = ReplaceBoolSchemas::default();
    replace_booleans.skip_additional_properties = true;
    SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = SCHEMA_PATH.into())
        .with_transform(replace_booleans)
        .with_transform(RecursiveTransform(merge_enum_variants))
}

/// Replaces a `oneOf` of string constants with one `enum`, which client generators map to an enumeration type.
/// `schemars` emits the `oneOf` if a variant has a doc comment. Those comments are appended to the description.
fn merge_enum_variants(schema: &mut Schema) {
    let Some(Json::Array(variants)) = schema.get("oneOf") else {
        return;
    };
    let mut values = Vec::new();
    let mut description = get_description(schema).to_owned();
    for variant in variants {
        match (&variant["const"], &variant["enum"]) {
            (Json::String(value), _) => {
                values.push(Json::from(value.as_str()));
                if let Some(text) = variant["description"].as_str() {
                    description += &format!("\n- `{value}`: {text}");
                }
            }
            (_, Json::Array(items)) if variant["type"] == "string" => values.extend_from_slice(items),
            _ => return,
        }
    }
    *schema = json_schema!({"description": description.trim_start(), "type": "string", "enum": values});
}

fn get_description(schema: &Schema) -> &str {
    schema.get("description").and_then(Json::as_str).unwrap_or_default()
}

/// Returns the transform that sets an operation's `id` and `summary`. Generated clients name their functions after `id`.
pub fn describe_operation(
    id: &'static str,
    summary: &'static str,
) -> impl for<'a> FnOnce(TransformOperation<'a>) -> TransformOperation<'a> {
    move |operation| operation.id(id).summary(summary)
}

/// Adds each property of the object `schema` to `operation` as a parameter in `location`.
pub fn describe_parameters(
    context: &mut GenContext,
    operation: &mut Operation,
    location: ParamLocation,
    schema: Schema,
) {
    let parameters = parameters_from_schema(context, schema, location);
    add_parameters(context, operation, parameters);
}

/// Whether a request must have a body.
#[derive(Clone, Copy, PartialEq)]
pub enum BodyPresence {
    Required,
    Optional,
}

/// Sets the request body of `operation`. `content` pairs each media type with its schema.
pub fn describe_body(
    context: &mut GenContext,
    operation: &mut Operation,
    description: &str,
    presence: BodyPresence,
    content: impl IntoIterator<Item = (&'static str, Schema)>,
) {
    let mut body = RequestBody {
        description: Some(description.into()),
        required: presence == BodyPresence::Required,
        ..RequestBody::default()
    };
    for (media_type, schema) in content {
        body.content.insert(media_type.into(), create_media_type(schema));
    }
    set_body(context, operation, body);
}

/// Adds the request type `T` to the document's schemas, and returns a reference to it.
///
/// `openapi-typescript` makes a property with a `default` mandatory, so each default is moved to the description.
pub fn register_request_schema<T: JsonSchema>(context: &mut GenContext) -> Schema {
    let reference = context.schema.subschema_for::<T>();
    let definition = context.schema.definitions_mut().get_mut(&*T::schema_name());
    let Some(Json::Object(properties)) = definition.and_then(|definition| definition.get_mut("properties")) else {
        return reference;
    };
    for property in properties.values_mut() {
        let Ok(property) = <&mut Schema>::try_from(property) else {
            continue;
        };
        if let Some(default) = property.remove("default") {
            let description = format!("{} The default is `{default}`.", get_description(property));
            property.insert("description".into(), description.trim_start().into());
        }
    }
    reference
}

/// The schema of a body that consists of arbitrary bytes.
pub fn create_binary_schema() -> Schema {
    json_schema!({"type": "string", "format": "binary"})
}

/// Describes a response whose body has `media_type` and matches `schema`.
pub fn describe_response(description: &str, media_type: &str, schema: Schema) -> Response {
    let mut response = Response {
        description: description.into(),
        ..Response::default()
    };
    response.content.insert(media_type.into(), create_media_type(schema));
    response
}

/// Describes a response whose body is a `T` in JSON.
pub fn describe_json_response<T: JsonSchema>(context: &mut GenContext, description: &str) -> Response {
    describe_response(description, JSON_MEDIA_TYPE, context.schema.subschema_for::<T>())
}

fn create_media_type(schema: Schema) -> MediaType {
    let schema = SchemaObject {
        json_schema: schema,
        example: None,
        external_docs: None,
    };
    MediaType {
        schema: Some(schema),
        ..MediaType::default()
    }
}
