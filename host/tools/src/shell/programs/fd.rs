//! Reads `fd`, which lists files or runs a command on them.

use std::slice;

use praisonai_plugin_api::{Text, Walk};

use super::usage::Run;
use crate::shell::options::{Options, is_in};
use crate::shell::reader::{Input, Reader};
use crate::shell::state::Arg;
use crate::shell::syntax::OUTPUT;

const VALUED: &str = "-e -E -t -d -S -j -c -o --extension --exclude --type --max-depth --min-depth \
                      --size --threads --color --owner --changed-within --changed-before --and \
                      --max-results --search-path --base-directory --ignore-file";
/// What stands for a file, or a part of its path, in the command.
const MARKS: [&str; 5] = ["{}", "{.}", "{/}", "{//}", "{/.}"];

impl Reader<'_> {
    /// Reads an `fd` command, and returns a placeholder for the paths that it prints.
    pub(super) fn fd(&mut self, run: &Run) -> Option<Arg> {
        let (mut own, mut commands, mut rest) = (Vec::new(), Vec::new(), run.args.iter());
        while let Some(arg) = rest.next() {
            own.push(arg.clone());
            if starts_command(&arg.text) {
                commands
                    .push(Vec::from_iter(rest.by_ref().take_while(|it| it.text != ";").cloned()));
            }
        }
        let options = Options::new(&own, VALUED);
        let mut folders = Vec::from_iter(options.operands.iter().skip(1));
        folders.extend(options.values("--search-path --base-directory"));
        let (here, walk, mut found) = (Arg::known("."), filters(&options), Vec::new());
        for folder in if folders.is_empty() { vec![&here] } else { folders } {
            let listing = Arg::unknown(format!("{}/{OUTPUT}", folder.text.trim_end_matches('/')));
            self.note_listing(&listing, folder, run.state, walk.clone());
            found.push(listing);
        }
        for mut command in commands {
            if !command.iter().any(|word| MARKS.iter().any(|mark| word.text.contains(mark))) {
                command.push(Arg::known("{}"));
            }
            let mut words = self.replaced(&command, "{}", &found);
            for mark in &MARKS[1..] {
                words = self.replaced(&words, mark, slice::from_ref(&Arg::unknown(OUTPUT)));
            }
            self.start(&words, run.state.clone(), &Input::Unknown);
        }
        Some(Arg::joined(&found))
    }
}

/// Short options may be joined, as in `-Hx`.
fn starts_command(option: &str) -> bool {
    let flags = option.strip_prefix('-').and_then(|it| it.strip_suffix(['x', 'X']));
    is_in(option, "--exec --exec-batch")
        || flags.is_some_and(|flags| flags.chars().all(|flag| "HIuigFasLp0".contains(flag)))
}

/// A regular expression narrows nothing here, so the walk may reach more files than `fd` would.
fn filters(options: &Options) -> Walk {
    let mut walk = Walk::default();
    let is_unrestricted = options.has("-u --unrestricted");
    walk.skips_hidden = !is_unrestricted && !options.has("-H --hidden");
    walk.skips_ignored = !is_unrestricted && !options.has("-I --no-ignore --no-ignore-vcs");
    for glob in options.values("-E --exclude") {
        walk.exclude.extend([Text::from(&glob.text), format!("{}/", glob.text).into()]);
    }
    if options.values("-e --extension").all(|it| !it.is_unknown) {
        let endings = options.values("-e --extension").map(|it| it.text.trim_start_matches('.'));
        walk.include.extend(endings.map(|ending| Text::from(format!("*.{ending}"))));
    }
    walk
}
