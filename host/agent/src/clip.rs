//! Keeps what others write from filling the model's context.

pub(crate) use praisonai_host::dispatch::with_added_context as with_context;
pub(crate) use praisonai_host_base::text::clip;
use praisonai_plugin_api::Text;

/// The texts that are not empty, with blank lines between them.
pub(crate) fn paragraphs(texts: impl IntoIterator<Item = Text>) -> Text {
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.join("\n\n").into()
}
