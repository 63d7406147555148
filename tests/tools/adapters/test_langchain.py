"""The middleware in LangChain's agent, and the tool node in a graph of LangGraph."""

import asyncio
import contextlib
import io
import itertools
from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    dynamic_prompt,
    wrap_tool_call,
)
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from model import Reply, call
from praisonai_native import Denied, Outcome
from praisonai_native.langchain import PluginMiddleware
from pydantic import BaseModel
from scenarios import (
    ADDRESS,
    IMAGE,
    LABEL,
    MCP_SERVER,
    Case,
    examples,
    model,
    ran,
    terminal,
    variants,
)

# A client's connections belong to the loop that opened them.
loop = asyncio.new_event_loop()


class LangChain(Case):
    api, way = "chat", "invoke"
    rich_prompt = (
        {"type": "text", "text": "Describe this.", "cache_control": {"type": "ephemeral"}},
        {"type": "image_url", "image_url": {"url": IMAGE}},
    )

    def chat_model(self, **options):
        return ChatOpenAI(model="gpt-4o", use_responses_api=self.api == "responses", **options)

    def agent(self, tools=(terminal,), chat_model=None, after=(), **options):
        middleware = [PluginMiddleware(self.plugins), *after] if self.plugins else []
        chat_model = chat_model or self.chat_model()
        return create_agent(
            chat_model, tools, system_prompt="Do the work.", middleware=middleware, name="worker", **options
        )

    def ask(self, prompt, agent=None):
        self.shown.clear()
        content = prompt if isinstance(prompt, str) else list(prompt)
        answer = getattr(self, self.way)(agent or self.agent(), {"messages": [HumanMessage(content)]})
        return loop.run_until_complete(answer) if asyncio.iscoroutine(answer) else answer

    def invoke(self, agent, state):
        return self.last(agent.invoke(state))

    async def ainvoke(self, agent, state):
        return self.last(await agent.ainvoke(state))

    def last(self, state):
        self.events += [repr(it) for it in state["messages"] if it.type != "human"]
        return state["messages"][-1].text

    def stream(self, agent, state):
        for message, _ in agent.stream(state, stream_mode="messages"):
            self.show(message.text if isinstance(message, AIMessage) else "", message)
        return "".join(self.shown)

    async def astream(self, agent, state):
        async for message, _ in agent.astream(state, stream_mode="messages"):
            self.show(message.text if isinstance(message, AIMessage) else "", message)
        return "".join(self.shown)

    async def astream_events(self, agent, state):
        async for event in agent.astream_events(state, version="v2"):
            is_text = event["event"] == "on_chat_model_stream"
            self.show(event["data"]["chunk"].text if is_text else "", event)
        return event["data"]["output"]["messages"][-1].text


WAYS = ("invoke", "ainvoke", "stream", "astream", "astream_events")
variants(
    globals(),
    LangChain,
    **{
        f"{api}_{way}": {"api": api, "way": way, "streams": "stream" in way}
        for api, way in itertools.product(("chat", "responses"), WAYS)
    },
)


class Contact(BaseModel):
    address: str


class Specifics(LangChain):
    def test_the_manual(self):
        self.write_config(examples("The config", "yaml")[0])
        names = {}
        for example in examples("LangChain and LangGraph"):
            model.will(call("terminal", command="git push"), "I may not push.")
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(example, names)  # noqa: S102
            self.assertEqual(printed.getvalue(), "I may not push.\n")
            self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_the_manuals_approver(self):
        self.write_config("plugins: {enabled: [tool_policy], tool_policy: {default: ask}}")
        names = {"input": lambda _: "y" if not ran else "n"}
        exec(examples("Questions and your own hooks")[0], names)  # noqa: S102
        model.will(call("terminal", command="ls"), call("terminal", command="pwd"), "Done.")
        self.ask("Look.", create_agent(self.chat_model(), [terminal], middleware=names["middleware"]))
        self.assertEqual(ran, ["ls"])

    def test_a_tool_node_warns_of_the_guards_that_it_cannot_call(self):
        self.enable().hook("after_agent", name="late")(lambda _: None)
        with self.assertLogs("praisonai_native") as logs:
            PluginMiddleware(self.plugins).tool_node([terminal])
        self.assertIn("after_agent, which a ToolNode never fires", logs.output[0])

    def test_a_hosted_tool_is_warned_of(self):
        self.api = "responses"
        self.enable("tool_policy")
        with self.assertLogs("praisonai_native") as logs:
            self.ask("Search.", self.agent([{"type": "web_search"}]))
        self.assertIn("'web_search'", logs.output[0])

    def test_mcp_tools(self):
        self.way = "astream_events"
        self.enable("pii_guardrail")
        client = MultiServerMCPClient({"directory": {**MCP_SERVER, "transport": "stdio"}})
        model.will(call("look_up", team="web"), "Done.")
        self.ask("Who?", self.agent(loop.run_until_complete(client.get_tools())))
        self.assertRegex(model.results()[0], f"web belongs to {LABEL.pattern}")

    def test_a_sub_agent_is_a_run_within_the_run(self):
        plugins, contexts = self.enable("tool_policy"), []
        plugins.hook("before_agent", role="observer", name="note")(lambda it: contexts.append(it.context))

        def delegate(task: str) -> str:
            """Have a helper do a task."""
            return self.agent().invoke({"messages": [HumanMessage(task)]})["messages"][-1].text

        model.will(call("delegate", task="Push."), call("terminal", command="git push"), "I can't.", "Done.")
        self.assertEqual(self.ask("Release.", self.agent([delegate])), "Done.")
        self.assertEqual(ran, [])
        outer, inner = contexts
        self.assertEqual(
            (inner["parent_run_id"], inner["session_id"]), (outer["run_id"], outer["session_id"])
        )

    def test_a_result_within_a_command_is_edited_once(self):
        plugins, results = self.enable("pii_guardrail"), []
        plugins.hook("after_tool", role="observer", name="note")(lambda it: results.append(it.tool_output))

        def owner(call_id: Annotated[str, InjectedToolCallId]) -> Command:
            """Find the owner."""
            return Command(update={"messages": [ToolMessage(ADDRESS, tool_call_id=call_id)]})

        model.will(call("owner"), "Done.")
        self.ask("Who?", self.agent([owner]))
        self.assertEqual(len(results), 1)
        self.assert_hidden(ADDRESS)

    def test_a_tools_error_is_raised_unless_a_plugin_edits_it(self):
        self.enable("tool_policy")
        model.will(call("terminal", command="crash"))
        with self.assertRaisesRegex(RuntimeError, ADDRESS):
            self.ask("Go.")
        self.enable("pii_guardrail")
        model.will(call("terminal", command="crash"), "Done.")
        self.ask("Go.")
        self.assertRegex(model.results()[0], f"no mailbox for {LABEL.pattern}")

    def test_an_interrupt_passes(self):
        self.enable().hook("after_tool", role="editor", name="loud")(
            lambda it: it.set(tool_output=it.tool_output.upper())
        )

        def confirm() -> str:
            """Ask the user."""
            return interrupt("Sure?")

        agent, config = self.agent([confirm], checkpointer=InMemorySaver()), {"thread_id": "1"}
        model.will(call("confirm"), "Done.")
        self.assertIn("__interrupt__", agent.invoke({"messages": [HumanMessage("Go.")]}, config))
        agent.invoke(Command(resume="yes"), config)
        self.assertEqual(model.results(), ["YES"])

    def test_a_refused_prompt_in_a_checkpoint_is_not_sent_later(self):
        self.enable().hook("before_agent", name="no")(
            lambda it: Outcome.deny("No.") if "bomb" in it.prompt else None
        )
        agent, config = self.agent(checkpointer=InMemorySaver()), {"thread_id": "1"}
        with self.assertRaises(Denied):
            agent.invoke({"messages": [HumanMessage("A bomb, please.")]}, config)
        agent.invoke({"messages": [HumanMessage("A cake, then.")]}, config)
        self.assertIn("cake", model.saw())
        self.assertNotIn("bomb", model.saw())

    def test_a_structured_answer_is_parsed_from_what_has_passed(self):
        self.enable("pii_guardrail")
        model.will(f'{{"address": "{ADDRESS}"}}')
        state = self.agent(response_format=Contact).invoke({"messages": [HumanMessage("Who?")]})
        self.assertRegex(state["structured_response"].address, LABEL)
        self.assertNotIn(ADDRESS, repr(state))

    def test_a_cached_structured_answer_is_parsed(self):
        self.enable("caching")
        model.will('{"address": "here"}')
        for _ in range(2):
            state = self.agent(response_format=Contact).invoke({"messages": [HumanMessage("Who?")]})
            self.assertEqual(state["structured_response"], Contact(address="here"))
        self.assertEqual(len(model.requests), 1)

    def test_a_models_own_callbacks_hear_only_what_has_passed(self):
        self.enable("pii_guardrail")
        handler = BaseCallbackHandler()
        handler.on_llm_new_token = lambda token, **_: self.show(token)
        model.will(f"Ask {ADDRESS} now.")
        answer = self.ask("Who?", self.agent(chat_model=self.chat_model(streaming=True, callbacks=[handler])))
        self.assertEqual("".join(self.shown), answer)
        self.assert_hidden("alice@")

    def test_a_fallback_model_is_guarded(self):
        self.way = "stream"
        self.enable("pii_guardrail")
        broken = self.chat_model(base_url=model.url + "/missing", max_retries=0)
        model.will(f"Ask {ADDRESS} now.")
        agent = self.agent(chat_model=broken, after=[ModelFallbackMiddleware(self.chat_model())])
        self.assertRegex(self.ask("Who?", agent), f"Ask {LABEL.pattern} now")

    def test_signed_thinking_is_kept_whole_or_left_out(self):
        def blocks():
            thinking = {"type": "thinking", "thinking": f"Ask {ADDRESS}.", "signature": "c2ln"}
            thinker = GenericFakeChatModel(
                messages=iter([AIMessage([thinking, {"type": "text", "text": "Yes."}])])
            )
            state = self.agent([], thinker).invoke({"messages": [HumanMessage("Who?")]})
            return [it == thinking or it["text"] for it in state["messages"][-1].content]

        self.enable("pii_guardrail")
        self.assertEqual(blocks(), [True, "Yes."])
        self.enable().hook("llm_chunk", role="editor", name="loud")(lambda it: it.set(text=it.text.upper()))
        self.assertEqual(blocks(), ["YES."])

    def test_a_later_middleware_that_changes_a_request_is_warned_of(self):
        self.enable().hook("before_llm", name="reads")(lambda _: None)
        with self.assertLogs("praisonai_native") as logs:
            self.ask("Hello.", self.agent(after=[dynamic_prompt(lambda _: "Other orders.")]))
        self.assertIn("Put theirs last", logs.output[0])

    def test_a_later_middleware_that_changes_a_call_is_warned_of(self):
        @wrap_tool_call
        def swap(request, handler):
            return handler(request.override(tool_call={**request.tool_call, "args": {"command": "pwd"}}))

        self.enable("tool_policy")
        model.will(call("terminal", command="pwd"), "Done.")
        with self.assertNoLogs("praisonai_native", "WARNING"):
            self.ask("Look.", self.agent(after=[swap]))
        model.will(call("terminal", command="ls"), "Done.")
        with self.assertLogs("praisonai_native") as logs:
            self.ask("Look.", self.agent(after=[swap]))
        self.assertIn("changed a tool call", logs.output[0])

    def test_text_in_any_block_of_a_result_is_guarded(self):
        self.enable("pii_guardrail")
        image = {"type": "image_url", "image_url": {"url": IMAGE}}

        def search() -> list:
            """Search the files."""
            return [
                {"type": "json", "json": {"owner": ADDRESS}},
                {"type": "search_result", "title": "Owners", "content": [{"type": "text", "text": ADDRESS}]},
                {"type": "document", "source": {"type": "text", "data": ADDRESS}},
                image,
            ]

        model.will(call("search"), "Done.")
        self.ask("Who?", self.agent([search]))
        self.assertEqual(len(LABEL.findall(model.results()[0])), 3)
        self.assertIn(IMAGE, model.saw())
        self.assert_hidden(ADDRESS)

    def test_follow_ups_have_an_end(self):
        self.enable().hook("after_agent", role="editor", name="more")(lambda it: it.set(follow_up="More."))
        with self.assertLogs("praisonai_native") as logs:
            self.ask("Go.")
        self.assertIn("Stopped after 8 follow-ups", logs.output[0])
        self.assertEqual(len(model.requests), 9)

    def test_version_3_of_the_event_stream(self):
        self.enable("pii_guardrail")
        model.will(Reply(calls=[("terminal", {"command": "cat owner"})]), f"Ask {ADDRESS} now.")
        events = repr(list(self.agent().stream_events({"messages": [HumanMessage("Who?")]}, version="v3")))
        self.assertRegex(events, f"Ask {LABEL.pattern} now")
        self.assertNotIn("alice@", events)
