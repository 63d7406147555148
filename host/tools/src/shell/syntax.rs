//! A script, reduced to what decides which commands run and with which words.

use std::rc::Rc;

/// What a command's output, or anything else that is known only at run time, is written as.
pub const OUTPUT: &str = "$(...)";

pub enum Node {
    /// Assignments, then a program and its arguments.
    Command(Vec<Word>, Vec<Redirect>),
    /// Words that are expanded but not run, as in `[[ ]]`. The status after them is unknown.
    Words(Vec<Word>),
    Redirected(Box<Node>, Vec<Redirect>),
    /// Each item runs if the status before it is the given one, or always.
    List(Vec<(Option<bool>, Node)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// Conditions and their bodies. Only the body of the first that holds runs.
    Branches(Vec<(Node, Node)>),
    /// A variable's name, its values if they are not the positional parameters, and the body.
    For(String, Option<Vec<Word>>, Box<Node>),
    /// A body that runs any number of times.
    Loop(Box<Node>),
    Function(String, Rc<Node>),
}

pub enum Redirect {
    /// A file to read, and whether it becomes the standard input.
    Read(Word, bool),
    /// A file to write, and whether it becomes the standard output.
    Write(Word, bool),
    /// A here-document or here-string, and whether it becomes the standard input.
    Text(Word, bool),
    /// `>&word` or `<&word`: a descriptor, or else a file to write.
    Duplicate(Word),
}

#[derive(Clone, Default)]
pub struct Word(pub Vec<Part>);

#[derive(Clone)]
pub enum Part {
    /// Text in which braces, wildcards and `~` have their meaning.
    Bare(String),
    Quoted(String),
    Variable(Variable),
    /// `$(script)`, and whether it is in double quotes.
    Output(Rc<Node>, bool),
    /// `<(script)` or `>(script)`.
    Process(Rc<Node>),
    /// The `(a b)` of an assignment.
    Array(Vec<Word>),
    /// Arithmetic, a test or a `${}` with an operator: as it is written, and the parts inside it.
    Computed(String, Word),
}

#[derive(Clone)]
pub struct Variable {
    /// `@` for the positional parameters, of which `$0` is the first.
    pub name: String,
    pub items: Items,
    /// What follows `:-`.
    pub fallback: Option<Word>,
    pub written: String,
    pub is_quoted: bool,
}

/// The items of a variable that a reference takes. A plain variable has one.
#[derive(Clone, Copy, PartialEq)]
pub enum Items {
    One(usize),
    All,
    Joined,
}

impl Word {
    /// Its text, if none of it is quoted or expanded.
    pub fn bare(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }

    pub fn push_text(&mut self, text: &str, is_quoted: bool) {
        match (self.0.last_mut(), is_quoted) {
            (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => {
                last.push_str(text)
            }
            (_, true) => self.0.push(Part::Quoted(text.to_owned())),
            (_, false) => self.0.push(Part::Bare(text.to_owned())),
        }
    }

    /// What stands before the `=` of an assignment (`a`, `a+` or `a[1]`), and the value after it.
    pub fn assignment(&self) -> Option<(&str, Self)> {
        let [Part::Bare(start), rest @ ..] = self.0.as_slice() else { return None };
        let (name, after) = start.split_at(name_length(start));
        if name.is_empty() {
            return None;
        }
        if after.starts_with('[') {
            let closes = |part: &Part| matches!(part, Part::Bare(text) if text.contains("]=") || text.contains("]+="));
            return self.0.iter().any(closes).then(|| (&start[..=name.len()], self.clone()));
        }
        let value = after.strip_prefix('=').or_else(|| after.strip_prefix("+="))?;
        let first = (!value.is_empty()).then(|| Part::Bare(value.to_owned()));
        let target = &start[..start.len() - value.len() - 1];
        Some((target, Self(first.into_iter().chain(rest.iter().cloned()).collect())))
    }
}

/// The length of the variable's name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

impl Part {
    /// About how many bytes a copy of it takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Bare(text) | Self::Quoted(text) | Self::Computed(text, _) => text.len(),
            Self::Variable(variable) => variable.written.len(),
            Self::Array(items) => items.iter().flat_map(|item| &item.0).map(Self::size).sum(),
            Self::Output(..) | Self::Process(_) => 0,
        }
    }
}
