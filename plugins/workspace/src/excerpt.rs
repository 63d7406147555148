//! Output of any length, in bounded memory.

use std::collections::VecDeque;

/// Keeps the start and the end of what it is given.
pub(crate) struct Excerpt {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { half: limit.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    /// The cuts are at the ends of lines or words, since a redactor can't recognise half of a key.
    pub fn text(&self) -> String {
        let (head, tail) = (&self.head, Vec::from(self.tail.clone()));
        if self.omitted == 0 {
            return String::from_utf8_lossy(&[&head[..], &tail].concat()).into_owned();
        }
        let breaks = [|byte: &u8| *byte == b'\n', |byte: &u8| b" \t,\"".contains(byte)];
        let near_end = head.len() - head.len() / 2;
        let end = breaks.iter().find_map(|it| head[near_end..].iter().rposition(it));
        let start = breaks.iter().find_map(|it| tail[..tail.len() / 2].iter().position(it));
        let (end, start) =
            (end.map_or(head.len(), |at| near_end + at), start.map_or(0, |at| at + 1));
        let omitted = self.omitted + (head.len() - end + start) as u64;
        let [head, tail] = [&head[..end], &tail[start..]].map(String::from_utf8_lossy);
        format!("{head}\n[{omitted} bytes omitted]\n{tail}")
    }
}
