//! The outline's data types and their traversal. Paths are the engine's, such as `do/1/retry/do`.

use wend_engine::definition::Span;
use wend_sdk::descriptor::{ActivityInfo, Look};

pub struct Outline<'a> {
    pub name: String,
    pub body: Slot<'a>,
}

/// A property that contains a list of steps.
pub struct Slot<'a> {
    pub path: String,
    pub name: String,
    pub steps: Vec<Step<'a>>,
    /// Whether `steps` are cancelled when a sibling slot finishes first.
    pub is_racing: bool,
    /// Whether an enclosing activity collects the `undo` of `steps`.
    pub is_undoable: bool,
}

pub struct Step<'a> {
    pub path: String,
    pub span: Span,
    /// The activity's name as it appears in the source, including any plugin prefix.
    pub activity_key: String,
    /// `None` for an unknown activity and for a nested list.
    pub activity: Option<&'a ActivityInfo>,
    pub id: Option<String>,
    /// The value of the `as` key.
    pub result_variable: Option<String>,
    pub body: Group<'a>,
    pub undo: Option<Slot<'a>>,
}

/// The properties of a step, or of one entry of a list or map property, such as a case.
#[derive(Default)]
pub struct Group<'a> {
    /// The entry's key, if the group is a map entry.
    pub key: Option<String>,
    /// The properties that contain no steps.
    pub summaries: Vec<PropertySummary>,
    /// The properties that contain steps.
    pub parts: Vec<Part<'a>>,
    /// Whether an optional slot, such as `else`, is absent from the source.
    pub has_omitted_slot: bool,
}

/// A property's name and its value, truncated for display.
#[derive(PartialEq)]
pub struct PropertySummary {
    pub name: String,
    pub value: String,
}

/// A property that contains steps.
pub enum Part<'a> {
    Slot(Slot<'a>),
    /// A list, map or record property, with one group per entry.
    Branches {
        name: String,
        branches: Vec<Group<'a>>,
    },
}

impl<'a> Outline<'a> {
    /// Returns all slots in pre-order.
    pub fn list_slots(&self) -> Vec<&Slot<'a>> {
        let mut slots = Vec::new();
        self.body.collect_slots(&mut slots);
        slots
    }

    /// Returns all steps, grouped by slot in the order of [`Self::list_slots`].
    pub fn list_steps(&self) -> Vec<&Step<'a>> {
        self.list_slots().into_iter().flat_map(|slot| &slot.steps).collect()
    }

    pub fn find_step(&self, path: &str) -> Option<&Step<'a>> {
        self.list_steps().into_iter().find(|step| step.path == path)
    }
}

impl<'a> Slot<'a> {
    /// Appends this slot and its descendants to `slots` in pre-order.
    fn collect_slots<'s>(&'s self, slots: &mut Vec<&'s Self>) {
        slots.push(self);
        for child in self.steps.iter().flat_map(Step::list_slots) {
            child.collect_slots(slots);
        }
    }
}

impl<'a> Step<'a> {
    /// Returns `id`, or else `path`. History entries and faults identify a step by this label.
    pub fn get_label(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.path)
    }

    /// Returns the slots of `body`, followed by `undo`. Slots of child steps are not included.
    pub fn list_slots(&self) -> Vec<&Slot<'a>> {
        let mut slots = self.body.list_slots();
        slots.extend(&self.undo);
        slots
    }

    pub fn get_shape(&self) -> Look {
        self.activity.map_or(Look::Sequence, |activity| activity.shape)
    }

    /// Whether this step or a descendant has an `undo` that an enclosing activity must collect.
    pub fn has_uncollected_undo(&self) -> bool {
        if self.undo.is_some() {
            return true;
        }
        if self.activity.is_some_and(|activity| activity.collects_undos) {
            return false;
        }
        let mut children = self.body.list_slots().into_iter().flat_map(|slot| &slot.steps);
        children.any(Self::has_uncollected_undo)
    }
}

impl<'a> Group<'a> {
    /// Returns the entries of every [`Part::Branches`] in `parts`.
    pub fn iter_branches(&self) -> impl Iterator<Item = &Self> {
        self.parts.iter().flat_map(|part| match part {
            Part::Branches { branches, .. } => branches.as_slice(),
            Part::Slot(_) => &[],
        })
    }

    fn list_slots(&self) -> Vec<&Slot<'a>> {
        let mut slots = Vec::new();
        for part in &self.parts {
            match part {
                Part::Slot(slot) => slots.push(slot),
                Part::Branches { branches, .. } => slots.extend(branches.iter().flat_map(Self::list_slots)),
            }
        }
        slots
    }
}
