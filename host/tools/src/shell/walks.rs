//! Notes the folders whose files a command goes through.

use praisonai_plugin_api::Walk;

use super::defaults::{in_usual_place, with_defaults};
use super::reader::{Reader, STEP};
use super::state::{Arg, State};

impl Reader<'_> {
    /// Notes that `walk` starts from `folder`, unless that is known to be a file.
    pub fn walk(&mut self, folder: &Arg, state: &State, walk: &Walk) {
        let likely = in_usual_place(folder, &self.home).or_else(|| with_defaults(folder));
        let found = self.locate(likely.as_ref().unwrap_or(folder), state);
        let is_listed = found.is_glob && self.is_local;
        for folder in if is_listed { self.matches(&found.text) } else { vec![found.text] } {
            let is_file = self.is_local && std::path::Path::new(&folder).is_file();
            if !is_file && self.spend(cost(walk) + folder.len()) {
                let mut walk = walk.clone();
                walk.folder = folder.into();
                self.effects.walks.push(walk);
            }
        }
    }

    /// Remembers that the word `listing`, in a command's output, stands for the files of a walk.
    pub fn note_listing(&mut self, listing: &Arg, folder: &Arg, state: &State, mut walk: Walk) {
        let likely = in_usual_place(folder, &self.home).or_else(|| with_defaults(folder));
        walk.folder = self.locate(likely.as_ref().unwrap_or(folder), state).text.into();
        if self.spend(cost(&walk) + walk.folder.len()) {
            self.listings.insert(self.locate(listing, state).text, walk);
        }
    }

    /// If `arg` stands for the files of a walk, notes that walk as `adapt` leaves it, and says so.
    pub fn walk_listed(&mut self, arg: &Arg, state: &State, adapt: impl Fn(&mut Walk)) -> bool {
        let Some(mut walk) = self.listing(arg, state).cloned() else { return false };
        adapt(&mut walk);
        if self.spend(cost(&walk) + walk.folder.len()) {
            self.effects.walks.push(walk);
        }
        true
    }

    /// The walk whose files `arg` stands for.
    pub fn listing(&self, arg: &Arg, state: &State) -> Option<&Walk> {
        let may_be_one = arg.is_unknown && !self.listings.is_empty();
        may_be_one.then(|| self.listings.get(&self.locate(arg, state).text))?
    }
}

fn cost(walk: &Walk) -> usize {
    4 * STEP + 32 * (walk.queries.len() + walk.include.len() + walk.exclude.len())
}
