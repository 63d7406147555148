//! Reads `cp`, `mv`, `rsync` and their like.

use praisonai_plugin_api::Walk;

use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access::{Read, Removal, Tree, Write};
use crate::shell::reader::Reader;
use crate::shell::state::{Arg, State};
use crate::walk::add_filter;

impl Reader<'_> {
    pub(super) fn copy(&mut self, name: &str, options: &Options, state: &State) {
        let is_remote = |arg: &Arg| {
            is_in(name, "scp rsync")
                && arg.text.split('/').next().is_some_and(|it| it.len() > 2 && it.contains(':'))
        };
        let folder = options.values("-t --target-directory").last();
        let here = Arg::known(".");
        let (target, sources) = match (folder, options.operands.as_slice()) {
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if name == "ln" => (&here, sources),
            (None, [sources @ .., target]) => (target, sources),
            (None, []) => return,
        };
        let is_folder = match self.is_folder(target, state) {
            _ if folder.is_some() || sources.len() > 1 => Some(true),
            _ if options.has("-T --no-target-directory") || name == "ln" && options.has("-n") => {
                Some(false)
            }
            is_folder => is_folder,
        };
        let is_whole = is_in(name, "mv ln") || options.has("-r -R -a --recursive --archive");
        let access = if is_whole { Tree } else { Write };
        for source in sources {
            if !self.spend(target.text.len()) {
                return;
            }
            let found =
                if is_remote(source) { Vec::new() } else { self.access(Read, source, state) };
            if name == "mv" {
                self.access(Tree, source, state);
            } else if is_whole && name != "ln" && !is_remote(source) {
                self.copy_all([source], options.values("--exclude"), state);
            } else {
                self.walk_listed(source, state, |_| ());
            }
            if is_remote(target) || is_folder == Some(false) {
                continue;
            }
            let is_contents = matches!(source.file_name(), "." | "..")
                || name == "rsync" && source.text.ends_with('/');
            if is_contents {
                match options.has("--delete") {
                    true => drop(self.access(Removal, target, state)),
                    false => self.replace_contents(target, state),
                }
                continue;
            }
            let names = found.iter().map(|path| path.rsplit('/').next().unwrap_or_default());
            let remote_name = source.file_name().rsplit(':').next().filter(|_| found.is_empty());
            for file in names.chain(remote_name) {
                if !self.spend(target.text.len()) {
                    return;
                }
                let mut path = target.with_text(format!("{}/{file}", target.text));
                path.is_unknown |= source.is_unknown;
                self.access(access, &path, state);
            }
        }
        if is_folder != Some(true) && !is_remote(target) || sources.is_empty() {
            self.access(access, target, state);
        }
    }

    /// Notes that all below `folders` is copied, but for what is `excluded`.
    pub(super) fn copy_all<'a>(
        &mut self,
        folders: impl IntoIterator<Item = &'a Arg>,
        excluded: impl IntoIterator<Item = &'a Arg>,
        state: &State,
    ) {
        let mut walk = Walk::default();
        for glob in excluded.into_iter().take_while(|it| self.spend(64 * it.text.len())) {
            add_filter(
                &mut walk,
                &format!(
                    "!{}",
                    glob.text.replacen("./", "/", usize::from(glob.text.starts_with("./")))
                ),
            );
        }
        for folder in folders {
            if !self.walk_listed(folder, state, |_| ()) {
                self.walk(folder, state, &walk);
            }
        }
    }
}
