//! Minimizes the choice sequences of a failing case.

/// A simplification of a choice sequence at one index.
#[derive(Clone, Copy)]
enum Edit {
    /// Removes up to this number of choices.
    Remove(usize),
    SetToZero,
    Halve,
}

/// The edits in the order in which they are tried, largest first.
const EDITS: [Edit; 8] = [
    Edit::Remove(usize::MAX),
    Edit::Remove(8),
    Edit::Remove(4),
    Edit::Remove(3),
    Edit::Remove(2),
    Edit::Remove(1),
    Edit::SetToZero,
    Edit::Halve,
];

fn apply_edit(sequence: &mut Vec<u32>, index: usize, edit: Edit) {
    match edit {
        Edit::Remove(count) => {
            let end = sequence.len().min(index.saturating_add(count));
            sequence.drain(index..end);
        }
        Edit::SetToZero => sequence[index] = 0,
        Edit::Halve => sequence[index] /= 2,
    }
}

/// Removes and lowers choices in `sequences` for as long as `is_failing` accepts the result.
pub fn shrink_sequences<const N: usize>(
    mut sequences: [Vec<u32>; N],
    is_failing: impl Fn(&[Vec<u32>; N]) -> bool,
) -> [Vec<u32>; N] {
    loop {
        let previous = sequences.clone();
        for sequence_index in 0..N {
            for edit in EDITS {
                let mut index = 0;
                while index < sequences[sequence_index].len() {
                    let mut candidate = sequences.clone();
                    apply_edit(&mut candidate[sequence_index], index, edit);
                    if candidate != sequences && is_failing(&candidate) {
                        sequences = candidate;
                    } else {
                        index += 1;
                    }
                }
            }
        }
        if sequences == previous {
            return sequences;
        }
    }
}
