//! Finds where the value that a variable has at the end of a step is read.

use crate::definition::variables::Assignment;
use crate::definition::{Definition, SlotRole, Span, StepId};

/// Returns the first read that can see the value that `name` has when `writer` ends.
pub(super) fn find_later_read<'a>(
    definition: &'a Definition,
    assignments: &[Assignment],
    writer: StepId,
    name: &str,
) -> Option<&'a Span> {
    let is_declared = definition.vars.contains_key(name);
    let scope = definition
        .lineage(writer)
        .find(|&step| definition[step].scope && !is_declared);
    let assigning_steps = assignments
        .iter()
        .filter(|assignment| *assignment.name == *name)
        .map(|assignment| assignment.step);
    let flow = DataFlow {
        definition,
        writer,
        assigning_steps: assigning_steps.collect(),
    };
    let is_visible = |reader: Option<StepId>| {
        let mut lineage = reader.into_iter().flat_map(|step| definition.lineage(step));
        let is_shadowed = lineage.any(|step| definition[step].provides_name(name));
        !is_shadowed && scope.is_none_or(|scope| flow.contains_reader(scope, reader))
    };
    let read_spans = definition.variable_reads.iter().filter_map(|(&reader, reads)| {
        let read = reads.iter().find(|read| read.name == name)?;
        let sees_value = is_visible(reader) && flow.runs_after_writer(reader) && !flow.is_overwritten_before(reader);
        sees_value.then_some(&read.span)
    });
    read_spans.min_by_key(|span| span.start)
}

/// The order of steps relative to `writer`. A `reader` of `None` is the workflow's `output`.
struct DataFlow<'a> {
    definition: &'a Definition,
    writer: StepId,
    /// Every step that assigns the variable.
    assigning_steps: Vec<StepId>,
}

impl DataFlow<'_> {
    fn contains_step(&self, ancestor: StepId, step: StepId) -> bool {
        self.definition.lineage(step).any(|candidate| candidate == ancestor)
    }

    fn contains_reader(&self, ancestor: StepId, reader: Option<StepId>) -> bool {
        reader.map_or(ancestor == StepId::ROOT, |reader| self.contains_step(ancestor, reader))
    }

    fn runs_after_writer(&self, reader: Option<StepId>) -> bool {
        let Some(reader) = reader else { return true };
        let definition = self.definition;
        if self.contains_step(reader, self.writer) {
            // A loop or a retry evaluates its own `test` or `until` again after its slot.
            let slot = definition
                .lineage(self.writer)
                .find(|&slot| definition[slot].parent == Some(reader));
            return slot.is_some_and(|slot| matches!(definition[slot].role, SlotRole::Iteration | SlotRole::Attempt));
        }
        let is_child_of_common_ancestor = |&step: &StepId| {
            definition[step]
                .parent
                .is_some_and(|parent| self.contains_step(parent, self.writer))
        };
        let Some(branch) = definition.lineage(reader).find(is_child_of_common_ancestor) else {
            return false;
        };
        let is_list_item = definition[branch].uses().is_some();
        (is_list_item && branch > self.writer) || definition[branch].role == SlotRole::Cleanup
    }

    /// Whether another step always assigns the variable between the end of `writer` and `reader`.
    fn is_overwritten_before(&self, reader: Option<StepId>) -> bool {
        self.assigning_steps.iter().any(|&step| {
            let ends_after_writer =
                self.contains_step(step, self.writer) || (step > self.writer && !self.contains_step(self.writer, step));
            let ends_before_reader = match reader {
                None => true,
                Some(reader) if self.contains_step(step, reader) => false,
                Some(reader) => step < reader || self.contains_step(reader, step),
            };
            let is_unconditional = self.definition[step]
                .parent
                .is_some_and(|list| self.contains_step(list, self.writer) || self.contains_reader(list, reader));
            ends_after_writer && ends_before_reader && is_unconditional
        })
    }
}
