//! `export_plugin!`.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, Parser};
use syn::{LitStr, Result, Token};

use crate::item::refuse;
use crate::json;

const KEYS: &str = "`export_plugin!` takes the strings `name`, `version`, `description`, `author` and `core`, \
                    and the lists `requires`, `conflicts`, `modifies`, `additive_options` and \
                    `restrictive_options`";

pub fn expand(options: TokenStream) -> Result<TokenStream> {
    let package = |key: &str| std::env::var(format!("CARGO_PKG_{key}")).unwrap_or_default();
    let defaults = [
        ("kind", "plugin"),
        ("name", &package("NAME")),
        ("version", &package("VERSION")),
        ("description", &package("DESCRIPTION")),
        ("author", &package("AUTHORS").replace(':', ", ")),
        ("core", concat!("^", env!("CARGO_PKG_VERSION_MAJOR"))),
    ];
    let mut header =
        BTreeMap::from(defaults.map(|(key, text)| (key.to_owned(), json::string(text))));
    let parser = syn::meta::parser(|option| {
        let key = option.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let value = match key.as_str() {
            "name" | "version" | "description" | "author" | "core" => {
                text(&key, option.value()?.parse()?)?
            }
            "requires" | "conflicts" | "modifies" | "additive_options" | "restrictive_options" => {
                let (input, items);
                input = option.value()?;
                syn::bracketed!(items in input);
                let items = items.parse_terminated(<LitStr as Parse>::parse, Token![,])?;
                json::array(items.iter().map(|item| json::string(&item.value())))
            }
            _ => return Err(option.error(KEYS)),
        };
        header.insert(key, value);
        Ok(())
    });
    parser.parse2(options)?;
    // An older host would let one file's rules replace another's, so it must refuse the library.
    let adds_up = header.get("additive_options").is_some_and(|options| options != "[]");
    header.insert("format".into(), if adds_up { "2" } else { "1" }.into());

    let record = json::object(header);
    Ok(quote! {
        #[cfg(not(panic = "unwind"))]
        ::core::compile_error!("a plugin's panic must not take its host down; remove `panic = \"abort\"` from the profile");

        /// This plugin, for a host that links it.
        #[allow(dead_code)]
        pub fn plugin() -> ::praisonai_plugin_api::Plugin {
            const HEADER: ::praisonai_plugin_api::glue::Header = ::praisonai_plugin_api::glue::Header {
                module: ::core::module_path!(),
                record: ::praisonai_plugin_api::__record!(#record),
                is_for_debugging: ::core::option_env!("PRAISONAI_DEBUG_BUILD").is_some(),
            };
            ::praisonai_plugin_api::glue::inventory::submit!(HEADER);
            ::praisonai_plugin_api::Plugin::from_header(&HEADER)
        }
    })
}

fn text(key: &str, literal: LitStr) -> Result<String> {
    let text = literal.value();
    match key {
        "name" if text.trim().is_empty() => refuse(literal, "a plugin needs a name"),
        "core" if semver::VersionReq::parse(&text).is_err() => {
            refuse(literal, "`core` is a semver range, such as \">=1.0, <2\"")
        }
        _ => Ok(json::string(&text)),
    }
}
