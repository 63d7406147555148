//! Gets an archive and its signature from the web, through the application's HTTP client.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::tree::Tree;
use super::{Installer, Source};
use praisonai_host_archive::{MAX_ARCHIVE_BYTES, MAX_SIGNATURE_BYTES, SIGNATURE_SUFFIX, Signature};
use praisonai_host_core::installed::address;
use praisonai_host_core::installed::error::{At, Result, refuse};

/// How often a download says how far it is.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// An HTTP client. The installer has none, so that a host need not link one;
/// `praisonai-host-download` has the one that the command uses.
pub trait Downloader {
    /// Gives the body at `url` to `download`. Returns false if the server has no such file, and the
    /// cause if it fails. It must refuse plain HTTP to another machine, also after a redirect.
    fn get(&self, url: &str, download: &mut Download<'_>) -> std::result::Result<bool, String>;
}

/// A file on its way to the disk. It keeps the size limit, and reports progress.
pub struct Download<'a> {
    file: File,
    limit: u64,
    len: u64,
    expected: Option<u64>,
    reported: Instant,
    progress: &'a dyn Fn(&str),
}

impl Download<'_> {
    /// Notes the length that the server has announced. Fails if that is past the limit.
    pub fn expect(&mut self, len: u64) -> io::Result<()> {
        self.expected = Some(len);
        self.check(len)
    }

    /// Adds the next bytes. Fails once they are past the limit.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.len += bytes.len() as u64;
        self.check(self.len)?;
        if self.reported.elapsed() >= REPORT_INTERVAL {
            self.report();
        }
        self.file.write_all(bytes)
    }

    fn check(&self, len: u64) -> io::Result<()> {
        if len <= self.limit {
            return Ok(());
        }
        Err(io::Error::other(format!("it is longer than the limit of {} bytes", self.limit)))
    }

    fn report(&mut self) {
        let size = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
        (self.progress)(&match self.expected.filter(|all| *all > 0) {
            Some(all) => {
                format!("  {} of {} ({}%)", size(self.len), size(all), self.len * 100 / all)
            }
            None => format!("  {}", size(self.len)),
        });
        self.reported = Instant::now();
    }
}

impl Installer<'_> {
    /// The archive at `url`, with its signature beside it if the server has one.
    pub(super) fn download(&self, url: &str) -> Result<Tree> {
        let mut tree = Tree::new(&Source::Url { url: url.into() }, PathBuf::new(), PathBuf::new())?;
        tree.path = tree.new_folder("download")?.join("archive.tar.gz");
        (self.progress)(&format!("Downloading {} ...", tree.source));
        if !self.save(url, &tree.path, MAX_ARCHIVE_BYTES, self.progress)? {
            return refuse("the server has no such file, or does not let you read it");
        }
        let (path, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
        let (url, to) =
            (format!("{path}{SIGNATURE_SUFFIX}{query}"), Signature::path_for(&tree.path));
        if !self.save(&url, &to, MAX_SIGNATURE_BYTES, &|_| {})? {
            fs::remove_file(&to).at(&to)?;
        }
        Ok(tree)
    }

    fn save(&self, url: &str, to: &Path, limit: u64, progress: &dyn Fn(&str)) -> Result<bool> {
        let Some(downloader) = self.downloader else {
            return refuse("this application can't download; save the file, and add that");
        };
        let (file, reported) = (File::create_new(to).at(to)?, Instant::now());
        let mut download = Download { file, limit, len: 0, expected: None, reported, progress };
        let is_there = downloader.get(url, &mut download).or_else(|cause| {
            let shown = address::without_credentials(url);
            let name = shown.split('?').next().and_then(|path| path.rsplit('/').next());
            refuse(format!("can't download {}: {cause}", name.unwrap_or_default()))
        })?;
        if is_there {
            download.report();
        }
        Ok(is_there)
    }
}
