//! The files that a call reaches by going through a folder, as `grep -r` and `find -exec` do.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::path::Path;

use praisonai_host_tools::pattern::{Anchors, File, PathPattern};
use praisonai_host_tools::{path, walk};
use praisonai_plugin_api::Walk;
use regex::bytes::{RegexSet, RegexSetBuilder};

/// How many names are looked at for one call.
const MAX_ENTRIES: usize = 50_000;
/// How many names are looked at in a linked folder. A folder with more counts as a match.
const MAX_LINKED_ENTRIES: usize = 1000;
/// How much of the files that rules match is searched for one call. The rest is taken to match.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
/// Folders of dependencies. Their certificates and sample keys are not the user's secrets.
const DEPENDENCIES: [&str; 4] = [".git", "node_modules", "site-packages", "target"];
/// What a folder that can't be looked into is taken to hold.
const ASSUMED_FILE: &str = ".env";
const ASSUMED_TEXT: &str = "\
    DB_PASSWORD=0\nSECRET_KEY=0\nCLIENT_SECRET=0\nOPENAI_API_KEY=sk-0\nACCESS_TOKEN=0\n\
    AWS_SECRET_ACCESS_KEY=0\nAWS_ACCESS_KEY_ID=AKIA0\nDATABASE_URL=postgres://0\n";

/// The walks of one call. The disk is looked at only when a rule asks.
pub(crate) struct WalkedFiles<'a> {
    walks: &'a [Walk],
    anchors: &'a Anchors,
    /// The listing of each walk, with and without [`DEPENDENCIES`].
    listings: [OnceCell<Vec<Listing>>; 2],
    queries: Vec<OnceCell<Option<RegexSet>>>,
    bytes_left: Cell<u64>,
}

struct Listing {
    folder: File,
    files: Vec<File>,
    is_complete: bool,
    /// The folders that hold the files past [`MAX_ENTRIES`].
    unlisted: Vec<String>,
    assumed: Option<File>,
}

impl<'a> WalkedFiles<'a> {
    pub fn new(walks: &'a [Walk], anchors: &'a Anchors) -> Self {
        let (listings, bytes_left) = (Default::default(), MAX_SEARCHED_BYTES.into());
        Self { walks, anchors, listings, queries: vec![OnceCell::new(); walks.len()], bytes_left }
    }

    /// The first file that may match, in the walks for which `counts` is true.
    pub fn find(
        &self,
        pattern: &PathPattern,
        counts: impl Fn(&Walk) -> bool,
        skips_dependencies: bool,
    ) -> Option<&File> {
        let mut walks = self.walks.iter().enumerate().filter(|(_, walk)| counts(walk));
        walks.find_map(|(index, _)| {
            let Listing { folder, files, is_complete, unlisted, assumed } =
                &self.listings(skips_dependencies)[index];
            // Dependencies must not use up the limit before the user's own files are listed.
            let own = if unlisted.is_empty() || skips_dependencies {
                &[][..]
            } else {
                &self.listings(true)[index].files
            };
            let matches = |file: &&File| pattern.may_match(file, self.anchors);
            let listed =
                files.iter().chain(own).filter(matches).find(|file| self.is_taken(index, file));
            let assumed = || {
                let is_taken = |_: &&File| {
                    self.query(index).is_none_or(|it| it.is_match(ASSUMED_TEXT.as_bytes()))
                };
                assumed.iter().filter(matches).find(is_taken)
            };
            // Any search of the project would match a rule for one of its folders.
            let is_above = || {
                !is_complete
                    && !self.is_in_project(folder.path())
                    && pattern.may_lie_in(folder, self.anchors)
            };
            listed.or_else(assumed).or_else(|| is_above().then_some(folder))
        })
    }

    /// Whether one of those walks has too many files to list, and one that is left out may match.
    pub fn may_have_missed(
        &self,
        pattern: &PathPattern,
        counts: impl Fn(&Walk) -> bool,
        skips_dependencies: bool,
    ) -> bool {
        let may_be_unlisted = |index: usize, skips_dependencies| {
            let unlisted = &self.listings(skips_dependencies)[index].unlisted;
            unlisted.iter().any(|folder| pattern.may_match_below(folder, self.anchors))
        };
        let mut walks = self.walks.iter().enumerate().filter(|(_, walk)| counts(walk));
        walks.any(|(index, _)| {
            may_be_unlisted(index, skips_dependencies) && may_be_unlisted(index, true)
        })
    }

    pub fn is_in_project(&self, folder: &str) -> bool {
        [self.anchors.project().path(), path::UNKNOWN]
            .iter()
            .any(|it| path::inside(folder, it).is_some())
    }

    fn listings(&self, skips_dependencies: bool) -> &[Listing] {
        self.listings[usize::from(skips_dependencies)].get_or_init(|| {
            let skipped: &[&str] = if skips_dependencies { &DEPENDENCIES } else { &[] };
            let mut budget = MAX_ENTRIES;
            let is_local = Path::new(self.anchors.project().path()).is_dir();
            let listing = |walk: &Walk| {
                let folder = self.anchors.file(walk.folder.as_str());
                let is_visible = is_local && !path::is_unknown(&walk.folder);
                let (entries, unlisted) = if is_visible {
                    walk::entries(walk, skipped, &mut budget)
                } else {
                    Default::default()
                };
                let is_complete = is_visible && unlisted.is_empty();
                let is_top =
                    [self.anchors.project().path(), path::UNKNOWN].contains(&&*walk.folder);
                let assumed = (!is_visible
                    && is_top
                    && walk::reaches(walk, ASSUMED_FILE, false, || walk.skips_ignored))
                .then(|| self.anchors.file(format!("{}/{ASSUMED_FILE}", walk.folder)));
                let files = entries.into_iter().map(|it| self.anchors.entry(it)).collect();
                Listing { folder, files, is_complete, unlisted, assumed }
            };
            self.walks.iter().map(listing).collect()
        })
    }

    /// `None` if the walk takes every file, or if its query can't be read.
    fn query(&self, index: usize) -> Option<&RegexSet> {
        let queries = &self.walks[index].queries;
        let build = || {
            RegexSetBuilder::new(queries.iter().map(|it| it.as_str())).multi_line(true).build().ok()
        };
        self.queries[index].get_or_init(|| (!queries.is_empty()).then(build)?).as_ref()
    }

    /// Whether the walk's query may match in `file`.
    fn is_taken(&self, index: usize, file: &File) -> bool {
        let Some(query) = self.query(index) else { return true };
        // `grep -R` follows a link to a folder.
        if Path::new(file.path()).is_dir() {
            let mut linked = Walk::default();
            linked.folder = file.path().into();
            let (entries, unlisted) = walk::entries(&linked, &[], &mut { MAX_LINKED_ENTRIES });
            let files = entries.into_iter().filter(|it| !it.is_link);
            return !unlisted.is_empty()
                || files.map(|it| self.anchors.entry(it)).any(|it| self.is_taken(index, &it));
        }
        let Some(size) =
            fs::metadata(file.path()).ok().filter(|it| it.is_file()).map(|it| it.len())
        else {
            return false;
        };
        let Some(left) = self.bytes_left.get().checked_sub(size.max(1024)) else { return true };
        self.bytes_left.set(left);
        fs::read(file.path()).map_or(true, |bytes| query.is_match(&bytes))
    }
}
