#!/usr/bin/env bash
# Writes the publishable crates to target/package. Arguments, such as --no-verify, are passed to `cargo package`.
set -euo pipefail

cd "$(dirname "$0")/.."
target_directory=${CARGO_TARGET_DIR:-target}

rm -f "$target_directory"/package/*.crate
mapfile -t unpublished_packages < <(cargo metadata --no-deps --format-version=1 |
    jq -r '.packages[] | select(.publish == []) | .name')
cargo package --workspace "${unpublished_packages[@]/#/--exclude=}" --locked --allow-dirty "$@"
