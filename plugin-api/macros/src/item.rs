//! What hooks, tools and queries have in common.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Error, FnArg, ReceiverKind, Result, Signature, Type};

use crate::block_on::finished;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Hook,
    Tool,
    Query,
}

impl Kind {
    pub fn of(attribute: &Attribute) -> Option<Self> {
        let name = &attribute.path().segments.last()?.ident;
        [Self::Hook, Self::Tool, Self::Query].into_iter().find(|kind| name == kind.name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hook => "hook",
            Self::Tool => "tool",
            Self::Query => "query",
        }
    }
}

/// A function with one of our attributes.
pub struct Item<'a> {
    pub kind: Kind,
    pub options: TokenStream,
    pub attributes: &'a [Attribute],
    pub signature: &'a Signature,
    /// The `#[plugin]` type in whose `impl` it stands.
    pub owner: Option<&'a Type>,
}

/// What differs between the kinds.
pub struct Expansion {
    /// Constant strings that make up the manifest record.
    pub record: TokenStream,
    /// An expression of type `Bound`, which may use `state` and `host`.
    pub bound: TokenStream,
}

/// Once a hook is inlined into its handler, the compiler drops the parts of the event that it does
/// not use. Without link-time optimisation, that takes a hint.
pub fn inline_hook(kind: Kind, attributes: &mut Vec<Attribute>) {
    if kind == Kind::Hook && !attributes.iter().any(|it| it.path().is_ident("inline")) {
        attributes.push(syn::parse_quote!(#[inline]));
    }
}

/// The compiler allows neither a doc comment nor `#[default]` on an argument.
pub fn strip_argument_attributes(signature: &mut Signature) {
    for argument in &mut signature.inputs {
        if let FnArg::Typed(argument) = argument {
            argument
                .attrs
                .retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("default"));
        }
    }
}

impl Item<'_> {
    /// A call of the function with these arguments after `self`, run to its end.
    pub fn call(&self, arguments: &[TokenStream]) -> Result<TokenStream> {
        let name = &self.signature.ident;
        let owner = self.owner.map(|owner| quote!(<#owner>::));
        let state = self.signature.receiver().map(|_| quote!(&__state,));
        finished(self.signature, quote!(#owner #name(#state #(#arguments),*)))
    }

    pub fn check_signature(&self) -> Result<()> {
        let kind = self.kind.name();
        let generics = &self.signature.generics;
        if generics.type_params().next().is_some() || generics.const_params().next().is_some() {
            return refuse(generics, format!("a {kind} can't be generic; name the types"));
        }
        match self.signature.receiver() {
            Some(receiver) if self.owner.is_none() => refuse(
                receiver,
                format!("a {kind} that takes `self` needs `#[plugin]` on its `impl`"),
            ),
            Some(receiver) if !matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) => {
                refuse(
                    receiver,
                    format!(
                        "a {kind} may run on several threads at once; take `&self`, and keep what changes in a `Mutex` or an atomic"
                    ),
                )
            }
            _ => Ok(()),
        }
    }
}

pub fn refuse<T>(culprit: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(culprit, message))
}

/// `T`, if the type is `&T`.
pub fn referent(type_: &Type) -> Option<&Type> {
    match type_ {
        Type::Reference(reference) if reference.mutability.is_none() => Some(&reference.elem),
        Type::Group(group) => referent(&group.elem),
        _ => None,
    }
}

/// Whether the type is a path that ends in `name`.
pub fn is_named(type_: &Type, name: &str) -> bool {
    match type_ {
        Type::Path(path) => path.path.segments.last().is_some_and(|last| last.ident == name),
        Type::Group(group) => is_named(&group.elem, name),
        _ => false,
    }
}

/// Whether the type is `&name`.
pub fn borrows(type_: &Type, name: &str) -> bool {
    referent(type_).is_some_and(|referent| is_named(referent, name))
}

/// The arguments after `self`.
pub fn typed_arguments(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|argument| match argument {
        FnArg::Typed(argument) => Some(argument),
        FnArg::Receiver(_) => None,
    })
}
