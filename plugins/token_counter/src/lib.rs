//! An observer with state. It reads answers, so it needs `allow_conversation: true`.

use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_plugin_api::prelude::*;

export_plugin!();

#[derive(Default)]
struct TokenCounter {
    total: AtomicU64,
}

#[plugin]
impl TokenCounter {
    #[hook]
    fn after_llm(&self, answer: &AfterLlm) {
        let tokens = answer.usage()["total_tokens"].as_u64().unwrap_or_default();
        let total = self.total.fetch_add(tokens, Ordering::Relaxed) + tokens;
        tracing::info!(tokens, total, "counted tokens");
    }

    /// Tell how many tokens have been used so far.
    #[tool]
    fn tokens_used(&self) -> u64 {
        self.total.load(Ordering::Relaxed)
    }
}
