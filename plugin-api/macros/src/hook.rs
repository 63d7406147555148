//! `#[hook]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{LitInt, LitStr, Result, ReturnType, Type};

use crate::item::{Expansion, Item, borrows, is_named, referent, refuse, typed_arguments};
use crate::json;

const SHAPE: &str = "a hook takes a reference to its event, and optionally a `&Host`, \
                     as in `fn before_tool(call: &BeforeTool)`";

#[derive(Default)]
struct Options {
    priority: i32,
    matcher: Option<(TokenStream, String)>,
    event: Option<LitStr>,
    once: bool,
}

pub fn expand(item: &Item<'_>) -> Result<Expansion> {
    let options = parse_options(item.options.clone())?;
    let signature = item.signature;
    let (event, arguments) = arguments(item)?;
    if is_named(event, "OnConfig") && signature.receiver().is_some() {
        return refuse(
            signature.receiver(),
            "`on_config` runs before the plugin is built; remove `&self`, and take the options in `fn new`",
        );
    }
    if options.event.is_some() && !is_named(event, "Event") {
        return refuse(
            event,
            "`event = ..` is for a hook that takes `&Event`; remove it, or take that",
        );
    }

    let function = signature.ident.unraw().to_string();
    let given = options.event.map_or(function.clone(), |name| name.value());
    let returned = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, returned) => quote!(#returned),
    };
    let role =
        quote_spanned!(returned.span()=> <#returned as ::praisonai_plugin_api::HookReturn>::ROLE);
    let spec =
        quote_spanned!(event.span()=> <#event as ::praisonai_plugin_api::events::Hook>::SPEC);
    let (subject, matcher) = options.matcher.unzip();
    let subject = subject.unwrap_or(quote!(None));
    let name = quote_spanned! {signature.ident.span()=>
        ::praisonai_plugin_api::glue::hook_name(#spec, #given, #role, ::praisonai_plugin_api::glue::Matcher::#subject)
    };
    let rest = format!(
        r#"","priority":{},"matcher":{},"once":{},"function":"{function}"}}"#,
        options.priority,
        matcher.as_deref().map_or("null".into(), json::string),
        options.once,
    );
    let call = item.call(&arguments)?;
    Ok(Expansion {
        record: quote!(r#"{"kind":"hook","name":""#, #name, r#"","role":""#, #role.name(), #rest),
        bound: quote!(::praisonai_plugin_api::glue::Bound::hook::<#event, #returned>(__binding, move |__event| #call)),
    })
}

/// The event's type, and what to pass for each argument.
fn arguments<'a>(item: &Item<'a>) -> Result<(&'a Type, Vec<TokenStream>)> {
    let mut event = None;
    let mut passed = Vec::new();
    for argument in typed_arguments(item.signature) {
        passed.push(match referent(&argument.ty) {
            _ if borrows(&argument.ty, "Host") => quote!(&__host),
            Some(referent) if event.replace(referent).is_none() => quote!(__event),
            _ => return refuse(&argument.ty, SHAPE),
        });
    }
    event.map_or_else(|| refuse(&item.signature.ident, SHAPE), |event| Ok((event, passed)))
}

fn parse_options(tokens: TokenStream) -> Result<Options> {
    let mut options = Options::default();
    let parser = syn::meta::parser(|option| {
        match option.path.get_ident().map(ToString::to_string).as_deref() {
            Some("priority") => options.priority = option.value()?.parse::<LitInt>()?.base10_parse()?,
            Some(subject @ ("tool" | "phase")) => {
                let matcher: LitStr = option.value()?.parse()?;
                let subject = if subject == "tool" { quote!(Tool) } else { quote!(Phase) };
                if options.matcher.replace((subject, matcher.value())).is_some() {
                    return Err(option.error("a hook has one matcher; join names with `|`"));
                }
            }
            Some("once") => options.once = true,
            Some("event") => {
                let name: LitStr = option.value()?.parse()?;
                if !name.value().chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c)) {
                    return refuse(name, "an event's name has only letters, digits and `_-.:`");
                }
                options.event = Some(name);
            }
            _ => return Err(option.error("`#[hook]` takes `priority = 10`, `tool = \"name\"`, `phase = \"name\"`, `event = \"name\"` and `once`")),
        }
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(options)
}
