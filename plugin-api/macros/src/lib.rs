//! The attributes of `praisonai-plugin-api`. Use them through that crate.

mod block_on;
mod function;
mod header;
mod hook;
mod item;
mod json;
mod register;
mod state;

use proc_macro::TokenStream;

use item::Kind;

/// Makes a function a tool.
///
/// The doc comment is the description that the model reads, and the signature is the JSON Schema.
/// An argument may have a doc comment too. It is optional if it is an `Option` or has a
/// `#[default(value)]`. Arguments of type `&Context`, `&Host` and `&Progress` are supplied by the host.
///
/// The function returns anything that serde can write, or a `Result` of it. An `Image` in it
/// reaches the model as an image, and a struct with `JsonSchema` gives the tool an output schema.
///
/// It may be `async`. If the crate depends on `tokio` with the feature `rt`, it may await tokio's
/// and reqwest's futures.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "x"` | The tool's name, if not the function's |
/// | `needs_approval` | Each call needs approval |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    register::expand_free(Kind::Tool, options.into(), function.into()).into()
}

/// Makes a function a question that plugins which require this one may ask with `Host::query`.
/// It is written as a tool is, but no model sees it and no hook fires for it.
#[proc_macro_attribute]
pub fn query(options: TokenStream, function: TokenStream) -> TokenStream {
    register::expand_free(Kind::Query, options.into(), function.into()).into()
}

/// Makes a function a hook.
///
/// It takes a reference to an event, which says when it runs, and optionally a `&Host`. It returns
/// `Outcome` to edit, `Verdict` to guard, or nothing to observe, or a `Result` of one of those.
/// It may be `async`, as a tool may.
///
/// | Option | Meaning |
/// |---|---|
/// | `priority = -10` | Within a role, lower runs first; the default is 0 |
/// | `tool = "read_*\|write_file"` | Runs only for these tools |
/// | `phase = "compose"` | Runs only for these phases |
/// | `event = "deploy"` | For an `&Event`: the event's name, if not the function's |
#[proc_macro_attribute]
pub fn hook(options: TokenStream, function: TokenStream) -> TokenStream {
    register::expand_free(Kind::Hook, options.into(), function.into()).into()
}

/// Gives a plugin state and options. It goes on an `impl` whose `#[hook]`, `#[tool]` and `#[query]`
/// methods take `&self`, and may run on several threads at once.
///
/// The state is built by `fn new`, or else by `Default`. `new` may take the options, as any type
/// that serde can read, and a `&Host`; it returns `Self` or a `Result` of it.
#[proc_macro_attribute]
pub fn plugin(options: TokenStream, block: TokenStream) -> TokenStream {
    state::expand(options.into(), block.into()).into()
}

/// Makes a plugin of the hooks and tools in this module and below it, so it usually stands in the
/// crate root. It also defines `pub fn plugin()`, for hosts that link the crate.
///
/// `name`, `version`, `description` and `author` come from `Cargo.toml` unless given, as in
/// `export_plugin!(name = "notes", core = ">=1.0, <2", requires = ["metrics >=1"])`. The other
/// lists are `conflicts`, `modifies`, `additive_options`, which names the list options that add
/// up across config files, and `restrictive_options`, which names those that users may add to under
/// a managed policy.
#[proc_macro]
pub fn export_plugin(options: TokenStream) -> TokenStream {
    header::expand(options.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// This crate's `src` folder, as an `include_dir::Dir`. A crate of macros can export no static.
#[cfg(feature = "sources")]
#[doc(hidden)]
#[proc_macro]
pub fn macro_sources(_: TokenStream) -> TokenStream {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    quote::quote!(include_dir::include_dir!(#dir)).into()
}
