#!/usr/bin/env bash
# Installs Wend outside the checkout with each supported method. Each installation then runs the Retry example and
# builds a new plugin. `git` and `embed` use only committed files.
#
# Usage: dist/check-install.sh [--debug] [git] [crates] [archive] [embed]
#
# The default is all four methods. --debug selects the dev profile, which reuses the artifacts of `make test` in
# CARGO_TARGET_DIR.
set -euo pipefail

repository_root=$(cd "$(dirname "$0")/.." && pwd)
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$repository_root/target}")
export CARGO_TARGET_DIR
target_directory=$CARGO_TARGET_DIR
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
export XDG_CACHE_HOME=$work_directory/cache

profile=release profile_directory=release
if [[ ${1:-} == --debug ]]; then
    profile=dev profile_directory=debug
    shift
fi
(($#)) || set -- git crates archive embed

# Builds outside the workspace use a copy of its profiles, so that they reuse its compiled dependencies.
sed -n '/^\[profile/,$p' "$repository_root/Cargo.toml" > "$work_directory/profiles.toml"

# Usage: check_retry_example DIRECTORY COMMAND…, where DIRECTORY has examples/ and plugins/.
check_retry_example() {
    "${@:2}" run "$1/examples/retry.yaml" --plugins "$1/plugins" | jq --exit-status '.attempts >= 1'
}

# Usage: check_plugin_build WEND_BINARY
check_plugin_build() {
    "$1" plugin new greet
    CARGO_TARGET_DIR=$target_directory/authoring "$1" plugin build greet --out greeters
    "$1" test greet --plugins greeters
}

check_git() {
    cargo install --git "file://$repository_root" wend --locked --profile "$profile" --root .
    check_retry_example "$work_directory/checkout" bin/wend
    check_plugin_build bin/wend
}

check_crates() {
    "$repository_root/dist/package.sh" --no-verify
    # The unpacked crates replace the registry.
    echo '[patch.crates-io]' > patch.toml
    for crate in "$target_directory"/package/*.crate; do
        tar -xmf "$crate"
        crate_directory=$(basename "$crate" .crate)
        [[ $crate_directory == wend-[0-9]* ]] || echo "${crate_directory%-*}.path = '$PWD/$crate_directory'" >> patch.toml
    done
    cargo install --path wend-[0-9]* --locked --profile "$profile" --root . \
        --config patch.toml --config "$work_directory/profiles.toml"
    check_retry_example "$work_directory/checkout" bin/wend
    check_plugin_build bin/wend
}

check_archive() {
    (cd "$repository_root" && cargo build --locked --package wend --profile "$profile")
    tar -xf "$("$repository_root/dist/archive.sh" "$target_directory/$profile_directory/wend")" --strip-components=1
    check_retry_example . env -i PATH=/nonexistent "HOME=$PWD" bin/wend
    check_plugin_build bin/wend
}

check_embed() {
    mkdir -p src greet/src
    cp "$repository_root/dist/embedder.rs" src/main.rs
    cp "$repository_root/Cargo.lock" .
    cat > Cargo.toml << END
package = { name = "embedder", edition = "2024" }

[dependencies]
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
wend-host = { git = "file://$repository_root" }
END
    cargo build --profile "$profile" --config "$work_directory/profiles.toml"
    "$target_directory/$profile_directory/embedder" "$work_directory/checkout"/{examples/retry.yaml,plugins} |
        jq --exit-status '.attempts >= 1'

    # Without the `wend` binary, a plugin depends on the SDK in the same Git repository, and Cargo builds it.
    cd greet
    template_directory=$repository_root/host/cli/templates
    sed "s|path = \"wend-sdk\"|git = \"file://$repository_root\"|; s/NAME/greet/" \
        "$template_directory/plugin/manifest.toml" > Cargo.toml
    sed s/NAME/greet/ "$template_directory/task/lib.rs" > src/lib.rs
    sed s/NAME/greet/ "$template_directory/task/sample.yaml" > sample.yaml
    cargo build --release --target wasm32-wasip2 --target-dir "$target_directory/authoring"
    cp "$target_directory/authoring/wasm32-wasip2/release/greet.wasm" .
    "$target_directory/$profile_directory/embedder" sample.yaml . | jq --exit-status '. == "Hello, world!"'
}

make --silent --directory "$repository_root" plugins
mkdir "$work_directory/checkout"
cp -R "$repository_root/examples" "$target_directory/plugins" "$work_directory/checkout"
for method in "$@"; do
    mkdir "$work_directory/$method"
    cd "$work_directory/$method"
    "check_$method"
    echo "ok: $method"
done
