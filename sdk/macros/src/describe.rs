//! Generates the code that builds a descriptor from names, doc comments and options.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Expr, Ident, Lit, LitStr, Meta, ext::IdentExt, parse::Parser};

/// Converts `ForEach`, `max_delay` and `r#do` to `for-each`, `max-delay` and `do`.
pub fn to_kebab_case(ident: &Ident) -> String {
    let mut name = String::new();
    for character in ident.unraw().to_string().chars() {
        if character.is_uppercase() && !name.is_empty() {
            name.push('-');
        }
        if character == '_' {
            name.push('-');
        } else {
            name.extend(character.to_lowercase());
        }
    }
    name
}

fn extract_doc_comment(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(line), ..
            }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns an activity's name, and the tokens of a closure that builds its `ActivityInfo`.
pub fn generate_activity_info(
    ident: &Ident,
    attributes: &[Attribute],
    options: TokenStream,
    fields: TokenStream,
) -> syn::Result<(String, TokenStream)> {
    let mut name = to_kebab_case(ident);
    let mut settings = Vec::new();
    let parser = syn::meta::parser(|option| {
        let key = option.path.require_ident()?;
        match key.to_string().as_str() {
            "name" => name = option.value()?.parse::<LitStr>()?.value(),
            "waits" | "consumes" | "collects_undos" | "reraises" | "never_repeats" | "backdates_timers" => {
                settings.push(quote!(#key: true));
            }
            "ignores_key_when" => {
                let conditions: proc_macro2::Group = option.value()?.parse()?;
                settings.push(quote!(#key: ::wend_sdk::descriptor::parse_conditions(::wend_sdk::json!(#conditions))));
            }
            "label" | "icon" | "colour" => {
                let text: LitStr = option.value()?.parse()?;
                settings.push(quote!(#key: #text.into()));
            }
            "state_version" => {
                let version: Expr = option.value()?.parse()?;
                settings.push(quote!(#key: #version));
            }
            "shape" => {
                let shape: LitStr = option.value()?.parse()?;
                let variant = match shape.value().as_str() {
                    "step" => "Step",
                    "sequence" => "Sequence",
                    "branches" => "Branches",
                    "loop" => "Loop",
                    "states" => "States",
                    _ => {
                        return Err(
                            option.error("unknown `shape`; expected one of step, sequence, branches, loop and states")
                        );
                    }
                };
                let variant = format_ident!("{variant}");
                settings.push(quote!(#key: ::wend_sdk::descriptor::Look::#variant));
            }
            _ => {
                return Err(option.error(
                    "unknown option; expected one of name, label, icon, colour, shape, state_version, waits, \
                     consumes, collects_undos, reraises, never_repeats, backdates_timers and ignores_key_when",
                ));
            }
        }
        Ok(())
    });
    parser.parse2(options)?;
    let doc = extract_doc_comment(attributes);
    let info = quote! {
        || ::wend_sdk::descriptor::ActivityInfo {
            name: #name.into(), doc: #doc.into(), #fields, #(#settings,)* ..Default::default()
        }
    };
    Ok((name, info))
}

/// Returns an expression that builds the `Field` of a property. Removes `#[property(…)]` from `attributes`.
pub fn generate_field(name: &str, kind: TokenStream, attributes: &mut Vec<Attribute>) -> syn::Result<TokenStream> {
    let mut settings = Vec::new();
    for attribute in attributes.extract_if(.., |attribute| attribute.path().is_ident("property")) {
        attribute.parse_nested_meta(|option| {
            let key = option.path.require_ident()?;
            let parse_value = || option.value()?.parse::<Expr>();
            settings.push(match key.to_string().as_str() {
                "literal" | "secret" | "url" | "scope" | "races" | "cleanup" | "uncompared" | "replaces_key"
                | "concurrent" | "nonempty" => {
                    quote!(field.#key = true;)
                }
                "nonempty_unless" => {
                    let property_name = parse_value()?;
                    quote!(field.nonempty = true; field.nonempty_unless = Some(#property_name.into());)
                }
                "iterates" => {
                    let property_name = parse_value()?;
                    quote!(field.iterates = Some(#property_name.into());)
                }
                "default" => {
                    let value = parse_value()?;
                    quote!(field.required = false; field.default = Some(::wend_sdk::json!(#value));)
                }
                "content_type_from" => {
                    let property_name = parse_value()?;
                    quote!(field.content_type_from = Some(#property_name.into());)
                }
                "sees" => {
                    let names = parse_value()?;
                    quote!(field.sees = #names.map(String::from).into();)
                }
                bound @ ("minimum" | "maximum") => {
                    let value = parse_value()?;
                    quote! {
                        if let ::wend_sdk::descriptor::Kind::Value { schema } = &mut field.holds {
                            schema[#bound] = ::wend_sdk::json!(#value);
                        }
                    }
                }
                _ => {
                    return Err(option.error(
                        "unknown option; expected one of default, sees, content_type_from, minimum, maximum, literal, \
                         secret, url, scope, races, concurrent, nonempty, nonempty_unless, iterates, cleanup, \
                         uncompared and replaces_key",
                    ));
                }
            });
            Ok(())
        })?;
    }
    let doc = extract_doc_comment(attributes);
    let field = quote!(::wend_sdk::descriptor::Field::of::<#kind>(#name, #doc));
    Ok(if settings.is_empty() {
        field
    } else {
        quote!({ let mut field = #field; #(#settings)* field })
    })
}
