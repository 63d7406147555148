//! Makes a record of an entry, leaving out what the journal must not hold.

use praisonai_host_runtime::record::{Decision, Entry};
use praisonai_host_tools::TERMINAL;
use praisonai_host_tools::path::UNKNOWN;
use praisonai_plugin_api::{Effects, Map, Value, View};
use praisonai_scanner::mask_secrets;

use crate::command::without_content;
use crate::credentials::without_credentials;
use crate::quotes::{HIDDEN, without_quotes};
use crate::record::{Event, Record};

/// The most bytes of a name or an id, which a client can often choose freely.
const MAX_NAME: usize = 200;
/// The most bytes of a reason, a rule or a path.
const MAX_TEXT: usize = 1_000;
/// The most bytes of a command.
const MAX_COMMAND: usize = 2_000;
/// Secrets are searched this far past a limit, so that cutting a text never leaves half of one.
const MARGIN: usize = 8 << 10;
/// The most paths, and the most changed fields.
const MAX_ITEMS: usize = 20;
/// An event that nests deeper is left out, since a reader would refuse its line.
const MAX_DEPTH: usize = 100;

/// What the journal says of a tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSummary {
    /// Its shell command, without secrets or the text that it would write.
    pub command: String,
    /// The files that it would write or read, unless it is only a command, or the site of its `url`.
    pub paths: Vec<String>,
}

impl CallSummary {
    /// `views` are the call in terms of our tools. `effects` is called only if paths are needed.
    pub fn of(views: &[View], effects: impl FnOnce() -> Effects) -> Self {
        Self::masked(views, effects, &|text, limit| shortened(text, limit, |it| it.into()))
    }

    fn masked(
        views: &[View],
        effects: impl FnOnce() -> Effects,
        mask: &dyn Fn(&str, usize) -> String,
    ) -> Self {
        let scripts = views.iter().filter(|view| view.name == TERMINAL);
        let scripts: Vec<_> = scripts.filter_map(script).take(MAX_ITEMS).collect();
        let sites = views.iter().filter_map(|view| site(view.input["url"].as_str()?));
        let mut paths: Vec<_> = sites.take(1).map(|site| mask(&site, MAX_TEXT)).collect();
        if scripts.len() < views.len() {
            let Effects { writes, reads, .. } = effects();
            let only_read = reads.iter().take(MAX_ITEMS).filter(|path| !writes.contains(path));
            for path in writes.iter().chain(only_read).take(MAX_ITEMS) {
                let relative = path.strip_prefix(UNKNOWN).and_then(|it| it.strip_prefix('/'));
                paths.push(mask(relative.unwrap_or(path), MAX_TEXT));
            }
        }
        let command = without_credentials(&mask(&scripts.join("\n"), MAX_COMMAND));
        Self { command: cut(command, MAX_COMMAND), paths }
    }
}

impl Record {
    /// The record of an entry, without its event. It has no secret, content or result. It has no
    /// conversation text either, unless `conversation` allows reasons that may quote some.
    pub fn of(entry: &Entry<'_>, conversation: bool) -> Self {
        let mask = |text: &str, limit: usize| {
            shortened(text, limit, |text| match entry.without_private_values(text) {
                Some(text) => text.into(),
                None => HIDDEN.into(),
            })
        };
        let name = |text: &str| cut(text.into(), MAX_NAME);
        let CallSummary { command, paths } =
            CallSummary::masked(&entry.views(), || entry.effects(), &mask);
        let (context, call) = (entry.context, entry.call.as_ref());
        let mut record = Self {
            front: name(context.front()),
            agent: name(context.agent()),
            session_id: name(context.session_id()),
            sender: name(context.sender()),
            address: name(context.address()),
            working_dir: cut(context.working_dir().into(), MAX_TEXT),
            project_dir: cut(context.project_dir().into(), MAX_TEXT),
            plugin: name(entry.plugin),
            rule: shortened(&entry.rule, MAX_TEXT, |it| it.into()),
            enforced: entry.enforced,
            may_repeat: entry.may_repeat,
            tool: call.map(|call| name(&call.sent.name)).unwrap_or_default(),
            call_id: call.map(|call| name(&call.id)).unwrap_or_default(),
            changed: entry.changed.iter().take(MAX_ITEMS).map(|it| changed(entry, it)).collect(),
            command,
            paths,
            ..Self::new(entry.id.to_string(), &name(entry.hook), entry.decision)
        };
        record.changed.dedup();
        record.reason = match call {
            _ if entry.may_quote && !conversation => neutral_reason(entry),
            None => mask(entry.reason, MAX_TEXT),
            Some(call) => {
                let shown = [&record.tool, &record.command, &record.rule].into_iter();
                let shown: Vec<_> = shown.chain(&record.paths).map(String::as_str).collect();
                without_quotes(&mask(entry.reason, MAX_TEXT), call, &shown)
            }
        };
        record
    }
}

impl Event {
    pub(crate) fn of(entry: &Entry<'_>) -> Option<Self> {
        let event = entry.event.as_ref()?;
        let edited = entry.call.as_ref().and_then(|call| call.edited.clone());
        let fits = |map: &Map| map.values().all(|value| nests_within(value, MAX_DEPTH));
        if !fits(&event.fields) || !edited.iter().all(fits) {
            return None;
        }
        let (hook, fields) = (event.hook.name.into(), event.fields.clone());
        Some(Self { hook, fields, edited, outcome: event.outcome })
    }
}

/// The command of a `terminal` call. What is typed into a running program may be a password, or
/// the content of a file.
fn script(view: &View) -> Option<String> {
    let (text, is_typed) = (view.input["command"].as_str()?, view.input["is_input"].as_bool());
    Some(if is_typed == Some(true) { HIDDEN.into() } else { without_content(text) })
}

/// A URL's scheme and host. The rest may carry data or credentials.
fn site(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    Some(format!("{scheme}://{host}"))
}

/// The replacement for a reason that may quote a conversation or a result.
fn neutral_reason(entry: &Entry<'_>) -> String {
    match (entry.decision, entry.retry_after) {
        // The runtime's own text comes first. The plugin's message, if any, follows a colon.
        (Decision::Fail, _) => {
            cut(entry.reason.split(": ").next().unwrap_or_default().into(), MAX_NAME)
        }
        (_, Some(_)) => "a temporary denial".into(),
        _ => "(not kept, as it may quote the conversation or a result)".into(),
    }
}

/// The name of a changed field, without the keys nested in it, which may be private content.
fn changed(entry: &Entry<'_>, path: &str) -> String {
    let is_argument = entry.call.is_some() && path.starts_with("tool_input");
    let mut ends = path.match_indices(['.', '[']).map(|(at, _)| at);
    cut(path[..ends.nth(is_argument.into()).unwrap_or(path.len())].into(), MAX_NAME)
}

/// The start of `text`, without its secrets and what `hide` takes out.
fn shortened(text: &str, limit: usize, hide: impl Fn(&str) -> String) -> String {
    if text.is_empty() {
        return String::new();
    }
    let start = cut(text[..text.ceil_char_boundary(limit + MARGIN + 1)].into(), limit + MARGIN);
    cut(mask_secrets(&hide(&start)).into_owned(), limit)
}

fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}

fn nests_within(value: &Value, depth: usize) -> bool {
    let fits = |inner| depth > 0 && nests_within(inner, depth - 1);
    match value {
        Value::Array(list) => list.iter().all(fits),
        Value::Object(map) => map.values().all(fits),
        _ => true,
    }
}
