//! Shows an answer once, although it may take several attempts to arrive.

use praisonai_plugin_api::Text;

use crate::{Event, Run};

#[derive(Default)]
pub(super) struct Shown {
    text: String,
    /// How much of `text` the current attempt has repeated.
    repeated: usize,
}

impl Shown {
    pub(super) fn begin_attempt(&mut self) {
        self.repeated = 0;
    }

    /// Shows the part of a piece that no earlier attempt has shown.
    pub(super) fn add(&mut self, piece: Text, run: &Run) {
        let unrepeated = &self.text[self.repeated..];
        if unrepeated.starts_with(piece.as_str()) {
            self.repeated += piece.len();
            return;
        }
        let new = match piece.strip_prefix(unrepeated) {
            Some(new) => Text::from(new),
            None => {
                self.start_over(run);
                piece
            }
        };
        self.text.push_str(&new);
        self.repeated = self.text.len();
        run.tell(Event::Text(new));
    }

    /// Call this when the answer is whole, since it may be shorter than what was shown.
    pub(super) fn end(&mut self, run: &Run) {
        if self.repeated < self.text.len() {
            self.start_over(run);
        }
    }

    /// The new attempt says something else, so it is shown as a reply of its own.
    fn start_over(&mut self, run: &Run) {
        run.tell(Event::ReplyEnded);
        run.notify("retry", "The reply above broke off. The model has started it over.");
        self.text.truncate(self.repeated);
        if !self.text.is_empty() {
            run.tell(Event::Text(self.text.as_str().into()));
        }
    }
}
