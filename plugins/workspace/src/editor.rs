//! The commands of `file_editor`. An edit keeps a file's byte order mark and line endings.

use std::error::Error;
use std::path::Path;

use crate::excerpt::Excerpt;
use crate::path::{WorkspacePath, check_size};

/// The lines shown on each side of an edit.
const SURROUNDING_LINES: usize = 3;
const BOM: char = '\u{feff}';

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) struct Editor {
    place: WorkspacePath,
    output_limit: usize,
}

impl Editor {
    pub fn open(working_dir: &Path, path: &str, output_limit: usize) -> Result<Self> {
        Ok(Self { place: WorkspacePath::find(working_dir, path)?, output_limit })
    }

    pub fn view(&self, range: Option<[i64; 2]>) -> Result<String> {
        if self.place.is_folder() {
            return Ok(self.bounded(self.place.list()?.into_iter().map(|path| path + "\n")));
        }
        let text = self.place.read()?;
        let lines = text.lines().count();
        let [first, last] = range.unwrap_or([1, -1]);
        let last = if last == -1 { i64::MAX } else { last };
        if first < 1 || first > last || first as usize > lines.max(1) {
            return Err(format!("`view_range` does not fit its {lines} lines").into());
        }
        Ok(self.numbered(&text, first as usize, last as usize))
    }

    pub fn create(&self, text: &str) -> Result<String> {
        self.place.create(text)?;
        Ok("Created the file.".into())
    }

    pub fn replace(&self, old: &str, new: &str, all: bool) -> Result<String> {
        self.save(&replaced(&self.place.read()?, old, new, all)?)
    }

    pub fn insert(&self, after_line: usize, new: &str) -> Result<String> {
        self.save(&inserted(&self.place.read()?, after_line, new)?)
    }

    /// Writes the file, and shows the lines around the edit.
    fn save(&self, Edited { text, start, new }: &Edited) -> Result<String> {
        self.place.replace(text)?;
        let line = text[..*start].matches('\n').count() + 1;
        let first = line.saturating_sub(SURROUNDING_LINES).max(1);
        let last = line + new.matches('\n').count() + SURROUNDING_LINES;
        Ok(format!("Edited the file:\n{}", self.numbered(text, first, last)))
    }

    fn numbered(&self, text: &str, first: usize, last: usize) -> String {
        let lines = text.trim_start_matches(BOM).lines().zip(1..).take(last).skip(first - 1);
        self.bounded(lines.map(|(line, number)| format!("{number:6}\t{line}\n")))
    }

    fn bounded(&self, lines: impl Iterator<Item = String>) -> String {
        let mut excerpt = Excerpt::new(self.output_limit);
        lines.for_each(|line| excerpt.push(line.as_bytes()));
        excerpt.text()
    }
}

/// A file's text after an edit, which put `new` at byte `start`.
pub(crate) struct Edited {
    pub text: String,
    start: usize,
    new: String,
}

pub(crate) fn replaced(text: &str, old: &str, new: &str, all: bool) -> Result<Edited> {
    if old.is_empty() {
        return Err("`old_str` is empty; add lines with `insert`".into());
    }
    let (native, new) = (with_endings_of(text, old), with_endings_of(text, new));
    // A file may mix its endings.
    let old = if text.contains(&native) { &native } else { old };
    let Some(start) = text.find(old) else {
        return Err("`old_str` does not occur in it; view it and copy the text exactly".into());
    };
    if !all && text.rfind(old) != Some(start) {
        let advice = "add the lines around it, or set `replace_all`";
        return Err(format!("`old_str` occurs more than once; {advice}").into());
    }
    let count = text.matches(old).count();
    check_size((text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len())))?;
    Ok(Edited { text: text.replace(old, &new), start, new })
}

pub(crate) fn inserted(text: &str, after_line: usize, new: &str) -> Result<Edited> {
    let lines = text.lines().count();
    if after_line > lines {
        return Err(format!("`insert_line` is past its {lines} lines").into());
    }
    let start = match after_line {
        0 if text.starts_with(BOM) => BOM.len_utf8(),
        _ => text.split_inclusive('\n').take(after_line).map(str::len).sum(),
    };
    let before = if after_line == 0 || text[..start].ends_with('\n') { "" } else { "\n" };
    let after = if new.ends_with('\n') { "" } else { "\n" };
    let new = with_endings_of(text, &format!("{before}{new}{after}"));
    Ok(Edited { text: [&text[..start], &new, &text[start..]].concat(), start, new })
}

/// `new` with the line ending of the first line of `text`.
fn with_endings_of(text: &str, new: &str) -> String {
    match text.split_once('\n') {
        Some((line, _)) if line.ends_with('\r') => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        _ => new.to_owned(),
    }
}
