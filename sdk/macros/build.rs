//! Publishes this crate's source directory as `links` metadata, which the build script of `wend-sdk` forwards.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let source_directory = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=source_directory={source_directory}");
}
