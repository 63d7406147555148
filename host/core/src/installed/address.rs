//! Checks the parts of a remote source, so that each can mean only what it should.

use super::error::{Result, refuse};

/// The ways in which git may reach a repository. Any other would start a helper program.
const PROTOCOLS: [&str; 5] = ["https", "ssh", "http", "git", "file"];

/// The longest address, revision or subfolder.
const MAX_LEN: usize = 2_048;

/// Where the path starts, if `text` has the form `scheme://host/path` or `host:path`.
pub fn path_start(text: &str) -> Option<usize> {
    let (before, after) = text.split_once(':')?;
    // One letter is a Windows drive.
    if before.len() < 2 || before.contains(['/', '\\']) {
        return None;
    }
    let host = after.strip_prefix("//").map(|rest| 2 + rest.find('/').unwrap_or(rest.len()));
    Some(before.len() + 1 + host.unwrap_or(0))
}

pub fn is_local(url: &str) -> bool {
    url.starts_with("file:") || path_start(url).is_none()
}

pub fn has_archive_suffix(name: &str) -> bool {
    [".tar.gz", ".tgz"].iter().any(|suffix| name.to_ascii_lowercase().ends_with(suffix))
}

/// Whether `text` is a web address whose path ends like an archive's name.
pub fn is_archive_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        is_web(scheme) && rest.split(['?', '#']).next().is_some_and(has_archive_suffix)
    })
}

pub fn check_url(url: &str) -> Result<()> {
    let is_known = match (url.split_once("://"), path_start(url)) {
        (Some((scheme, _)), _) => PROTOCOLS.contains(&scheme),
        (None, Some(start)) => !url[start..].starts_with(':'),
        (None, None) => std::path::Path::new(url).is_absolute(),
    };
    if is_known && is_plain(url) && !url.starts_with('-') {
        return Ok(());
    }
    let (url, protocols) = (without_credentials(url), PROTOCOLS.join(", "));
    refuse(format!("{url:?} is not a git address that can be used; the protocols are {protocols}"))
}

/// A branch, tag or commit, with nothing that would make it an option or a refspec.
pub fn revision(text: &str) -> Result<String> {
    let is_name = !text.starts_with(['-', '+'])
        && !text.contains(|c: char| c.is_whitespace() || ":*^~?[\\".contains(c));
    if !is_name || !is_plain(text) {
        return refuse(format!("{text:?} is not the name of a branch, a tag or a commit"));
    }
    Ok(text.into())
}

/// A path below a repository's root, with `/` between its parts; empty for the root.
pub fn subfolder(text: &str) -> Result<String> {
    let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let stays = |part: &&str| *part != ".." && !part.contains(':') && is_plain(part);
    if text.starts_with(['/', '\\']) || text.len() > MAX_LEN || !parts.iter().all(stays) {
        return refuse(format!("the subfolder {text:?} leaves the repository; name one inside it"));
    }
    Ok(parts.join("/"))
}

fn is_web(scheme: &str) -> bool {
    ["https", "http"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
}

fn is_plain(text: &str) -> bool {
    (1..=MAX_LEN).contains(&text.len()) && !text.contains(char::is_control)
}

/// The `user:password@` of a web address. A token is often given as the user.
pub fn credentials(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://").filter(|(scheme, _)| is_web(scheme))?;
    let host = rest.split('/').next()?;
    Some(&host[..=host.rfind('@')?])
}

pub fn without_credentials(url: &str) -> String {
    credentials(url).map_or(url.into(), |credentials| url.replacen(credentials, "", 1))
}
