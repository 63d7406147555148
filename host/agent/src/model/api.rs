//! The APIs that the built-in providers speak.

use rig_core::DynModel;
use rig_core::operation::Completion;
use rig_core::providers::{anthropic, gemini, ollama, openai};

use super::transport::Transport;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Responses,
    Chat,
    Anthropic,
    Gemini,
    Ollama,
}

impl Api {
    /// Transcripts store this name, so it must not change.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Responses => "Responses",
            Self::Chat | Self::Ollama => "Chat Completions",
            Self::Anthropic => "Messages",
            Self::Gemini => "generateContent",
        }
    }

    pub(super) fn connect(
        self,
        url: &str,
        key: &str,
        model: &str,
        http: Transport,
    ) -> DynModel<Completion> {
        let openai = |http| openai::OpenAIConfig::new(key).with_base_url(url).connect(http);
        match self {
            Self::Responses => openai(http).responses(model).erase(),
            Self::Chat => openai(http).chat(model).erase(),
            Self::Anthropic => {
                let config = anthropic::AnthropicConfig::new(key).with_base_url(url);
                config.connect(http).completion(model).erase()
            }
            Self::Gemini => {
                let config = gemini::GeminiConfig::new(key).with_base_url(url);
                config.connect(http).completion(model).erase()
            }
            Self::Ollama => {
                let config = ollama::OllamaConfig::new().with_base_url(url).with_api_key(key);
                config.connect(http).completion(model).erase()
            }
        }
    }
}
