//! A filter that finds where a number may start, with no branch for the bytes that it passes over.
//!
//! It is the Shift-And algorithm: each bit of one word says how far one shape has matched.

/// How each number starts, after a byte that is no digit (`^`). `d` is a digit, `c` a card's first,
/// `-` a separator, `n` a digit, separator or bracket, `A` a capital and `?` anything.
const SHAPES: [&[u8; WIDTH]; 7] = [
    b"^ddd-ddnn",
    b"^1-nddnnn",
    b"^(ddnnnnn",
    b"^+dnnnnnn",
    b"^0dnnnnnn",
    b"^cdddnddd",
    b"^AAdd????",
];
const WIDTH: usize = 9;
/// How many bytes are tested for digits at once.
const BLOCK: usize = 32;
/// How many bytes of a number a shape covers.
const COVERED: usize = WIDTH - 1;

const fn fits(class: u8, byte: u8) -> bool {
    match class {
        b'^' => !byte.is_ascii_digit(),
        b'd' => byte.is_ascii_digit(),
        b'c' => matches!(byte, b'2'..=b'6'),
        b'-' => matches!(byte, b'-' | b'.' | b' '),
        b'n' => matches!(byte, b'0'..=b'9' | b'-' | b'.' | b' ' | b'(' | b')'),
        b'A' => byte.is_ascii_uppercase(),
        b'?' => true,
        literal => byte == literal,
    }
}

/// For each byte, the places in the shapes that it fits.
const PLACES: [u64; 256] = {
    let mut places = [0; 256];
    let mut index = 0;
    while index < 256 * SHAPES.len() * WIDTH {
        let (byte, bit) = (index % 256, index / 256);
        places[byte] |= (fits(SHAPES[bit / WIDTH][bit % WIDTH], byte as u8) as u64) << bit;
        index += 1;
    }
    places
};
/// The first place of every shape, and the last.
const FIRST: u64 = ((1 << (SHAPES.len() * WIDTH)) - 1) / ((1 << WIDTH) - 1);
const LAST: u64 = FIRST << COVERED;

/// Where a shape stands in `text` from `from` on, in order.
pub(crate) struct Starts<'a> {
    text: &'a [u8],
    next: usize,
    matched: u64,
}

impl<'a> Starts<'a> {
    pub fn new(text: &'a [u8], from: usize, byte_before: u8) -> Self {
        Self { text, next: from, matched: FIRST & PLACES[usize::from(byte_before)] }
    }

    /// Once there are no more: where the shapes start that the end of the text has cut short.
    pub fn unfinished(&self) -> impl Iterator<Item = usize> {
        let is_open = |seen: &usize| self.matched & (FIRST << seen) != 0;
        (1..COVERED).rev().filter(is_open).map(|seen| self.text.len() - seen)
    }
}

impl Iterator for Starts<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let step = |matched: u64, byte: &u8| (matched << 1 | FIRST) & PLACES[usize::from(*byte)];
        let mut matched = self.matched;
        loop {
            let rest = &self.text[self.next..];
            let block = &rest[..rest.len().min(BLOCK)];
            let found = block.iter().position(|byte| {
                matched = step(matched, byte);
                matched & LAST != 0
            });
            self.next += found.map_or(block.len(), |found| found + 1);
            if found.is_some() || block.is_empty() {
                self.matched = matched;
                return found.map(|_| self.next - COVERED);
            }
            // Each shape has a digit, so none ends in the blocks without one that follow this one.
            let has_digit =
                |it: &[u8; BLOCK]| it.iter().fold(false, |any, it| any | it.is_ascii_digit());
            if block.first_chunk().is_some_and(|it| !has_digit(it)) {
                let (blocks, _) = self.text[self.next..].as_chunks();
                let skipped = blocks.iter().take_while(|it| !has_digit(it)).count() * BLOCK;
                if skipped > 0 {
                    self.next += skipped;
                    matched = self.text[self.next - WIDTH..self.next].iter().fold(0, step);
                }
            }
        }
    }
}
