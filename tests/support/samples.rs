//! The plugins and events that the peers are timed with, in our terms.

use praisonai_host::api::{List, Map, message};
use praisonai_host::payload::{BeforeLlm, BeforeTool};

use crate::scratch::Scratch;

/// Installs `count` copies of a library as the plugins `p0`, `p1` and so on, each in a file of its
/// own, and enables them all with the conversation grant and the YAML `settings`.
pub fn install_copies(scratch: &Scratch, library: &str, count: usize, settings: &str) {
    let bytes = std::fs::read(crate::built::library(library)).unwrap();
    install_each(scratch, std::iter::repeat_n(&bytes, count), settings);
}

/// The same, for the bytes of several libraries.
pub fn install_each(
    scratch: &Scratch,
    libraries: impl Iterator<Item = impl AsRef<[u8]>>,
    settings: &str,
) {
    let folder = scratch.user_plugins().join("copies");
    let mut manifest =
        "[package]\nname = \"copies\"\nversion = \"1.0.0\"\n[entry-points.\"praisonai.plugins\"]\n"
            .to_owned();
    let mut config = "enabled: true\n".to_owned();
    for (index, bytes) in libraries.enumerate() {
        scratch.write(folder.join(crate::built::library_file(&format!("p{index}"))), bytes);
        manifest += &format!("p{index} = \"p{index}\"\n");
        config += &format!("p{index}: {{allow_conversation: true, {settings}}}\n");
    }
    scratch.write(folder.join("praisonai-plugin.toml"), manifest);
    scratch.configure(&config);
}

/// A small tool call.
pub fn tool_call(city: &str) -> BeforeTool {
    let tool_input = Map::from([("city", city)]).with("days", 5);
    BeforeTool {
        tool_name: "weather".into(),
        call_id: "call_1".into(),
        tool_input,
        ..Default::default()
    }
}

/// A request of about `bytes`, in messages of 2,000 bytes.
pub fn model_request(bytes: usize) -> BeforeLlm {
    let message = |index: usize| {
        message::new(["user", "assistant"][index % 2], format!("{index:x<0$}", bytes.min(2000)))
    };
    let messages: List = (0..bytes.div_ceil(2000)).map(message).collect();
    BeforeLlm { model: "m".into(), messages, ..Default::default() }
}
