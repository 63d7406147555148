//! Reads one word: its quotes, variables and substitutions.

use std::rc::Rc;

use super::cursor::{Cursor, Quoting};
use crate::shell::syntax::{Items, OUTPUT, Part, Variable, Word, name_length};

/// The characters that end a word.
pub const SEPARATORS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
/// How far the end of `((` is looked for, to tell arithmetic from two subshells.
const MAX_ARITHMETIC_BYTES: usize = 1024;

impl<'a> Cursor<'a> {
    pub fn at_word(&self) -> bool {
        let is_process = self.rest.starts_with("<(") || self.rest.starts_with(">(");
        is_process || !self.rest.is_empty() && !self.rest.starts_with(SEPARATORS)
    }

    pub fn word(&mut self) -> Option<Word> {
        let mut word = Word::default();
        loop {
            let ends_with = |ends: &[char]| matches!(word.0.last(), Some(Part::Bare(text)) if text.ends_with(ends));
            if self.eat("<(") || self.eat(">(") {
                word.0.push(Part::Process(Rc::new(self.nested(|it| it.script(true))?)));
            } else if ends_with(&['=']) && self.eat("(") {
                word.0.push(Part::Array(self.nested(Self::array)?));
            } else if ends_with(&['@', '!', '?', '+', '*'])
                && word.bare() != Some("!")
                && self.eat("(")
            {
                // An extended glob, such as `!(a)`.
                let start = self.offset();
                let inside = self.nested(|it| it.parts_until(')', Quoting::Bare))?;
                word.0.push(Part::Computed(format!("({}", self.since(start)), inside));
            } else if self.at_word() {
                self.part(&mut word, Quoting::Bare, &SEPARATORS)?;
            } else {
                return Some(word);
            }
        }
    }

    fn array(&mut self) -> Option<Vec<Word>> {
        let mut items = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Some(items);
            } else if !self.eat("\n") {
                self.at_word().then_some(())?;
                items.push(self.word()?);
            }
        }
    }

    /// All that is left, read as the body of a here-document is.
    pub fn document(&mut self) -> Option<Word> {
        let mut word = Word::default();
        while !self.rest.is_empty() {
            self.part(&mut word, Quoting::Document, &[])?;
        }
        Some(word)
    }

    fn parts_until(&mut self, end: char, quoting: Quoting) -> Option<Word> {
        let mut word = Word::default();
        while !self.rest.starts_with(end) {
            self.part(&mut word, quoting, &[end])?;
        }
        self.take(1);
        Some(word)
    }

    /// Adds the next part to `word`. Plain text stops before any of `ends`.
    fn part(&mut self, word: &mut Word, quoting: Quoting, ends: &[char]) -> Option<()> {
        self.count_token()?;
        let (start, is_quoted) = (self.offset(), quoting != Quoting::Bare);
        match self.take_char()? {
            "\\" => match self.take_char().unwrap_or("\\") {
                "\n" => {}
                escaped @ ("$" | "`" | "\\") => word.push_text(escaped, true),
                "\"" if quoting == Quoting::Double => word.push_text("\"", true),
                _ if is_quoted => word.push_text(self.since(start), true),
                escaped => word.push_text(escaped, true),
            },
            "'" if !is_quoted => {
                self.mark(Quoting::Single);
                word.push_text(self.take_until(&['\'']), true);
                self.take_char()?;
                self.mark(quoting);
            }
            "\"" if quoting != Quoting::Document => {
                self.mark(Quoting::Double);
                let inside = self.nested(|it| it.parts_until('"', Quoting::Double))?;
                self.mark(quoting);
                if inside.0.is_empty() {
                    word.push_text("", true);
                }
                word.0.extend(inside.0);
            }
            "`" => word.0.push(self.backquotes(quoting)?),
            "$" => self.dollar(word, quoting, start)?,
            _ => {
                let is_special = |c| match c {
                    '\\' | '$' | '`' => true,
                    '\'' => !is_quoted,
                    '"' => quoting != Quoting::Document,
                    _ => ends.contains(&c),
                };
                self.take(self.rest.find(is_special).unwrap_or(self.rest.len()));
                word.push_text(self.since(start), is_quoted);
            }
        }
        Some(())
    }

    /// What follows the `$` at `start`.
    fn dollar(&mut self, word: &mut Word, quoting: Quoting, start: usize) -> Option<()> {
        let is_quoted = quoting != Quoting::Bare;
        while self.eat("\\\n") {}
        let part = if self.eat(&OUTPUT[1..]) {
            Part::Computed(OUTPUT.to_owned(), Word::default())
        } else if let Some(inside) = self.arithmetic()? {
            Part::Computed(self.since(start).to_owned(), inside)
        } else if self.eat("(") {
            self.mark(Quoting::Bare);
            let script = self.nested(|it| it.script(true))?;
            self.mark(quoting);
            Part::Output(Rc::new(script), is_quoted)
        } else if self.eat("[") {
            self.notes.has_arithmetic = true;
            let inside = self.nested(|it| it.parts_until(']', quoting))?;
            Part::Computed(self.since(start).to_owned(), inside)
        } else if self.eat("{") {
            self.nested(|it| it.braced(quoting, start))?
        } else if !is_quoted && self.eat("'") {
            Part::Quoted(unescape(self.escaped_until('\'')?))
        } else if !is_quoted && self.rest.starts_with('"') {
            return Some(());
        } else if let Some((name, items)) = self.parameter(false) {
            let written = self.since(start).to_owned();
            Part::Variable(Variable { name, items, fallback: None, written, is_quoted })
        } else {
            Part::Quoted("$".to_owned())
        };
        word.0.push(part);
        Some(())
    }

    fn parameter(&mut self, is_braced: bool) -> Option<(String, Items)> {
        let digits = self.rest.bytes().take(if is_braced { 4 } else { 1 });
        let (name, items) =
            match (digits.take_while(u8::is_ascii_digit).count(), name_length(self.rest)) {
                (0, 0) if self.eat("@") => ("@", Items::All),
                (0, 0) if self.eat("*") => ("@", Items::Joined),
                (0, 0) if self.rest.starts_with(['#', '?', '$', '!', '-']) => {
                    (self.take(1), Items::One(0))
                }
                (0, 0) => return None,
                (0, length) => match self.take(length) {
                    name if is_braced && self.eat("[@]") => (name, Items::All),
                    name if is_braced && self.eat("[*]") => (name, Items::Joined),
                    name => (name, Items::One(0)),
                },
                (digits, _) => ("@", Items::One(self.take(digits).parse().ok()?)),
            };
        Some((name.to_owned(), items))
    }

    /// What follows `${`.
    fn braced(&mut self, quoting: Quoting, start: usize) -> Option<Part> {
        // In bash 5.3, `${ script; }` is a substitution.
        if self.rest.starts_with([' ', '\t', '\n', '|']) {
            return None;
        }
        // The `$` of `${${a}}` or `${$(a)}` is not the process id.
        let parameter = if self.rest.starts_with('$') { None } else { self.parameter(true) };
        let has_fallback = self.eat(":-");
        let inside = self.parts_until('}', quoting)?;
        let (written, is_quoted) = (self.since(start).to_owned(), quoting != Quoting::Bare);
        Some(match parameter.filter(|_| has_fallback || inside.0.is_empty()) {
            Some((name, items)) => {
                let fallback = has_fallback.then_some(inside);
                Part::Variable(Variable { name, items, fallback, written, is_quoted })
            }
            None => Part::Computed(written, inside),
        })
    }

    /// The inside of `((..))`, if that is what follows.
    pub fn arithmetic(&mut self) -> Option<Option<Word>> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Some(None) };
        let mut open = 1;
        let end = inside.bytes().take(MAX_ARITHMETIC_BYTES).position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        })?;
        if !inside[end..].starts_with("))") {
            return Some(None);
        }
        // With quotes, the brackets that were counted need not be the shell's.
        if inside[..end].contains(['\'', '"', '\\']) && inside[..end].contains(';') {
            return None;
        }
        self.notes.has_arithmetic = true;
        let word = self.excerpt(&inside[..end], self.offset() + 2, |it| it.document())?;
        self.take(end + 4);
        Some(Some(word))
    }

    /// What follows `[[`, up to its `]]`.
    pub fn test(&mut self) -> Option<Word> {
        let mut inside = Word::default();
        loop {
            self.skip_blanks();
            if !self.at_word() {
                self.take_char().filter(|operator| *operator != ";")?;
                continue;
            }
            let word = self.word()?;
            match word.bare() {
                Some("]]") => return Some(inside),
                Some("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-v") => {
                    self.notes.has_arithmetic = true;
                }
                _ => inside.0.extend(word.0),
            }
        }
    }

    fn backquotes(&mut self, quoting: Quoting) -> Option<Part> {
        self.mark(Quoting::Bare);
        let start = self.offset();
        let (mut script, mut rest) = (String::new(), self.escaped_until('`')?.chars().peekable());
        let is_escaped = |c: &char| "$`\\".contains(*c) || *c == '"' && quoting == Quoting::Double;
        while let Some(c) = rest.next() {
            script.push(if c == '\\' { rest.next_if(is_escaped).unwrap_or(c) } else { c });
        }
        let script = self.excerpt(&script, start, |it| it.script(false))?;
        self.mark(quoting);
        Some(Part::Output(Rc::new(script), quoting != Quoting::Bare))
    }

    /// Takes the text up to the first `end` that has no backslash before it, and that `end`.
    fn escaped_until(&mut self, end: char) -> Option<&'a str> {
        let start = self.offset();
        loop {
            self.take_until(&['\\', end]);
            let inside = self.since(start);
            if self.take_char()? != "\\" {
                return Some(inside);
            }
            self.take_char()?;
        }
    }
}

/// Replaces the escapes of `$'..'`, which `printf` has too.
pub fn unescape(written: &str) -> String {
    let (mut text, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let (radix, skipped, most) = match after.bytes().next() {
            Some(b'0'..=b'7') => (8, 0, 3),
            Some(b'x') => (16, 1, 2),
            Some(b'u') => (16, 1, 4),
            Some(b'U') => (16, 1, 8),
            _ => (16, 0, 0),
        };
        let digits = after[skipped..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&after[skipped..skipped + digits], radix).ok();
        let named = after.chars().next().and_then(|c| "abefnrtv\\'\"?".find(c));
        let (c, length) = match (code.and_then(char::from_u32), named) {
            (Some('\0'), _) => return text,
            (Some(c), _) => (c, skipped + digits),
            (_, Some(index)) => (char::from(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[index]), 1),
            _ => ('\\', 0),
        };
        text.push(c);
        rest = &after[length..];
    }
    text + rest
}
