//! The variables that each step reads and assigns, for the checks that follow data through a workflow.

use super::{Definition, Span, StepId};
use crate::expr::Necessity;
use std::collections::HashMap;
use std::sync::Arc;

/// An occurrence of a name in an expression, before the name is resolved.
pub(super) struct VariableUse {
    /// `None` in `vars` and `output`.
    pub step: Option<StepId>,
    pub span: Span,
    pub name: String,
    /// The `field` of `name.field`.
    pub field: Option<String>,
    pub necessity: Necessity,
    /// The names that the activity provides to the property that contains the expression.
    pub provided_names: Vec<Arc<str>>,
    /// In `vars`, the index of the variable that the expression initializes.
    pub initializer_index: Option<usize>,
}

/// A write of the variable `name` by `step`.
pub(super) struct Assignment {
    pub step: StepId,
    pub name: Arc<str>,
    pub span: Span,
}

/// An occurrence of a variable in an expression of a step or of `output`.
pub(crate) struct VariableRead {
    pub name: String,
    pub necessity: Necessity,
    pub span: Span,
    /// For a step that assigns several variables in order, how many it has assigned before this read.
    pub assigned_count: usize,
}

/// The reads in each step's own properties. The key `None` has those in `output`.
pub(crate) type VariableReads = HashMap<Option<StepId>, Vec<VariableRead>>;

/// Whether the engine provides `name` to every expression.
pub(super) fn is_builtin_variable(name: &str) -> bool {
    matches!(name, "input" | "instance" | "secret")
}

pub(super) fn collect_variable_reads(
    definition: &Definition,
    variable_uses: &[VariableUse],
    assignments: &[Assignment],
) -> VariableReads {
    let mut target_offsets: HashMap<StepId, Vec<usize>> = HashMap::new();
    for Assignment { step, name, span } in assignments {
        if definition[*step]
            .uses()
            .is_some_and(|activity| activity.targets.contains(name))
        {
            target_offsets.entry(*step).or_default().push(span.start);
        }
    }
    let mut reads = VariableReads::new();
    for variable_use in variable_uses {
        let VariableUse { step, span, name, .. } = variable_use;
        let is_provided = variable_use.provided_names.iter().any(|provided| **provided == **name);
        if is_builtin_variable(name) || is_provided || variable_use.initializer_index.is_some() {
            continue;
        }
        // The last target before the read is the one whose value contains it.
        let offsets = step.and_then(|step| target_offsets.get(&step)).into_iter().flatten();
        let preceding_target_count = offsets.filter(|&&offset| offset < span.start).count();
        reads.entry(*step).or_default().push(VariableRead {
            name: name.clone(),
            necessity: variable_use.necessity,
            span: span.clone(),
            assigned_count: preceding_target_count.saturating_sub(1),
        });
    }
    reads
}
