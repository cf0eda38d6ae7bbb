//! Generates random workflows that use every activity. A client can always bring such a workflow to an end.

use super::choices::ChoiceSequence;
use serde_json::{Value, json};
use std::collections::HashMap;

/// The queues that steps receive from. Only clients send to the last, so a handler of it cannot trigger itself.
pub const QUEUES: [&str; 3] = ["q0", "q1", "q2"];
/// The id of the instance that steps send messages to.
pub const PEER_ID: &str = "peer";
/// The message that the first step of each `finally` and `undo` logs.
pub const CLEANUP_LOG_MESSAGE: &str = "cleaning";

/// The maximum number of composite steps in `main`.
const MAX_MAIN_COMPOSITES: usize = 7;
/// The maximum number of composite steps in `child`.
const MAX_CHILD_COMPOSITES: usize = 3;

/// The workflow `main`, and the workflow `child` if `main` calls it.
#[derive(Default)]
pub struct Program {
    pub sources: Vec<String>,
    /// The facts of each step, by its id, which is unique across both workflows.
    pub steps: HashMap<String, StepFacts>,
}

/// The properties of a step that the invariants depend on.
#[derive(Clone, Default)]
pub struct StepFacts {
    pub role: Role,
    pub has_undo: bool,
    /// The ids of the enclosing steps, outermost first, excluding those outside an enclosing `undo`.
    pub ancestors: Vec<String>,
    /// Whether the step can have several live runs at once.
    pub is_concurrent: bool,
    /// Whether the step can run again as the same work.
    pub is_retried: bool,
    /// Whether the step is or contains a task or a call, whose outcome is unknown if it is aborted.
    pub has_request: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum Role {
    #[default]
    Other,
    Receives(&'static str),
    SendsToSelf(&'static str),
    SendsToPeer,
    Emits,
    Calls,
    Saga,
    /// The first step of the `finally` of the step with this id.
    Finally(String),
    /// The first step of the `undo` of the step with this id.
    Undo(String),
}

/// The position in a workflow at which a step is generated.
#[derive(Clone, Default)]
struct StepContext {
    /// The facts that a step at this position inherits.
    facts: StepFacts,
    is_in_saga: bool,
    depth: usize,
}

struct ProgramGenerator<'c> {
    choices: &'c mut ChoiceSequence,
    program: Program,
    vars: serde_json::Map<String, Value>,
    /// The number of composite steps that the current workflow may still get.
    remaining_composites: usize,
    may_call: bool,
    has_call: bool,
}

impl Program {
    pub fn generate_program(choices: &mut ChoiceSequence) -> Self {
        let mut generator = ProgramGenerator {
            choices,
            program: Self::default(),
            vars: serde_json::Map::new(),
            remaining_composites: MAX_MAIN_COMPOSITES,
            may_call: true,
            has_call: false,
        };
        generator.generate_workflow("main");
        if generator.has_call {
            generator.remaining_composites = MAX_CHILD_COMPOSITES;
            generator.may_call = false;
            generator.generate_workflow("child");
        }
        generator.program
    }

    /// Returns the source of `main` with a new first step, which changes the position of every other step.
    pub fn create_revision(&self) -> String {
        self.sources[0].replacen(r#""do":["#, r#""do":[{"log":"revised"},"#, 1)
    }

    pub fn has_role(&self, role: &Role) -> bool {
        self.steps.values().any(|facts| facts.role == *role)
    }
}

impl ProgramGenerator<'_> {
    fn generate_workflow(&mut self, name: &str) {
        self.vars
            .extend([("kept".into(), json!(null)), ("count".into(), json!(0))]);
        let steps = self.generate_list(&StepContext::default());
        let vars = std::mem::take(&mut self.vars);
        let mut workflow = json!({"name": name, "vars": vars, "do": steps, "output": ["${kept}", "${count}"]});
        if name == "child" && self.choices.choose_bool(1, 4) {
            workflow["concurrency"] = json!(1);
        }
        self.program.sources.push(workflow.to_string());
    }

    fn generate_list(&mut self, context: &StepContext) -> Vec<Value> {
        let mut steps = vec![self.generate_step(context)];
        while steps.len() < 4 && self.choices.choose_bool(2, 3 + context.depth) {
            steps.push(self.generate_step(context));
        }
        steps
    }

    fn generate_branches(&mut self, context: &StepContext) -> Vec<Vec<Value>> {
        (0..2 + self.choices.choose_index(2))
            .map(|_| self.generate_list(context))
            .collect()
    }

    fn register_step(&mut self, facts: StepFacts) -> String {
        let id = format!("s{}", self.program.steps.len());
        self.program.steps.insert(id.clone(), facts);
        id
    }

    /// Generates the steps of a `finally` or an `undo`. The first has `role`, and logs that the clean-up has started.
    fn generate_cleanup(&mut self, role: Role, context: &StepContext) -> Vec<Value> {
        let id = self.register_step(StepFacts {
            role,
            ..context.facts.clone()
        });
        let mut steps = vec![json!({"log": CLEANUP_LOG_MESSAGE, "id": id})];
        if self.choices.choose_bool(1, 2) {
            steps.push(self.generate_step(context));
        }
        steps
    }

    fn generate_step(&mut self, context: &StepContext) -> Value {
        let has_undo = context.is_in_saga && self.choices.choose_bool(1, 2);
        let id = self.register_step(StepFacts {
            has_undo,
            ..context.facts.clone()
        });
        let mut inner_context = StepContext {
            depth: context.depth + 1,
            ..context.clone()
        };
        inner_context.facts.ancestors.push(id.clone());
        let (mut step, role) = if self.remaining_composites > 0 && self.choices.choose_bool(4, 5 + 2 * context.depth) {
            self.remaining_composites -= 1;
            self.generate_composite_step(&id, inner_context.clone())
        } else {
            self.generate_leaf_step()
        };
        let source = step.to_string();
        let has_request = source.contains(r#""work":"#) || source.contains(r#""call":"#);
        if self.choices.choose_bool(1, 4) {
            step["as"] = json!("kept");
        }
        if has_undo {
            inner_context.is_in_saga = false;
            inner_context.facts.ancestors.clear();
            step["undo"] = json!(self.generate_cleanup(Role::Undo(id.clone()), &inner_context));
        }
        if let Some(facts) = self.program.steps.get_mut(&id) {
            facts.role = role;
            facts.has_request = has_request;
        }
        step["id"] = json!(id);
        step
    }

    /// Generates an expression whose value is sometimes too large to be stored inline in a snapshot.
    fn generate_value(&mut self) -> Value {
        json!(self.choices.choose_item(&[
            "${count}",
            "${count}",
            "${kept}",
            "${'x' * 1500}",
            "${range(400) | list}"
        ]))
    }

    fn generate_duration(&mut self) -> &'static str {
        self.choices.choose_item(&["1s", "0s", "1s", "1m", "1h"])
    }

    fn generate_condition(&mut self) -> &'static str {
        self.choices
            .choose_item(&["${count == 0}", "${count > 0}", "${kept == null}"])
    }

    fn generate_leaf_step(&mut self) -> (Value, Role) {
        let queue = self.choices.choose_item(&QUEUES[..2]);
        let step = match self.choices.choose_index(32) {
            0 => json!({"log": "${count}"}),
            1 | 2 => json!({"set": {"count": "${count + 1}", "kept": self.generate_value()}}),
            3..=5 => json!({"delay": self.generate_duration()}),
            6..=8 => return (json!({"receive": queue}), Role::Receives(queue)),
            9 => {
                return (
                    json!({"receive": {"queue": queue, "timeout": self.generate_duration()}}),
                    Role::Receives(queue),
                );
            }
            10 => return (json!({"wait-for-message": queue}), Role::Receives(queue)),
            11 | 12 => {
                return (
                    json!({"send": {"queue": queue, "value": [self.generate_value()]}}),
                    Role::SendsToSelf(queue),
                );
            }
            13 => {
                return (
                    json!({"send": {"queue": "q0", "value": self.generate_value(), "to": PEER_ID}}),
                    Role::SendsToPeer,
                );
            }
            14..=16 => {
                let code = self.choices.choose_item(&["a", "b"]);
                json!({"throw": {"code": code, "retryable": self.choices.choose_bool(1, 2)}})
            }
            17 => return (json!({"emit": {"type": "poke", "subject": queue}}), Role::Emits),
            18 => json!({"record-get": {"list": "shared", "key": queue}}),
            19 => json!({"record-set": {"list": "shared", "key": queue, "value": self.generate_value()}}),
            20 if self.choices.choose_bool(1, 3) => json!({"terminate": "planned"}),
            20 => json!({"suspend": "planned"}),
            21..=25 if self.may_call => {
                self.has_call = true;
                return (
                    json!({"call": {"workflow": "child", "wait": !self.choices.choose_bool(1, 6)}}),
                    Role::Calls,
                );
            }
            _ => json!({"work": {"instance": "${instance.id}", "value": self.generate_value()}}),
        };
        (step, Role::Other)
    }

    /// Generates a wait that only a client or the clock can end.
    fn generate_external_wait(&mut self, context: &StepContext) -> Value {
        if self.choices.choose_bool(1, 3) {
            return json!({"delay": "1m"});
        }
        let id = self.register_step(StepFacts {
            role: Role::Receives(QUEUES[2]),
            ..context.facts.clone()
        });
        json!({"receive": QUEUES[2], "id": id})
    }

    fn generate_composite_step(&mut self, id: &str, context: StepContext) -> (Value, Role) {
        let step = match self.choices.choose_index(21) {
            0 => json!({"sequence": self.generate_list(&context)}),
            1 => json!({"if": {
                "test": self.generate_condition(),
                "then": self.generate_list(&context),
                "else": self.generate_step(&context),
            }}),
            2 => {
                let case = json!({"test": self.generate_condition(), "do": self.generate_list(&context)});
                json!({"switch": {"cases": [case]}})
            }
            3 => self.generate_while(id, &context),
            4 | 5 => self.generate_for_each(context),
            6 | 7 => json!({"parallel": self.generate_branches(&context)}),
            8 | 9 => json!({"race": [self.generate_race_branch(&context), self.generate_race_branch(&context)]}),
            10..=12 => self.generate_try(id, &context),
            13 => json!({"timeout": {"after": self.generate_duration(), "do": self.generate_list(&context)}}),
            14..=16 => return (self.generate_saga(context), Role::Saga),
            17 => self.generate_state_machine(&context),
            18 => {
                let event = json!({"wait": self.generate_external_wait(&context), "do": self.generate_step(&context)});
                json!({"handle": {"do": self.generate_list(&context), "events": [event]}})
            }
            19 => {
                let branches = self.generate_branches(&context);
                json!({"quorum": {"branches": branches, "need": 1 + self.choices.choose_index(2)}})
            }
            _ => self.generate_retry(context),
        };
        (step, Role::Other)
    }

    /// Generates a loop of at most two iterations, whose counter is the workflow variable `id`.
    fn generate_while(&mut self, id: &str, context: &StepContext) -> Value {
        self.vars.insert(id.into(), json!(0));
        let increment = json!({"set": {id: format!("${{{id} + 1}}")}});
        let steps = [vec![increment], self.generate_list(context)].concat();
        json!({"while": {"test": format!("${{{id} < 2}}"), "do": steps}})
    }

    fn generate_for_each(&mut self, mut context: StepContext) -> Value {
        let concurrency = self.choices.choose_item(&[1, 2, 12]);
        // Twelve concurrent items create enough nodes for the tree to be paged.
        let item_count = if concurrency == 12 && context.depth == 1 { 12 } else { 3 };
        context.facts.is_concurrent |= concurrency > 1;
        let mut properties = json!({"in": Vec::from_iter(0..item_count), "concurrency": concurrency});
        properties["on-fault"] = json!(self.choices.choose_item(&["fail", "collect"]));
        if self.choices.choose_bool(1, 5) {
            properties["rate"] = json!("1/s");
        }
        properties["do"] = json!(self.generate_list(&context));
        json!({"for-each": properties})
    }

    fn generate_race_branch(&mut self, context: &StepContext) -> Value {
        json!({"wait": self.generate_list(context), "do": self.generate_step(context)})
    }

    fn generate_try(&mut self, id: &str, context: &StepContext) -> Value {
        let mut properties = json!({"do": self.generate_list(context)});
        if self.choices.choose_bool(1, 2) {
            let code = self.choices.choose_item(&["a", "*"]);
            properties["catch"] = json!([{"code": code, "do": self.generate_list(context)}]);
        }
        if !self.choices.choose_bool(1, 4) {
            properties["finally"] = json!(self.generate_cleanup(Role::Finally(id.into()), context));
        }
        json!({"try": properties})
    }

    fn generate_saga(&mut self, mut context: StepContext) -> Value {
        context.is_in_saga = true;
        // A saga does not count towards the depth, so that its steps are as likely to be composites as its siblings.
        context.depth -= 1;
        json!({"saga": self.generate_list(&context)})
    }

    fn generate_state_machine(&mut self, context: &StepContext) -> Value {
        let transitions = json!([
            {"wait": self.generate_external_wait(context), "test": self.generate_condition(), "to": "last"},
            {"wait": self.generate_step(context), "do": self.generate_step(context), "to": "last"},
        ]);
        let first =
            json!({"enter": self.generate_step(context), "exit": {"log": "leaving"}, "transitions": transitions});
        json!({"state-machine": {"start": "first", "states": {"first": first, "last": {}}}})
    }

    fn generate_retry(&mut self, mut context: StepContext) -> Value {
        context.facts.is_retried = true;
        let mut properties = json!({"attempts": 2, "delay": self.generate_duration(), "jitter": 0.5});
        if self.choices.choose_bool(1, 3) {
            properties["until"] = json!(self.generate_condition());
        }
        properties["do"] = json!(self.generate_list(&context));
        json!({"retry": properties})
    }
}
