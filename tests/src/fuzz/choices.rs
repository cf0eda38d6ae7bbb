//! Decodes a fuzzer's input into choices.

use arbitrary::Unstructured;
use arbitrary::unstructured::Int;
use std::ops::RangeInclusive;

/// An [`Unstructured`] whose methods cannot fail. After the input is exhausted, each returns its smallest result.
pub struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self(Unstructured::new(input))
    }

    pub fn choose_integer<T: Int>(&mut self, range: RangeInclusive<T>) -> T {
        self.0
            .int_in_range(range)
            .expect("`int_in_range` accepts an exhausted input")
    }

    pub fn choose_boolean(&mut self) -> bool {
        self.choose_integer(0..=1_u8) == 1
    }

    /// Panics if `items` is empty.
    pub fn choose_item<'i, T>(&mut self, items: &'i [T]) -> &'i T {
        &items[self.choose_integer(0..=items.len() - 1)]
    }

    /// Returns up to `max_length` bytes of the input.
    pub fn choose_bytes(&mut self, max_length: usize) -> &'a [u8] {
        let length = self.choose_integer(0..=max_length).min(self.0.len());
        self.0.bytes(length).expect("`length` is at most the remaining length")
    }
}
