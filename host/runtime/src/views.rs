//! Shows hooks one tool call under each of its names.
//!
//! The event always holds the call as its agent sent it. A hook sees it under our name first, then
//! under the agent's, and then each part of it, such as each file of a patch. Its replies become
//! one reply about the call as it was sent.

use std::ptr;

use praisonai_host_tools::{FILE_EDITOR, TERMINAL, Translation, Vocabulary};
use praisonai_plugin_abi::{Call, Edit, Operation, Reply, Status};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::glue::{self, facts};
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Context, Map, Value, View};

use crate::action::Action;
use crate::chain::{Chain, SUBJECT, TOOL_INPUT, WiredHook};
use crate::edited_result::EditedResult;
use crate::failure::host_failure;
use crate::front::Front;
use crate::registry::Registry;

/// The most parts of one call. A hook is called for each, and may read all of them each time.
const MAX_PARTS: usize = 2_000;

/// A name that no tool has, to learn what a hook does with names that it does not know.
pub(crate) const UNKNOWN_TOOL: &str = "praisonai_unknown_tool";

pub(crate) struct Views {
    spec: &'static HookSpec,
    sent: View,
    /// What the call amounts to in our tools. It is empty if the call is to one of those.
    ours: Vec<View>,
    /// Whether `ours` are parts of the call, and not the call by another name.
    has_parts: bool,
    facts: Map,
    replay: Context,
}

/// A view, and how an edit of it gets back into the call.
struct Shown {
    view: View,
    /// Its position in `ours`, unless it is the call as sent.
    index: Option<usize>,
    /// Whether it has the name that a matcher asked for, which is some other agent's.
    is_renamed: bool,
}

impl Views {
    /// `None` if the event is about no tool call, or about one that has a single name.
    #[inline(always)]
    pub(crate) fn of(action: &Action<'_>, chain: &Chain, fields: &[Value]) -> Option<Box<Self>> {
        let name = fields.get(SUBJECT).filter(|_| chain.holds_call)?.as_str()?;
        let input = fields.get(TOOL_INPUT)?.as_object()?;
        let has_views = action.registry.0.vocabulary.may_translate(name, input)
            || chain.matches_other_names && matches!(name, TERMINAL | FILE_EDITOR);
        (has_views && chain.is_wired()).then(|| Self::new(action, chain.spec, fields))
    }

    #[inline(never)]
    fn new(action: &Action<'_>, spec: &'static HookSpec, fields: &[Value]) -> Box<Self> {
        let name = fields[SUBJECT].as_text().cloned().unwrap_or_default();
        let sent = View::new(name, fields[TOOL_INPUT].as_object().cloned().unwrap_or_default());
        action.note_sent(Some(&sent));
        let (ours, has_parts) = match action.registry.0.vocabulary.translate(&sent) {
            Some(Translation::Same(ours)) => (vec![ours], false),
            Some(Translation::Parts(parts)) => (parts, true),
            None => (Vec::new(), false),
        };
        let facts = facts::of_views([&sent].into_iter().chain(&ours), has_parts);
        let replay = action.scope.context().clone().with_replay(true);
        Box::new(Self { spec, sent, ours, has_parts, facts, replay })
    }

    /// Calls a hook with each view that it is for. `None` if it is for none of them.
    pub(crate) fn call(
        &self,
        registry: &Registry,
        hook: &WiredHook,
        call: &Call<'_>,
    ) -> Option<Option<Reply>> {
        let (whole, parts) = self.shown_to(registry, hook);
        if whole.is_empty() && parts.is_empty() {
            return None;
        }
        let mut parts = parts.as_slice();
        if self.ours.len() > MAX_PARTS && hook.role.can_deny() {
            let cause = format!("the call has more than {MAX_PARTS} parts; make several calls");
            return Some(Some(Reply::new(Status::DENY, cause)));
        }
        let (mut replies, mut is_accepted) = (Vec::new(), false);
        let mut result = EditedResult::new(self.spec, call);
        let mut show = |shown: &Shown, count: usize| {
            result.show(|call| self.show(hook, call, &shown.view, count > 0))
        };
        for (count, shown) in whole.iter().enumerate() {
            if hook.matches_itself && !replies.is_empty() {
                break;
            }
            let Some(reply) = show(shown, count) else {
                is_accepted = !hook.matches_itself;
                continue;
            };
            is_accepted |= !hook.matches_itself && !is_refusal(&reply);
            let is_final = reply.status == Status::FAILED || facts::is_for_every_name(&reply);
            replies.push((shown, reply));
            if is_final {
                parts = &[];
                break;
            }
        }
        let excuse = |shown: &Shown, reply: &mut Reply| {
            // A plugin that was built before views meant what it said of the one that it was shown.
            let stands = !hook.knows_views && whole.first().is_some_and(|it| ptr::eq(it, shown));
            if is_accepted && !stands && self.is_only_unlisted(hook, call, shown, reply) {
                reply.status = Status::PROCEED;
            }
        };
        replies.iter_mut().for_each(|(shown, reply)| excuse(shown, reply));
        let mut is_stopped = replies.iter().any(|(_, reply)| is_stop(reply));
        for (count, shown) in (whole.len()..).zip(parts) {
            if is_stopped {
                break;
            }
            if let Some(mut reply) = show(shown, count) {
                excuse(shown, &mut reply);
                is_stopped = is_stop(&reply) || facts::is_for_every_name(&reply);
                replies.push((shown, reply));
            }
        }
        let merged = self.merge(&registry.0.vocabulary, replies);
        Some(merged.unwrap_or_else(|cause| Some(host_failure(cause))))
    }

    /// The views of the whole call that a hook is for, and those of its parts.
    fn shown_to(&self, registry: &Registry, hook: &WiredHook) -> (Vec<Shown>, Vec<Shown>) {
        let ours = self.ours.iter().enumerate().map(|(index, view)| (view, Some(index)));
        let (same, parts): (Vec<_>, Vec<_>) = ours.partition(|_| !self.has_parts);
        let mut whole = [same, vec![(&self.sent, None)]].concat();
        // A plugin that was built before views counts the view that it has always been shown.
        if !hook.knows_views && !hook.matches_itself && self.replay.front() != Front::Hook.name() {
            whole.reverse();
        }

        let as_it_is = |&(view, index): &(&View, _)| {
            hook.matches(&view.name).then(|| Shown { view: view.clone(), index, is_renamed: false })
        };
        // A name that is a plugin's own tool here means that tool, and not some agent's.
        let renamed = |&(view, index): &(&View, _)| {
            let mut names = hook.matcher.as_ref()?.literals().filter(|it| !registry.has_tool(it));
            let view = names.find_map(|name| registry.0.vocabulary.view_as(name, view))?;
            Some(Shown { view, index, is_renamed: true })
        };
        let mut matched: Vec<_> = whole.iter().filter_map(as_it_is).collect();
        if matched.is_empty() {
            matched.extend(whole.iter().find_map(renamed));
        }
        let sees_one = hook.role == Role::Observer && !hook.matches_itself;
        if (sees_one || hook.once) && !matched.is_empty() {
            matched.truncate(1);
            return (matched, Vec::new());
        }
        let parts = parts.iter().filter_map(|part| as_it_is(part).or_else(|| renamed(part)));
        (matched, parts.take(if sees_one { 1 } else { MAX_PARTS }).collect())
    }

    fn show(&self, hook: &WiredHook, call: &Call<'_>, view: &View, again: bool) -> Option<Reply> {
        let (mut fields, mut facts) = (call.fields().to_vec(), call.facts().clone());
        fields[SUBJECT] = view.name.clone().into();
        // An observer of a stopped action gets no arguments.
        if !fields[TOOL_INPUT].is_null() {
            fields[TOOL_INPUT] = view.input.clone().into();
            // Sending all parts to a worker with each part would take quadratic time.
            if !(again && self.has_parts) {
                facts = facts.iter().fold(self.facts.clone(), |all, (key, it)| all.with(key, it));
            }
        }
        let context = if again { self.replay.as_map() } else { call.context() };
        hook.handler.call(&Call::new(call.name(), context, &fields).with_facts(&facts))
    }

    /// Whether a hook refused a view only because its name is not on the hook's list of tools: with
    /// no arguments, that name and a made-up one get the same refusal.
    ///
    /// Accepting `apply_patch` says nothing about the files in a patch, so a refusal of a part that
    /// does more than read is never taken for this.
    fn is_only_unlisted(
        &self,
        hook: &WiredHook,
        call: &Call<'_>,
        shown: &Shown,
        refusal: &Reply,
    ) -> bool {
        let View { name, input } = &shown.view;
        let only_reads = || *name == FILE_EDITOR && input["command"] == "view";
        let is_refused_alike = |asked: &str| {
            self.show(hook, call, &View::new(asked, Map::new()), true).is_some_and(|reply| {
                reply.status == refusal.status
                    && reply.message.replace(UNKNOWN_TOOL, name) == *refusal.message
            })
        };
        is_refusal(refusal)
            && (!self.is_part(shown) || only_reads())
            && is_refused_alike(UNKNOWN_TOOL)
            && is_refused_alike(name)
    }

    fn is_part(&self, shown: &Shown) -> bool {
        self.has_parts && shown.index.is_some()
    }

    /// One reply with the strictest decision. Each field takes the edits of only one view, so that
    /// an editor acts once. But each part may edit its own arguments, and any view the result.
    fn merge(
        &self,
        vocabulary: &Vocabulary,
        replies: Vec<(&Shown, Reply)>,
    ) -> Result<Option<Reply>, String> {
        if let Some((_, reply)) = replies.iter().find(|(_, reply)| is_stop(reply)) {
            return Ok(Some(reply.clone()));
        }
        let output = self.spec.position("tool_output").map(|position| position as u32);
        let (mut merged, mut sent, mut taken) = (None, self.sent.clone(), Vec::new());
        for (shown, mut reply) in replies {
            let is_part = self.is_part(shown);
            match reply.status {
                Status::APPROVE if is_part => reply.status = Status::PROCEED,
                Status::ANSWER if is_part && merged.as_ref().is_none_or(is_no_answer) => {
                    return Err(format!(
                        "it answered for only a part of a call of '{}'",
                        sent.name
                    ));
                }
                _ => {}
            }
            let edits = std::mem::take(&mut reply.edits).into_iter();
            let (of_input, others): (Vec<_>, Vec<_>) = edits
                .filter(|edit| !taken.contains(&edit.field))
                .partition(|edit| edit.field as usize == TOOL_INPUT);
            if !of_input.is_empty() {
                sent.input = self.write_back(vocabulary, &sent, shown, &of_input)?;
                taken.extend((!is_part).then_some(TOOL_INPUT as u32));
            }
            taken.extend(others.iter().map(|edit| edit.field).filter(|it| Some(*it) != output));
            reply.edits = others.into();
            merged = glue::combine(merged, Some(reply));
        }
        if let Some(reply) = merged.as_mut().filter(|_| sent != self.sent) {
            let (field, operation) = (TOOL_INPUT as u32, Operation::SET);
            let (path, value) = (Default::default(), sent.input.into());
            reply.edits.push(Edit { field, operation, path, value });
        }
        Ok(merged)
    }

    /// The arguments of `sent` after edits that were made to one of its views.
    fn write_back(
        &self,
        vocabulary: &Vocabulary,
        sent: &View,
        shown: &Shown,
        edits: &[Edit],
    ) -> Result<Map, String> {
        let mut fields = [Value::Null, Value::Null, shown.view.input.clone().into()];
        edits.iter().try_for_each(|edit| self.spec.apply(&mut fields, edit))?;
        let input = fields[TOOL_INPUT].as_object().cloned().unwrap_or_default();
        if input == shown.view.input {
            return Ok(sent.input.clone());
        }
        let ours = match shown.index {
            Some(index) => &self.ours[index],
            None => &self.sent,
        };
        let input = match shown.is_renamed {
            true => vocabulary.write_back_as(&shown.view.name, ours, &input),
            false => Some(input),
        };
        let written = input.and_then(|input| match shown.index {
            Some(index) => vocabulary.write_back(sent, index, &input),
            None => Some(input),
        });
        written.ok_or_else(|| format!("it made a change that tool '{}' can't take", sent.name))
    }
}

fn is_refusal(reply: &Reply) -> bool {
    matches!(reply.status, Status::DENY | Status::ASK)
}

fn is_stop(reply: &Reply) -> bool {
    matches!(reply.status, Status::DENY | Status::FAILED)
}

fn is_no_answer(reply: &Reply) -> bool {
    reply.status != Status::ANSWER
}
