//! Works out what a few programs print, since a script may use that as words or as code.

use super::setups::prints_settings;
use super::usage::Run;
use crate::shell::options::Options;
use crate::shell::parse::unescape;
use crate::shell::reader::{Input, Reader};
use crate::shell::state::Arg;
use crate::shell::syntax::OUTPUT;

impl Reader<'_> {
    pub(super) fn output(&mut self, run: &Run) -> Option<Arg> {
        let line = |arg: Arg| arg.with_text(format!("{}\n", arg.text));
        let input = match run.input {
            Input::Text(text) | Input::Piped(text) => Some(text),
            Input::Unknown | Input::File(_) => None,
        };
        match (run.name, run.args) {
            _ if prints_settings(run) => Some(Arg::known("true")),
            _ if !run.is_installed() => None,
            ("echo", [option, words @ ..]) if option.text == "-n" => Some(Arg::joined(words)),
            ("echo", [option, words @ ..]) if option.text == "-e" => {
                let text = Arg::joined(words);
                Some(line(text.with_text(unescape(&text.text))))
            }
            ("echo", [option, ..]) if option.text.starts_with('-') => None,
            ("echo", words) => Some(line(Arg::joined(words))),
            ("printf", [format]) if !format.text.contains('%') => {
                Some(format.with_text(unescape(&format.text)))
            }
            ("printf", [format, word]) if format.text == "%s" => Some(word.clone()),
            ("printf", [format, words @ ..]) if matches!(&*format.text, "%s\\n" | "%s\n") => {
                let mut lines = Arg::default();
                words.iter().for_each(|word| lines.push(&line(word.clone())));
                Some(lines)
            }
            ("pwd", []) => Some(Arg::clone(&run.state.folder)),
            ("which", [name]) if !name.is_unknown => {
                Some(Arg::unknown(format!("{OUTPUT}/{}", name.text)))
            }
            ("ls" | "realpath" | "readlink", args) => listed(run.name, &Options::new(args, "")),
            // They print some of the lines that they get, or all of them in another order.
            ("sort" | "uniq" | "head" | "tail" | "tac", args)
                if Options::new(args, "-n -k -t").operands.is_empty() =>
            {
                let text = input.filter(|it| it.is_unknown && self.spend(it.text.len()));
                text.map(|text| Arg::clone(text))
            }
            ("cat", []) => {
                input.filter(|text| self.spend(text.text.len())).map(|text| Arg::clone(text))
            }
            ("tee", args) => {
                let text = input?;
                for file in Options::new(args, "").operands {
                    self.spend(text.text.len() + run.state.folder.text.len()).then_some(())?;
                    self.note_written(self.locate(&file, run.state).text, Some(Arg::clone(text)));
                }
                Some(Arg::clone(text))
            }
            _ => None,
        }
    }
}

/// Words that stand for the names that `ls` or the like prints. They are not known for sure.
fn listed(program: &str, options: &Options) -> Option<Arg> {
    let mut names = options.operands.clone();
    if program == "ls" && options.has("-l -R") || names.iter().any(|it| it.text.ends_with('/')) {
        return None;
    } else if names.iter().all(|it| it.text == ".") && program == "ls" {
        let all = if options.has("-a -A --all --almost-all") { "* .[!.]*" } else { "*" };
        names = vec![Arg { is_glob: true, ..Arg::known(all) }];
    } else if names.iter().any(|it| it.is_unknown || it.file_name().trim_matches('.').is_empty()) {
        return None;
    }
    // As a default, a name counts as a file but not as a program or a folder to enter.
    let names = names.iter().flat_map(|it| it.text.split_whitespace());
    Some(Arg::unknown(Vec::from_iter(names.map(|name| format!("${{_:-{name}}}"))).join(" ")))
        .filter(|names| !names.text.is_empty())
}
