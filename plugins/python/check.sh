#!/usr/bin/env bash
# Lints, builds and tests the Python plugin, and writes the component to target/python/plugins.
# Requires Python 3.11 or later. WEND names the binary, by default target/debug/wend.
set -euo pipefail

repository_root=$(cd "$(dirname "$0")/../.." && pwd)
target_directory=$(realpath -m "${CARGO_TARGET_DIR:-$repository_root/target}")
wend=${WEND:-$target_directory/debug/wend}
work_directory=$target_directory/python

python3 -m venv "$work_directory/venv"
PATH=$work_directory/venv/bin:$PATH
pip install --quiet --disable-pip-version-check --requirement "$repository_root/plugins/python/requirements.txt"
"$wend" plugin wit > "$work_directory/activity.wit"
world_flags=(--quiet --wit-path "$work_directory/activity.wit" --world plugin)
rm -rf "$work_directory/bindings"
componentize-py "${world_flags[@]}" bindings "$work_directory/bindings"

(
    cd "$repository_root/plugins/python"
    ruff check --no-cache
    ruff format --check --no-cache
    MYPYPATH=$work_directory/bindings mypy --cache-dir "$work_directory/mypy"
    componentize-py "${world_flags[@]}" componentize app --output "$work_directory/app.wasm"
)

"$wend" plugin build "$work_directory/app.wasm" --out "$work_directory/plugins"
"$wend" test "$repository_root/plugins/python" --plugins "$work_directory/plugins" --reload
