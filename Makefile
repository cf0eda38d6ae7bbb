# `make demo`, `make test` and `make release` need Rust and a C compiler. Building a plugin adds the WebAssembly target
# if it is missing. Host builds always select the whole workspace, so that they share one build of the dependencies.

CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)

.PHONY: demo test lint release dist bench fuzz plugins builtins

demo: plugins
	$(CARGO) run --bin demo

# The tests build the plugins on demand. Building them first shows the compiler's progress.
test: plugins
	plugins/build.sh tests
	$(CARGO) test --workspace

# Plugins are checked twice, because part of the SDK is compiled only for WebAssembly.
lint:
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	plugins/build.sh lint

release: plugins
	$(CARGO) build --release --workspace --bin wend

# Writes an archive to target/archive.
dist: plugins
	$(CARGO) build --locked --profile dist --package wend
	dist/archive.sh $(TARGET_DIR)/dist/wend

# `make bench ONLY="chain fanout=10000"` runs the named workloads, and ONLY=wide those with no peer comparison.
bench: release
	@$(CARGO) run --release --bin server-benchmark -- $(ONLY)

# `make fuzz ONLY="duration backup" DURATION=60` runs the named fuzz targets for 60 seconds each. It needs a C++ compiler.
fuzz:
	tests/fuzz/run $(or $(DURATION),600) $(ONLY)

# Writes the example plugins to target/plugins.
plugins:
	plugins/build.sh examples

# Rebuilds the checked-in `retry` and `http` components. Run it after changing them, the SDK or the toolchain.
builtins:
	plugins/build.sh builtins
