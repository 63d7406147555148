//! Chooses how an `async fn` is run: within the crate's own tokio, if it has one.

use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Result, Signature};

/// An expression for what `call` returns, awaited if the function is `async`.
pub fn finished(signature: &Signature, call: TokenStream) -> Result<TokenStream> {
    match signature.asyncness {
        None => Ok(call),
        Some(_) if depends_on("tokio") => {
            Ok(quote!(::praisonai_plugin_api::__block_on_tokio!(#call)))
        }
        // Its futures would panic at the first call, and only the plugin's crate can name a tokio.
        Some(keyword) if depends_on("reqwest") => {
            let advice = "reqwest needs tokio here; run `cargo add tokio --features rt`";
            Err(Error::new_spanned(keyword, advice))
        }
        Some(_) => Ok(quote!(::praisonai_plugin_api::glue::block_on(#call))),
    }
}

/// Whether the compiler was given `--extern NAME=FILE`. Unlike `Cargo.toml`, its arguments have
/// features, targets and the workspace applied.
fn depends_on(name: &str) -> bool {
    let names_it = |argument: &str| {
        let external = argument.strip_prefix("--extern=").unwrap_or(argument);
        external.split_once('=').is_some_and(|(given, _)| given.rsplit(':').next() == Some(name))
    };
    env::args_os().filter_map(|argument| argument.into_string().ok()).any(|argument| match argument
        .strip_prefix('@')
    {
        Some(file) => fs::read_to_string(file).is_ok_and(|text| text.lines().any(names_it)),
        None => names_it(&argument),
    })
}
