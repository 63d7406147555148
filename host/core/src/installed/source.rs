//! Where a plugin comes from, and how users write that.

use std::fmt;
use std::path::{Path, PathBuf};

use praisonai_host_base::PROGRAM;
use serde::{Deserialize, Serialize};

use super::address;
use super::error::{At, Result, refuse};
use crate::config::Environment;

const GITHUB: &str = "https://github.com/";

/// Where to get a plugin or a marketplace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Source {
    /// A file or folder of this machine.
    Path {
        /// Its absolute path.
        path: PathBuf,
    },
    /// A git repository.
    Git {
        /// Its address.
        url: String,
        /// A branch, tag or commit, if not the default branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        revision: Option<String>,
        /// The plugin's folder or file in it, if not its root.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subfolder: Option<String>,
    },
    /// An archive on the web.
    Url {
        /// Its address.
        url: String,
    },
    /// An entry of a marketplace that the user has added.
    Marketplace {
        /// The entry.
        name: String,
        /// The marketplace.
        marketplace: String,
    },
}

impl Source {
    /// Reads a path, an archive's URL, a git address, `owner/repo[/subfolder]` or
    /// `NAME@MARKETPLACE`. A repository may be followed by `@REVISION` or `#REVISION`, and by
    /// `#subdirectory=FOLDER`.
    pub fn parse(text: &str, environment: &Environment) -> Result<Self> {
        let text = text.trim();
        let here = environment.working_dir();
        if text.is_empty() {
            return refuse("the source is empty; give a path, a git address or NAME@MARKETPLACE");
        }
        if here.join(text).exists() {
            return Self::local(&here.join(text));
        }
        if address::is_archive_url(text) {
            return Ok(Self::Url { url: text.split('#').next().unwrap_or(text).into() });
        }
        let text = text.strip_prefix("git+").unwrap_or(text);
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let source = if let Some(repository) = text.strip_prefix("github:") {
            Self::on_github(repository)?
        } else if let Some(page) = text.trim_start_matches("https://").strip_prefix("github.com/") {
            Self::on_github(page)?
        } else if let Some(start) = address::path_start(text) {
            let (path, revision) = split_revision(&text[start..]);
            Self::git(format!("{}{path}", &text[..start])).narrowed(revision, None)?
        } else if is_meant_as_path(text, here) {
            return refuse(format!("File not found: {text}"));
        } else if let Some((name, marketplace)) =
            text.split_once('@').filter(|it| !it.0.contains('/'))
        {
            Self::Marketplace { name: name.into(), marketplace: marketplace.into() }
        } else if text.contains('/') {
            Self::on_github(text)?
        } else {
            return refuse(format!(
                "there is no file or folder '{text}'; give a path, a git address, owner/repo or \
                 NAME@MARKETPLACE, or try `{PROGRAM} plugins search`"
            ));
        };
        match fragment.strip_prefix("subdirectory=") {
            Some(subfolder) => source.narrowed(None, Some(subfolder)),
            None => source.narrowed(Some(fragment).filter(|it| !it.is_empty()), None),
        }
    }

    /// This source at a revision, or only a part of it. A folder with a revision is a repository.
    pub fn narrowed(self, at: Option<&str>, part: Option<&str>) -> Result<Self> {
        let at = at.map(address::revision).transpose()?;
        let part = part.map(address::subfolder).transpose()?.filter(|part| !part.is_empty());
        match (self, at, part) {
            (source, None, None) => Ok(source),
            (Self::Path { path }, None, Some(part)) => Self::local(&path.join(part)),
            (Self::Path { path }, revision, subfolder) => {
                Ok(Self::Git { url: path.to_string_lossy().into(), revision, subfolder })
            }
            (Self::Git { revision: Some(_), .. }, Some(_), _)
            | (Self::Git { subfolder: Some(_), .. }, _, Some(_)) => {
                refuse("the source has a revision or a subfolder already; give it only once")
            }
            (Self::Git { url, revision, subfolder }, at, part) => {
                Ok(Self::Git { url, revision: revision.or(at), subfolder: subfolder.or(part) })
            }
            (Self::Url { .. }, ..) => refuse("an archive has no revisions and no subfolders"),
            (source, ..) => {
                refuse(format!("{source} takes its revision and subfolder from its marketplace"))
            }
        }
    }

    /// The form that is shown and stored.
    #[doc(hidden)]
    pub fn without_credentials(&self) -> Self {
        let mut source = self.clone();
        if let Self::Git { url, .. } | Self::Url { url } = &mut source {
            *url = address::without_credentials(url);
        }
        source
    }

    fn git(url: String) -> Self {
        Self::Git { url, revision: None, subfolder: None }
    }

    fn local(path: &Path) -> Result<Self> {
        // A link keeps its name, so that an upgrade follows it to a later release.
        let path = match (path.parent(), path.file_name()) {
            (Some(dir), Some(name)) => dunce::canonicalize(dir).at(path)?.join(name),
            _ => dunce::canonicalize(path).at(path)?,
        };
        let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
        match path.to_str() {
            None => refuse(format!("the path {} is not UTF-8; rename it", path.display())),
            Some(text) if is_bare_repository => Ok(Self::git(text.into())),
            Some(_) => Ok(Self::Path { path }),
        }
    }

    /// `owner/repo`, and then a subfolder or the rest of a page's address.
    fn on_github(text: &str) -> Result<Self> {
        let (path, revision) = split_revision(text);
        let is_name = |name: &str| {
            name.contains(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts: Vec<_> = path.split('/').collect();
        let (owner, repository, shown, folders) = match parts[..] {
            [owner, repo, "tree" | "blob", shown, ref rest @ ..] => {
                (owner, repo, Some(shown), rest)
            }
            [owner, repo, ref rest @ ..] => (owner, repo, None, rest),
            _ => ("", "", None, &[][..]),
        };
        // A host's name has a dot, and an owner's never does.
        if !is_name(owner) || owner.contains('.') || !is_name(repository) {
            return refuse(format!("'{text}' is not a file, a git address or owner/repo"));
        }
        let url = format!("{GITHUB}{owner}/{}.git", repository.trim_end_matches(".git"));
        Self::git(url).narrowed(shown, Some(&folders.join("/")))?.narrowed(revision, None)
    }
}

/// An `@` that starts a folder's name is part of the path.
fn split_revision(path: &str) -> (&str, Option<&str>) {
    let split = path.rsplit_once('@').filter(|(before, _)| !before.ends_with('/'));
    split.map_or((path, None), |(path, revision)| (path, Some(revision)))
}

/// A mistyped path must not fetch a stranger's repository.
fn is_meant_as_path(text: &str, here: &Path) -> bool {
    let is_file = [".rs", ".so", ".dll", ".dylib", ".py"].iter().any(|end| text.ends_with(end));
    let is_file = is_file || address::has_archive_suffix(text);
    text.starts_with(['.', '/', '~'])
        || text.contains('\\')
        || text.split_once('/').is_some_and(|(first, _)| here.join(first).is_dir())
        || is_file && text.split('/').count() <= 2
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path { path } => path.display().fmt(f),
            Self::Git { url, revision, subfolder } => {
                f.write_str(&address::without_credentials(url))?;
                revision.iter().try_for_each(|revision| write!(f, "@{revision}"))?;
                subfolder.iter().try_for_each(|folder| write!(f, "#subdirectory={folder}"))
            }
            Self::Url { url } => f.write_str(&address::without_credentials(url)),
            Self::Marketplace { name, marketplace } => write!(f, "{name}@{marketplace}"),
        }
    }
}
