//! Splits a program's arguments into options and operands, as `getopt` does.

use super::state::Arg;

/// Whether `name` is one of the words of `list`.
pub fn is_in(name: &str, list: &str) -> bool {
    // Most lists lack the name, which one search shows more quickly than a split.
    list.contains(name) && list.as_bytes().split(|it| *it == b' ').any(|it| it == name.as_bytes())
}

#[derive(Default)]
pub struct Options {
    /// Each option with its dashes, and its value if it has one. `-rf` is `-r` and `-f`.
    options: Vec<(String, Option<Arg>)>,
    pub operands: Vec<Arg>,
}

impl Options {
    /// Options may stand anywhere. `valued` lists those that take a value, as in `-o --output`.
    pub fn new(args: &[Arg], valued: &str) -> Self {
        Self::split(args, valued, false)
    }

    /// The first operand ends the options, as it does for a program that runs another.
    pub fn leading(args: &[Arg], valued: &str) -> Self {
        Self::split(args, valued, true)
    }

    fn split(args: &[Arg], valued: &str, are_leading: bool) -> Self {
        let (mut found, mut rest) = (Self::default(), args.iter());
        while let Some(arg) = rest.next() {
            let text = &*arg.text;
            if text == "--" {
                break;
            } else if text.starts_with("--") || text.len() > 2 && is_in(text, valued) {
                found.options.push(match text.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(arg.with_text(value))),
                    None if is_in(text, valued) => (text.to_owned(), rest.next().cloned()),
                    None => (text.to_owned(), None),
                });
            } else if text.starts_with('-') && text != "-" {
                for (at, letter) in text.char_indices().skip(1).take(32) {
                    let (name, attached) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                    if is_in(&name, valued) {
                        let value = if attached.is_empty() {
                            rest.next().cloned()
                        } else {
                            Some(arg.with_text(attached))
                        };
                        found.options.push((name, value));
                        break;
                    }
                    found.options.push((name, None));
                }
            } else {
                found.operands.push(arg.clone());
                if are_leading {
                    break;
                }
            }
        }
        found.operands.extend(rest.cloned());
        found
    }

    /// Whether one of `names` is given.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| is_in(name, names))
    }

    /// How often one of `names` is given.
    pub fn count(&self, names: &str) -> usize {
        self.options.iter().filter(|(name, _)| is_in(name, names)).count()
    }

    /// The values of the options called one of `names`.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &Arg> {
        self.options.iter().filter(move |(name, _)| is_in(name, names)).flat_map(|(_, value)| value)
    }
}
