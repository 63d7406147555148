//! Turns the paths in a call into absolute ones.

use std::fs;

/// A placeholder for a folder that is not known, so that paths below it are still absolute.
pub const UNKNOWN: &str = "/(unknown)";
/// Stands for the user's home where that is not known.
pub const UNKNOWN_HOME: &str = "/(home)";

/// No supported system can open a longer path.
const MAX_PATH_BYTES: usize = 4096;
/// Linux follows at most this many links in one path.
const MAX_LINKS: usize = 40;

/// The folders that a call's paths start from. One that is not known is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Folders<'a> {
    /// For a relative path.
    pub working: &'a str,
    /// For a path that starts with `~`.
    pub home: &'a str,
}

/// `path` as an absolute path with forward slashes, and without `.`, `..` or `~`. A Windows path
/// keeps its drive, as in `C:/Users`. Links are not followed.
pub fn absolute(path: &str, folders: &Folders) -> String {
    let path = path.strip_prefix("file://").unwrap_or(path);
    let working = if folders.working.is_empty() { UNKNOWN } else { folders.working };
    let home = if folders.home.is_empty() { UNKNOWN_HOME } else { folders.home };
    let (start, rest) = match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => (home, rest),
        _ => (working, path),
    };
    // On Unix a backslash is part of a file's name.
    let is_unix = start.starts_with('/') && !is_unknown(start) && drive(rest).is_none();
    let is_separator = |c: char| c == '/' || c == '\\' && !is_unix;
    let (start_drive, start) = drive(start).map_or((None, start), |(it, rest)| (Some(it), rest));
    let only = if rest.is_empty() { start } else { path };
    if start_drive.is_none() && is_plain(only) {
        return only.to_owned();
    }
    let (drive, start, rest) = match drive(rest) {
        Some((drive, rest)) => (Some(drive), "", rest),
        None if path.starts_with(is_separator) => match git_bash_drive(rest) {
            Some((drive, rest)) if start_drive.is_some() => (Some(drive), "", rest),
            _ => (start_drive, "", rest),
        },
        None => (start_drive, start, rest),
    };

    let mut whole = String::with_capacity(start.len() + rest.len() + 4);
    whole.extend(drive.into_iter().flat_map(|letter| [letter.to_ascii_uppercase(), ':']));
    let root = whole.len();
    for step in start.split(is_separator).chain(rest.split(is_separator)) {
        match step {
            "" | "." => {}
            ".." => whole.truncate(whole.rfind('/').unwrap_or(root)),
            // Windows ignores a name's stream, and the dots and spaces at its end.
            name if drive.is_some() => whole
                .extend(["/", name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' '])]),
            name => whole.extend(["/", name]),
        }
    }
    whole.extend((whole.len() == root).then_some('/'));
    whole
}

/// Whether `path` is a Unix path in which [`absolute`] has nothing to change, as most are.
fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let is_odd = |(byte, next): (&u8, &u8)| {
        (*byte == b'/') & matches!(next, b'/' | b'.') | matches!(next, b'\\' | b':')
    };
    matches!(bytes, [b'/', .., last] if *last != b'/')
        && !bytes.iter().zip(&bytes[1..]).fold(false, |any, pair| any | is_odd(pair))
}

/// The letter and the rest of `C:\x`, `/C:/x` or `\\?\C:\x`.
fn drive(path: &str) -> Option<(char, &str)> {
    let prefixes = [r"\\?\", r"\\.\", "//?/", "/"];
    let path = prefixes.iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path);
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic() => {
            Some((char::from(*letter), &path[2..]))
        }
        _ => None,
    }
}

/// Git Bash writes `C:\x` as `/c/x`.
fn git_bash_drive(path: &str) -> Option<(char, &str)> {
    match path.as_bytes() {
        [b'/', letter] | [b'/', letter, b'/', ..] if letter.is_ascii_alphabetic() => {
            Some((char::from(*letter), &path[2..]))
        }
        _ => None,
    }
}

/// Whether an absolute path starts from a folder that is not known.
pub fn is_unknown(path: &str) -> bool {
    inside(path, UNKNOWN).or_else(|| inside(path, UNKNOWN_HOME)).is_some()
}

/// The rest of an absolute path that lies in `folder`. It is empty for the folder itself.
pub fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/')).filter(|_| !folder.is_empty())?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Where an absolute path leads on this machine, once links are followed. The file need not exist.
pub fn real(path: &str) -> String {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if is_unknown(&path) || path.len() > MAX_PATH_BYTES {
            break;
        }
        if path.starts_with('/') && has_no_link(&path) {
            return absolute(&path, &Folders::default());
        }
        let ends = path.match_indices('/').map(|(at, _)| at).skip(1).chain([path.len()]);
        let mut has_link = false;
        let exists = |end: &usize| {
            fs::symlink_metadata(&path[..*end]).map(|it| has_link |= it.is_symlink()).is_ok()
        };
        let existing = ends.take_while(exists).last();
        let Some((existing, rest)) = existing.map(|end| path.split_at(end)) else { break };
        // Other systems also have short names, or names in another case, to resolve.
        if cfg!(target_os = "linux") && !has_link {
            return absolute(&path, &Folders::default());
        }
        if let Ok(found) = dunce::canonicalize(existing) {
            return absolute(&format!("{}{rest}", found.display()), &Folders::default());
        }
        // A write through a dangling link creates its target.
        let Ok(target) = fs::read_link(existing) else { break };
        let working = real(&absolute("..", &Folders { working: existing, home: "" }));
        path = absolute(
            &format!("{}{rest}", target.display()),
            &Folders { working: &working, home: "" },
        );
    }
    path
}

/// Whether the kernel can tell, in one call, that no step of `path` is a link.
#[cfg(target_os = "linux")]
fn has_no_link(path: &str) -> bool {
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    use rustix::io::Errno;

    static IS_MISSING: AtomicBool = AtomicBool::new(false);
    if IS_MISSING.load(Ordering::Relaxed) {
        return false;
    }
    // This opens no file, so there is mostly nothing to close.
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    if matches!(opened, Err(Errno::NOSYS)) {
        IS_MISSING.store(true, Ordering::Relaxed);
    }
    matches!(opened, Ok(_) | Err(Errno::NOENT | Errno::NOTDIR))
}

#[cfg(not(target_os = "linux"))]
fn has_no_link(_: &str) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_above_a_first_step_stays_empty() {
        assert_eq!(real(""), "");
    }

    #[test]
    fn every_spelling_becomes_one_path() {
        let unix = Folders { working: "/p/w", home: "/h" };
        let windows = Folders { working: r"c:\p", home: r"C:\Users\me" };
        let unknown = Folders::default();
        for (folders, path, expected) in [
            (unix, "a/./b//../c/", "/p/w/a/c"),
            (unix, "", "/p/w"),
            (unix, "../../../etc", "/etc"),
            (unix, "/", "/"),
            (unix, "/a/b", "/a/b"),
            (unix, "/a//b/", "/a/b"),
            (unix, "/a/b/..", "/a"),
            (unix, "/c:/a", "C:/a"),
            (unix, "~", "/h"),
            (unix, "~/.ssh", "/h/.ssh"),
            (unix, "~a", "/p/w/~a"),
            (unix, r"a\..\b", r"/p/w/a\..\b"),
            (unix, "file:///etc/hosts", "/etc/hosts"),
            (unix, r"C:\Windows\win.ini", "C:/Windows/win.ini"),
            (windows, r"a\..\.env. ", "C:/p/.env"),
            (windows, ".env::$DATA", "C:/p/.env"),
            (windows, r"\x", "C:/x"),
            (windows, "/d/x", "D:/x"),
            (windows, r"\\?\d:\x", "D:/x"),
            (windows, r"~\.ssh", "C:/Users/me/.ssh"),
            (unknown, r"a\b", "/(unknown)/a/b"),
            (unknown, "~/.ssh", "/(home)/.ssh"),
            (unknown, "../../etc", "/etc"),
        ] {
            assert_eq!(absolute(path, &folders), expected, "{path}");
            assert_eq!(absolute(expected, &folders), expected, "{path} a second time");
        }
    }
}
