#!/usr/bin/env bash
# Packs a built binary into target/archive/wend-VERSION-PLATFORM.tar.gz, and prints that path.
# Usage: dist/archive.sh BINARY, after `make plugins`.
set -euo pipefail

binary=$(realpath "${1:?usage: dist/archive.sh BINARY}")
cd "$(dirname "$0")/.."
target_directory=$(realpath "${CARGO_TARGET_DIR:-target}")
archive_name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
staging_directory=$target_directory/archive/$archive_name

rm -rf "$staging_directory"
mkdir -p "$staging_directory"/{bin,completions,plugins,sdk/wit,systemd}
cp "$binary" "$staging_directory/bin/wend"
"$binary" completions bash > "$staging_directory/completions/wend.bash"
"$binary" completions zsh > "$staging_directory/completions/_wend"
"$binary" completions fish > "$staging_directory/completions/wend.fish"
cp dist/wend.service "$staging_directory/systemd/"
dist/licences.py --notices > "$staging_directory/LICENSE-THIRD-PARTY"
# Copies only tracked files, so that no private file is shipped. The documentation links to the plugins' sources.
git ls-files -z -- ':(glob)*.md' 'LICENSE-*' docs examples plugins sdk/wit |
    tar -c --null -T - | tar -x -C "$staging_directory"
# `retry` and `http` are embedded in the binary.
cp "$target_directory"/plugins/{add,flaky,quorum,wait-for-message}.wasm "$staging_directory/plugins/"

cd "$target_directory/archive"
tar -czf "$archive_name.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner "$archive_name"
sha256sum "$archive_name.tar.gz" > "$archive_name.tar.gz.sha256"
rm -r "$staging_directory"
echo "$PWD/$archive_name.tar.gz"
