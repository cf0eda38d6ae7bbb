//! Reads and writes the guest's raw linear memory.

use std::arch::wasm32::{memory_grow, memory_size};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const PAGE_BYTES: usize = 1 << 16;

static STATIC_MARKER: AtomicU64 = AtomicU64::new(0);

/// Returns the marker divided by two, so that the marker itself is not in the component's data segments.
fn get_half_marker() -> u64 {
    black_box(0x1234_5678_0bad_cafe)
}

/// Writes the marker to a static, the stack and 4 MiB of heap, and returns `count_markers`.
pub fn write_markers() -> usize {
    let marker = get_half_marker() * 2;
    STATIC_MARKER.store(marker, Relaxed);
    black_box([marker; 512]);
    black_box(vec![marker; 512 << 10]).leak();
    count_markers()
}

/// Counts the markers in linear memory, after growing it by 80 pages to cover what an earlier guest may have used.
#[expect(unsafe_code, reason = "the test reads unallocated memory deliberately")]
pub fn count_markers() -> usize {
    memory_grow(0, 80);
    let half_marker = get_half_marker();
    let addresses = (8..memory_size(0) * PAGE_BYTES).step_by(8);
    // SAFETY: every address below the memory's size can be read in WebAssembly.
    let read_word = |address| unsafe { std::ptr::with_exposed_provenance::<u64>(address).read_volatile() };
    addresses
        .filter(|&address| read_word(address) >> 1 == half_marker)
        .count()
        + usize::from(STATIC_MARKER.load(Relaxed) != 0)
}

/// Rust cannot emit `table.grow`. The tests locate these instructions by their constant, and patch that opcode in.
#[inline(never)]
pub fn grow_table() {
    black_box(memory_grow(0, memory_size(0) + 0x1bad_f00d));
}
