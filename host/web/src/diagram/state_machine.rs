//! Lays out the `states` shape: a box for each entry of a map, and an arrow for each value that names an entry.

use super::card::CARD_HALF_WIDTH;
use super::fragment::{Fork, MARGIN, SvgFragment, fork_branches, stack_fragments};
use super::shapes::{Point, render_arrow};
use super::text::{format_summaries, truncate_text};
use crate::outline::{Group, Part};
use maud::{Markup, html};
use std::collections::HashMap;

const TITLE_HEIGHT: i32 = 34;
const MAX_TITLE_COLUMNS: i32 = 30;
const STATE_PADDING: i32 = 12;
const STATE_GAP: i32 = 22;
const FIRST_STATE_TOP: i32 = 30;
/// The distance between parallel transition arrows.
const TRACK_SPACING: i32 = 10;
/// The number of vertical tracks for transition arrows. With more states than tracks, states share tracks.
const MAX_TRACK_COUNT: usize = 12;

pub struct StateMachineLayout<'a> {
    /// Renders the slots of a state or a transition.
    pub render_parts: &'a dyn Fn(&[Part]) -> SvgFragment,
    pub current_state: Option<&'a str>,
}

/// The index of each state in display order, by name.
type StateIndexes<'a> = HashMap<&'a str, usize>;

struct StateBox {
    fragment: SvgFragment,
    exits: Vec<StateExit>,
}

/// The start of a transition's arrow, in the coordinates of its source state's box.
struct StateExit {
    start: Point,
    /// The y coordinate of the arrow's horizontal segment.
    track_y: i32,
    target_index: usize,
}

struct TransitionBranch {
    fragment: SvgFragment,
    target_index: Option<usize>,
}

impl StateMachineLayout<'_> {
    pub fn render_body(&self, body: &Group) -> SvgFragment {
        let mut fragments = vec![self.render_states(&sort_states(body))];
        fragments.extend(self.render_direct_slots(body));
        stack_fragments(fragments)
    }

    /// Stacks `states` vertically, and routes their transitions on tracks to the right.
    fn render_states(&self, states: &[&Group]) -> SvgFragment {
        let indexed_states = states.iter().enumerate();
        let state_indexes: StateIndexes = indexed_states
            .map(|(index, state)| (get_state_name(state), index))
            .collect();
        let boxes: Vec<StateBox> = states
            .iter()
            .map(|state| self.render_state(state, &state_indexes))
            .collect();

        let mut tops = Vec::with_capacity(boxes.len());
        let mut height = FIRST_STATE_TOP;
        let mut left = 0;
        let mut right = 0;
        for StateBox { fragment, .. } in &boxes {
            tops.push(height);
            height += fragment.height + STATE_GAP;
            left = left.max(fragment.left);
            right = right.max(fragment.right);
        }

        let get_track_x =
            |target_index: usize| right + MARGIN + TRACK_SPACING * (target_index % MAX_TRACK_COUNT) as i32;
        let render_transition_arrow = |source_top: i32, exit: &StateExit| -> Markup {
            let track_x = get_track_x(exit.target_index);
            let track_y = source_top + exit.track_y;
            let entry_y = tops[exit.target_index] + TITLE_HEIGHT / 2;
            render_arrow(&[
                Point::new(exit.start.x, source_top + exit.start.y),
                Point::new(exit.start.x, track_y),
                Point::new(track_x, track_y),
                Point::new(track_x, entry_y),
                Point::new(boxes[exit.target_index].fragment.right, entry_y),
            ])
        };
        let svg = html! {
            (render_arrow(&[Point::ORIGIN, Point::new(0, FIRST_STATE_TOP)]))
            @for (state_box, &top) in boxes.iter().zip(&tops) {
                (state_box.fragment.render_at_position(0, top))
                @for exit in &state_box.exits { g.transition { (render_transition_arrow(top, exit)) } }
            }
            @if states.last().is_some_and(|state| is_final_state(state)) {
                (SvgFragment::new_connector(STATE_GAP).render_at_position(0, height - STATE_GAP))
            }
        };
        SvgFragment {
            left,
            right: get_track_x(states.len().clamp(1, MAX_TRACK_COUNT) - 1),
            height,
            svg,
        }
    }

    fn render_state(&self, state: &Group, state_indexes: &StateIndexes) -> StateBox {
        let mut branches = Vec::new();
        let mut target_indexes = Vec::new();
        for transition in state.iter_branches() {
            let branch = self.render_transition(transition, state_indexes);
            branches.push(branch.fragment);
            target_indexes.push(branch.target_index);
        }
        let slots = stack_fragments(self.render_direct_slots(state));
        let fork_top = TITLE_HEIGHT + slots.height;
        let Fork { fragment, branch_ends } = fork_branches(&branches);
        let content = stack_fragments([slots, fragment]);
        let content_bottom = TITLE_HEIGHT + content.height;

        let mut exits = Vec::new();
        for (index, (end, target_index)) in branch_ends.into_iter().zip(target_indexes).enumerate() {
            let Some(target_index) = target_index else { continue };
            // The leftmost transition takes the lowest track, so that the arrows do not cross.
            let track_number = (branches.len() - index) as i32;
            exits.push(StateExit {
                start: Point::new(end.x, fork_top + end.y),
                track_y: content_bottom + TRACK_SPACING * track_number + 4,
                target_index,
            });
        }

        let left = content.left.max(CARD_HALF_WIDTH) + STATE_PADDING;
        let right = content.right.max(CARD_HALF_WIDTH) + STATE_PADDING;
        let mut height = content_bottom;
        if !is_final_state(state) {
            height += TRACK_SPACING * branches.len() as i32 + MARGIN;
        }
        let name = get_state_name(state);
        let svg = html! {
            g.state.final[is_final_state(state)].current[self.current_state == Some(name)] {
                rect x=(-left) width=(left + right) height=(height) rx="16" {}
                text y="22" { (truncate_text(name, MAX_TITLE_COLUMNS).text) }
            }
            (content.render_at_position(0, TITLE_HEIGHT))
        };
        let fragment = SvgFragment {
            left,
            right,
            height,
            svg,
        };
        StateBox { fragment, exits }
    }

    /// The target of `transition` is its last property whose value is the name of a state.
    fn render_transition(&self, transition: &Group, state_indexes: &StateIndexes) -> TransitionBranch {
        let summaries = &transition.summaries;
        let target = summaries
            .iter()
            .rfind(|summary| state_indexes.contains_key(&*summary.value));
        let other_summaries = summaries.iter().filter(|summary| Some(*summary) != target);

        let mut fragments = vec![(self.render_parts)(&transition.parts)];
        for caption in [format_summaries(other_summaries, None), format_summaries(target, None)] {
            if !caption.is_empty() {
                fragments.push(SvgFragment::new_caption(&caption));
            }
        }
        TransitionBranch {
            fragment: stack_fragments(fragments),
            target_index: target.map(|target| state_indexes[&*target.value]),
        }
    }

    /// Renders the slots of `group` that are not inside one of its branches.
    fn render_direct_slots(&self, group: &Group) -> Vec<SvgFragment> {
        let slot_parts = group.parts.iter().filter(|part| matches!(part, Part::Slot(_)));
        slot_parts
            .map(|part| (self.render_parts)(std::slice::from_ref(part)))
            .collect()
    }
}

/// Returns the states of `body` with the initial state first and the final states last. The initial state is one that
/// a property of `body` names.
fn sort_states<'g, 'a>(body: &'g Group<'a>) -> Vec<&'g Group<'a>> {
    let is_initial = |state: &Group| {
        let mut summaries = body.summaries.iter();
        summaries.any(|summary| summary.value == get_state_name(state))
    };
    let mut states: Vec<&Group> = body.iter_branches().collect();
    states.sort_by_key(|state| (!is_initial(state), is_final_state(state)));
    states
}

fn get_state_name<'g>(state: &'g Group) -> &'g str {
    state.key.as_deref().unwrap_or_default()
}

fn is_final_state(state: &Group) -> bool {
    state.iter_branches().next().is_none()
}
