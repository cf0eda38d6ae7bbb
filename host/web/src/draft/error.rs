//! The reasons for which an edit is rejected. The designer displays these messages.

pub type Result<T> = std::result::Result<T, EditError>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("The draft is not valid YAML: {message}. Correct the YAML first.")]
    InvalidYaml { message: String },
    /// The text change would alter other values too, or the source uses syntax that has no layout.
    #[error(
        "The edited value is shared through a YAML anchor, or uses syntax that the designer cannot edit safely. \
         Edit the value in the YAML."
    )]
    UnsupportedSyntax,
    #[error("The value at `{pointer}` is not a {expected_type}. Correct the value in the YAML.")]
    TypeMismatch {
        pointer: String,
        expected_type: &'static str,
    },
    #[error("The value of `{path}` contains comments, which this edit would delete. Edit the value in the YAML.")]
    ValueContainsComments { path: String },
    #[error("The value for `{path}` is invalid: {message}.")]
    InvalidValue { path: String, message: String },
    #[error("No loaded plugin has the activity `{activity}`.")]
    UnknownActivity { activity: String },
    #[error("The path `{path}` does not exist in the workflow.")]
    PathNotFound { path: String },
    #[error("The workflow has no slot `{slot}` with an index {index}.")]
    DropTargetNotFound { slot: String, index: usize },
    #[error("The path `{path}` already exists in the workflow.")]
    PathExists { path: String },
    #[error("The path `{path}` is not a value property.")]
    NotValueProperty { path: String },
    #[error("A new entry of `{path}` requires a name.")]
    MissingEntryName { path: String },
    #[error("The step `{step}` cannot be moved inside itself.")]
    MoveIntoDescendant { step: String },
    #[error("The slot `{slot}` must start with a step that waits, such as `delay` or `receive`.")]
    StepDoesNotWait { slot: String },
    #[error("The slot `{slot}` is not inside a saga, so the step's `undo` would never run.")]
    UndoNotCollected { slot: String },
}
