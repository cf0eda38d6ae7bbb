//! Publishes the source directories of the SDK and its macros as `links` metadata. The `wend` binary embeds those
//! sources for `wend plugin new`, whose copy has neither this script nor the `links` key.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for (key, variable) in [
        ("source_directory", "CARGO_MANIFEST_DIR"),
        ("macros_directory", "DEP_WEND_SDK_MACROS_SOURCE_DIRECTORY"),
    ] {
        let directory = std::env::var(variable).unwrap_or_else(|error| panic!("cannot read {variable}: {error}"));
        println!("cargo::metadata={key}={directory}");
    }
}
