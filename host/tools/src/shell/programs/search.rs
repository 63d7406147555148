//! Reads `grep`, `rg` and their like: which files they go through, and what they look for.

use praisonai_plugin_api::{Text, Walk};

use super::usage::Run;
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access::Read;
use crate::shell::reader::Reader;
use crate::shell::state::Arg;
use crate::shell::syntax::OUTPUT;
use crate::walk::add_filter;

pub const SEARCHES: &str = "grep egrep fgrep zgrep rg ag ack";
/// The name under which `git grep` is read.
pub const GIT_GREP: &str = "git-grep";
/// What an extended regular expression takes as an operator, and a basic one only after a backslash.
const OPERATORS: &str = "+?(){}|";

impl Reader<'_> {
    /// `patterns` and `files` are its operands. Gives what it prints, if that is the files' names.
    pub(super) fn search(
        &mut self,
        run: &Run,
        options: &Options,
        patterns: &[Arg],
        files: &[Arg],
    ) -> Option<Arg> {
        let is_grep = run.name.ends_with("grep");
        let is_recursive = !is_grep
            || run.name == GIT_GREP
            || options.has("-r -R --recursive --dereference-recursive")
            || options.values("-d --directories").any(|it| it.text == "recurse");
        let here = [Arg::known(".")];
        let files = if is_recursive && files.is_empty() { &here } else { files };
        self.access_all(Read, files, run.state);

        let mut walk = if is_grep { grep_filters(run, options) } else { rg_filters(run, options) };
        walk.skips_ignored |=
            run.name == GIT_GREP && !options.has("--no-index --no-exclude-standard");
        walk.queries = queries(run, options, patterns).unwrap_or_default();
        let lists = options.has("-l --files-with-matches --files");
        let counts = options.has("-c -q --count --quiet --silent --files-without-match");
        walk.prints = !(lists || counts || is_grep && options.has("-L"));
        let mut listed = Vec::new();
        for file in files {
            let adapt = |it: &mut Walk| (it.prints, it.queries) = (true, walk.queries.clone());
            if walk.prints && !self.walk_listed(file, run.state, adapt) && is_recursive {
                self.walk(file, run.state, &walk);
            } else if lists && is_recursive {
                let listing = Arg::unknown(format!("{}/{OUTPUT}", file.text.trim_end_matches('/')));
                self.note_listing(&listing, file, run.state, walk.clone());
                listed.push(listing);
            }
        }
        (!listed.is_empty()).then(|| Arg::joined(&listed))
    }
}

/// The walk that grep's options describe. Their wildcards match only file names, not paths.
fn grep_filters(run: &Run, options: &Options) -> Walk {
    let names = |option| {
        let texts = options.values(option).map(|it| it.text.trim_end_matches('/'));
        texts.filter(|text| !text.contains('/'))
    };
    let mut walk = Walk::default();
    walk.exclude.extend(names("--exclude").map(Text::from));
    walk.exclude.extend(names("--exclude-dir").map(|name| format!("{name}/").into()));
    // After an `--exclude`, a file that no option matches is searched.
    let mut given = run.args.iter().filter_map(|it| it.text.split('=').next());
    let starts_narrow = given.find(|it| is_in(it, "--include --exclude")) == Some("--include");
    if starts_narrow && options.values("--include").all(|it| !it.is_unknown) {
        walk.include.extend(options.values("--include").map(|it| Text::from(&it.text)));
    }
    walk
}

fn rg_filters(run: &Run, options: &Options) -> Walk {
    let mut walk = Walk::default();
    let unrestricted = options.count("-u --unrestricted");
    walk.skips_ignored =
        run.name != "ack" && unrestricted == 0 && !options.has("--no-ignore --no-ignore-vcs");
    walk.skips_hidden = run.name != "ack"
        && unrestricted < if run.name == "ag" { 1 } else { 2 }
        && !options.has("--hidden -.");
    for glob in options.values("-g --glob --iglob") {
        add_filter(&mut walk, if glob.is_unknown { "*" } else { &glob.text });
    }
    walk
}

/// What it looks for, in the syntax of Rust's `regex`. `None` if any line may be printed.
fn queries(run: &Run, options: &Options, operands: &[Arg]) -> Option<Vec<Text>> {
    if options.has("-v -f -z -U --invert-match --file --null-data --multiline --passthru") {
        return None;
    }
    let is_fixed = run.name == "fgrep" || options.has("-F -Q --fixed-strings");
    let is_basic = is_in(run.name, "grep zgrep git-grep")
        && !options.has("-E -P --extended-regexp --perl-regexp");
    let ignores_case = run.name == "ag" || options.has("-i -S --ignore-case --smart-case");
    let mut queries = Vec::new();
    for pattern in operands.iter().chain(options.values("-e --regexp")) {
        (!pattern.is_unknown).then_some(())?;
        for line in pattern.text.split('\n') {
            let query = match line {
                _ if is_fixed => {
                    line.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))).collect()
                }
                _ if is_basic => extended(line),
                _ => line.to_owned(),
            };
            queries.push(format!("{}{query}", if ignores_case { "(?i)" } else { "" }).into());
        }
    }
    Some(queries)
}

/// A basic regular expression as an extended one.
fn extended(basic: &str) -> String {
    let (mut extended, mut chars) = (String::new(), basic.chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some(escaped)) if OPERATORS.contains(escaped) => extended.push(escaped),
            (_, Some(escaped)) => extended.extend([c, escaped]),
            _ if OPERATORS.contains(c) => extended.extend(['\\', c]),
            _ => extended.push(c),
        }
    }
    extended
}
