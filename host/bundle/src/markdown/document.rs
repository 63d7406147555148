//! One Markdown file, whose body stays on disk until it is needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::frontmatter::{self, Frontmatter};
use crate::error::{BundleError, Warning};
use crate::folder::{Entry, Folder};

/// The most characters of a body's first line that stand in for a description.
const SUMMARY_CHARS: usize = 200;

/// The file of a skill, command or agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    root: Arc<Path>,
    file: PathBuf,
    frontmatter: Frontmatter,
    /// The body's first line, kept only where there is no description.
    summary: Box<str>,
}

impl Document {
    pub(super) fn read(folder: &Folder, entry: &Entry) -> Result<Self, Warning> {
        let text = with_line_feeds(folder.read(entry)?);
        let fault = |cause| Warning::new(&entry.path, cause);
        let (frontmatter, body) = match frontmatter::split(&text) {
            Some((block, body)) => (Frontmatter::parse(block).map_err(fault)?, body),
            None if text.trim_start().starts_with("---") => {
                folder.warn(fault(
                    "its frontmatter is ignored; put a `---` line above and below it".into(),
                ));
                (Frontmatter::default(), text.as_str())
            }
            None => (Frontmatter::default(), text.as_str()),
        };
        let summary = match frontmatter.text("description") {
            Some(_) => Box::default(),
            None => {
                let mut lines = body.lines().map(|line| line.trim_start_matches(['#', '-']).trim());
                let first = lines.find(|line| !line.is_empty()).unwrap_or_default();
                first.chars().take(SUMMARY_CHARS).collect()
            }
        };
        Ok(Self { root: Arc::clone(folder.root()), file: entry.path.clone(), frontmatter, summary })
    }

    /// Where it is.
    pub fn path(&self) -> PathBuf {
        self.root.join(&self.file)
    }

    /// All its keys, those we don't know too.
    pub fn frontmatter(&self) -> &Frontmatter {
        &self.frontmatter
    }

    /// Its `description`, or else the first line of its body.
    pub fn description(&self) -> &str {
        self.frontmatter.text("description").unwrap_or(&self.summary)
    }

    /// Reads the text below the frontmatter, trimmed and with `\n` line ends. The limits and
    /// symlink rules of loading apply again.
    pub fn body(&self) -> Result<String, BundleError> {
        let text = with_line_feeds(self.read_in_bundle(&self.file)?);
        let body = frontmatter::split(&text).map_or(text.as_str(), |(_, body)| body);
        Ok(body.trim_start_matches('\n').trim_end().to_owned())
    }

    /// Reads another text file of the bundle, such as `references/api.md`. The path is from this
    /// file's folder, or absolute; one that leaves the bundle is refused.
    pub fn read_beside(&self, path: impl AsRef<Path>) -> Result<String, BundleError> {
        match path.as_ref().strip_prefix(&self.root) {
            Ok(from_root) => self.read_in_bundle(from_root),
            Err(_) => self.read_in_bundle(&self.file.with_file_name("").join(path)),
        }
    }

    fn read_in_bundle(&self, path: &Path) -> Result<String, BundleError> {
        Folder::open(&self.root)?.read_path(&path.to_string_lossy())
    }

    pub(crate) fn file(&self) -> &Path {
        &self.file
    }
}

/// A line may end in LF, CRLF or CR.
fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
