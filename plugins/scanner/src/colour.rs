//! Takes a terminal's colour codes out of a text, and puts them back.
//!
//! A code may stand anywhere: `grep` colours just the part of a name or an address that matched.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::view::View;

/// What starts a code: the escape character, or JSON's way to write it.
const OPENERS: [&str; 3] = ["\x1b[", r"\u001b[", r"\u001B["];

#[derive(Default)]
pub(crate) struct Colours {
    /// What may be the start of a code, at the end of the last piece.
    unfinished: String,
    /// Each code that is yet to go back, after how many bytes of plain text.
    codes: VecDeque<(usize, Box<str>)>,
    taken: usize,
    given: usize,
}

impl Colours {
    /// The plain text of the next piece.
    pub fn strip<'a>(&mut self, piece: &'a str, last: bool) -> Cow<'a, str> {
        let mut text = Cow::from(piece);
        if !self.unfinished.is_empty() {
            text = (std::mem::take(&mut self.unfinished) + piece).into();
        }
        let view = View::new(&text, last);
        let (mut plain, mut copied, mut end) = (String::new(), 0, text.len());
        for start in memchr::memchr2_iter(0x1b, b'\\', text.as_bytes()) {
            match code_end(&view, start) {
                _ if view.needs_more_text() => {
                    end = start;
                    break;
                }
                Some(code_end) => {
                    plain.push_str(&text[copied..start]);
                    self.codes.push_back((self.taken + plain.len(), text[start..code_end].into()));
                    copied = code_end;
                }
                None => {}
            }
        }
        self.unfinished.push_str(&text[end..]);
        self.taken += plain.len() + end - copied;
        if (copied, end) == (0, text.len()) { text } else { (plain + &text[copied..end]).into() }
    }

    /// Appends the next stretch of plain text to `out`, with its codes. `write` gets each part that
    /// lies between two codes.
    pub fn put_back(
        &mut self,
        mut plain: &str,
        out: &mut String,
        mut write: impl FnMut(&str, &mut String),
    ) {
        let end = self.given + plain.len();
        while let Some((at, code)) = self.codes.pop_front_if(|(at, _)| *at <= end) {
            let part;
            (part, plain) = plain.split_at(at - self.given);
            if !part.is_empty() {
                write(part, out);
            }
            out.push_str(&code);
            self.given = at;
        }
        if !plain.is_empty() {
            write(plain, out);
        }
        self.given = end;
    }
}

fn code_end(view: &View<'_>, start: usize) -> Option<usize> {
    let numbers = OPENERS.iter().find_map(|opener| view.literal(start, opener))?;
    let end = view.run(numbers, 32, |byte| byte.is_ascii_digit() || byte == b';');
    // An escape character may also stand before the label of a key.
    (matches!(view.byte(end), b'm' | b'K') && view.literal(end, "KEY_").is_none())
        .then_some(end + 1)
}
