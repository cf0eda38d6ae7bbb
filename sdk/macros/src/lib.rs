//! The macros of `wend-sdk`, which re-exports them.

mod aliases;
mod describe;
mod record;
mod task;

use proc_macro::TokenStream;
use quote::quote;

/// Makes a struct the properties of an activity, named after it in kebab-case. Its doc comments become the
/// activity's documentation. Implement `Activity` for it, and list it in `plugin!`.
///
/// Options: `name`, `label`, `icon`, `colour`, `shape` (`step`, `sequence`, `branches`, `loop` or `states`),
/// `state_version`, `ignores_key_when = [{"property": [value, …]}, …]`, and the flags `waits`, `consumes`,
/// `collects_undos`, `reraises`, `never_repeats` and `backdates_timers`.
///
/// A field takes `#[property(…)]` with `default = JSON`, `sees = ["name", …]`, `minimum`, `maximum`,
/// `iterates = "name"`, `content_type_from = "headers"`, `nonempty_unless = "name"`, and the flags `literal`, `secret`,
/// `url`, `scope`, `races`, `concurrent`, `nonempty`, `cleanup`, `uncompared` and `replaces_key`. The `descriptor`
/// module explains each.
#[proc_macro_attribute]
pub fn activity(options: TokenStream, item: TokenStream) -> TokenStream {
    record::expand_activity(options.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct a group of properties inside an activity, such as one case of a switch.
#[proc_macro_attribute]
pub fn properties(_: TokenStream, item: TokenStream) -> TokenStream {
    record::expand_properties(item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a function a task. Its arguments are the step's properties, and may have doc comments and
/// `#[property(…)]`; one of type `&Attempt` gets the idempotency key. It takes the options of `activity`.
#[proc_macro_attribute]
pub fn task(options: TokenStream, item: TokenStream) -> TokenStream {
    task::expand_task(options.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Derives the serde and schema traits that state, results and property values require, with no dependency but the SDK.
#[proc_macro_attribute]
pub fn data(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = syn::parse_macro_input!(item as syn::DeriveInput);
    aliases::declare_aliases(&mut item);
    quote! {
        #[derive(
            ::wend_sdk::__private::serde::Serialize,
            ::wend_sdk::__private::serde::Deserialize,
            ::wend_sdk::__private::schemars::JsonSchema,
        )]
        #[serde(crate = "::wend_sdk::__private::serde")]
        #[schemars(crate = "::wend_sdk::__private::schemars")]
        #item
    }
    .into()
}
