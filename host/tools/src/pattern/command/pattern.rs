//! A pattern for a command, and its words.

use std::sync::OnceLock;

use super::spelling::{is_option, split_option};
use crate::pattern::bigrams::Bigrams;
use crate::pattern::text::TextPattern;

/// These start a command, but are no program.
const KEYWORDS: [&str; 8] = ["time", "for", "while", "until", "if", "case", "function", "coproc"];

/// A command line in which `*` stands for any text, such as `git push*`.
#[derive(Clone, Debug)]
pub struct CommandPattern {
    pub(super) text: TextPattern,
    /// The program in lower case. `None` if only the script's text can be matched, because the
    /// pattern starts with `*` or a keyword, or has an operator.
    pub(super) program: Option<String>,
    /// Where its name starts in `program`, after any folder.
    pub(super) name_start: usize,
    /// Whether `**` in it takes any text.
    pub(super) has_double_star: bool,
    /// The bigrams that a program's name must have to match.
    pub(super) name_bigrams: Bigrams,
    /// Most patterns never get past `program`, so their words are read on first use.
    words: OnceLock<Box<Words>>,
}

#[derive(Clone, Debug)]
pub(super) struct Words {
    pub(super) env: Vec<String>,
    /// The program and its arguments, without quotes.
    pub(super) all: Vec<String>,
    /// The same as one text, without the program's folder.
    pub(super) line: String,
    pub(super) options: Vec<String>,
    /// In lower case, with spaces between them.
    pub(super) operands: String,
    /// A word of the operands that each matching command has, to rule out most commands quickly.
    pub(super) literal: String,
    pub(super) literal_bigrams: Bigrams,
}

impl CommandPattern {
    /// Reads `written`.
    pub fn new(written: &str) -> Self {
        let written = written.trim();
        let text = TextPattern::new(written);
        let has_operator = written
            .bytes()
            .any(|it| matches!(it, b'|' | b'&' | b';' | b'<' | b'>' | b'`' | b'(' | b'\n'));
        let first = text
            .as_str()
            .split_whitespace()
            .find(|word| !word.contains('='))
            .filter(|_| !has_operator);
        let is_keyword = |word: &str| KEYWORDS.contains(&word.trim_end_matches('*'));
        let is_text = written.starts_with('*') || written.matches('"').count() % 2 == 1;
        let program = first.filter(|word| !is_text && !is_keyword(word)).map(|word| {
            // In `git*push`, the star runs on into the arguments.
            word.split_inclusive('*')
                .next()
                .unwrap_or(word)
                .trim_matches(['"', '\''])
                .to_lowercase()
        });
        let name_start = program.as_ref().and_then(|it| it.rfind('/')).map_or(0, |at| at + 1);
        // A program with a folder may be a script, which a shell of any name runs.
        let name = program.as_deref().filter(|_| name_start == 0);
        let name_bigrams = name.map(Bigrams::needed_by).unwrap_or_default();
        let has_double_star = written.contains("**");
        Self { text, program, name_start, has_double_star, name_bigrams, words: OnceLock::new() }
    }

    /// Lets further arguments follow those that it names.
    #[must_use]
    pub fn with_any_more_arguments(self) -> Self {
        let written = self.text.as_str();
        let is_open = self.program.is_none() || written.ends_with('*');
        if is_open {
            self
        } else {
            Self { text: TextPattern::new(&[written, " *"].concat()), ..self }
        }
    }

    pub(super) fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::new(self.text.as_str()).into())
    }
}

impl Words {
    fn new(written: &str) -> Self {
        let plain = || written.split_whitespace().map(str::to_owned).collect();
        let mut all: Vec<String> = shlex::split(written).unwrap_or_else(plain);
        let env = all.drain(..all.iter().take_while(|word| word.contains('=')).count()).collect();
        let program =
            all.first().map_or("", |it| it.rsplit('/').next().unwrap_or(it)).to_lowercase();
        // In `push*--force*`, an option starts after the star.
        let spaced = all.join(" ").replace("*--", "* --").replacen("*-f", "* -f", 1);
        let mut words = spaced.split(' ');
        let rest_of_program = words.next().and_then(|word| word.find('*').map(|at| &word[at..]));
        let (mut options, mut operands) = (Vec::new(), Vec::from_iter(rest_of_program));
        for word in words.filter(|word| *word != "--") {
            match word.strip_suffix('*') {
                _ if !is_option(word) => operands.push(word),
                Some(group) if group.len() > 1 && !group.starts_with("--") => {
                    options.extend(split_option(&program, group))
                }
                _ => options.extend(split_option(&program, word)),
            }
        }
        // After its last option, a command may have any operands.
        if spaced.rsplit(' ').next().is_some_and(is_option) {
            operands.push("*");
        }
        operands.dedup_by(|later, earlier| *later == "*" && earlier.ends_with('*'));
        let operands = operands.join(" ").to_lowercase();
        let plain =
            operands.split([' ', '*', '/']).filter(|it| !it.contains(['~', '$']) && *it != ".");
        let literal = plain.max_by_key(|it| it.len()).unwrap_or_default().to_owned();
        let line = all.iter().skip(1).fold(program, |line, word| line + " " + word);
        let literal_bigrams = Bigrams::needed_by(&literal);
        Self { env, all, line, options, operands, literal, literal_bigrams }
    }
}
