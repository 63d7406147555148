//! opencode has no command hooks, so a shim among its plugins sends us events like Claude Code's.

use std::path::PathBuf;

use anyhow::Result;

use super::common::{Abilities, Dialect, Profile};
use crate::answer::{Answer, Judgement};
use crate::event::Event;
use crate::setup::{Settings, Setup};

const SHIM: &str = include_str!("opencode.ts");
/// The text in the shim that stands for our command line.
const PLACEHOLDER: &str = r#"["praisonai", "hook", "--agent", "opencode"]"#;

pub struct Opencode;

impl Dialect for Opencode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "opencode",
            settings_file: "~/.config/opencode/plugins/praisonai.ts",
            session_dir_variable: None,
            has_stop: false,
            unguarded_text: &[
                "the error of a tool that fails",
                "the output of a shell command that the user types",
                "instruction files",
            ],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        let words = serde_json::to_string(&setup.words(self.profile().name))?;
        Ok(Settings::Script(SHIM.replacen(PLACEHOLDER, &words, 1)))
    }

    fn session_dir(&self, event: &Event) -> Option<PathBuf> {
        event.working_dir().map(PathBuf::from)
    }

    fn base_url(&self, event: &Event) -> Option<String> {
        event.fields["base_url"].as_str().map(str::to_owned)
    }

    fn abilities(&self, _event: &Event) -> Abilities {
        Abilities { takes_edits: true, ..Abilities::default() }
    }

    fn answer(&self, _event: &Event, judgement: &Judgement) -> Answer {
        match &judgement.objection {
            Some(reason) => Answer::blocking(reason),
            None => Answer::json([
                ("prompt", judgement.prompt.clone().into()),
                ("input", judgement.input.clone().into()),
                ("output", judgement.result_text().into()),
                ("context", judgement.context_text().into()),
                ("notice", judgement.notice.clone().into()),
            ]),
        }
    }
}
