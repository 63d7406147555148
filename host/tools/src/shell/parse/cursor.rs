//! The place in a script that the tokenizer has reached.

/// How deep commands, substitutions and scripts inside scripts may nest, all counted together.
pub const MAX_DEPTH: usize = 32;
/// The most words, parts of words and operators in a script.
const MAX_TOKENS: usize = 200_000;

/// How the text at some place in a script is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Not at all.
    Bare,
    /// In single quotes.
    Single,
    /// In double quotes.
    Double,
    /// It is a comment.
    Comment,
    /// In a here-document.
    Document,
    /// In a here-document whose delimiter is quoted, so that nothing in it expands.
    Verbatim,
}

/// What the tokenizer records besides the tokens.
#[derive(Default)]
pub struct Notes {
    /// The offsets at which the quoting changes, in order.
    pub quoting: Vec<(usize, Quoting)>,
    /// Whether there is arithmetic, in which a shell evaluates a variable's value as code.
    pub has_arithmetic: bool,
    tokens: usize,
}

/// Its methods give `None` for a script that does not parse or is past a limit.
pub struct Cursor<'a> {
    text: &'a str,
    pub rest: &'a str,
    pub depth: usize,
    pub notes: Notes,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self { text, rest: text, depth, notes: Notes::default() }
    }

    pub fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn since(&self, offset: usize) -> &'a str {
        &self.text[offset..self.offset()]
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    pub fn take_char(&mut self) -> Option<&'a str> {
        Some(self.take(self.rest.chars().next()?.len_utf8()))
    }

    /// Takes the text before the first of `ends`, or all that is left.
    pub fn take_until(&mut self, ends: &[char]) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.mark(Quoting::Comment);
            self.take_until(&['\n']);
            self.mark(Quoting::Bare);
        }
    }

    pub fn mark(&mut self, quoting: Quoting) {
        self.notes.quoting.push((self.offset(), quoting));
    }

    pub fn count_token(&mut self) -> Option<()> {
        self.notes.tokens += 1;
        (self.notes.tokens <= MAX_TOKENS).then_some(())
    }

    pub fn descend(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())
    }

    /// Reads one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.descend()?;
        let found = read(self)?;
        self.depth -= 1;
        Some(found)
    }

    /// Reads `text`, which was cut from the script at `offset`, one level deeper.
    pub fn excerpt<T>(
        &mut self,
        text: &str,
        offset: usize,
        read: impl FnOnce(&mut Cursor) -> Option<T>,
    ) -> Option<T> {
        let mut inner = Cursor::new(text, self.depth);
        inner.notes.tokens = self.notes.tokens;
        let found = inner.nested(read)?;
        self.notes.tokens = inner.notes.tokens;
        self.notes.has_arithmetic |= inner.notes.has_arithmetic;
        self.notes.quoting.extend(inner.notes.quoting.iter().map(|(at, it)| (offset + at, *it)));
        Some(found)
    }
}
