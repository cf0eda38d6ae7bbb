//! The compiler's state and entry points, and the top-level keys of a workflow file.

use super::variables::{Assignment, VariableUse, collect_variable_reads};
use super::yaml::{self, Data, Node, Pair};
use super::{Binding, Definition, Input, Linkage, Problem, Report, Span, StepId};
use crate::expr::TextOptions;
use crate::json::strip_byte_order_mark;
use crate::plugin::{Plugin, Plugins};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use wend_sdk::{Json, raw::Guest};

const WORKFLOW_KEYS: [&str; 10] = [
    "name",
    "description",
    "inputs",
    "vars",
    "do",
    "output",
    "concurrency",
    "schedules",
    "triggers",
    "$schema",
];

/// Takes a step's id and activity name, and returns the plugin whose first activity replaces that activity, if any.
pub type StandIn<'a> = &'a dyn Fn(Option<&str>, &str) -> Option<Arc<dyn Plugin>>;

/// The options of [`Definition::compile`].
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether the file was validated when it was stored, so that its properties are not validated again.
    pub stored: bool,
    pub stand_in: Option<StandIn<'a>>,
}

pub(super) struct Compiler<'a> {
    pub available_plugins: &'a Plugins,
    pub options: Options<'a>,
    pub linkage: Linkage<'a>,
    pub definition: Definition,
    pub step_ids: HashSet<Arc<str>>,
    pub variable_uses: Vec<VariableUse>,
    pub assignments: Vec<Assignment>,
    /// The slots that run at the same time as their siblings in this set.
    pub concurrent_slots: BTreeSet<StepId>,
    /// The guests that validate steps, by their index in `definition.plugins`.
    pub guests: HashMap<usize, Box<dyn Guest>>,
    /// The compiled JSON Schemas of properties, by their text. An invalid schema has `None`.
    pub validators: HashMap<String, Option<jsonschema::Validator>>,
    /// The step being compiled.
    pub current_step: Option<StepId>,
    /// Whether the activity of some step could not be resolved.
    pub has_invalid_step: bool,
    /// Whether the current step's properties are checked against their schemas and by their plugin.
    pub validates_properties: bool,
}

impl Definition {
    /// Parses and validates the workflow `source`. The error lists every problem, under the name `file`.
    pub fn compile(file: &str, source: &str, plugins: &Plugins, options: Options) -> Result<Self, Report> {
        Self::compile_with_linkage(file, source, plugins, options, Linkage::default())
    }

    /// As [`compile`](Self::compile), for a workflow that has been linked before.
    pub fn compile_with_linkage(
        file: &str,
        source: &str,
        plugins: &Plugins,
        options: Options,
        linkage: Linkage,
    ) -> Result<Self, Report> {
        // The report and the version's digest must not depend on a byte order mark.
        let source: Arc<str> = strip_byte_order_mark(source).into();
        let definition = Self {
            name: "".into(),
            description: String::new(),
            inputs: None,
            concurrency: None,
            schedules: Vec::new(),
            triggers: Vec::new(),
            steps: Vec::new(),
            plugins: Vec::new(),
            report: Report {
                file: file.into(),
                source: source.clone(),
                problems: Vec::new(),
            },
            vars: Default::default(),
            output: None,
            sensitive_receivers: Vec::new(),
            variable_reads: HashMap::new(),
        };
        let mut compiler = Compiler {
            available_plugins: plugins,
            options,
            linkage,
            definition,
            step_ids: HashSet::new(),
            variable_uses: Vec::new(),
            assignments: Vec::new(),
            concurrent_slots: BTreeSet::new(),
            guests: HashMap::new(),
            validators: HashMap::new(),
            current_step: None,
            has_invalid_step: false,
            validates_properties: !options.stored,
        };
        match yaml::parse(&source) {
            Ok(root) => compiler.compile_workflow(&root),
            Err(problem) => compiler.report_problem(problem),
        }
        let mut definition = compiler.definition;
        let problems = &mut definition.report.problems;
        problems.sort_by_key(|problem| problem.span.start);
        problems.dedup_by(|next, previous| next.span == previous.span && next.message == previous.message);
        if definition.report.has_errors() {
            return Err(definition.report);
        }
        Ok(definition)
    }
}

impl Compiler<'_> {
    /// Adds `problem` to the report, as a problem of `current_step`.
    pub fn report_problem(&mut self, problem: Problem) {
        self.report_step_problem(self.current_step, problem);
    }

    pub fn report_step_problem(&mut self, step: Option<StepId>, mut problem: Problem) {
        problem.step = step.map(|step| self.definition[step].path.clone());
        self.definition.report.problems.push(problem);
    }

    pub fn report_error(&mut self, span: &Span, message: impl Into<String>) {
        self.report_problem(Problem::error(span, message));
    }

    /// Returns the pairs of `node`, the value of `key`. Null is an empty map, and any other non-map is reported.
    pub fn expect_pairs<'n>(&mut self, key: &str, node: &'n Node) -> &'n [Pair] {
        if let Data::Map(pairs) = &node.data {
            return pairs;
        }
        if !node.is_null() {
            self.report_error(&node.span, format!("`{key}` must be a map of names to values"));
        }
        &[]
    }

    fn compile_workflow(&mut self, root: &Node) {
        let Data::Map(pairs) = &root.data else {
            return self.report_error(&root.span, "a workflow must be a map with `name` and `do`");
        };
        for pair in pairs {
            self.compile_workflow_key(pair);
        }
        for required_key in ["name", "do"] {
            if root.get(required_key).is_none() {
                self.report_error(&root.span, format!("the workflow has no `{required_key}`"));
            }
        }
        self.analyze_steps();
    }

    fn compile_workflow_key(&mut self, Pair { key, key_span, value }: &Pair) {
        match &**key {
            "name" => self.definition.name = self.parse_name("a workflow's name", value).unwrap_or_default(),
            "description" => self.definition.description = value.text().unwrap_or_default().into(),
            "inputs" => self.compile_inputs(value),
            "vars" => self.compile_vars(value),
            "do" => _ = self.compile_step_list(value, "do".into(), "do".into()),
            "output" => self.definition.output = Some(self.compile_template(value, TextOptions::default(), &[])),
            "concurrency" => self.compile_concurrency(value),
            "schedules" => self.definition.schedules = self.parse_bindings(key, value),
            "triggers" => self.definition.triggers = self.parse_bindings(key, value),
            "$schema" => {}
            _ => self.report_problem(Problem::unknown(key_span, "key", key, WORKFLOW_KEYS.into_iter())),
        }
    }

    /// Runs the passes that need the whole tree of steps.
    fn analyze_steps(&mut self) {
        let variable_uses = std::mem::take(&mut self.variable_uses);
        let assignments = std::mem::take(&mut self.assignments);
        self.definition.variable_reads = collect_variable_reads(&self.definition, &variable_uses, &assignments);
        self.check_shared_variables(&assignments);
        self.index_sensitive_receivers();
        let variable_uses = self.check_names(variable_uses, &assignments);
        self.compute_message_retention(&variable_uses, &assignments);
        for variable_use in &variable_uses {
            self.record_undo_dependencies(variable_use, &assignments);
        }
        self.check_undos();
        self.check_races();
    }

    fn compile_concurrency(&mut self, node: &Node) {
        match node.text().map(str::parse) {
            Some(Ok(limit @ 1..)) => self.definition.concurrency = Some(limit),
            _ => self.report_error(&node.span, "`concurrency` must be an integer of at least 1"),
        }
    }

    fn compile_inputs(&mut self, node: &Node) {
        let mut inputs = Vec::new();
        for pair in self.expect_pairs("inputs", node) {
            match Input::new(pair) {
                Ok(input) => inputs.push(input),
                Err(problem) => {
                    self.report_problem(problem);
                    inputs.push(Input::create_placeholder(&pair.key));
                }
            }
        }
        self.definition.inputs = Some(inputs);
    }

    fn compile_vars(&mut self, node: &Node) {
        for Pair { key, key_span, value } in self.expect_pairs("vars", node) {
            let name = self.validate_variable_name(key, key_span);
            let initial_use_count = self.variable_uses.len();
            let template = self.compile_template(value, TextOptions::default(), &[]);
            for variable_use in &mut self.variable_uses[initial_use_count..] {
                variable_use.initializer_index = Some(self.definition.vars.len());
            }
            self.definition.vars.insert(name, template);
        }
    }

    /// Parses `node`, the value of `schedules` or `triggers`: a map by name, or a list of maps that have a `name`.
    fn parse_bindings(&mut self, key: &str, node: &Node) -> Vec<Binding> {
        let Data::List(items) = &node.data else {
            let to_binding = |pair: &Pair| Binding {
                name: pair.key.clone(),
                span: pair.key_span.clone(),
                fields: pair.value.to_json(),
            };
            return self.expect_pairs(key, node).iter().map(to_binding).collect();
        };
        let mut bindings: Vec<Binding> = Vec::new();
        for item in items {
            let is_unique = |name: &&str| bindings.iter().all(|binding| binding.name != *name);
            let Some(name) = item.get("name").and_then(Node::text).filter(is_unique) else {
                self.report_error(&item.span, format!("each item of `{key}` needs a unique `name`"));
                continue;
            };
            let mut fields = item.to_json();
            if let Json::Object(fields) = &mut fields {
                fields.shift_remove("name");
            }
            bindings.push(Binding {
                name: name.into(),
                span: item.span.clone(),
                fields,
            });
        }
        bindings
    }
}
