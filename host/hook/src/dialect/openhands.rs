//! OpenHands.

use anyhow::Result;
use praisonai_host::api::Value;
use serde_json::json;

use super::common::{Abilities, Dialect, Profile, context, notice};
use crate::answer::{Answer, Judgement};
use crate::event::Event;
use crate::setup::{Settings, Setup};

pub struct OpenHands;

impl Dialect for OpenHands {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "openhands",
            settings_file: ".openhands/hooks.json",
            session_dir_variable: Some("OPENHANDS_PROJECT_DIR"),
            // Its Stop event holds no answer to judge.
            has_stop: false,
            unguarded_text: &["the result of every tool", "instruction files"],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        let events =
            ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionEnd"];
        let handler = json!({
            "type": "command",
            "command": setup.line(self.profile().name)?,
            "timeout": setup.agent_timeout().as_secs(),
        });
        Ok(Settings::nested(&events, &handler))
    }

    fn recognises(&self, fields: &Value) -> bool {
        fields["hook_event_name"].as_str().is_none()
    }

    fn abilities(&self, _event: &Event) -> Abilities {
        Abilities::default()
    }

    fn answer(&self, _event: &Event, judgement: &Judgement) -> Answer {
        match &judgement.objection {
            Some(reason) => Answer::blocking(reason),
            None => Answer::json([context(judgement), notice(judgement)]),
        }
    }
}
