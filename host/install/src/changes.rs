//! Compares two versions of a plugin, and tells which differences need the user's consent.

use std::collections::BTreeMap;
use std::fmt;

use praisonai_plugin_api::manifest::{Manifest, Role, ToolInfo};
use semver::Version;

use praisonai_host_base::name;
use praisonai_host_bundle::{Bundle, HookHandler};
use praisonai_host_core::discover::{Candidate, Code};

/// One difference between the installed version of a plugin and a new one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The plugin, or its package.
    pub plugin: String,
    /// What differs.
    pub what: String,
    /// Whether it weakens a guard, reads or changes more of the conversation, or is a downgrade.
    pub needs_confirmation: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.plugin, self.what)
    }
}

pub(super) struct Comparison<'a> {
    pub holds_conversation: &'a dyn Fn(&str) -> bool,
    pub allows_downgrade: bool,
}

/// A difference in one plugin, and whether it needs confirmation.
type Difference = (String, bool);

impl Comparison<'_> {
    pub fn changes(&self, old: &[Candidate], new: &[Candidate]) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut add = |plugin: &str, differences: Vec<Difference>| {
            changes.extend(differences.into_iter().map(|(what, needs_confirmation)| Change {
                plugin: plugin.into(),
                what,
                needs_confirmation,
            }));
        };
        if let [Some(was), Some(is)] = [old, new].map(|all| all.first()?.package())
            && (new.len() > 1 || is.version != new[0].manifest.version)
        {
            add(&is.name, Vec::from_iter(self.version(&was.version, &is.version)));
        }
        for was in old {
            let differences = match namesake(was, new) {
                Some(is) => self.differences(was, is),
                None => {
                    let guarded = hooks(was).iter().any(|hook| hook.protects);
                    vec![("the plugin is gone".into(), guarded || is_unknown(was))]
                }
            };
            add(&was.manifest.name, differences);
        }
        for is in new.iter().filter(|is| namesake(is, old).is_none()) {
            // A grant that an earlier plugin of this name was given would apply to it.
            let reads = hooks(is).iter().any(|hook| (self.holds_conversation)(hook.name));
            let what =
                if reads { "a new plugin, with a conversation hook" } else { "a new plugin" };
            add(&is.manifest.name, vec![(what.into(), reads)]);
        }
        changes
    }

    fn differences(&self, was: &Candidate, is: &Candidate) -> Vec<Difference> {
        let mut all = Vec::from_iter(self.version(&was.manifest.version, &is.manifest.version));
        if was.is_complete() && is.is_complete() {
            all.extend(self.hooks(&hooks(was), &hooks(is)));
            all.extend(tools(&was.manifest, &is.manifest));
        } else if [was, is].into_iter().any(|it| is_unknown(it) || !hooks(it).is_empty()) {
            let why = match (&was.code, &is.code) {
                (Code::Python(_), _) | (_, Code::Python(_)) => "Python code does not declare them",
                _ => "a version is not compiled",
            };
            all.push((format!("its hooks can't be compared, since {why}"), true));
        }
        for option in missing(&was.manifest.additive_options, &is.manifest.additive_options) {
            all.push((format!("a project's `{option}` now replaces yours"), true));
        }
        if let (Code::Bundle(was), Code::Bundle(is)) = (&was.code, &is.code) {
            all.extend(handler_settings(was, is));
            let (was, is) = (was.programs(), is.programs());
            all.extend(missing(&was, &is).map(|it| (format!("no longer runs {it}"), false)));
            all.extend(missing(&is, &was).map(|it| (format!("now runs {it}"), false)));
        }
        all
    }

    fn version(&self, was: &str, is: &str) -> Option<Difference> {
        let remark = match (parse_version(was), parse_version(is)) {
            (Some(was), Some(is)) if is.cmp_precedence(&was).is_lt() => ", a downgrade",
            (Some(_), None) => ", which may be a downgrade",
            _ => "",
        };
        let what = format!("version {was} → {is}{remark}");
        (was != is).then_some((what, !remark.is_empty() && !self.allows_downgrade))
    }

    /// Each old hook is paired with one new hook at most, so two guards can't shrink to one unseen.
    fn hooks(&self, old: &[Hook<'_>], new: &[Hook<'_>]) -> Vec<Difference> {
        let mut unpaired: Vec<_> = new.iter().collect();
        let mut take = |fits: &dyn Fn(&Hook<'_>) -> bool| {
            unpaired.iter().position(|is| fits(is)).map(|at| unpaired.remove(at))
        };
        let changed: Vec<_> = old.iter().filter(|was| take(&|is| is == *was).is_none()).collect();
        let widened: Vec<_> = changed.iter().map(|was| take(&|is| is.stands_for(was))).collect();

        let gains = |is: &Hook<'_>| {
            let had = |was: &Hook<'_>| {
                was.sees_all_of(is) && (was.role == is.role || is.role == Role::Observer)
            };
            (self.holds_conversation)(is.name) && !old.iter().any(had)
        };
        let remark =
            |is: &Hook<'_>| if gains(is) { ", with new access to the conversation" } else { "" };
        let mut all = Vec::new();
        for (was, widened) in changed.into_iter().zip(widened) {
            let is_weaker = was.protects && widened.is_none();
            all.push(match widened.or_else(|| take(&|is| is.event == was.event)) {
                Some(is) => (format!("{was} → {is}{}", remark(is)), is_weaker || gains(is)),
                None => (format!("{was} is gone"), is_weaker),
            });
        }
        all.extend(unpaired.into_iter().map(|is| (format!("new {is}{}", remark(is)), gains(is))));
        all
    }
}

/// A native plugin's hook, or a bundle's handler.
#[derive(PartialEq)]
struct Hook<'a> {
    /// Our name for its event.
    name: &'a str,
    /// The name that its author wrote. Several of a bundle's events can share one of ours.
    event: String,
    role: Role,
    /// Whether losing it can let something through. A handler that only adds context does not.
    protects: bool,
    /// Empty for everything.
    matcher: &'a str,
    /// What else limits it.
    condition: Option<&'a str>,
    /// The skill that must have been called for it to run.
    skill: Option<&'a str>,
}

impl Hook<'_> {
    fn stands_for(&self, other: &Self) -> bool {
        self.role == other.role && self.sees_all_of(other)
    }

    /// False if that can't be told from the text of the two matchers.
    fn sees_all_of(&self, other: &Self) -> bool {
        let is_list = |matcher: &str| !matcher.contains(['(', '[', '\\', '/']);
        let is_listed = |name: &str| self.matcher.split('|').any(|it| it.trim() == name.trim());
        let matches_all = self.matcher.is_empty()
            || self.matcher == other.matcher
            || is_list(self.matcher)
                && is_list(other.matcher)
                && other.matcher.split('|').all(is_listed);
        self.event == other.event
            && matches_all
            && (self.condition.is_none() || self.condition == other.condition)
            && (self.skill.is_none() || self.skill == other.skill)
    }
}

impl fmt::Display for Hook<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.event, self.role.name())?;
        if !self.matcher.is_empty() {
            write!(f, " for {}", self.matcher)?;
        }
        self.skill.iter().try_for_each(|skill| write!(f, " of skill '{skill}'"))?;
        self.condition.iter().try_for_each(|condition| write!(f, " ({condition})"))
    }
}

fn hooks(plugin: &Candidate) -> Vec<Hook<'_>> {
    fn unless_all(matcher: &str) -> &str {
        if matcher.trim() == "*" { "" } else { matcher }
    }

    if let Code::Bundle(bundle) = &plugin.code {
        let handlers = bundle.hooks().iter().filter_map(|handler| {
            Some(Hook {
                name: handler.hook()?,
                event: handler.event.to_string(),
                role: if handler.can_block() { Role::Guard } else { handler.role() },
                protects: handler.can_block(),
                matcher: unless_all(handler.matcher.as_str()),
                condition: handler.condition.as_deref(),
                skill: handler.skill.as_deref(),
            })
        });
        return handlers.collect();
    }
    let hooks = plugin.manifest.hooks.iter().map(|hook| Hook {
        name: &hook.name,
        event: hook.name.clone(),
        role: hook.role,
        protects: hook.role.can_deny(),
        matcher: unless_all(hook.matcher.as_deref().unwrap_or_default()),
        condition: hook.once.then_some("under one of a tool's names"),
        skill: None,
    });
    hooks.collect()
}

/// What has changed about the handlers that both versions have.
fn handler_settings(was: &Bundle, is: &Bundle) -> Vec<Difference> {
    let (mut unpaired, mut all) = (Vec::from_iter(is.hooks()), Vec::new());
    for old in was.hooks() {
        let mut position = |fits: &dyn Fn(&HookHandler) -> bool| {
            let is_alike = |new: &&HookHandler| {
                (&new.event, &new.matcher) == (&old.event, &old.matcher) && fits(new)
            };
            unpaired.iter().position(is_alike).map(|at| unpaired.remove(at))
        };
        let edited = |new: &HookHandler| was.hooks().iter().all(|it| it.action != new.action);
        let paired = position(&|new| new.action == old.action).or_else(|| position(&edited));
        let Some(new) = paired else { continue };
        let hook = format!("{} hook", old.event);
        if old.timeout != new.timeout {
            all.push((format!("{hook}: timeout {:?} → {:?}", old.timeout, new.timeout), false));
        }
        match (old.blocks_on_failure, new.blocks_on_failure) {
            (true, false) => all.push((format!("{hook} no longer blocks when it fails"), true)),
            (false, true) => all.push((format!("{hook} now blocks when it fails"), false)),
            _ => {}
        }
    }
    all
}

fn tools(was: &Manifest, is: &Manifest) -> Vec<Difference> {
    let by_name = |tools: &[ToolInfo]| -> BTreeMap<_, _> {
        tools.iter().map(|tool| (tool.name.clone(), tool.needs_approval)).collect()
    };
    let (was, is) = (by_name(&was.tools), by_name(&is.tools));
    let changed = was.iter().filter_map(|(tool, asked)| match (asked, is.get(tool)) {
        (_, None) => Some((format!("tool {tool} is gone"), false)),
        (true, Some(false)) => Some((format!("tool {tool} no longer needs approval"), true)),
        (false, Some(true)) => Some((format!("tool {tool} now needs approval"), false)),
        _ => None,
    });
    let added = is.keys().filter(|tool| !was.contains_key(*tool));
    changed.chain(added.map(|tool| (format!("new tool {tool}"), false))).collect()
}

/// Whether it is a source file with hooks whose roles are not known.
fn is_unknown(plugin: &Candidate) -> bool {
    match &plugin.code {
        Code::SourceFile(file) => !plugin.is_complete() && file.mentions_a_hook(),
        Code::Python(code) => code.mentions_a_hook(),
        _ => false,
    }
}

pub(super) fn namesake<'a>(plugin: &Candidate, among: &'a [Candidate]) -> Option<&'a Candidate> {
    among.iter().find(|other| name::same(&other.manifest.name, &plugin.manifest.name))
}

fn missing<'a, T: PartialEq>(items: &'a [T], from: &'a [T]) -> impl Iterator<Item = &'a T> {
    items.iter().filter(|item| !from.contains(item))
}

/// Also reads what bundles write, such as `v2`, `1.4`, `2026.01.05` and `0.9.0b1`.
fn parse_version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches(['v', 'V']);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (numbers, rest) = (text[..end].trim_end_matches('.'), &text[end..]);
    let separator = match rest.chars().next() {
        None | Some('-' | '+') => "",
        // With no dot, it may be a commit's hash.
        Some(_) if !numbers.contains('.') => return None,
        Some(_) if rest.starts_with("post") => "+",
        Some(_) => "-",
    };
    let numbers: Vec<u64> = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).unwrap_or(&0));
    let plain = || Version::new(*major, *minor, *patch);
    let text = format!("{major}.{minor}.{patch}{separator}{rest}");
    Some(Version::parse(&text).unwrap_or_else(|_| plain()))
}
