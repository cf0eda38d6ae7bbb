//! Expands `#[task]`.

use crate::describe;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, FnArg, GenericArgument, ItemFn, Pat, PathArguments, Type};

pub fn expand_task(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    if let Some(keyword) = function.sig.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a task cannot be `async`; the host runs tasks concurrently",
        ));
    }
    let mut field_descriptors = Vec::new();
    let mut input_fields = Vec::new();
    let mut arguments = Vec::new();
    let mut ignores_key = true;
    for argument in &mut function.sig.inputs {
        let FnArg::Typed(argument) = argument else {
            return Err(Error::new_spanned(argument, "a task cannot take `self`"));
        };
        let argument_type = &*argument.ty;
        if let Type::Reference(reference) = argument_type {
            if !is_attempt_type(&reference.elem) {
                return Err(Error::new_spanned(
                    argument_type,
                    "a task's property must have an owned type, such as `String` for `&str`",
                ));
            }
            arguments.push(quote!(__attempt));
            ignores_key = false;
            continue;
        }
        let Pat::Ident(syn::PatIdent { ident, .. }) = &*argument.pat else {
            return Err(Error::new_spanned(
                &argument.pat,
                "a task's argument must be an identifier, not a pattern",
            ));
        };
        let name = describe::to_kebab_case(ident);
        let property = match get_option_inner_type(argument_type) {
            Some(inner) => quote!(Option<::wend_sdk::Expr<#inner>>),
            None => quote!(::wend_sdk::Expr<#argument_type>),
        };
        field_descriptors.push(describe::generate_field(&name, property, &mut argument.attrs)?);
        argument.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        input_fields.push(quote!(#[serde(rename = #name)] #ident: #argument_type));
        arguments.push(quote!(__input.#ident));
    }

    let (ident, visibility) = (&function.sig.ident, &function.vis);
    let fields = quote! {
        task: true,
        ignores_key: #ignores_key,
        properties: ::wend_sdk::descriptor::Kind::Record { fields: vec![#(#field_descriptors),*] }
    };
    let (name, info) = describe::generate_activity_info(ident, &function.attrs, options, fields)?;
    Ok(quote! {
        #[allow(clippy::too_many_arguments, reason = "each is a property, which workflows pass by name")]
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types, reason = "`plugin!` finds the task under the function's name")]
        #visibility enum #ident {}

        impl ::wend_sdk::__private::Export for #ident {
            const ENTRY: ::wend_sdk::__private::Entry = ::wend_sdk::__private::Entry::task(#name, #info, |__input, __attempt| {
                #[derive(::wend_sdk::__private::serde::Deserialize)]
                #[serde(crate = "::wend_sdk::__private::serde")]
                struct __Properties { #(#input_fields),* }
                ::wend_sdk::__private::run_task(__input, |__input: __Properties| #ident(#(#arguments),*))
            });
        }
    })
}

fn is_attempt_type(referenced_type: &Type) -> bool {
    let Type::Path(type_path) = referenced_type else {
        return false;
    };
    type_path
        .path
        .segments
        .last()
        .is_some_and(|segment| segment.ident == "Attempt")
}

/// Returns the `T` of an `Option<T>`.
fn get_option_inner_type(argument_type: &Type) -> Option<&Type> {
    let Type::Path(argument_type) = argument_type else {
        return None;
    };
    let last = argument_type
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
