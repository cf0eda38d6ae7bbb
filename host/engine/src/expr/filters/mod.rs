//! Every filter and test that an expression may name.

mod conversions;
mod lists;
mod numbers;
mod predicates;
mod sorting;
mod strings;

use super::signature::SignatureTable;
use std::sync::LazyLock;

pub static FILTERS: LazyLock<SignatureTable> = LazyLock::new(|| {
    let groups = [
        conversions::declare_filters(),
        super::dates::declare_filters(),
        lists::declare_filters(),
        numbers::declare_filters(),
        sorting::declare_filters(),
        strings::declare_filters(),
    ];
    let aliases = &[("count", "length"), ("d", "default"), ("e", "escape")];
    SignatureTable {
        noun: "filter",
        signatures: groups.into_iter().flatten().collect(),
        aliases,
    }
});

pub static TESTS: LazyLock<SignatureTable> = LazyLock::new(|| SignatureTable {
    noun: "test",
    signatures: predicates::declare_tests(),
    aliases: predicates::ALIASES,
});
