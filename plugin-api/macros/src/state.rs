//! `#[plugin]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ImplItem, ItemImpl, Meta, Result, Signature, Type};

use crate::block_on::finished;
use crate::item::{
    Item, Kind, borrows, inline_hook, referent, refuse, strip_argument_attributes, typed_arguments,
};

pub fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let block = syn::parse2::<ItemImpl>(tokens.clone()).ok();
    let Some(mut block) =
        block.filter(|block| block.trait_.is_none() && block.generics.params.is_empty())
    else {
        let message = "`#[plugin]` goes on the `impl` of a type with no generics, as in `#[plugin] impl Notes { .. }`";
        let error = Error::new_spanned(&tokens, message).into_compile_error();
        return quote!(#tokens #error);
    };
    let mut registrations = Vec::new();
    if !options.is_empty() {
        registrations.push(refuse(
            options,
            "`#[plugin]` takes nothing; the name and the rest go in `export_plugin!`",
        ));
    }
    let mut new = None;
    for member in &mut block.items {
        let ImplItem::Fn(method) = member else { continue };
        if method.sig.ident == "new" {
            new = Some(method.sig.clone());
        }
        let (ours, others): (Vec<_>, _) =
            method.attrs.drain(..).partition(|it| Kind::of(it).is_some());
        method.attrs = others;
        for attribute in ours {
            let Some(kind) = Kind::of(&attribute) else { continue };
            let options =
                if let Meta::List(list) = attribute.meta { list.tokens } else { quote!() };
            let owner = Some(&*block.self_ty);
            let item =
                Item { kind, options, attributes: &method.attrs, signature: &method.sig, owner };
            registrations.push(item.register());
            inline_hook(kind, &mut method.attrs);
        }
        strip_argument_attributes(&mut method.sig);
    }
    registrations.push(constructor(&block.self_ty, new.as_ref()));
    let registrations =
        registrations.into_iter().map(|it| it.unwrap_or_else(Error::into_compile_error));
    quote!(#block #(#registrations)*)
}

fn constructor(owner: &Type, new: Option<&Signature>) -> Result<TokenStream> {
    let mut options = None;
    let mut passed = Vec::new();
    for argument in new.into_iter().flat_map(typed_arguments) {
        let type_ = &*argument.ty;
        if borrows(type_, "Host") {
            passed.push(quote!(__host));
        } else if referent(type_).is_none() && options.replace(type_).is_none() {
            passed.push(quote_spanned!(type_.span()=> ::praisonai_plugin_api::glue::decode_options::<#type_>(__options)?));
        } else {
            return refuse(
                type_,
                "`new` takes the plugin's options as one serde type, by value, and optionally a `&Host`",
            );
        }
    }
    let built = match new {
        Some(new) => {
            let span = new.output.span();
            let call = finished(new, quote_spanned!(span=> <#owner>::new(#(#passed),*)))?;
            quote_spanned!(span=> ::praisonai_plugin_api::glue::Returned(#call).into_result()?)
        }
        None => {
            quote_spanned!(owner.span()=> <#owner as ::praisonai_plugin_api::glue::WithoutNew>::build())
        }
    };
    let option_names = match options {
        Some(options) => {
            quote_spanned!(options.span()=> ::praisonai_plugin_api::glue::option_names::<#options>)
        }
        None => quote!(|| ::core::option::Option::Some(&[])),
    };
    let check_options = match options {
        Some(options) => quote_spanned! {options.span()=>
            |__options| ::praisonai_plugin_api::glue::decode_options::<#options>(__options).map(::core::mem::drop)
        },
        None => quote!(|_| ::core::result::Result::Ok(())),
    };
    Ok(quote! {
        ::praisonai_plugin_api::glue::inventory::submit! {
            ::praisonai_plugin_api::glue::Constructor {
                module: ::core::module_path!(),
                owner: ::core::any::TypeId::of::<#owner>,
                option_names: #option_names,
                check_options: #check_options,
                build: |__options, __host| {
                    #[allow(unused_imports)]
                    use ::praisonai_plugin_api::glue::Infallible as _;
                    let __state: #owner = #built;
                    ::core::result::Result::Ok(::std::sync::Arc::new(__state))
                },
            }
        }
    })
}
