//! Builds an [`Outline`] from a YAML tree. Invalid and missing properties are skipped, not reported.

use super::flow_style::format_flow_value;
use super::nodes::{contains_steps, list_entries};
use super::tree::{Group, Outline, Part, PropertySummary, Slot, Step};
use wend_engine::definition::yaml::{Data, Node};
use wend_engine::definition::{ResolvedActivity, StepResolver, get_slot_items, join_path};
use wend_engine::{json, limits};
use wend_sdk::descriptor::{Field, Kind};

const MAX_SUMMARIZED_MAP_ENTRIES: usize = 8;
const MAX_SUMMARY_BYTES: usize = 200;

impl<'a> Outline<'a> {
    pub fn from_source_tree(root: &Node, resolver: StepResolver<'a>) -> Self {
        let mut builder = OutlineBuilder {
            resolver,
            remaining_budget: limits::STEPS,
        };
        let context = Context {
            path: "do",
            name: "do",
            is_racing: false,
            is_undoable: false,
        };
        Self {
            name: get_text(root, "name").unwrap_or_default(),
            body: builder.build_slot(root.get("do"), context),
        }
    }
}

struct OutlineBuilder<'a> {
    resolver: StepResolver<'a>,
    /// The number of further steps and branches that the outline may contain.
    remaining_budget: usize,
}

/// The position of the node being visited, and the [`Slot`] flags that apply there.
#[derive(Clone, Copy)]
struct Context<'s> {
    path: &'s str,
    /// The name of the innermost property.
    name: &'s str,
    is_racing: bool,
    is_undoable: bool,
}

impl<'a> OutlineBuilder<'a> {
    /// Subtracts up to `requested_count` from the budget, and returns the amount subtracted.
    fn consume_budget(&mut self, requested_count: usize) -> usize {
        let granted_count = requested_count.min(self.remaining_budget);
        self.remaining_budget -= granted_count;
        granted_count
    }

    fn build_slot(&mut self, node: Option<&Node>, context: Context) -> Slot<'a> {
        let items = match node {
            Some(node) if !node.is_null() => get_slot_items(node),
            _ => &[],
        };
        let step_count = self.consume_budget(items.len());
        let mut steps = Vec::with_capacity(step_count);
        for (index, item) in items[..step_count].iter().enumerate() {
            let step_context = Context {
                path: &format!("{}/{index}", context.path),
                is_racing: false,
                ..context
            };
            steps.push(self.build_step(item, step_context));
        }
        Slot {
            path: context.path.into(),
            name: context.name.into(),
            steps,
            is_racing: context.is_racing,
            is_undoable: context.is_undoable,
        }
    }

    fn build_step(&mut self, node: &Node, context: Context) -> Step<'a> {
        let resolved = self.resolver.resolve_step(node, context.path);
        let body = match (&resolved, &node.data) {
            (Some(resolved), _) => self.build_activity_body(resolved, context),
            (None, Data::List(_)) => Group {
                parts: vec![Part::Slot(self.build_slot(Some(node), context))],
                ..Group::default()
            },
            (None, _) => Group::default(),
        };
        let undo_context = Context {
            path: &format!("{}/undo", context.path),
            name: "undo",
            is_undoable: false,
            ..context
        };
        let undo = node.get("undo").map(|undo| self.build_slot(Some(undo), undo_context));
        let activity_key = match &resolved {
            Some(resolved) => &resolved.pair.key,
            None => node.text().unwrap_or_default(),
        };
        Step {
            path: context.path.into(),
            span: node.span.clone(),
            activity_key: activity_key.into(),
            activity: resolved.and_then(|resolved| resolved.activity),
            id: get_text(node, "id"),
            result_variable: get_text(node, "as"),
            body,
            undo,
        }
    }

    fn build_activity_body(&mut self, resolved: &ResolvedActivity, step_context: Context) -> Group<'a> {
        let Some(activity) = resolved.activity else {
            return Group::default();
        };
        let context = Context {
            path: &format!("{}/{}", step_context.path, activity.name),
            name: "",
            is_undoable: step_context.is_undoable || activity.collects_undos,
            ..step_context
        };
        match &activity.properties {
            Kind::Record { fields } => self.build_record(fields, |name| resolved.get_property(name), context),
            kind => self.build_group(kind, Some(&resolved.pair.value), context),
        }
    }

    fn build_group(&mut self, kind: &Kind, node: Option<&Node>, context: Context) -> Group<'a> {
        let mut group = Group::default();
        match kind {
            Kind::Record { fields } => return self.build_record(fields, |name| node?.get(name), context),
            Kind::Map { .. } if !contains_steps(kind) => {
                for (key, value) in list_entries(node).iter().take(MAX_SUMMARIZED_MAP_ENTRIES) {
                    group.summaries.push(summarize_property(&format!("{key} ="), value));
                }
            }
            _ => self.add_property(&mut group, kind, node, context),
        }
        group
    }

    fn build_record<'n>(
        &mut self,
        fields: &[Field],
        get_value: impl Fn(&str) -> Option<&'n Node>,
        context: Context,
    ) -> Group<'a> {
        let mut group = Group::default();
        for field in fields {
            let value = get_value(&field.name);
            if value.is_none() && !field.required {
                group.has_omitted_slot |= field.holds == Kind::Steps;
                continue;
            }
            let field_context = Context {
                path: &join_path(context.path, &field.name),
                name: &field.name,
                is_racing: field.races,
                ..context
            };
            self.add_property(&mut group, &field.holds, value, field_context);
        }
        group
    }

    /// Adds the property `node` to `group`: to `parts` if `kind` contains steps, and to `summaries` otherwise.
    fn add_property(&mut self, group: &mut Group<'a>, kind: &Kind, node: Option<&Node>, context: Context) {
        if !contains_steps(kind) {
            if let Some(node) = node {
                group.summaries.push(summarize_property(context.name, node));
            }
            return;
        }
        let branches = match kind {
            Kind::List { item } | Kind::Map { item, .. } => self.build_branches(kind, item, node, context),
            Kind::Record { .. } => vec![self.build_group(kind, node, context)],
            Kind::Steps | Kind::Value { .. } => {
                group.parts.push(Part::Slot(self.build_slot(node, context)));
                return;
            }
        };
        group.parts.push(Part::Branches {
            name: context.name.into(),
            branches,
        });
    }

    /// Builds one group per entry of the list or map `node`.
    fn build_branches(
        &mut self,
        collection_kind: &Kind,
        item_kind: &Kind,
        node: Option<&Node>,
        context: Context,
    ) -> Vec<Group<'a>> {
        let entries = list_entries(node);
        let branch_count = self.consume_budget(entries.len());
        let mut branches = Vec::with_capacity(branch_count);
        for (key, value) in &entries[..branch_count] {
            let entry_context = Context {
                path: &join_path(context.path, key),
                ..context
            };
            let mut branch = self.build_group(item_kind, Some(value), entry_context);
            if matches!(collection_kind, Kind::Map { .. }) {
                branch.key = Some(key.to_string());
            }
            branches.push(branch);
        }
        branches
    }
}

fn get_text(node: &Node, key: &str) -> Option<String> {
    node.get(key)?.text().map(String::from)
}

fn summarize_property(name: &str, node: &Node) -> PropertySummary {
    let value = match node.text() {
        Some(text) => json::truncate_text(text, MAX_SUMMARY_BYTES),
        None => json::truncate_text(&format_flow_value(node), MAX_SUMMARY_BYTES),
    };
    PropertySummary {
        name: name.into(),
        value,
    }
}
