//! A guard with options. It reads answers, so it needs `allow_conversation: true`.

use praisonai_plugin_api::prelude::*;

export_plugin!(
    additive_options = ["blocked_words"],
    restrictive_options = ["blocked_words unless blocked_words: null"]
);

#[derive(serde::Deserialize)]
#[serde(default)]
struct Options {
    blocked_words: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { blocked_words: ["password", "secret", "api_key"].map(String::from).into() }
    }
}

struct SafetyGuardrail {
    blocked_words: Vec<String>,
}

#[plugin]
impl SafetyGuardrail {
    fn new(options: Options) -> Self {
        Self {
            blocked_words: options.blocked_words.iter().map(|word| word.to_lowercase()).collect(),
        }
    }

    #[hook]
    fn after_llm(&self, answer: &AfterLlm) -> Verdict {
        let text = answer.response().to_lowercase();
        if self.blocked_words.iter().any(|word| text.contains(word)) {
            Verdict::deny("the answer has a blocked word")
        } else {
            Verdict::allow()
        }
    }
}
