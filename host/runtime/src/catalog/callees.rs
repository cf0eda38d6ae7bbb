use crate::model::CALL_OPERATION;
use wend_engine::Definition;
use wend_engine::definition::{Step, Use};

/// What the source of a workflow shows about its awaited calls.
#[derive(Default)]
pub struct Callees {
    /// The literal workflow names of the calls that may run a pinned version.
    pub names: Vec<String>,
    /// Whether any step may request a call.
    pub may_call: bool,
}

impl Callees {
    pub fn from_definition(definition: &Definition) -> Self {
        let mut callees = Self::default();
        for uses in definition.steps.iter().filter_map(Step::uses) {
            let plugin = definition.plugins[uses.plugin].descriptor();
            if plugin.name != "std" {
                callees.may_call |= plugin
                    .needs
                    .operations
                    .iter()
                    .any(|operation| operation == CALL_OPERATION);
            } else if definition.info(uses).name == CALL_OPERATION {
                callees.may_call = true;
                callees.names.extend(get_literal_callee(uses).map(String::from));
            }
        }
        callees
    }
}

fn get_literal_callee(call: &Use) -> Option<&str> {
    let runs_latest = call.written["wait"] == false || call.written["version"] == "latest";
    call.written["workflow"]
        .as_str()
        .filter(|name| !runs_latest && !name.contains("${"))
}
