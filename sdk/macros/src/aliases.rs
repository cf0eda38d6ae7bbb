//! Adds each `#[serde(alias)]` to the field's schema, so that `wend check` does not report it as an unknown field.

use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Expr, Field, Meta, Token, parse_quote};

pub fn declare_aliases(item: &mut DeriveInput) {
    let fields: Vec<&mut Field> = match &mut item.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data
            .variants
            .iter_mut()
            .flat_map(|variant| &mut variant.fields)
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields {
        let aliases = find_aliases(field);
        if !aliases.is_empty() {
            field
                .attrs
                .push(parse_quote!(#[schemars(extend("x-aliases" = [#(#aliases),*]))]));
        }
    }
}

fn find_aliases(field: &Field) -> Vec<Expr> {
    let attributes = field
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("serde"));
    // serde reports an attribute that does not parse.
    let options = attributes.flat_map(|attribute| {
        attribute
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .unwrap_or_default()
    });
    let get_alias = |option| match option {
        Meta::NameValue(option) if option.path.is_ident("alias") => Some(option.value),
        _ => None,
    };
    options.filter_map(get_alias).collect()
}
