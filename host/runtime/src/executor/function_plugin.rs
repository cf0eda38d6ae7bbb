//! An embedder's async function as a plugin with one task.

use crate::model::Result;
use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use wend_engine::{NetworkAccess, Plugin, Task, TaskExecution, TaskExecutor, catch_panic};
use wend_sdk::descriptor::{ActivityInfo, Descriptor, Field, Kind};
use wend_sdk::raw::{deserialize_json, to_finite_json};
use wend_sdk::{Attempt, Fault, Json, raw};

/// Parses a task's input and calls the function. The future's output is JSON text.
type ErasedFunction = dyn Fn(&str, Attempt) -> Result<BoxFuture<'static, Result<String, Fault>>, Fault> + Send + Sync;

pub struct FunctionPlugin {
    descriptor: Descriptor,
    function: Box<ErasedFunction>,
}

impl FunctionPlugin {
    /// A plugin and its one activity, both called `name`.
    pub fn new<I, O, F>(name: &str, function: impl Fn(I, Attempt) -> F + Send + Sync + 'static) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Future<Output = Result<O, Fault>> + Send + 'static,
    {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let input_schema = settings.into_generator().into_root_schema_for::<I>().to_value();
        let activity = ActivityInfo {
            name: name.into(),
            doc: get_description(&input_schema),
            task: true,
            properties: describe_properties(&input_schema),
            ..Default::default()
        };
        Self {
            descriptor: Descriptor {
                abi: raw::ABI,
                name: name.into(),
                activities: vec![activity],
                ..Default::default()
            },
            function: Box::new(move |input, attempt| {
                let input = deserialize_json(input).map_err(|cause| Fault::new("value.type", cause))?;
                Ok(function(input, attempt).map(|result| to_finite_json(&result?)).boxed())
            }),
        }
    }
}

/// The step properties that correspond to `input_schema`. An input that is not a struct accepts any property.
fn describe_properties(input_schema: &Json) -> Kind {
    let Some(properties) = input_schema.get("properties") else {
        return Kind::Map {
            item: Box::new(Kind::Value { schema: true.into() }),
            assigns: false,
        };
    };
    let required_names = input_schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let describe_field = |(name, schema): (&String, &Json)| Field {
        name: name.clone(),
        doc: get_description(schema),
        holds: Kind::Value { schema: schema.clone() },
        required: required_names.iter().any(|required_name| required_name == name),
        ..Field::default()
    };
    Kind::Record {
        fields: properties
            .as_object()
            .into_iter()
            .flatten()
            .map(describe_field)
            .collect(),
    }
}

fn get_description(schema: &Json) -> String {
    schema["description"].as_str().unwrap_or_default().to_owned()
}

impl Plugin for FunctionPlugin {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn raw::Guest>, Fault> {
        Err(Fault::permanent(
            "plugin.misuse",
            format_args!("the function `{}` has no callbacks", self.descriptor.name),
        ))
    }

    fn into_task_executor(self: Arc<Self>) -> Option<Arc<dyn TaskExecutor>> {
        Some(self)
    }
}

impl TaskExecutor for FunctionPlugin {
    fn start_task(self: Arc<Self>, task: Task, _: NetworkAccess) -> TaskExecution {
        TaskExecution::Async(Box::pin(async move {
            let call = async { (self.function)(&task.input, task.attempt.clone())?.await };
            let result = match AssertUnwindSafe(call).catch_unwind().await {
                Ok(result) => result,
                Err(payload) => catch_panic(&task.name, || resume_unwind(payload)),
            };
            result.into()
        }))
    }
}
