//! Replaces older messages with a summary when the context fills.

use praisonai_host::payload::{AfterCompaction, BeforeCompaction};
use praisonai_plugin_api::{List, Text, Value, message};

use super::{Turn, text_of};
use crate::Error;
use crate::clip::clip;
use crate::model::{Delivery, reasoning, result};

const BYTES_PER_TOKEN: usize = 4;
/// About what providers count for a large image.
const TOKENS_PER_IMAGE: usize = 1600;
const INSTRUCTIONS: &str = "Summarise this conversation, so that the assistant can go on from the \
                            summary alone. Keep the user's requests, the decisions, the facts \
                            found and the work that remains.";

impl Turn<'_> {
    /// Compacts at three quarters of the context, since the tools and the reply need room too.
    pub(super) fn compact_if_full(&mut self) -> Result<(), Error> {
        let room = self.config.settings.context_tokens.saturating_mul(BYTES_PER_TOKEN) / 4 * 3;
        if self.size() > room {
            self.compact(room)?;
        }
        Ok(())
    }

    /// The context has turned out to be smaller than the settings say.
    pub(super) fn compact_after_refusal(&mut self) -> Result<bool, Error> {
        self.compact(self.size() / 2)
    }

    fn size(&self) -> usize {
        self.system.len() + self.draft.entries.iter().map(|it| size(&it.live)).sum::<usize>()
    }

    /// Returns whether anything was compacted.
    fn compact(&mut self, room: usize) -> Result<bool, Error> {
        let count = self.older(room / 4);
        let older = &self.draft.entries[..count];
        // A summary of little would cost a request at every step, and free nothing.
        if !self.may_compact || older.iter().map(|it| size(&it.live)).sum::<usize>() < room / 4 {
            return Ok(false);
        }
        // The summary is stored, so it is made only of what may be.
        let messages = older.iter().map(|entry| &entry.stored).collect();
        let Some(summary) = self.summary(messages, room)? else {
            self.may_compact = false;
            return Ok(false);
        };
        let summary = format!("A summary of the conversation so far:\n\n{summary}");
        self.draft.summarise(count, message::new("user", summary));
        self.run.notify("compaction", format!("Summarised {count} earlier messages."));
        Ok(true)
    }

    /// How many entries precede the newest `recent` bytes. The newest step always stays, and no
    /// result is parted from its call.
    fn older(&self, recent: usize) -> usize {
        let (mut bytes, mut count) = (0, None);
        for (index, entry) in self.draft.entries.iter().enumerate().rev() {
            bytes += size(&entry.live);
            if bytes > recent && count.is_some() {
                break;
            }
            if entry.live["role"] != "tool" {
                count = Some(index);
            }
        }
        count.unwrap_or_default()
    }

    /// There is none if a compaction hook denies it, or if the model writes none.
    fn summary(&mut self, messages: List, room: usize) -> Result<Option<Text>, Error> {
        let ended = AfterCompaction { replaced: messages.len() as u64, ..Default::default() };
        let passed = match self.run.emit(BeforeCompaction { messages }) {
            Ok(passed) => passed,
            Err(denial) => {
                self.run.conclude(ended, &denial.into());
                return Ok(None);
            }
        };
        let text: String = passed.messages.iter().map(render).collect();
        let request =
            [message::new("system", INSTRUCTIONS), message::new("user", clip(&text, room))];
        let delivery = Delivery { streamed: self.config.streamed, shown: false };
        let summary = self.ask(request.into(), List::new(), delivery);
        let summary =
            summary.inspect_err(|error| self.run.conclude(ended.clone(), error))?.answer.response;
        let passed = self.run.emit(AfterCompaction { summary, ..ended }).ok();
        Ok(passed.map(|passed| passed.summary).filter(|summary| !summary.trim().is_empty()))
    }
}

fn functions(entry: &Value) -> impl Iterator<Item = &Value> {
    entry["tool_calls"].as_array().into_iter().flatten().map(|call| &call["function"])
}

fn size(entry: &Value) -> usize {
    let arguments = functions(entry).filter_map(|function| function["arguments"].as_text());
    let images = result::images(entry).count() * TOKENS_PER_IMAGE * BYTES_PER_TOKEN;
    images
        + reasoning::size(entry)
        + message::texts(entry).chain(arguments).map(|text| text.len()).sum::<usize>()
}

fn render(entry: &Value) -> String {
    let call = |it: &Value| format!("\n{}({})", it["name"].to_text(), it["arguments"].to_text());
    let calls: String = functions(entry).map(call).collect();
    format!("{}: {}{calls}\n\n", entry["role"].to_text(), text_of(entry))
}
