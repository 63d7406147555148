//! Reads here-documents, whose bodies start on the line after their command.

use super::cursor::{Cursor, Quoting};
use crate::shell::syntax::{Part, Word};

/// A here-document whose body has yet to be read.
pub struct Heredoc {
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
}

impl Cursor<'_> {
    /// What follows `<<` or `<<-`.
    pub fn heredoc(&mut self, strips_tabs: bool) -> Option<Heredoc> {
        self.skip_blanks();
        self.at_word().then_some(())?;
        let mut heredoc = Heredoc { delimiter: String::new(), is_quoted: false, strips_tabs };
        for part in self.word()?.0 {
            heredoc.is_quoted |= matches!(part, Part::Quoted(_));
            let (Part::Bare(text) | Part::Quoted(text)) = part else { return None };
            heredoc.delimiter += &text;
        }
        Some(heredoc)
    }

    pub fn body(&mut self, heredoc: &Heredoc, in_brackets: bool) -> Option<Word> {
        self.mark(if heredoc.is_quoted { Quoting::Verbatim } else { Quoting::Document });
        let (start, mut body) = (self.offset(), String::new());
        while !self.rest.is_empty() {
            if heredoc.strips_tabs {
                while self.eat("\t") {}
            }
            let line_start = body.len();
            self.line(&mut body, !heredoc.is_quoted);
            match body[line_start..].strip_prefix(&heredoc.delimiter) {
                Some("") => {
                    body.truncate(line_start);
                    break;
                }
                // Shells differ on whether this line ends the body.
                Some(rest) if in_brackets && rest.trim_start().starts_with(')') => return None,
                _ => body.push('\n'),
            }
        }
        let word = if heredoc.is_quoted {
            Word(vec![Part::Quoted(body)])
        } else {
            self.excerpt(&body, start, |it| it.document())?
        };
        self.mark(Quoting::Bare);
        Some(word)
    }

    /// Appends a line without its line break. If it `continues`, a last backslash joins the next to it.
    fn line(&mut self, body: &mut String, continues: bool) {
        loop {
            let line = self.take_until(&['\n']);
            body.push_str(line);
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if !self.eat("\n") || !continues || backslashes.is_multiple_of(2) {
                return;
            }
            body.pop();
        }
    }
}
