//! Reads `hooks.json` in both dialects.

mod action;
mod event;
mod matcher;

use std::path::Path;
use std::time::Duration;

use praisonai_plugin_api::manifest::Role;
use serde_json::Value;

pub use self::action::{Action, Shell};
use self::event::Capability;
pub use self::event::HookEvent;
pub use self::matcher::{Dialect, Matcher};
use super::error::Warning;
use super::folder::Folder;
use super::json::{self, Object};
use super::layout::{self, Source};
use super::manifest::Layout;
use super::markdown::Document;
use super::unsupported::Unsupported;

/// The most handlers in one bundle.
const MAX_HANDLERS: usize = 1_000;

/// One thing that a bundle does at an event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HookHandler {
    /// When it runs.
    pub event: HookEvent,
    /// What it is limited to. At an event that has no subject, this matches everything.
    pub matcher: Matcher,
    /// What it does.
    pub action: Action,
    /// Its `if`, a narrower filter such as `Bash(git *)`.
    pub condition: Option<String>,
    /// How long it may take: as written, or else its dialect's default.
    pub timeout: Duration,
    /// Whether it runs in the background, where it can't block.
    pub is_async: bool,
    /// The shell of its command.
    pub shell: Shell,
    /// Whether it has `onFailure: "block"`, so that an unexpected exit code or status blocks too.
    pub blocks_on_failure: bool,
    /// Whether it runs only until its first success in a conversation.
    pub once: bool,
    /// The skill or command in whose frontmatter it is. It runs only once that has been called.
    pub skill: Option<String>,
    /// OpenHands in that host's layout or with snake-case events, otherwise Claude Code.
    pub dialect: Dialect,
    /// Its other fields, as written.
    pub extra: serde_json::Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Hooks {
    pub handlers: Vec<HookHandler>,
    pub broken: Option<Warning>,
}

impl HookHandler {
    /// Why it can't run in this host, if it can't.
    pub(super) fn unsupported(&self) -> Option<Unsupported> {
        let reason = match &self.action {
            _ if self.event.hook().is_none() => "this host has no such event".to_owned(),
            Action::Other { kind } => format!("handlers of type '{kind}' are not supported"),
            Action::Prompt { .. } | Action::Agent { .. } if !self.can_block() => {
                "it asks a model for a verdict, and can't block".to_owned()
            }
            _ => return None,
        };
        Some(Unsupported::new(format!("{} hook", self.event), reason))
    }

    /// The hook of ours that runs it, or `None` if we can't run its event or its type.
    pub fn hook(&self) -> Option<&'static str> {
        self.event.hook().filter(|_| !matches!(self.action, Action::Other { .. }))
    }

    /// Whether its answer can stop the action, so that its failure must too.
    pub fn can_block(&self) -> bool {
        self.event.capability() == Capability::Blocks && !self.is_async
    }

    /// Whether it needs a [`HookClient`](crate::HookClient) to run.
    pub fn needs_client(&self) -> bool {
        self.hook().is_some() && matches!(self.action, Action::Http { .. } | Action::McpTool { .. })
    }

    /// An editor if it can block or add context, which an observer could not.
    pub fn role(&self) -> Role {
        if self.is_async || self.event.capability() == Capability::Observes {
            Role::Observer
        } else {
            Role::Editor
        }
    }

    fn new(
        event: &HookEvent,
        matcher: &Matcher,
        dialect: Dialect,
        handler: &Value,
    ) -> Result<Self, String> {
        let fields = handler.as_object().ok_or("it must be an object")?;
        let action = Action::new(fields)?;
        let seconds = json::text(fields, "timeout").and_then(|text| text.trim().parse().ok());
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let default_timeout = Duration::from_millis(match (dialect, event, &action) {
            (Dialect::OpenHands, ..) | (.., Action::Agent { .. }) => 60_000,
            (_, HookEvent::SessionEnd, _) => 1_500,
            (_, HookEvent::UserPromptSubmit, _) | (.., Action::Prompt { .. }) => 30_000,
            _ => 600_000,
        });
        let typed = ["type", "command", "args", "prompt", "model", "if", "timeout", "async"];
        Ok(Self {
            event: event.clone(),
            matcher: matcher.clone(),
            action,
            condition: json::text(fields, "if"),
            timeout: timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(default_timeout),
            is_async: json::is_set(fields, "async") || json::is_set(fields, "asyncRewake"),
            shell: json::text(fields, "shell").map_or(Ok(Shell::Posix), |it| Shell::named(&it))?,
            blocks_on_failure: json::text(fields, "onFailure")
                .is_some_and(|it| it.trim().eq_ignore_ascii_case("block")),
            once: json::is_set(fields, "once"),
            skill: None,
            dialect,
            extra: json::others(fields, &typed),
        })
    }
}

/// `skills` are the skills and commands, whose frontmatter may have hooks too.
pub(super) fn read<'a>(
    folder: &Folder,
    sources: &[Source],
    layout: Layout,
    skills: impl Iterator<Item = (&'a String, &'a Document)>,
) -> Hooks {
    let mut reader = Reader { folder, layout, skill: None, hooks: Hooks::default() };
    for object in layout::objects(folder, sources, "hooks.json", json::parse_losslessly) {
        match object {
            Ok((file, object)) => reader.read_events(&file, &object),
            Err(warning) => reader.fault(warning, true),
        }
    }
    for (name, document) in skills {
        let Some(hooks) = document.frontmatter().get("hooks") else { continue };
        reader.skill = Some(name.clone());
        reader.read_events(document.file(), &Object::from_iter([("hooks".into(), hooks.clone())]));
    }
    reader.hooks.handlers.sort_by(|a, b| a.event.cmp(&b.event));
    reader.hooks
}

struct Reader<'a> {
    folder: &'a Folder,
    layout: Layout,
    /// The skill whose frontmatter is being read.
    skill: Option<String>,
    hooks: Hooks,
}

impl Reader<'_> {
    fn fault(&mut self, warning: Warning, may_cost_a_guard: bool) {
        if may_cost_a_guard && self.skill.is_none() {
            self.hooks.broken.get_or_insert_with(|| warning.clone());
        }
        self.folder.warn(warning);
    }

    /// Events lie under `hooks` or at the top level, among keys such as `description`.
    fn read_events(&mut self, file: &Path, object: &Object) {
        let is_wrapper = object.keys().any(|key| json::same_key(key, "hooks"));
        for (key, value) in object {
            let may_hold_handlers =
                !is_wrapper && json::items(Some(value)).iter().any(Value::is_object);
            let event = HookEvent::new(key);
            match value {
                Value::Object(events) if json::same_key(key, "hooks") => {
                    self.read_events(file, events)
                }
                _ if json::same_key(key, "hooks") && !json::items(Some(value)).is_empty() => {
                    self.fault(Warning::new(file, "`hooks` must be an object of events"), true);
                }
                _ if event.hook().is_none() && !may_hold_handlers => {}
                _ => self.read_groups(file, key, &event, json::items(Some(value))),
            }
        }
    }

    fn read_groups(&mut self, file: &Path, key: &str, event: &HookEvent, groups: &[Value]) {
        let is_openhands = matches!(self.layout, Layout::OpenHands | Layout::AgentPlugins)
            || key.bytes().all(|byte| !byte.is_ascii_uppercase());
        let dialect = if is_openhands { Dialect::OpenHands } else { Dialect::ClaudeCode };
        let skipped = |cause| Warning::new(file, format!("a {event} hook is skipped: {cause}"));
        let blocks = event.capability() == Capability::Blocks;
        for group in groups {
            // A handler that stands in the place of its group is a group of one.
            let handlers = json::items(group.get("hooks").or(group.get("hook")).or(Some(group)));
            if self.hooks.handlers.len() + handlers.len() > MAX_HANDLERS {
                return self.fault(skipped(format!("there are over {MAX_HANDLERS}")), true);
            }
            let matcher = group_matcher(event, group, dialect);
            if let Some(rule) = matcher.as_ref().ok().filter(|it| it.is_permission_rule()) {
                let cause = format!(
                    "the matcher '{}' is compared only with a tool's name; move the part about arguments to `if`",
                    rule.as_str()
                );
                self.folder.warn(Warning::new(file, cause));
            }
            for handler in handlers {
                match matcher.clone().and_then(|it| HookHandler::new(event, &it, dialect, handler))
                {
                    Ok(handler) => {
                        if let Some(part) = handler.unsupported() {
                            self.folder.warn(skipped(part.reason));
                        }
                        let skill = self.skill.clone();
                        self.hooks.handlers.push(HookHandler { skill, ..handler });
                    }
                    Err(cause) => self.fault(skipped(cause), blocks),
                }
            }
        }
    }
}

fn group_matcher(event: &HookEvent, group: &Value, dialect: Dialect) -> Result<Matcher, String> {
    let has_subject = !matches!(event, HookEvent::UserPromptSubmit | HookEvent::Stop);
    let written = match group.as_object().filter(|_| has_subject) {
        Some(fields) => json::texts(fields, "matcher")?.join("|"),
        None => String::new(),
    };
    match Matcher::new(&written, dialect) {
        // An event that we don't know may match by other rules, as `FileChanged` does.
        Err(_) if event.hook().is_none() => Matcher::new("", dialect),
        matcher => matcher,
    }
}
