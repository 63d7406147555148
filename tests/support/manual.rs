//! The Rust examples of the manual, as doctests.

// A block with a `title` is no doctest: `transcript` saves it as a file, and runs it.
#![allow(rustdoc::invalid_codeblock_attributes)]

macro_rules! pages {
    ($($page:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $page {}
    )*};
}

pages! {
    agent: "docs/agent.md",
    api: "docs/api.md",
    embedding: "docs/embedding.md",
    hooks: "docs/hooks.md",
    journal: "docs/journal.md",
    plugins: "docs/plugins.md",
    readme: "README.md",
    tools: "docs/tools.md",
}
