//! The one declaration of every hook.
//!
//! A field's position is part of the ABI: add a field at the end of its hook, and never remove one.

use praisonai_plugin_abi::Operation;

use super::declare::{getter, hooks, present, setter};
use super::event::typed_event;
use super::{Field, FieldSpec, HookSpec, Payload, Subject, const_eq};
use crate::{List, Map, Outcome, Text, Value};

const PLAIN: HookSpec = HookSpec { denial: None, answerable: false, ..HookSpec::CUSTOM };
const TOOL: Option<Subject> = Some(Subject::Tool);
const PHASE: Option<Subject> = Some(Subject::Phase);

hooks! {
    /// This plugin is about to be created from its options.
    on_config: OnConfig(lifecycle = true, denial = Some("The plugin does not load.")) {
        /// The plugin's own keys in the config.
        options: Map => set_options,
    }

    /// This plugin has been created, and its other hooks are about to become active.
    on_init: OnInit(lifecycle = true, denial = Some("The plugin does not load.")) {
        /// This plugin's name.
        plugin_name: Text [label],
    }

    /// This plugin is being unloaded, and all its calls have finished. Stop its threads here.
    on_shutdown: OnShutdown(lifecycle = true) {
        /// This plugin's name.
        plugin_name: Text [label],
    }

    /// Once, after all plugins have loaded.
    setup: Setup(denial = Some("The host does not start.")) {
        /// The agent's settings.
        settings: Map => set_settings,
    }

    /// A conversation begins or resumes.
    session_start: SessionStart(denial = Some("It does not begin.")) {
        /// `startup`, `resume` or `clear`.
        source: Text [label],
        /// Texts for the model to read first.
        added_context: List => set_added_context,
    }

    /// A conversation has ended.
    session_end: SessionEnd() {
        /// Why it ended.
        reason: Text [label],
        /// How many runs it had.
        turns: u64 [label],
        /// Its `input_tokens`, `output_tokens` and `total_tokens`.
        usage: Map [label],
    }

    /// The user has submitted text. Slash commands in it are not expanded yet.
    user_prompt_submit: UserPromptSubmit(conversation = true, denial = Some("The text is dropped.")) {
        /// What they typed.
        text: Text => set_text,
        /// Texts for the model to read with it.
        added_context: List => set_added_context,
    }

    /// A run is about to start.
    before_agent: BeforeAgent(conversation = true, denial = Some("The run does not start.")) {
        /// The prompt.
        prompt: Text => set_prompt,
        /// The names of the agent's tools.
        tools: List [label],
    }

    /// A run has produced its final answer.
    after_agent: AfterAgent(conversation = true, denial = Some("The response is withheld.")) {
        /// The prompt.
        prompt: Text,
        /// The answer.
        response: Text => set_response,
        /// The name of each tool that was called.
        tools_used: List [label],
        /// The run's `input_tokens`, `output_tokens` and `total_tokens`.
        usage: Map [label],
        /// How long the run took.
        duration_ms: f64 [label],
        /// If set, a prompt with which the agent goes on instead of stopping.
        follow_up: Text => set_follow_up,
        /// How many follow-ups in a row have led to this answer.
        follow_ups: u64 [label],
    }

    /// A message is about to enter the history.
    before_message: BeforeMessage(conversation = true, denial = Some("It is not added, and the run ends.")) {
        /// The message.
        message: Map => set_message,
    }

    /// A reply of the model is about to enter the history.
    after_message: AfterMessage(conversation = true, denial = Some("It is not added, and the run ends.")) {
        /// The reply.
        message: Map => set_message,
    }

    /// A phase of a run is about to start.
    before_phase: BeforePhase(subject = PHASE, denial = Some("The run ends.")) {
        /// `prepare`, `guard_input`, `compose`, `invoke_loop`, `guard_output` or `store`.
        phase: Text [label],
    }

    /// A phase of a run has ended.
    after_phase: AfterPhase(subject = PHASE, denial = Some("The run ends.")) {
        /// The phase's name.
        phase: Text [label],
        /// How long it took.
        duration_ms: f64 [label],
    }

    /// Tools are about to be offered to the model.
    before_tool_definitions: BeforeToolDefinitions(denial = Some("None are offered.")) {
        /// The model.
        model: Text [label],
        /// Each tool's `name`, `description` and `parameters`.
        tools: List => set_tools,
    }

    /// A request is about to go to the model.
    before_llm: BeforeLlm(conversation = true, answerable = true, denial = Some("The request is not sent.")) {
        /// The model.
        model: Text [label],
        /// The same in this request's `after_llm`.
        request_id: Text [label],
        /// The conversation.
        messages: List => set_messages,
        /// The other parameters, such as `temperature`.
        params: Map => set_params,
        /// The tools on offer.
        tools: List,
    }

    /// The model has answered, or an editor has answered in its place.
    after_llm: AfterLlm(conversation = true, denial = Some("The response is withheld.")) {
        /// The model.
        model: Text [label],
        /// The same as in this request's `before_llm`.
        request_id: Text [label],
        /// The conversation, as it was sent.
        messages: List,
        /// The other parameters, as they were sent.
        params: Map,
        /// The tools that were on offer.
        tools: List,
        /// The text of the answer.
        response: Text => set_response,
        /// The calls that the model asks for.
        tool_calls: List => set_tool_calls,
        /// `stop`, `tool_calls`, `length`, or another word of the provider's. It is `aside` when the
        /// gateway replays text that lies beside the answer, such as reasoning.
        finish_reason: Text [label],
        /// The request's `input_tokens`, `output_tokens` and `total_tokens`.
        usage: Map [label],
        /// Whether an editor answered, so that no request was made.
        cached: bool [label],
        /// Which answer this is, where a request asks for several.
        choice: u64 [label],
        /// How long the request took.
        duration_ms: f64 [label],
        /// Whether the reply has more than its text and its calls, such as reasoning, images or citations.
        has_extras: bool [label],
    }

    /// A piece of an answer is about to be sent to the user. An unstreamed or cached answer is one piece.
    llm_chunk: LlmChunk(conversation = true, denial = Some("The stream ends.")) {
        /// The same for all pieces of one answer.
        stream_id: Text [label],
        /// The piece. An editor may hold back part of it, and add that part to a later piece.
        text: Text => set_text,
        /// Whether no piece follows. Every stream gets a last piece, even one that is cut short.
        last: bool [label],
        /// Whether this is reasoning that the provider signs. The model can't use such text once it is edited.
        signed: bool [label],
    }

    /// A tool is about to run.
    before_tool: BeforeTool(subject = TOOL, answerable = true, denial = Some("It does not run.")) {
        /// The tool.
        tool_name: Text [label],
        /// The same in this call's other events.
        call_id: Text [label],
        /// The arguments.
        tool_input: Map => set_tool_input,
        /// Texts for the model to read with the result.
        added_context: List => set_added_context,
    }

    /// A tool has run, or an editor has answered in its place.
    after_tool: AfterTool(subject = TOOL, denial = Some("It ran, and its result is withheld.")) {
        /// The tool.
        tool_name: Text [label],
        /// The same in this call's other events.
        call_id: Text [label],
        /// The arguments that it ran with.
        tool_input: Map,
        /// Texts for the model to read with the result.
        added_context: List => set_added_context,
        /// The result, or the text of the error.
        tool_output: Value => set_tool_output,
        /// Whether the tool failed.
        is_error: bool [label],
        /// How long it took.
        duration_ms: f64 [label],
    }

    /// A tool call needs approval. An editor can grant it; a guard can only refuse it.
    on_permission_ask: OnPermissionAsk(subject = TOOL, approvable = true, denial = Some("The tool does not run.")) {
        /// The tool.
        tool_name: Text [label],
        /// The same in this call's other events.
        call_id: Text [label],
        /// The final arguments.
        tool_input: Map,
        /// Why approval is needed.
        reason: Text,
        /// The plugins that asked for it; empty if only the tool's own flag does.
        asked_by: List [label],
    }

    /// A tool's result is about to be stored in a transcript.
    tool_result_persist: ToolResultPersist(subject = TOOL, denial = Some("It is not stored.")) {
        /// The tool.
        tool_name: Text [label],
        /// The same in this call's other events.
        call_id: Text [label],
        /// The copy to store.
        tool_output: Value => set_tool_output,
    }

    /// Older messages are about to be summarised.
    before_compaction: BeforeCompaction(conversation = true, denial = Some("Nothing is compacted.")) {
        /// The messages to summarise.
        messages: List => set_messages,
    }

    /// A summary is about to replace older messages.
    after_compaction: AfterCompaction(conversation = true, denial = Some("Nothing is compacted.")) {
        /// The summary.
        summary: Text => set_summary,
        /// How many messages it replaces.
        replaced: u64 [label],
    }

    /// A subagent has ended.
    subagent_stop: SubagentStop(conversation = true, denial = Some("The result is withheld.")) {
        /// The subagent's name.
        subagent: Text [label],
        /// What it was asked to do.
        task: Text,
        /// Its answer, or the text of its error.
        result: Text => set_result,
        /// Whether it failed.
        is_error: bool [label],
        /// How long it took.
        duration_ms: f64 [label],
        /// If set, a prompt with which the subagent goes on instead of stopping.
        follow_up: Text => set_follow_up,
        /// How many follow-ups in a row have led to this result.
        follow_ups: u64 [label],
    }

    /// A provider's key is missing or was refused. An editor supplies one as its answer, which no
    /// other plugin sees.
    on_auth: OnAuth(answerable = true, denial = Some("The request fails.")) {
        /// The provider.
        provider: Text [label],
        /// `missing` or `refused`.
        reason: Text [label],
    }

    /// A failed request is about to be tried again.
    on_retry: OnRetry(denial = Some("There is no retry.")) {
        /// What failed.
        operation: Text [label],
        /// The kind of failure.
        error_kind: Text [label],
        /// How many attempts have failed.
        attempt: u64 [label],
        /// How many attempts there may be.
        max_attempts: u64 [label],
        /// How long the wait is.
        delay_ms: u64 [label] => set_delay_ms,
    }

    /// Something has failed.
    on_error: OnError(denial = Some("There is no retry.")) {
        /// What failed.
        operation: Text [label],
        /// The kind of failure.
        error_kind: Text [label],
        /// What the user is told.
        message: Text => set_message,
    }

    /// The host is about to tell the user something.
    notification: Notification(denial = Some("It is not shown.")) {
        /// What it is about.
        kind: Text [label],
        /// The notice.
        message: Text => set_message,
    }

    /// The gateway has received a request.
    message_received: MessageReceived(conversation = true, denial = Some("It is refused.")) {
        /// The API that the client speaks.
        platform: Text [label],
        /// Who sent it.
        sender: Text [label],
        /// The text of one of the user's messages. Those that were sent before fire as replays.
        content: Text => set_content,
    }

    /// The gateway is about to send a reply.
    message_sending: MessageSending(conversation = true, denial = Some("It is withheld.")) {
        /// The API that the client speaks.
        platform: Text [label],
        /// Who asked for it.
        sender: Text [label],
        /// The text of the reply.
        content: Text => set_content,
    }

    /// The gateway has sent a reply.
    message_sent: MessageSent(conversation = true) {
        /// The API that the client speaks.
        platform: Text [label],
        /// Who asked for it.
        sender: Text [label],
        /// The text of the reply.
        content: Text,
    }

    /// The gateway is about to listen.
    gateway_start: GatewayStart(denial = Some("It does not start.")) {
        /// Its settings, without credentials.
        settings: Map => set_settings,
    }

    /// The gateway has stopped.
    gateway_stop: GatewayStop() {
        /// Why it stopped.
        reason: Text [label],
    }
}

impl HookSpec {
    /// The position in [`HOOKS`] of the hook with this name.
    pub const fn index_of(name: &str) -> Option<usize> {
        let mut index = 0;
        while index < HOOKS.len() {
            if const_eq(HOOKS[index].name, name) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    /// The hook with this name.
    pub const fn named(name: &str) -> Option<&'static Self> {
        match Self::index_of(name) {
            Some(index) => Some(&HOOKS[index]),
            None => None,
        }
    }
}
