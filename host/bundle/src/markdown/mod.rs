//! Finds the components that are Markdown files: skills, commands and agents.

mod component;
mod document;
mod frontmatter;
mod yaml;

use std::path::PathBuf;

pub use self::component::{Agent, Command, Invocation, OutputStyle, Skill};
pub use self::document::Document;
pub use self::frontmatter::Frontmatter;
use super::error::Warning;
use super::folder::{Entry, Folder};
use super::layout::{Source, Sources};

/// The deepest nesting of folders of commands or agents.
const MAX_DEPTH: usize = 16;

pub(super) fn skills(folder: &Folder, sources: &Sources) -> Vec<Skill> {
    let mut skills = Vec::new();
    let mut add = |name: &str, file: &Entry| {
        skills.extend(folder.or_warn(Document::read(folder, file)).map(|it| Skill::new(name, it)));
    };
    let mut seen = std::collections::HashSet::new();
    for source in &sources.skills {
        let is_default = matches!(source, Source::Default(_));
        let place = match folder.or_warn(source.entry(folder)) {
            Some(Some(place)) if seen.insert(place.path.clone()) => place,
            Some(None) => {
                let root = folder.root_entry();
                skill_file(folder, &root).inspect(|file| add(&root.name, file));
                continue;
            }
            _ => continue,
        };
        let entries = if !place.is_dir {
            vec![place]
        } else if let Some(file) = (!is_default).then(|| skill_file(folder, &place)).flatten() {
            vec![file]
        } else {
            let children = folder.children(&place).into_iter();
            children.filter(|child| child.is_dir || is_default).collect()
        };
        for entry in &entries {
            if entry.is_dir {
                skill_file(folder, entry).inspect(|file| add(&entry.name, file));
            } else if is_skill_file(entry) {
                let path = folder.root().join(&entry.path);
                let dir = path.parent().and_then(|dir| dir.file_name()).unwrap_or_default();
                add(&dir.to_string_lossy(), entry);
            } else if let Some(stem) = component_stem(entry) {
                add(stem, entry);
            }
        }
    }
    by_name(folder, skills, |skill| (&skill.name, &skill.document))
}

pub(super) fn commands(folder: &Folder, sources: &[Source]) -> Vec<Command> {
    by_name(folder, Walk::all(folder, sources, Command::new), |it| (&it.name, &it.document))
}

pub(super) fn agents(folder: &Folder, sources: &[Source]) -> Vec<Agent> {
    by_name(folder, Walk::all(folder, sources, Agent::new), |it| (&it.name, &it.document))
}

pub(super) fn output_styles(folder: &Folder, sources: &[Source]) -> Vec<OutputStyle> {
    by_name(folder, Walk::all(folder, sources, OutputStyle::new), |it| (&it.name, &it.document))
}

fn is_skill_file(entry: &Entry) -> bool {
    !entry.is_dir && entry.name.eq_ignore_ascii_case("SKILL.md")
}

fn skill_file(folder: &Folder, dir: &Entry) -> Option<Entry> {
    let find = |name| folder.or_warn(folder.child(dir, name)).flatten();
    ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"].into_iter().find_map(find)
}

/// The name of a Markdown file without its extension, unless it is hidden or a README.
fn component_stem(entry: &Entry) -> Option<&str> {
    let (stem, extension) = entry.name.rsplit_once('.')?;
    let is_other = entry.name.starts_with('.') || stem.eq_ignore_ascii_case("README");
    (extension.eq_ignore_ascii_case("md") && !is_other).then_some(stem)
}

/// Sorts components, drops one that was reached twice, and warns of two with one name.
fn by_name<T>(folder: &Folder, mut all: Vec<T>, key: fn(&T) -> (&String, &Document)) -> Vec<T> {
    all.sort_by(|a, b| (key(a).0, key(a).1.file()).cmp(&(key(b).0, key(b).1.file())));
    all.dedup_by(|later, earlier| {
        let ((name, later), (earlier_name, earlier)) = (key(later), key(earlier));
        if name == earlier_name && later.file() != earlier.file() {
            let cause = format!("{} is also named '{name}'; rename one", earlier.file().display());
            folder.warn(Warning::new(later.file(), cause));
        }
        (name, later.file()) == (earlier_name, earlier.file())
    });
    all.shrink_to_fit();
    all
}

/// A descent through folders of commands or agents.
struct Walk<'a, T> {
    folder: &'a Folder,
    /// Makes a component from its folders as `a:b:`, its file's stem and its document.
    make: fn(&str, &str, Document) -> T,
    ancestors: Vec<PathBuf>,
    found: Vec<T>,
}

impl<'a, T> Walk<'a, T> {
    fn all(folder: &'a Folder, sources: &[Source], make: fn(&str, &str, Document) -> T) -> Vec<T> {
        let mut walk = Self { folder, make, ancestors: Vec::new(), found: Vec::new() };
        for place in
            sources.iter().filter_map(|source| folder.or_warn(source.entry(folder)).flatten())
        {
            walk.visit(&place, "");
        }
        walk.found
    }

    fn visit(&mut self, entry: &Entry, prefix: &str) {
        let folder = self.folder;
        if !entry.is_dir {
            let Some(stem) = component_stem(entry) else { return };
            let document = folder.or_warn(Document::read(folder, entry));
            return self.found.extend(document.map(|it| (self.make)(prefix, stem, it)));
        }
        self.ancestors.push(entry.path.clone());
        for child in folder.children(entry) {
            let skip = |cause: &str| folder.warn(Warning::new(entry.path.join(&child.name), cause));
            if !child.is_dir {
                self.visit(&child, prefix);
            } else if self.ancestors.iter().any(|ancestor| ancestor.starts_with(&child.path)) {
                skip("the symlink loops");
            } else if self.ancestors.len() > MAX_DEPTH {
                skip(&format!("it is over {MAX_DEPTH} folders deep"));
            } else if !child.name.starts_with('.') {
                self.visit(&child, &format!("{prefix}{}:", child.name));
            }
        }
        self.ancestors.pop();
    }
}
