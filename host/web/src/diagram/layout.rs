//! Lays out slots, steps, and the frames around container steps.

use super::activity_style::get_activity_color;
use super::annotation::StepAnnotations;
use super::card::{CARD_HALF_WIDTH, CARD_HEIGHT, CARD_WIDTH, DiagramMode, render_card};
use super::drop_target::render_drop_target;
use super::fragment::{MARGIN, SvgFragment, fork_and_join_branches, stack_fragments, translate_markup};
use super::shapes::{Point, render_arrow, render_connector};
use super::state_machine::StateMachineLayout;
use super::text::{format_summaries, truncate_text};
use crate::outline::{Group, Outline, ParsedDefinition, Part, Slot, Step};
use maud::{Markup, PreEscaped, html};
use wend_engine::Definition;
use wend_engine::definition::Problem;
use wend_sdk::descriptor::Look;

pub const STYLESHEET: &str = include_str!("diagram.css");

const DIAGRAM_PADDING: i32 = 24;
const MAX_WORKFLOW_NAME_COLUMNS: i32 = 128;
/// The height of the connector before a step.
const STEP_GAP: i32 = 26;
/// The height of the connector after the last step of a slot.
const SLOT_END_GAP: i32 = 20;
/// The height of a connector that has a drop target.
const EDITABLE_STEP_GAP: i32 = 34;
/// The distance from the top of a loop to the point where its back edge rejoins the axis.
const LOOP_ENTRY_HEIGHT: i32 = 22;

#[derive(Default)]
pub struct DiagramRenderer {
    pub annotations: StepAnnotations,
    pub mode: DiagramMode,
}

/// The role of the first part of a group.
#[derive(Clone, Copy, PartialEq)]
enum FirstPart {
    /// The first slot has no caption, and control flow can bypass the branches that follow it.
    Primary,
    /// Every slot has a caption.
    Ordinary,
}

/// Renders `definition` as a self-contained SVG document that follows the viewer's color scheme.
///
/// # Errors
/// The source of `definition` is not valid YAML.
pub fn render_standalone_svg(definition: &Definition) -> Result<String, Problem> {
    let parsed_definition = ParsedDefinition::from_definition(definition)?;
    let prelude = html! {
        style { (PreEscaped(STYLESHEET)) }
        rect.background width="100%" height="100%" {}
    };
    let svg = DiagramRenderer::default().render_with_prelude(&parsed_definition.build_outline(), prelude);
    Ok(svg.into_string())
}

impl DiagramRenderer {
    /// Renders `outline` for a page that includes [`STYLESHEET`].
    pub fn render_svg(&self, outline: &Outline) -> Markup {
        self.render_with_prelude(outline, Markup::default())
    }

    fn render_with_prelude(&self, outline: &Outline, prelude: Markup) -> Markup {
        let start_marker = html! { circle.marker cy="6" r="6" {} };
        let end_marker = html! { circle.connector cy="8" r="8" {} circle.marker cy="8" r="4" {} };
        let content = stack_fragments([
            SvgFragment::new_centered(12, 12, start_marker),
            self.render_slot(&outline.body),
            SvgFragment::new_centered(16, 16, end_marker),
        ]);
        let width = content.left + content.right + 2 * DIAGRAM_PADDING;
        let height = content.height + 2 * DIAGRAM_PADDING;
        html! {
            svg.diagram xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } role="group"
                aria-label={ "The steps of " (truncate_text(&outline.name, MAX_WORKFLOW_NAME_COLUMNS).text) } {
                (prelude)
                (content.render_at_position(content.left + DIAGRAM_PADDING, DIAGRAM_PADDING))
            }
        }
    }

    /// Renders the steps of `slot`, with a connector before each step and after the last.
    fn render_slot(&self, slot: &Slot) -> SvgFragment {
        if slot.steps.is_empty() && self.mode == DiagramMode::Editable {
            let drop_target = translate_markup(&render_drop_target(slot, 0), 0, CARD_HEIGHT / 2);
            return stack_fragments([
                SvgFragment::new_connector(MARGIN),
                SvgFragment::new_centered(CARD_WIDTH, CARD_HEIGHT, drop_target),
                SvgFragment::new_connector(MARGIN),
            ]);
        }
        let mut fragments = Vec::new();
        for (index, step) in slot.steps.iter().enumerate() {
            fragments.push(self.render_gap(slot, index));
            fragments.push(self.render_step(step));
        }
        fragments.push(self.render_gap(slot, slot.steps.len()));
        stack_fragments(fragments)
    }

    /// Renders the connector that precedes `index` of `slot`, with its drop target.
    fn render_gap(&self, slot: &Slot, index: usize) -> SvgFragment {
        let is_slot_end = index == slot.steps.len();
        let height = match self.mode {
            DiagramMode::Editable => EDITABLE_STEP_GAP,
            DiagramMode::ReadOnly if is_slot_end => SLOT_END_GAP,
            DiagramMode::ReadOnly => STEP_GAP,
        };
        let route = [Point::ORIGIN, Point::new(0, height)];
        let svg = html! {
            @if is_slot_end { (render_connector(&route)) } @else { (render_arrow(&route)) }
            @if self.mode == DiagramMode::Editable {
                (translate_markup(&render_drop_target(slot, index), 0, height / 2 - 2))
            }
        };
        SvgFragment::new_centered(MARGIN, height, svg)
    }

    fn render_step(&self, step: &Step) -> SvgFragment {
        let mut fragment = render_card(step, self.annotations.get(&step.path), self.mode);
        if !step.body.parts.is_empty() {
            fragment = self.render_container(step, &fragment);
        }
        match &step.undo {
            Some(undo_slot) => self.attach_undo(&fragment, undo_slot),
            None => fragment,
        }
    }

    /// Adds a frame with `undo_slot` to the right of `step_fragment`.
    fn attach_undo(&self, step_fragment: &SvgFragment, undo_slot: &Slot) -> SvgFragment {
        let undo = self.render_captioned_slot(undo_slot);
        let frame_left = step_fragment.right + 2 * MARGIN;
        let frame_width = undo.left + undo.right + 2 * MARGIN;
        let height = step_fragment.height.max(undo.height);
        let link_y = CARD_HEIGHT / 2 - 8;
        let svg = html! {
            (render_connector(&[Point::new(0, step_fragment.height), Point::new(0, height)]))
            g.undo-link { (render_connector(&[Point::new(CARD_HALF_WIDTH, link_y), Point::new(frame_left, link_y)])) }
            rect.frame.undo x=(frame_left) width=(frame_width) height=(undo.height) rx="12" {}
            (undo.render_at_position(frame_left + MARGIN + undo.left, 0))
            (step_fragment.svg)
        };
        SvgFragment {
            left: step_fragment.left,
            right: frame_left + frame_width,
            height,
            svg,
        }
    }

    /// Renders a frame around the slots of `step`, with `card` centered on its top edge.
    fn render_container(&self, step: &Step, card: &SvgFragment) -> SvgFragment {
        let shape = step.get_shape();
        let body = match shape {
            Look::Branches => self.render_parts_as_branches(&step.body),
            Look::States => self.render_state_machine(step),
            Look::Loop => add_back_edge(self.render_parts(&step.body.parts, FirstPart::Primary)),
            Look::Sequence | Look::Step => self.render_parts(&step.body.parts, FirstPart::Primary),
        };
        let left = body.left.max(card.left) + MARGIN;
        let right = body.right.max(card.right) + MARGIN;
        let height = CARD_HEIGHT + body.height;
        let color = get_activity_color(step.activity);
        let svg = html! {
            rect.frame.loop[shape == Look::Loop] x=(-left) y=(CARD_HEIGHT / 2) width=(left + right)
                height=(height - CARD_HEIGHT / 2) rx="12" stroke=(color) fill=(color) {}
            (body.render_at_position(0, CARD_HEIGHT))
            (card.svg)
        };
        SvgFragment {
            left,
            right,
            height,
            svg,
        }
    }

    /// Renders the states of `step`, followed by its slots that belong to no state.
    fn render_state_machine(&self, step: &Step) -> SvgFragment {
        let render_parts = |parts: &[Part]| self.render_parts(parts, FirstPart::Ordinary);
        let layout = StateMachineLayout {
            render_parts: &render_parts,
            // A state machine reports the name of its current state as its note.
            current_state: self.annotations.get(&step.path).map(|annotation| &*annotation.note),
        };
        layout.render_body(&step.body)
    }

    fn render_captioned_slot(&self, slot: &Slot) -> SvgFragment {
        stack_fragments([SvgFragment::new_caption(&slot.name), self.render_slot(slot)])
    }

    /// Stacks `parts` vertically.
    fn render_parts(&self, parts: &[Part], first_part: FirstPart) -> SvgFragment {
        let has_primary = first_part == FirstPart::Primary;
        let mut fragments = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            fragments.push(match part {
                Part::Slot(slot) if has_primary && index == 0 => self.render_slot(slot),
                Part::Slot(slot) => self.render_captioned_slot(slot),
                Part::Branches { name, branches } => {
                    let mut columns: Vec<_> = branches.iter().map(|branch| self.render_branch(name, branch)).collect();
                    let has_bypass = (has_primary && index > 0) || branches.is_empty();
                    if has_bypass {
                        columns.push(SvgFragment::new_connector(0));
                    }
                    fork_and_join_branches(&columns)
                }
            });
        }
        stack_fragments(fragments)
    }

    /// Arranges the slots and branches of `body` side by side. An omitted slot is rendered as a bypass.
    fn render_parts_as_branches(&self, body: &Group) -> SvgFragment {
        let mut columns = Vec::new();
        for part in &body.parts {
            match part {
                Part::Slot(slot) => columns.push(self.render_captioned_slot(slot)),
                Part::Branches { branches, .. } => {
                    columns.extend(branches.iter().map(|branch| self.render_branch("", branch)));
                }
            }
        }
        if body.has_omitted_slot || columns.is_empty() {
            columns.push(SvgFragment::new_connector(0));
        }
        fork_and_join_branches(&columns)
    }

    /// The caption is the branch's key, or else `default_name`, followed by its property summary.
    fn render_branch(&self, default_name: &str, branch: &Group) -> SvgFragment {
        let name = branch.key.as_deref().unwrap_or(default_name);
        let caption = format!("{name} {}", format_summaries(&branch.summaries, None));
        let first_part = if branch.parts.len() == 1 && !branch.has_omitted_slot {
            FirstPart::Primary
        } else {
            FirstPart::Ordinary
        };
        let mut fragments = Vec::new();
        if !caption.trim().is_empty() {
            fragments.push(SvgFragment::new_caption(caption.trim()));
        }
        fragments.push(self.render_parts(&branch.parts, first_part));
        stack_fragments(fragments)
    }
}

/// Adds an arrow on the left of `body`, from its end to its start.
fn add_back_edge(body: SvgFragment) -> SvgFragment {
    let left = body.left.max(CARD_HALF_WIDTH) + MARGIN;
    let bottom = LOOP_ENTRY_HEIGHT + body.height;
    let route = [
        Point::new(0, bottom - 8),
        Point::new(0, bottom),
        Point::new(-left, bottom),
        Point::new(-left, LOOP_ENTRY_HEIGHT),
        Point::new(-3, LOOP_ENTRY_HEIGHT),
    ];
    let stack = stack_fragments([
        SvgFragment::new_connector(LOOP_ENTRY_HEIGHT),
        body,
        SvgFragment::new_connector(MARGIN),
    ]);
    SvgFragment {
        left,
        svg: html! { (stack.svg) g.back-edge { (render_arrow(&route)) } },
        ..stack
    }
}
