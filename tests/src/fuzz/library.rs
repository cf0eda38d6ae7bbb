use std::sync::{Arc, LazyLock};
use wend_host::{Host, Library};

/// The built-in plugins, which are loaded once per process.
pub static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
    let library = Host::builder().library();
    library.expect("the built-in plugins are valid").into()
});
