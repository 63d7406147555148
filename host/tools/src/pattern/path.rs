//! Matches paths as `.gitignore` does.

use std::borrow::Cow;
use std::sync::OnceLock;

use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;
use gix_glob::{Pattern, wildmatch};

use super::anchors::{Anchors, File, has_wildcard};
use super::bigrams::Bigrams;
use crate::braces;
use crate::path::{self, Folders, UNKNOWN, UNKNOWN_HOME};

const MODE: Mode = Mode::NO_MATCH_SLASH_LITERAL;

/// Lines as in `.gitignore`, of which the last that matches decides. `{a,b}` is either, `~/` is the
/// user's home, `./` is the project, and `/` is the root.
#[derive(Clone, Debug)]
pub struct PathPattern {
    written: Vec<String>,
    /// Most calls name no file, so the lines are read on first use.
    lines: OnceLock<Vec<Line>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Base {
    /// The project, or the folder that `../` steps from there lead to.
    Project(String),
    /// Any folder, since the line has no slash or starts with `**/`.
    Any,
    Home,
    Root,
}

#[derive(Clone, Debug)]
struct Line {
    base: Base,
    glob: Pattern,
    is_exception: bool,
    /// Text in lower case that each matching path has, to rule out most paths quickly.
    literal: String,
    /// The bigrams of `literal`.
    bigrams: Bigrams,
}

impl PathPattern {
    /// Reads one or more lines.
    pub fn new(lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { written: lines.into_iter().map(Into::into).collect(), lines: OnceLock::new() }
    }

    /// Whether `file` matches by any of its paths, in any case, and from any folder that is not known.
    #[inline]
    pub fn may_match(&self, file: &File, anchors: &Anchors) -> bool {
        self.passes_prefilter(file) && self.search(file, anchors)
    }

    /// A quick test. If it is false, [`may_match`](Self::may_match) is false too.
    #[inline]
    pub fn passes_prefilter(&self, file: &File) -> bool {
        let bigrams = file.bigrams();
        self.lines().iter().any(|line| bigrams.has_all(&line.bigrams))
    }

    fn search(&self, file: &File, anchors: &Anchors) -> bool {
        let bigrams = file.bigrams();
        let fits =
            |line: &Line, path| bigrams.has_all(&line.bigrams) && line.may_match(path, anchors);
        file.paths().any(|path| self.decide(|line| fits(line, path)))
    }

    /// Whether a file that matches may lie below `folder`.
    pub fn may_lie_in(&self, folder: &File, anchors: &Anchors) -> bool {
        let mut lines = self.lines().iter().filter(|line| !line.is_exception);
        lines.any(|line| folder.paths().any(|path| line.may_lie_in(path, anchors)))
    }

    /// Whether any path below `folder` could match. Unlike [`may_lie_in`](Self::may_lie_in), this is
    /// true for a line such as `*.pem`, which matches in every folder.
    pub fn may_match_below(&self, folder: &str, anchors: &Anchors) -> bool {
        let folder = folder.to_lowercase();
        self.lines().iter().any(|line| !line.is_exception && line.may_match_below(&folder, anchors))
    }

    /// Whether `file` matches by all of its paths. A line without a slash covers only the project's files.
    pub fn covers(&self, file: &File, anchors: &Anchors) -> bool {
        file.paths().all(|path| {
            self.decide(|line| match line.is_exception {
                _ if !file.bigrams().has_all(&line.bigrams) => false,
                true => line.may_match(path, anchors),
                false => line
                    .bases(anchors)
                    .filter_map(|base| inside(path, &base))
                    .any(|rest| matches(&line.glob, rest, Case::Sensitive)),
            })
        })
    }

    /// Why no path can match these lines, if none can.
    pub fn flaw_of(lines: &[impl AsRef<str>]) -> Option<&'static str> {
        let has =
            |is_flawed: fn(&str) -> bool| lines.iter().any(|line| is_flawed(line.as_ref().trim()));
        if !has(|line| !line.is_empty() && !line.starts_with('!')) {
            Some("it names no path")
        } else if has(|line| {
            line.rsplit_once('[')
                .is_some_and(|(start, end)| !start.ends_with('\\') && !end.contains(']'))
        }) {
            Some("a `[` in its path has no `]`")
        } else if has(|line| line.trim_start_matches("../").contains("/../")) {
            Some("`..` may stand only at the start of its path")
        } else if has(|line| line.starts_with('$') && !line.contains("HOME")) {
            Some("its path starts with a variable")
        } else {
            None
        }
    }

    fn decide(&self, matches: impl Fn(&Line) -> bool) -> bool {
        self.lines().iter().rfind(|line| matches(line)).is_some_and(|line| !line.is_exception)
    }

    #[inline]
    fn lines(&self) -> &[Line] {
        self.lines.get_or_init(|| {
            let mut lines = Vec::with_capacity(self.written.len());
            for line in self.written.iter().map(|line| line.trim()) {
                let expand = || braces::expand(line.chars().collect(), |c| Some(*c));
                match line.contains('{').then(expand).flatten() {
                    Some(spellings) => lines.extend(
                        spellings.into_iter().filter_map(|it| Line::new(&String::from_iter(it))),
                    ),
                    None => lines.extend(Line::new(line)),
                }
            }
            lines
        })
    }
}

impl Line {
    fn new(written: &str) -> Option<Self> {
        let (is_exception, written) =
            written.strip_prefix('!').map_or((false, written), |rest| (true, rest));
        // A backslash escapes a wildcard, and otherwise separates the steps of a Windows path.
        let has_escape = || written.contains("\\[") || written.contains("\\?");
        let is_for_windows = written.contains('\\') && !has_escape();
        let written = if is_for_windows { &written.replace('\\', "/") } else { written };
        let (first, after_first) = written.split_once('/').unwrap_or((written, ""));
        let (base, rest) = match first {
            "" if written.is_empty() => return None,
            "" => (Base::Root, written.trim_start_matches('/')),
            "~" | "$HOME" | "${HOME}" => (Base::Home, after_first),
            "." => (Base::Project(String::new()), after_first),
            ".." => {
                let rest = written.trim_start_matches("../").trim_start_matches("..");
                (Base::Project(written[..written.len() - rest.len()].to_owned()), rest)
            }
            drive if drive.len() == 2 && drive.ends_with(':') => (Base::Root, written),
            _ if first == "**" || after_first.is_empty() => (Base::Any, written),
            _ => (Base::Project(String::new()), written),
        };
        let rest = if rest.is_empty() { "**" } else { rest };
        let anchored = if base == Base::Any { rest } else { &["/", rest].concat() };
        let glob = Pattern::from_bytes_without_negation(anchored.as_bytes())?;
        let mut starts = rest.rsplit('/').map(|step| step.split('[').next().unwrap_or(step));
        let last = starts.find(|start| !start.trim_matches('*').is_empty());
        let literal = last.and_then(|step| step.split(['*', '?', '\\']).max_by_key(|it| it.len()));
        let literal = literal.unwrap_or_default().to_ascii_lowercase();
        Some(Self { base, glob, is_exception, bigrams: Bigrams::needed_by(&literal), literal })
    }

    /// The absolute paths that it starts from.
    fn bases<'a>(&'a self, anchors: &'a Anchors) -> impl Iterator<Item = Cow<'a, str>> {
        let (folder, steps, fixed) = match &self.base {
            Base::Project(steps) => (Some(anchors.project()), steps.as_str(), None),
            Base::Any => (Some(anchors.project()), "", None),
            Base::Home => (Some(anchors.home()), "", Some(UNKNOWN_HOME)),
            Base::Root => (None, "", Some("/")),
        };
        let base = move |working| match steps {
            "" => Cow::Borrowed(working),
            _ => path::absolute(steps, &Folders { working, home: "" }).into(),
        };
        folder.into_iter().flat_map(File::paths).map(base).chain(fixed.map(Cow::Borrowed))
    }

    fn may_match(&self, path: &str, anchors: &Anchors) -> bool {
        let resolved =
            (!self.is_exception && has_wildcard(path)).then(|| self.resolve_wildcards(path));
        [path].into_iter().chain(resolved.as_deref()).any(|path| {
            let mut windows = path.as_bytes().windows(self.literal.len().max(1));
            let has_literal = self.literal.is_empty()
                || windows.any(|it| it.eq_ignore_ascii_case(self.literal.as_bytes()));
            has_literal
                && self.may_fit(path, anchors, |glob, rest| {
                    // Reading or removing `secrets` also reads or removes `secrets/*`.
                    let is_all_of_folder =
                        glob.text.ends_with(b"/*") || glob.text.ends_with(b"/**");
                    matches(glob, rest, Case::Fold)
                        || is_all_of_folder && matches(glob, &format!("{rest}/*"), Case::Fold)
                })
        })
    }

    fn may_lie_in(&self, folder: &str, anchors: &Anchors) -> bool {
        let holds_base = self.base != Base::Root
            && self.bases(anchors).any(|base| inside(&base, folder).is_some());
        let leads_to = |glob: &Pattern, rest: &str| {
            let ends = (0..glob.text.len())
                .filter(|at| glob.text[*at] == b'/' && glob.text[..*at].last() != Some(&b'*'));
            ends.into_iter().any(|end| {
                wildmatch(glob.text[..end].into(), rest.into(), MODE | Mode::IGNORE_CASE)
            })
        };
        holds_base || folder == "/" || self.may_fit(folder, anchors, leads_to)
    }

    /// Compares `folder`, which is in lower case, with the steps before the first wildcard.
    fn may_match_below(&self, folder: &str, anchors: &Anchors) -> bool {
        let text = self.glob.text.to_string();
        let fixed =
            Vec::from_iter(text.split('/').take_while(|step| !has_wildcard(step))).join("/");
        let overlaps = |base: Cow<str>| {
            let start = format!("{}/{fixed}", base.trim_end_matches('/')).to_lowercase();
            inside(&start, folder).or(inside(folder, &start)).is_some()
        };
        self.base == Base::Any || self.bases(anchors).any(overlaps)
    }

    /// Whether `fits` holds for the part of `path` below any folder that the line may start from.
    fn may_fit(
        &self,
        path: &str,
        anchors: &Anchors,
        fits: impl Fn(&Pattern, &str) -> bool,
    ) -> bool {
        let mut rests = self.bases(anchors).filter_map(|base| inside(path, &base)).peekable();
        let is_outside = rests.peek().is_none();
        if rests.any(|rest| fits(&self.glob, rest)) {
            return true;
        }
        let has_unknown_base = path::is_unknown(path) || path::is_unknown(anchors.project().path());
        let mut tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).take(64);
        match &self.base {
            Base::Any => is_outside && fits(&self.glob, path.trim_start_matches('/')),
            Base::Project(_) => {
                has_unknown_base && is_outside && tails.any(|rest| fits(&self.glob, rest))
            }
            Base::Home
                if self.glob.text.starts_with(b".")
                    && (has_unknown_base || anchors.may_be_in_home(path)) =>
            {
                tails.any(|rest| fits(&self.glob, rest))
            }
            Base::Home => in_usual_home(path).is_some_and(|rest| fits(&self.glob, rest)),
            // The folder that is not known may be the line's first few steps, as in `/home/me`.
            Base::Root => {
                inside(path, UNKNOWN).or_else(|| inside(path, UNKNOWN_HOME)).is_some_and(|rest| {
                    let text = &self.glob.text;
                    let cuts = (0..text.len())
                        .filter(|at| text[*at] == b'/' && text.get(at + 1) != Some(&b'*'))
                        .skip(1);
                    cuts.filter_map(|at| Pattern::from_bytes_without_negation(&text[at..]))
                        .any(|glob| fits(&glob, rest))
                })
            }
        }
    }

    /// `path` with each wildcard, such as `.e*`, replaced by a step of this line that it matches.
    /// One that starts with `*` says too little.
    fn resolve_wildcards(&self, path: &str) -> String {
        let text = self.glob.text.to_string().replace('*', "");
        let steps = path.split('/').map(|step| {
            let is_wildcard = step.contains(['*', '?', '[']) && !step.starts_with('*');
            let mut names = text.split('/').filter(|_| is_wildcard);
            names.find(|name| wildmatch(step.into(), (*name).into(), MODE)).unwrap_or(step)
        });
        steps.collect::<Vec<_>>().join("/")
    }
}

/// Whether `path` or a folder above it matches. Any path may be a folder.
fn matches(glob: &Pattern, path: &str, case: Case) -> bool {
    let mut ends = path.match_indices('/').map(|(at, _)| at).take(256).chain([path.len()]);
    ends.any(|end| {
        let name = path[..end].rfind('/').map(|at| at + 1);
        glob.matches_repo_relative_path(path[..end].into(), name, Some(true), case, MODE)
    })
}

/// As [`path::inside`], and `/` holds every drive too.
fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder == "/" { Some(path.trim_start_matches('/')) } else { path::inside(path, folder) }
}

/// The rest of a path in a folder that is someone's home on most systems.
fn in_usual_home(path: &str) -> Option<&str> {
    let path = path.trim_start_matches(|c| c != '/');
    let user = path.strip_prefix("/home/").or_else(|| path.strip_prefix("/Users/"));
    user.map(|rest| rest.split_once('/').map_or("", |(_, rest)| rest))
        .or_else(|| path::inside(path, "/root"))
}
