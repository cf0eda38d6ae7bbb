//! Occurrence numbers that are unique within a run, and that also encode the index of a transition or an event.

/// Exceeds the number of transitions or events that a step can have.
const INDEX_MODULUS: u64 = 1 << 20;

/// Returns the occurrence of the child with `sequence_number`, which runs for the transition or event at `index`.
pub fn encode_occurrence(sequence_number: u64, index: u64) -> u64 {
    sequence_number * INDEX_MODULUS + index
}

/// Returns the `index` that `occurrence` was encoded with.
pub fn decode_index(occurrence: u64) -> u64 {
    occurrence % INDEX_MODULUS
}
