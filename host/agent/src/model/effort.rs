//! How much a model reasons, and the nearest setting that each model takes.

use std::fmt;
use std::str::FromStr;

use rig_core::completion::{Effort as Level, Reasoning};
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::target::Target;

/// How much a model reasons before it answers. A model that lacks a level gets its nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// No reasoning, or the least that the model allows.
    None,
    /// Hardly any.
    Minimal,
    /// A little.
    Low,
    /// A moderate amount.
    Medium,
    /// A lot.
    High,
    /// More than `High`.
    XHigh,
    /// The most that the model allows.
    Max,
}

/// Each level, lowest first, with its tokens for a model that takes a budget instead.
const LEVELS: [(Level, u32); 6] = [
    (Level::Minimal, 1024),
    (Level::Low, 4096),
    (Level::Medium, 8192),
    (Level::High, 16_384),
    (Level::XHigh, 24_576),
    (Level::Max, 32_768),
];

impl Effort {
    /// The words for each effort, lowest first.
    pub const NAMES: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

    /// What `target` is asked for. A budget leaves a quarter of `max_tokens` for the answer.
    pub(super) fn for_model(self, target: &Target, max_tokens: Option<u64>) -> Option<Reasoning> {
        let (levels, budget, can_disable) = match (target.spec(), target.api) {
            (Some(spec), _) if !spec.reasoning.supported => {
                if self != Self::None {
                    target.warn("does not reason, so it is sent no reasoning effort");
                }
                return None;
            }
            (Some(spec), _) => {
                let support = spec.reasoning.clone();
                (support.levels, support.budget, support.can_disable)
            }
            (None, Api::Anthropic) => (levels(1..6), None, true),
            (None, Api::Gemini) if target.model().starts_with("gemini-2.5") => {
                (Vec::new(), Some(512..=24_576), !target.model().contains("pro"))
            }
            (None, Api::Gemini) => (levels(1..4), None, false),
            (None, _) => (levels(0..6), None, true),
        };
        if self == Self::None && can_disable {
            return Some(Reasoning::Off);
        }
        let wanted = (self as usize).saturating_sub(1);
        let taken = LEVELS.iter().enumerate().filter(|(_, (level, _))| levels.contains(level));
        if let Some((_, (level, _))) = taken.min_by_key(|(rank, _)| rank.abs_diff(wanted)) {
            return Some(Reasoning::Effort(*level));
        }
        let Some(range) = budget else {
            target.warn("takes no reasoning effort, so it is sent none");
            return None;
        };
        let room = max_tokens.and_then(|it| u32::try_from(it / 4 * 3).ok()).unwrap_or(u32::MAX);
        let tokens = LEVELS[wanted].1.min(room).min(*range.end()).max(*range.start());
        Some(Reasoning::Budget { tokens })
    }
}

fn levels(ranks: std::ops::Range<usize>) -> Vec<Level> {
    LEVELS[ranks].iter().map(|(level, _)| *level).collect()
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Effort {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        serde_json::from_value(word.trim().to_lowercase().into())
            .map_err(|_| format!("the efforts are {}", Self::NAMES.join(", ")))
    }
}
