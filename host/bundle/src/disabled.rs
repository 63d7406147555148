//! Switches off the parts of a bundle that its `disabled_parts` option names.

use std::sync::LazyLock;

use praisonai_host_base::name;
use praisonai_host_tools::pattern::wildcard;
use praisonai_plugin_api::{Map, Value};
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::run::{DISABLED_PARTS, own_option};
use crate::{Action, Bundle, HookHandler};

const KINDS: [&str; 7] =
    ["skills", "commands", "agents", "hooks", "mcp_servers", "monitors", "output_styles"];

impl Bundle {
    /// The bundle without the parts that its `options` switch off, and a sentence for each name
    /// there that has no effect. `None` if they switch off nothing.
    #[doc(hidden)]
    pub fn without_disabled_parts(&self, options: &Map) -> Option<(Self, Vec<String>)> {
        let given = Some(own_option(&self.manifest, options, DISABLED_PARTS));
        let (given, mut bundle) = (given.filter(|it| !it.is_null())?, self.clone());
        let Some(kinds) = given.as_object() else {
            let fault = format!("`{DISABLED_PARTS}` must be a map, such as {{skills: [NAME]}}.");
            return Some((bundle, vec![fault]));
        };
        let (mut off, mut faults) = (Vec::new(), Vec::new());
        for (written, value) in kinds.iter() {
            let Some(kind) = KINDS.into_iter().find(|it| crate::json::same_key(it, written)) else {
                let kinds = KINDS.join(", ");
                faults.push(format!("`{DISABLED_PARTS}.{written}` is none of: {kinds}."));
                continue;
            };
            let names = self.names_of(kind);
            for pattern in patterns(value) {
                let before = off.len();
                let matching = names.iter().filter(|it| self.is_meant(&pattern, kind, it));
                off.extend(matching.map(|it| format!("{kind}: {it}")));
                if off.len() == before && pattern != "*" {
                    let hint = name::suggestion(&pattern, names.iter().map(String::as_str));
                    faults.push(format!(
                        "`{DISABLED_PARTS}.{written}` has '{pattern}', which matches nothing.{hint}"
                    ));
                }
            }
        }
        off.sort();
        off.dedup();
        let is_on = |kind: &str, name: &str| off.binary_search(&format!("{kind}: {name}")).is_err();
        bundle.skills.retain(|it| is_on("skills", &it.name));
        bundle.commands.retain(|it| is_on("commands", &it.name));
        bundle.agents.retain(|it| is_on("agents", &it.name));
        bundle.mcp_servers.retain(|it| is_on("mcp_servers", &it.name));
        bundle.monitors.retain(|it| is_on("monitors", &it.name));
        bundle.output_styles.retain(|it| is_on("output_styles", &it.name));
        let callable = [bundle.names_of("skills"), bundle.names_of("commands")].concat();
        let mut names = self.hook_names().into_iter();
        bundle.hooks.handlers.retain(|it| {
            names.next().is_some_and(|name| is_on("hooks", &name))
                && it.skill.as_ref().is_none_or(|skill| callable.contains(skill))
        });
        // No guard is lost with a broken file if the user wants none of them.
        bundle.hooks.broken.take_if(|_| patterns(&kinds["hooks"]).iter().any(|it| it == "*"));
        bundle.disabled = off;
        Some((bundle, faults))
    }

    /// The parts that the config switches off, each as `kind: name`.
    pub fn disabled_parts(&self) -> &[String] {
        &self.disabled
    }

    /// A name for each of its [`hooks`](Self::hooks): its event, and its script, its tool or else a
    /// digest. No name depends on a position, so an upgrade can't make one mean another handler.
    pub fn hook_names(&self) -> Vec<String> {
        let plain: Vec<_> = self.hooks().iter().map(|it| (&it.event, label(it))).collect();
        let named = self.hooks().iter().zip(&plain).map(|(handler, own)| {
            let HookHandler { event, matcher, action, condition, skill, .. } = handler;
            let Some(label) = own.1.filter(|_| plain.iter().filter(|it| *it == own).count() == 1)
            else {
                let parts = [matcher.as_str()].into_iter().chain(words(action));
                let parts = parts.chain(condition.as_deref()).chain(skill.as_deref());
                let digest = Sha256::digest(Vec::from_iter(parts).join("\0"));
                let label = own.1.map(|it| format!("{it}:")).unwrap_or_default();
                return format!("{event}:{label}{digest:.6x}");
            };
            format!("{event}:{label}")
        });
        named.collect()
    }

    fn names_of(&self, kind: &str) -> Vec<String> {
        match kind {
            "skills" => self.skills.iter().map(|it| it.name.clone()).collect(),
            "commands" => self.commands.iter().map(|it| it.name.clone()).collect(),
            "agents" => self.agents.iter().map(|it| it.name.clone()).collect(),
            "hooks" => self.hook_names(),
            "mcp_servers" => self.mcp_servers.iter().map(|it| it.name.clone()).collect(),
            "monitors" => self.monitors.iter().map(|it| it.name.clone()).collect(),
            _ => self.output_styles.iter().map(|it| it.name.clone()).collect(),
        }
    }

    /// A part may be written as it is called, `/bundle:name`. An event means all its hooks.
    fn is_meant(&self, pattern: &str, kind: &str, part: &str) -> bool {
        let (pattern, part) = (name::key(pattern.trim_start_matches('/')), name::key(part));
        let full = format!("{}:{part}", name::key(self.name()));
        let is_event = kind == "hooks" && part.split(':').next() == Some(&pattern);
        wildcard(&pattern, &part) || pattern == full || is_event
    }
}

/// A list, or one name. `true` is all.
fn patterns(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), |list| list);
    let pattern = |item: &Value| match item.as_bool() {
        Some(is_all) => is_all.then(|| "*".to_owned()),
        None => (!item.is_null()).then(|| item.to_text().to_string()),
    };
    items.iter().filter_map(pattern).collect()
}

/// The file name of the last of the bundle's files that it names, or the tool that it calls.
fn label(handler: &HookHandler) -> Option<&str> {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"PLUGIN_ROOT[^/ ]*(?:/[^/ "';&|)]+)*/([^/ "';&|)*]+)"#).expect("it is valid")
    });
    match &handler.action {
        Action::McpTool { tool, .. } => Some(tool),
        action @ Action::Command { .. } => {
            Some(words(action).flat_map(|it| FILE.captures_iter(it)).last()?.get(1)?.as_str())
        }
        _ => None,
    }
}

/// What it runs, asks or calls.
fn words(action: &Action) -> impl Iterator<Item = &str> {
    let (first, rest) = match action {
        Action::Command { command, args } => (command, args.as_deref().unwrap_or_default()),
        Action::Prompt { prompt: text, .. }
        | Action::Agent { prompt: text, .. }
        | Action::Http { url: text, .. }
        | Action::McpTool { server: text, .. }
        | Action::Other { kind: text } => (text, &[][..]),
    };
    [first].into_iter().chain(rest).map(String::as_str)
}
