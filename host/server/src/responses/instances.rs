//! The responses about instances.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use wend_host::{InstanceInfo, Status};

/// The instance that a start request created or found.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StartedInstance {
    #[serde(flatten)]
    pub instance: InstanceInfo,
    /// Present if the instance already existed with a different input. The original input is retained.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub input_differs: bool,
}

/// An instance after a migration.
#[derive(Debug, Serialize, JsonSchema)]
pub struct MigratedInstance {
    #[serde(flatten)]
    pub instance: InstanceInfo,
    /// False if the instance was already on the target version.
    pub moved: bool,
}

/// Deserializes one JSON object as both an instance and the `Extra` fields. `#[serde(flatten)]` cannot do this, because
/// it does not support the `RawValue` in `InstanceInfo::output`.
fn deserialize_flattened_instance<'de, D, Extra>(deserializer: D) -> Result<(InstanceInfo, Extra), D::Error>
where
    D: Deserializer<'de>,
    Extra: DeserializeOwned,
{
    let object = Box::<RawValue>::deserialize(deserializer)?;
    let instance = serde_json::from_str(object.get()).map_err(D::Error::custom)?;
    let extra = serde_json::from_str(object.get()).map_err(D::Error::custom)?;
    Ok((instance, extra))
}

impl<'de> Deserialize<'de> for StartedInstance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Extra {
            #[serde(default)]
            input_differs: bool,
        }
        let (instance, Extra { input_differs }) = deserialize_flattened_instance(deserializer)?;
        Ok(Self {
            instance,
            input_differs,
        })
    }
}

impl<'de> Deserialize<'de> for MigratedInstance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Extra {
            moved: bool,
        }
        let (instance, Extra { moved }) = deserialize_flattened_instance(deserializer)?;
        Ok(Self { instance, moved })
    }
}

/// The number of a workflow's instances that have one status.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Count")]
pub struct InstanceCount {
    pub workflow: String,
    pub status: Status,
    pub count: u64,
}

/// The ids of the instances that a request started.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Launched")]
pub struct StartedInstanceIds {
    pub instances: Vec<String>,
}
