//! Normalises a command's options and operands, so that `-rf` matches `--recursive --force`.

use praisonai_plugin_api::Command;

use crate::shell::GIT_OPTIONS;

/// Programs, with a subcommand or without, and options of theirs that mean the same.
const SYNONYMS: [(&str, &[&str]); 13] = [
    ("rm", &["-r", "-R", "--recursive"]),
    ("rm", &["-f", "--force"]),
    ("cp", &["-r", "-R", "--recursive"]),
    ("chmod", &["-R", "--recursive"]),
    ("chown", &["-R", "--recursive"]),
    ("git push", &["-f", "--force"]),
    ("git push", &["-d", "--delete"]),
    ("git clean", &["-f", "--force"]),
    ("git checkout", &["-f", "--force"]),
    ("git switch", &["-f", "--force", "--discard-changes"]),
    ("git branch", &["-f", "--force"]),
    ("git branch", &["-d", "--delete"]),
    ("git commit", &["-n", "--no-verify"]),
];
/// Programs whose long options have one dash.
const ONE_DASH: [&str; 9] =
    ["find", "go", "java", "terraform", "tofu", "openssl", "ffmpeg", "gcc", "clang"];
/// How many operands are tried as the subcommand.
const MAX_STARTS: usize = 8;

/// The options that one word stands for: `-r` and `-f` for `-rf`.
pub fn split_option(program: &str, word: &str) -> Vec<String> {
    let letters = &word[1..];
    let is_group =
        (2..=6).contains(&letters.len()) && letters.bytes().all(|it| it.is_ascii_alphabetic());
    if is_group && !ONE_DASH.contains(&program) {
        letters.chars().map(|letter| format!("-{letter}")).collect()
    } else if word.starts_with("--") {
        vec![word.to_lowercase()]
    } else {
        vec![word.to_owned()]
    }
}

pub fn is_option(word: &str) -> bool {
    word.starts_with('-') && !matches!(word, "-" | "--")
}

pub struct Operand {
    /// In lower case.
    pub text: String,
    /// Whether it may be the value of the option before it.
    may_be_value: bool,
    pub is_unknown: bool,
}

pub struct Spelling {
    /// The program's name and its arguments, with spaces between them.
    pub line: String,
    pub lowercase_line: String,
    /// Each option under each of its names, with and without its value.
    pub options: Vec<String>,
    pub operands: Vec<Operand>,
    /// The operands with spaces between them, with and without those that may be options' values.
    pub readings: Vec<String>,
}

impl Spelling {
    /// `name` is the program's, in lower case.
    pub fn new(name: &str, command: &Command) -> Self {
        let args = command.args().iter().map(|arg| &**arg).collect::<Vec<_>>();
        let line = [&[name][..], &args].concat().join(" ");
        let mut spelling = Self {
            lowercase_line: line.to_lowercase(),
            line,
            options: Vec::new(),
            operands: Vec::new(),
            readings: Vec::new(),
        };
        let (mut option, mut has_options) = (None::<&str>, true);
        for (index, arg) in args.iter().copied().enumerate() {
            let is_unknown = command.unknown_args().binary_search(&index).is_ok();
            let operand = |text: &str, may_be_value| Operand {
                text: text.to_lowercase(),
                may_be_value,
                is_unknown,
            };
            let before = option.take();
            if has_options && arg == "--" {
                has_options = false;
            } else if has_options && is_option(arg) {
                let (name_only, value) =
                    arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
                spelling.options.extend(split_option(name, name_only));
                spelling.options.push(arg.to_owned());
                spelling.operands.extend(value.map(|value| operand(value, true)));
                option = value.is_none().then_some(arg);
            } else {
                spelling
                    .options
                    .extend(before.map(|option| format!("{option}={arg}").to_lowercase()));
                let is_git_subcommand = name == "git"
                    && spelling.subcommand().is_none()
                    && !GIT_OPTIONS.split(' ').any(|it| Some(it) == before);
                let may_be_value =
                    before.is_some() && !is_git_subcommand || index == 0 && arg.starts_with('+');
                spelling.operands.push(operand(arg, may_be_value));
            }
        }
        spelling.add_synonyms(name);
        spelling.add_readings();
        spelling
    }

    fn subcommand(&self) -> Option<&Operand> {
        self.operands.iter().take(64).find(|it| !it.may_be_value)
    }

    /// Whether a word that is not known may be the subcommand.
    pub fn hides_subcommand(&self) -> bool {
        self.subcommand().is_some_and(|it| it.is_unknown)
    }

    fn add_synonyms(&mut self, name: &str) {
        let subcommand = format!("{name} {}", self.subcommand().map_or("", |it| &it.text));
        let starts_operand = |c| self.operands.iter().any(|it| it.text.starts_with(c));
        let implied = match &*subcommand {
            "git push" if starts_operand('+') => &["--force"][..],
            "git push" if starts_operand(':') => &["--delete"],
            "git branch" if self.options.iter().any(|it| it == "-D") => &["-d", "-f"],
            _ => &[],
        };
        self.options.extend(implied.iter().map(|it| it.to_string()));
        for (_, names) in SYNONYMS.iter().filter(|(of, _)| *of == name || *of == subcommand) {
            if self.options.iter().any(|given| names.iter().any(|name| abbreviates(given, name))) {
                self.options.extend(names.iter().map(|it| it.to_string()));
            }
        }
        if subcommand == "git branch"
            && ["-d", "-f"].iter().all(|it| self.options.iter().any(|given| given == it))
        {
            self.options.push("-D".to_owned());
        }
    }

    fn add_readings(&mut self) {
        let leading = self.operands.iter().take_while(|it| it.may_be_value).count();
        for start in (0..leading).take(MAX_STARTS).chain([leading]) {
            for keeps_values in [true, false] {
                let rest = self.operands[start..].iter().enumerate();
                let kept =
                    rest.filter(|(index, it)| *index == 0 || keeps_values || !it.may_be_value);
                self.readings.push(kept.map(|(_, it)| &*it.text).collect::<Vec<_>>().join(" "));
            }
        }
        self.readings.dedup();
    }
}

/// Whether `given` is `option`, or a long option cut short, as most programs allow.
pub fn abbreviates(given: &str, option: &str) -> bool {
    let is_cut =
        |rest: &str| given.len() > 3 && given.starts_with("--") && !rest.contains(['-', '=']);
    option.strip_prefix(given).is_some_and(|rest| rest.is_empty() || is_cut(rest))
}
