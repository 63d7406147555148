//! `#[tool]` and `#[query]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, Lit, LitStr, Meta, Pat, PatType, Result, ReturnType};

use crate::item::{Expansion, Item, Kind, borrows, referent, refuse, typed_arguments};
use crate::json;

/// The longest tool name that every provider takes.
const LONGEST_NAME: usize = 64;

pub fn expand(item: &Item<'_>) -> Result<Expansion> {
    let record = record(item)?;
    let (mut schema, mut passed) = (Vec::new(), Vec::new());
    let mut progress = quote!();
    for argument in typed_arguments(item.signature) {
        if borrows(&argument.ty, "Host") {
            passed.push(quote!(&__host));
        } else if borrows(&argument.ty, "Context") {
            passed.push(quote!(__arguments.context));
        } else if borrows(&argument.ty, "Progress") {
            passed.push(quote!(&__progress));
            progress = quote! {
                let __progress = ::praisonai_plugin_api::Progress::new(&__host, __arguments.context);
            };
        } else {
            let (described, decoded) = parameter(argument)?;
            schema.push(described);
            passed.push(decoded);
        }
    }
    let (call, output_schema) = (item.call(&passed)?, output_schema(item));
    let result = quote_spanned! {item.signature.output.span()=>
        ::praisonai_plugin_api::glue::Output(::praisonai_plugin_api::glue::Returned(#call).into_result()?).into_value()
    };
    let bound = quote! {
        #[allow(unused_imports)]
        use ::praisonai_plugin_api::glue::{Encodable as _, Infallible as _, NoResult as _, NoSchema as _};
        let __schema = ::praisonai_plugin_api::glue::Parameters::default() #(#schema)* .finish();
        ::praisonai_plugin_api::glue::Bound::function(__schema, move |__arguments| { #progress #result })
            #output_schema
    };
    Ok(Expansion { record: quote!(#record), bound })
}

/// The call that gives a tool the schema of its result, unless that type can't be named here.
fn output_schema(item: &Item<'_>) -> Option<TokenStream> {
    fn is_local(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => is_local(group.stream()),
            TokenTree::Ident(word) => word == "impl" || word == "Self",
            TokenTree::Punct(mark) => mark.as_char() == '!',
            TokenTree::Literal(_) => false,
        })
    }

    let ReturnType::Type(_, returned) = &item.signature.output else { return None };
    let has_lifetimes = !item.signature.generics.params.is_empty();
    (item.kind == Kind::Tool && !has_lifetimes && !is_local(quote!(#returned))).then(|| quote! {
        .returning(::praisonai_plugin_api::glue::Declared::<#returned>(::core::marker::PhantomData).success().schema())
    })
}

fn record(item: &Item<'_>) -> Result<String> {
    let function = &item.signature.ident;
    let mut name = LitStr::new(&function.unraw().to_string(), function.span());
    let mut needs_approval = false;
    let parser = syn::meta::parser(|option| {
        if option.path.is_ident("name") {
            name = option.value()?.parse()?;
        } else if item.kind == Kind::Query {
            return Err(option.error("`#[query]` takes `name = \"name\"`"));
        } else if option.path.is_ident("needs_approval") {
            needs_approval = true;
        } else {
            return Err(option.error("`#[tool]` takes `name = \"name\"` and `needs_approval`"));
        }
        Ok(())
    });
    parser.parse2(item.options.clone())?;

    let permitted = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=LONGEST_NAME).contains(&name.value().len()) || !name.value().chars().all(permitted) {
        return refuse(
            name,
            "models take names of 1 to 64 ASCII letters, digits, `_` and `-`; give one with `name = \"..\"`",
        );
    }
    let description = doc(item.attributes)?;
    if item.kind == Kind::Tool && description.is_empty() {
        return refuse(
            function,
            "a tool needs a doc comment, which the model reads; add `/// What it does.`",
        );
    }
    let record = [
        ("description", json::string(&description)),
        ("kind", json::string(item.kind.name())),
        ("name", json::string(&name.value())),
        ("needs_approval", needs_approval.to_string()),
    ];
    Ok(json::object(record))
}

/// The call that adds an argument to the schema, and the expression that reads it.
fn parameter(argument: &PatType) -> Result<(TokenStream, TokenStream)> {
    let Pat::Ident(pattern) = &*argument.pat else {
        return refuse(
            &argument.pat,
            "the model needs a name for each argument; write `name: Type`",
        );
    };
    let (name, doc, type_) =
        (pattern.ident.unraw().to_string(), doc(&argument.attrs)?, &argument.ty);
    let (owned, borrow) = match referent(type_) {
        Some(referent) => (quote!(<#referent as ::std::borrow::ToOwned>::Owned), quote!(&)),
        None => (quote!(#type_), quote!()),
    };
    let span = type_.span();
    let Some(default) = argument.attrs.iter().find(|it| it.path().is_ident("default")) else {
        return Ok((
            quote_spanned!(span=> .with::<#owned>(#name, #doc)),
            quote_spanned!(span=> #borrow __arguments.get::<#owned>(#name)?),
        ));
    };
    let default = match &default.meta {
        Meta::Path(_) => syn::parse_quote!(::core::default::Default::default()),
        Meta::List(list) => list.parse_args()?,
        Meta::NameValue(pair) => pair.value.clone(),
    };
    let default = match default {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            quote!(::core::convert::From::from(#text))
        }
        other => quote!(#other),
    };
    Ok((
        quote_spanned!(span=> .with_default::<#owned>(#name, #doc, #default)),
        quote_spanned!(span=> #borrow __arguments.get_or::<#owned>(#name, || #default)?),
    ))
}

fn doc(attributes: &[Attribute]) -> Result<String> {
    let mut lines = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("doc")) {
        let Meta::NameValue(pair) = &attribute.meta else { continue };
        let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &pair.value else {
            return refuse(&pair.value, "a description must be written out as a doc comment");
        };
        let line = line.value();
        lines.push(line.strip_prefix(' ').unwrap_or(&line).trim_end().to_owned());
    }
    Ok(lines.join("\n").trim().to_owned())
}
