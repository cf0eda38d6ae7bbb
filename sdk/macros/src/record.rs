//! Expands `#[activity]` and `#[properties]`.

use crate::describe;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Fields, ItemStruct};

pub fn expand_activity(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let ItemStruct { ident, attrs, .. } = syn::parse2(item.clone())?;
    let fields = quote!(properties: <#ident as ::wend_sdk::Property>::kind());
    let (name, info) = describe::generate_activity_info(&ident, &attrs, options, fields)?;
    let properties = expand_properties(item)?;
    Ok(quote! {
        #properties
        impl ::wend_sdk::__private::Export for #ident {
            const ENTRY: ::wend_sdk::__private::Entry = ::wend_sdk::__private::Entry::activity::<Self>(#name, #info);
        }
    })
}

pub fn expand_properties(item: TokenStream) -> syn::Result<TokenStream> {
    let mut item: ItemStruct = syn::parse2(item)?;
    let (kind, constructor) = match &mut item.fields {
        // A newtype has the kind of the property that it wraps.
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
            let inner = &fields.unnamed[0].ty;
            (
                quote!(<#inner as ::wend_sdk::Property>::kind()),
                quote!(Self(::wend_sdk::Property::at(path, host))),
            )
        }
        fields => {
            let mut field_descriptors = Vec::new();
            let mut field_initializers = Vec::new();
            for field in fields {
                let Some(ident) = &field.ident else {
                    return Err(syn::Error::new_spanned(field, "a property must be a named field"));
                };
                let name = describe::to_kebab_case(ident);
                let kind = &field.ty;
                field_descriptors.push(describe::generate_field(&name, quote!(#kind), &mut field.attrs)?);
                field_initializers
                    .push(quote!(#ident: ::wend_sdk::Property::at(::wend_sdk::raw::join_path(&path, #name), host)));
            }
            (
                quote!(::wend_sdk::descriptor::Kind::Record {
                    fields: vec![#(#field_descriptors),*]
                }),
                quote!(Self { #(#field_initializers),* }),
            )
        }
    };
    let ident = &item.ident;
    Ok(quote! {
        #item
        impl ::wend_sdk::Property for #ident {
            fn kind() -> ::wend_sdk::descriptor::Kind {
                #kind
            }

            fn at(path: ::wend_sdk::raw::Path, host: &mut dyn ::wend_sdk::raw::Host) -> Self {
                #constructor
            }
        }
    })
}
