//! Splits a script into the tokens that the grammar takes.
//!
//! The grammar recurses at each reserved word that opens a compound command. It gets only those that
//! are counted here, so [`MAX_DEPTH`](super::MAX_DEPTH) bounds its stack.

use super::cursor::Cursor;
use super::grammar::Tokens;
use super::heredocs::Heredoc;
use crate::shell::syntax::{Node, Part, Word};

/// Longer ones first.
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", "&>", ">>", ">|", ">&", "<&", "<>", "<", ">"];
const OPERATORS: [&str; 12] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")", "\n"];
/// The grammar reads the last item of a `case` twice, so its time doubles with each level.
const MAX_NESTED_CASES: usize = 4;

/// What the next word is, which decides whether it can be a reserved one.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Command,
    Argument,
    FunctionName,
    LoopName,
    AfterLoopName,
    CaseValue,
    AfterCaseValue,
    Pattern,
}

struct Tokenizer<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    tokens: Tokens,
    place: Place,
    /// The words that close the compound commands that are open.
    closers: Vec<&'static str>,
    /// The here-documents of this line, each with the index of its word.
    heredocs: Vec<(usize, Heredoc)>,
    in_brackets: bool,
}

impl Cursor<'_> {
    /// A script that runs to the end of the text, or `in_brackets` to the next `)` of its own level.
    pub fn script(&mut self, in_brackets: bool) -> Option<Node> {
        let (tokens, closers, heredocs) = Default::default();
        Tokenizer { cursor: self, tokens, place: Place::Command, closers, heredocs, in_brackets }
            .split()?
            .parse()
    }
}

impl Tokenizer<'_, '_> {
    fn split(mut self) -> Option<Tokens> {
        loop {
            self.cursor.count_token()?;
            self.cursor.skip_blanks();
            if self.cursor.rest.is_empty() {
                return (!self.in_brackets && self.closers.is_empty()).then_some(self.tokens);
            } else if self.in_brackets && self.closers.is_empty() && self.cursor.eat(")") {
                return self.heredocs.is_empty().then_some(self.tokens);
            } else if self.cursor.at_word() {
                self.word()?;
            } else if let Some(operator) = REDIRECTIONS.into_iter().find(|it| self.cursor.eat(it)) {
                self.redirection(operator)?;
            } else if !self.arithmetic()? {
                let operator = OPERATORS.into_iter().find(|it| self.cursor.eat(it))?;
                self.operator(operator)?;
            }
        }
    }

    fn word(&mut self) -> Option<()> {
        let word = self.cursor.word()?;
        let bare = word.bare().unwrap_or_default();
        if self.cursor.rest.starts_with(['<', '>']) {
            if let Ok(descriptor) = bare.parse::<u8>() {
                self.tokens.literal(&descriptor.to_string());
                return Some(());
            } else if bare.starts_with('{') && bare.ends_with('}') && !bare.contains([',', '.']) {
                // `{name}>file` opens a new descriptor.
                self.tokens.literal("10");
                return Some(());
            }
        }
        self.place = match (self.place, bare) {
            (Place::Command, "if") => self.open("if", "fi", Place::Command)?,
            (Place::Command, "{") => self.open("{", "}", Place::Command)?,
            (Place::Command, "while" | "until") => self.open("while", "done", Place::Command)?,
            (Place::Command, "for" | "select") => self.open_for()?,
            (Place::Command, "case") => self.open_case()?,
            (Place::Command, "fi" | "}" | "done") => self.close(bare)?,
            (Place::Command | Place::Pattern, "esac") => self.close_case()?,
            (Place::Command, "then" | "elif" | "else" | "do" | "!")
            | (Place::AfterLoopName, "do") => self.reserved(bare, Place::Command),
            (Place::Command, "function") => self.reserved(bare, Place::FunctionName),
            (Place::AfterLoopName, "in") => self.reserved(bare, Place::Argument),
            (Place::AfterCaseValue, "in") => self.reserved(bare, Place::Pattern),
            (Place::Command, "[[") => {
                let inside = self.cursor.test()?;
                self.computed(String::new(), inside)
            }
            // With options, `time` is read as the program of that name.
            (Place::Command, "time" | "coproc") if !self.is_before_option() => Place::Command,
            (place, _) => {
                self.tokens.word(word);
                match place {
                    Place::FunctionName => Place::Command,
                    Place::LoopName => Place::AfterLoopName,
                    Place::CaseValue => Place::AfterCaseValue,
                    Place::Pattern => Place::Pattern,
                    _ => Place::Argument,
                }
            }
        };
        Some(())
    }

    fn is_before_option(&mut self) -> bool {
        self.cursor.skip_blanks();
        !self.cursor.eat("-p ") && self.cursor.rest.starts_with('-')
    }

    fn reserved(&mut self, word: &str, next: Place) -> Place {
        self.tokens.literal(word);
        next
    }

    fn open(&mut self, opener: &str, closer: &'static str, next: Place) -> Option<Place> {
        self.cursor.descend()?;
        self.closers.push(closer);
        Some(self.reserved(opener, next))
    }

    fn close(&mut self, closer: &str) -> Option<Place> {
        self.closers.pop_if(|expected| *expected == closer)?;
        self.cursor.depth -= 1;
        Some(self.reserved(closer, Place::Command))
    }

    /// `for ((..))` runs as `while ((..))` does.
    fn open_for(&mut self) -> Option<Place> {
        self.cursor.skip_blanks();
        if self.cursor.rest.starts_with("((") {
            self.open("while", "done", Place::Command)
        } else {
            self.open("for", "done", Place::LoopName)
        }
    }

    /// A `case` goes in braces, so that the grammar can't take the `esac` of `esac)` for a pattern.
    fn open_case(&mut self) -> Option<Place> {
        if self.closers.iter().filter(|closer| **closer == "esac").count() == MAX_NESTED_CASES {
            return None;
        }
        self.open("{", "}", Place::Command)?;
        self.open("case", "esac", Place::CaseValue)
    }

    fn close_case(&mut self) -> Option<Place> {
        self.close("esac")?;
        self.tokens.literal("\n");
        self.close("}")
    }

    /// Whether a `((..))` command followed.
    fn arithmetic(&mut self) -> Option<bool> {
        let start = self.cursor.offset();
        if self.place == Place::Command
            && let Some(inside) = self.cursor.arithmetic()?
        {
            self.computed(self.cursor.since(start).to_owned(), inside);
        }
        Some(self.cursor.offset() > start)
    }

    /// A test or arithmetic is a compound command that has only a word to expand.
    fn computed(&mut self, written: String, inside: Word) -> Place {
        self.tokens.literal("[[");
        self.tokens.word(Word(vec![Part::Computed(written, inside)]));
        self.reserved("]]", Place::Command)
    }

    fn redirection(&mut self, operator: &str) -> Option<()> {
        self.place = Place::Argument;
        if let "<<" | "<<-" = operator {
            self.tokens.literal("<<<");
            let heredoc = self.cursor.heredoc(operator == "<<-")?;
            self.heredocs.push((self.tokens.word(Word::default()), heredoc));
        } else {
            self.tokens.literal(operator);
        }
        Some(())
    }

    fn operator(&mut self, operator: &str) -> Option<()> {
        self.place = match (self.place, operator) {
            (place, "\n") => {
                for (index, heredoc) in self.heredocs.drain(..) {
                    self.tokens.words[index] = self.cursor.body(&heredoc, self.in_brackets)?;
                }
                self.reserved(
                    operator,
                    if place == Place::Argument { Place::Command } else { place },
                )
            }
            (Place::Pattern, "(") => Place::Pattern,
            (Place::Pattern, "|") | (_, ";;" | ";&" | ";;&") => {
                self.reserved(operator, Place::Pattern)
            }
            (Place::Pattern, ")") => self.reserved(operator, Place::Command),
            (_, "(") if self.cursor.rest.trim_start_matches(' ').starts_with(')') => {
                self.cursor.take_until(&[')']);
                self.cursor.take(1);
                self.tokens.literal("(");
                self.reserved(")", Place::Command)
            }
            (Place::Command, "(") => {
                self.open("(", ")", Place::Command)?;
                // Or the grammar would take `( (` for the start of arithmetic.
                self.reserved("\n", Place::Command)
            }
            (Place::Pattern, _) | (_, "(") => return None,
            (_, ")") => self.close(operator)?,
            _ => self.reserved(if operator == "|&" { "|" } else { operator }, Place::Command),
        };
        Some(())
    }
}
