//! Reads the programs that pack and unpack archives.

use super::usage::Run;
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access::{Read, Write};
use crate::shell::reader::Reader;
use crate::shell::state::Arg;

impl Reader<'_> {
    pub(super) fn tar(&mut self, run: &Run) {
        let mut args = run.args.to_vec();
        // The first group of options needs no dash, and its letters may come in any order.
        if let Some(first) = args.first_mut().filter(|it| !it.text.starts_with('-')) {
            let file = if first.text.contains('f') { "f" } else { "" };
            first.text = format!("-{}{file}", first.text.replace('f', ""));
        }
        let options = Options::new(&args, "-f -C -T -X --file --directory --exclude --files-from");
        let (mut inside, extracts) = (run.state.clone(), options.has("-x --extract --get"));
        options.values("-C --directory").for_each(|folder| self.enter(folder, &mut inside));
        self.access_all(Read, options.values("-T --files-from"), run.state);
        if options.has("-c -r -u --create --append --update") {
            self.access_all(Write, options.values("-f --file"), run.state);
            self.copy_all(&options.operands, options.values("--exclude"), &inside);
            return self.access_all(Read, &options.operands, &inside);
        }
        self.access_all(Read, options.values("-f --file"), run.state);
        if extracts && options.operands.is_empty() {
            self.replace_contents(&Arg::known("."), &inside);
        } else if extracts {
            options.operands.iter().for_each(|member| self.replace_contents(member, &inside));
        }
    }

    pub(super) fn zip(&mut self, run: &Run) {
        let mut parts = run.args.splitn(2, |arg| arg.text == "-x");
        let options = Options::new(parts.next().unwrap_or_default(), "-P");
        let Some((archive, files)) = options.operands.split_first() else { return };
        self.access(Write, archive, run.state);
        self.access_all(Read, files, run.state);
        if options.has("-r --recurse-paths") {
            self.copy_all(files, parts.flatten(), run.state);
        }
    }

    pub(super) fn unzip(&mut self, run: &Run) {
        let options = Options::new(run.args, "-d -P");
        let Some((archive, members)) = options.operands.split_first() else { return };
        self.access(Read, archive, run.state);
        if options.has("-c -l -p -t -v -Z") {
            return;
        }
        let mut inside = run.state.clone();
        options.values("-d").for_each(|folder| self.enter(folder, &mut inside));
        // With these, the names are left out or lose their folders.
        let is_listed = !members.is_empty() && !options.has("-x -j");
        let all = [Arg::known(".")];
        (if is_listed { members } else { &all })
            .iter()
            .for_each(|it| self.replace_contents(it, &inside));
    }

    pub(super) fn seven_zip(&mut self, run: &Run) {
        let options = Options::new(run.args, "-o -p -x");
        self.likely_files(&options.operands, run.state);
        if options.operands.first().is_some_and(|verb| is_in(&verb.text, "e x")) {
            self.replace_contents(
                options.values("-o").last().unwrap_or(&Arg::known(".")),
                run.state,
            );
        }
    }
}
