/// The path of a property within its step, such as `cases/2/test`.
pub type Path = std::borrow::Cow<'static, str>;

/// Returns the path of `name` inside `parent`, escaped as in a JSON Pointer.
pub fn join_path(parent: &str, name: impl Into<Path>) -> Path {
    let mut name = name.into();
    if name.contains(['~', '/']) {
        name = name.replace('~', "~0").replace('/', "~1").into();
    }
    if parent.is_empty() {
        name
    } else {
        [parent, &name].join("/").into()
    }
}
