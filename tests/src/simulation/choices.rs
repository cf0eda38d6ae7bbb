//! Random choices that are recorded, so that they can be shrunk and replayed.

use fastrand::Rng;

/// Zero is always the simplest choice, and an exhausted replay returns zeros.
pub struct ChoiceSequence {
    pub recorded: Vec<u32>,
    next_index: usize,
    /// `None` during a replay.
    random: Option<Rng>,
}

impl ChoiceSequence {
    pub fn from_random(random: Rng) -> Self {
        Self {
            recorded: Vec::new(),
            next_index: 0,
            random: Some(random),
        }
    }

    pub fn from_recorded(recorded: Vec<u32>) -> Self {
        Self {
            recorded,
            next_index: 0,
            random: None,
        }
    }

    /// Returns a number in `0..bound`.
    pub fn choose_index(&mut self, bound: usize) -> usize {
        if let Some(random) = &mut self.random {
            self.recorded.push(random.u32(..bound as u32));
        }
        let choice = self.recorded.get(self.next_index).copied().unwrap_or(0);
        self.next_index += 1;
        choice as usize % bound
    }

    /// Returns true with the probability `numerator / denominator`.
    pub fn choose_bool(&mut self, numerator: usize, denominator: usize) -> bool {
        self.choose_index(denominator) >= denominator - numerator
    }

    pub fn choose_item<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.choose_index(items.len())].clone()
    }
}
