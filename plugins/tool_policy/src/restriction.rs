//! An `ask` or `deny` rule. In case of doubt, it matches.

use praisonai_host_tools::pattern::{CommandPattern, File, Match, PathPattern};
use praisonai_plugin_api::Walk;

use crate::call::Call;
use crate::rule::Rule;
use crate::tools::Tools;

const UNREADABLE: &str = "the rules can't be checked, since it is not clear what the command would \
                          run; name each program plainly, and pipe no script into a shell";
const TOO_MANY_FILES: &str = "the rules can't be checked, since the call would go through too many \
                              files; name a smaller folder, or exclude the large ones";

/// The result of testing a call against a restriction.
pub(crate) enum Finding {
    None,
    /// It can't tell whether the call matches, for this reason.
    Unknown(&'static str),
    /// It matches, for this reason.
    Match(String),
}

pub(crate) struct Restriction {
    pub rule: Rule,
    tools: Option<Box<Tools>>,
    commands: Vec<CommandPattern>,
    reads: Option<PathPattern>,
    writes: Option<PathPattern>,
    /// Whether a write is allowed even though it matches.
    allows_write: fn(&File, &Call) -> bool,
    /// Whether a folder must not be removed.
    protects_folder: Option<fn(&str, &Call) -> bool>,
    /// How a message names it, if it is one of ours.
    title: Option<&'static str>,
}

impl Restriction {
    pub fn new(rule: Rule) -> Self {
        // More arguments may follow, so that `git push` holds for `git push origin` too.
        let command = |written: &String| CommandPattern::new(written).with_any_more_arguments();
        // `git push:*` is how Claude Code writes that.
        let prefixes = Vec::from_iter(
            rule.run.iter().filter_map(|it| Some(it.strip_suffix(":*")?.to_owned())),
        );
        // A leading slash is the root, but in `.gitignore` it is the project. Both hold.
        let spellings = |line: &String| {
            let (mark, path) = line.split_at(usize::from(line.starts_with('!')));
            let is_rooted = path.starts_with('/')
                && !path.starts_with("//")
                && !path[1..].starts_with('*')
                && path != "/";
            [line.clone()].into_iter().chain(is_rooted.then(|| format!("{mark}.{path}")))
        };
        let paths = |lines: &[String]| {
            (!lines.is_empty()).then(|| PathPattern::new(lines.iter().flat_map(spellings)))
        };
        Self {
            tools: rule.tool.as_ref().map(|names| Tools::new(names, &rule.args).into()),
            commands: rule.run.iter().chain(&prefixes).map(command).collect(),
            reads: paths(&rule.read),
            writes: paths(&rule.write),
            allows_write: |_, _| false,
            protects_folder: None,
            title: None,
            rule,
        }
    }

    pub fn titled(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self }
    }

    /// The rule's name in the journal.
    pub fn name(&self) -> String {
        self.title.map_or_else(|| self.rule.to_string(), |title| title.replace('`', ""))
    }

    pub fn is_ours(&self) -> bool {
        self.title.is_some()
    }

    pub fn allowing_writes(self, allows_write: fn(&File, &Call) -> bool) -> Self {
        Self { allows_write, ..self }
    }

    pub fn protecting_folders(self, protects_folder: fn(&str, &Call) -> bool) -> Self {
        Self { protects_folder: Some(protects_folder), ..self }
    }

    #[inline]
    pub fn judge(&self, call: &Call) -> Finding {
        if self.passes_prefilter(call) { self.search(call) } else { Finding::None }
    }

    /// A quick test that rules out most rules. If it is false, `search` would find nothing.
    #[inline]
    fn passes_prefilter(&self, call: &Call) -> bool {
        let has = |pattern: &Option<PathPattern>, files: &[File]| {
            pattern.as_ref().is_some_and(|pattern| {
                call.has_unnamed_files || files.iter().any(|file| pattern.passes_prefilter(file))
            })
        };
        self.commands.iter().any(|pattern| pattern.passes_prefilter(&call.script))
            || has(&self.reads, &call.reads)
            || has(&self.writes, &call.writes)
            || self.tools.is_some()
            || self.protects_folder.is_some()
    }

    fn search(&self, call: &Call) -> Finding {
        let commands = self.commands.iter().map(|pattern| pattern.may_match(&call.script));
        let found = commands.chain(self.tools.iter().map(|tools| tools.may_match(call))).max();
        // Programs are usually given their secrets by `--env-file`, so our own rules let that pass.
        let counts = |file: &&File| !(self.is_ours() && call.only_loads(file));
        let read = || Some(("read", call.read(self.reads.as_ref()?).find(counts)?));
        let written = || {
            Some((
                "change",
                call.written(self.writes.as_ref()?).find(|it| !(self.allows_write)(it, call))?,
            ))
        };
        if found == Some(Match::Yes) {
            Finding::Match(self.explain(""))
        } else if let Some((verb, file)) = read().or_else(written) {
            Finding::Match(self.explain(&format!(", since it would {verb} {}", call.shown(file))))
        } else if let Some(folder) = self.protects_folder.and_then(|protects_folder| {
            call.effects.removals.iter().find(|it| protects_folder(it, call))
        }) {
            Finding::Match(self.explain(&format!(", since it would remove {folder}")))
        } else if let Some(cause) = self.reached(call) {
            Finding::Match(self.explain_in_full(&cause))
        } else if found == Some(Match::Unknown) || self.is_mentioned(call) {
            Finding::Unknown(UNREADABLE)
        } else if self.may_reach_unlisted(call) {
            Finding::Unknown(TOO_MANY_FILES)
        } else {
            Finding::None
        }
    }

    /// Why the call matches, if it reaches one of the rule's files by going through a folder.
    fn reached(&self, call: &Call) -> Option<String> {
        if call.effects.walks.is_empty() {
            return None;
        }
        let (verb, file) = self.walk_patterns().find_map(|(pattern, writes)| {
            let counts = |walk: &Walk| self.counts(walk, writes, call);
            let file = call.walked.find(pattern, counts, self.is_ours())?;
            Some((if writes { "change" } else { "read" }, file))
        })?;
        Some(format!(
            ", since going through the folder would {verb} {}; exclude that, or name the folders or \
             kinds of file that you need",
            call.shown(file)
        ))
    }

    fn may_reach_unlisted(&self, call: &Call) -> bool {
        !call.effects.walks.is_empty()
            && self.walk_patterns().any(|(pattern, writes)| {
                let counts = |walk: &Walk| self.counts(walk, writes, call);
                call.walked.may_have_missed(pattern, counts, self.is_ours())
            })
    }

    /// The rule's pattern for reading and its pattern for writing, each with whether it is the latter.
    fn walk_patterns(&self) -> impl Iterator<Item = (&PathPattern, bool)> {
        let [read, written] = self.tools.as_deref().map(Tools::paths).unwrap_or_default();
        let both =
            [(self.reads.as_ref().or(read), false), (self.writes.as_ref().or(written), true)];
        both.into_iter().filter_map(|(pattern, writes)| Some((pattern?, writes)))
    }

    /// Whether the pattern for writing, or else the one for reading, applies to `walk`.
    fn counts(&self, walk: &Walk, writes: bool, call: &Call) -> bool {
        // Presets allow a backup of the project, which is everyday work and prints nothing.
        let is_backup = !walk.prints && self.is_ours() && call.walked.is_in_project(&walk.folder);
        walk.writes == writes && (writes || !is_backup)
    }

    /// Whether the call can't be read, and has one of the rule's paths in it.
    pub fn is_mentioned(&self, call: &Call) -> bool {
        self.reads.iter().chain(&self.writes).any(|pattern| call.mentions(pattern))
    }

    fn explain(&self, cause: &str) -> String {
        match (self.title, &self.rule.reason) {
            (Some(title), Some(reason)) => format!("{reason} (the call matches {title}{cause})"),
            (_, Some(reason)) => reason.clone(),
            (_, None) => format!("the call matches the rule `{}`{cause}", self.rule),
        }
    }

    /// The same, with the cause even after the user's own reason, since the call does not show it.
    fn explain_in_full(&self, cause: &str) -> String {
        match (self.title, &self.rule.reason) {
            (None, Some(reason)) => format!("{reason} (the call matches{cause})"),
            _ => self.explain(cause),
        }
    }
}
