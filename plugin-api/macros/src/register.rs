//! Writes the registration of a hook, tool or query.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, Result};

use crate::item::{Expansion, Item, Kind, inline_hook, strip_argument_attributes};
use crate::{function, hook};

pub fn expand_free(kind: Kind, options: TokenStream, tokens: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(tokens.clone()) else {
        let message = format!("`#[{}]` goes on a function", kind.name());
        let error = Error::new_spanned(&tokens, message).into_compile_error();
        return quote!(#tokens #error);
    };
    let item =
        Item { kind, options, attributes: &function.attrs, signature: &function.sig, owner: None };
    let registration = item.register().unwrap_or_else(Error::into_compile_error);
    strip_argument_attributes(&mut function.sig);
    inline_hook(kind, &mut function.attrs);
    quote!(#function #registration)
}

impl Item<'_> {
    pub fn register(&self) -> Result<TokenStream> {
        self.check_signature()?;
        let Expansion { record, bound } = match self.kind {
            Kind::Hook => hook::expand(self)?,
            Kind::Tool | Kind::Query => function::expand(self)?,
        };
        let conditions = self.attributes.iter().filter(|it| it.path().is_ident("cfg"));
        let owner = match self.owner {
            Some(owner) => quote!(::core::option::Option::Some(::core::any::TypeId::of::<#owner>)),
            None => quote!(::core::option::Option::None),
        };
        let state = self.signature.receiver().and(self.owner);
        let state = state.map(|owner| quote!(let __state = __binding.state::<#owner>();));
        Ok(quote! {
            #(#conditions)*
            ::praisonai_plugin_api::glue::inventory::submit! {
                ::praisonai_plugin_api::glue::Registration {
                    module: ::core::module_path!(),
                    owner: #owner,
                    record: ::praisonai_plugin_api::__record!(#record),
                    bind: |__binding| {
                        let __host = __binding.host();
                        #state
                        #bound
                    },
                }
            }
        })
    }
}
