"""The adapter in the OpenAI Agents SDK."""

import asyncio
import contextlib
import io
import itertools
from unittest import mock

from agents import (
    Agent,
    ApplyPatchTool,
    Computer,
    ComputerTool,
    CustomTool,
    LocalShellTool,
    OpenAIChatCompletionsModel,
    OpenAIConversationsSession,
    RunConfig,
    Runner,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    SQLiteSession,
    ToolOutputImage,
    ToolOutputText,
    WebSearchTool,
    function_tool,
)
from agents.mcp import MCPServerStdio
from model import Reply, call
from openai import AsyncOpenAI
from praisonai_native import Denied, Outcome, ToolError, openai_agents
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

# `Runner.run_sync` uses the thread's loop, and a client's connections belong to one loop.
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)


class Sdk(Case):
    api, way = "responses", "run_sync"
    rich_prompt = (
        {
            "role": "user",
            "content": [
                {"type": "input_text", "text": "Describe this."},
                {"type": "input_image", "image_url": IMAGE, "detail": "low"},
            ],
        },
    )

    def agent(self, name="worker", **options):
        chosen = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI()) if self.api == "chat" else "gpt-4o"
        return Agent(
            name, instructions="Do the work.", model=chosen, **{"tools": [function_tool(terminal)], **options}
        )

    def ask(self, prompt, agent=None, **options):
        self.shown.clear()
        if self.plugins:
            openai_agents.install(self.plugins)
            self.addCleanup(openai_agents.uninstall)
        prompt = prompt if isinstance(prompt, str) else list(prompt)
        agent = agent or self.agent()
        if self.way == "run_sync":
            self.result = Runner.run_sync(agent, prompt, **options)
        else:
            self.result = loop.run_until_complete(self.stream(agent, prompt, options))
        self.events += [repr(it.raw_item) for it in self.result.new_items]
        return self.result.final_output

    async def stream(self, agent, prompt, options):
        result = Runner.run_streamed(agent, prompt, **options)
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                self.show(
                    event.data.delta if event.data.type == "response.output_text.delta" else "", event.data
                )
        self.assertTrue("".join(self.shown).endswith(result.final_output), self.shown)
        return result

    def comparable(self, requests):
        # The SDK makes this key up for each run.
        return requests[0], [{**it, "prompt_cache_key": "prompt_cache_key" in it} for it in requests[1]]


variants(
    globals(),
    Sdk,
    **{
        f"{api}_{way}": {"api": api, "way": way, "streams": way == "run_streamed"}
        for api, way in itertools.product(("chat", "responses"), ("run_sync", "run_streamed"))
    },
)


class Contact(BaseModel):
    address: str


def shell_call(*commands):
    return Reply(calls=[{"type": "shell_call", "action": {"commands": list(commands)}}])


def patch_call(path, diff):
    return Reply(
        calls=[{"type": "apply_patch_call", "operation": {"type": "create_file", "path": path, "diff": diff}}]
    )


class Specifics(Sdk):
    def test_the_manual(self):
        self.write_config(examples("The config", "yaml")[0])
        self.addCleanup(openai_agents.uninstall)
        model.will(call("terminal", command="git push"), "I may not push.")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(examples("The OpenAI Agents SDK")[0], {})  # noqa: S102
        self.assertEqual(printed.getvalue(), "I may not push.\n")
        self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_the_shell_tool(self):
        @self.enable("tool_policy", "pii_guardrail").hook("before_tool", role="editor", tool="terminal")
        def dry(event):
            if event.tool_input["command"] == "make":
                return event.set(tool_input={**event.tool_input, "command": "make -n"})

        def executor(request):
            (command,) = request.data.action.commands
            return ShellResult([ShellCommandOutput(terminal(command), outcome=ShellCallOutcome("exit", 3))])

        model.will(shell_call("ls", "git push"), shell_call("make"), shell_call("cat owner"), "Done.")
        self.assertEqual(self.ask("Go.", self.agent(tools=[ShellTool(executor)])), "Done.")
        self.assertEqual(ran, ["make -n", "cat owner"])
        denied, _, redacted = model.results()
        self.assertIn("Denied by plugin 'tool_policy'", denied)
        self.assertRegex(redacted, rf'owner: {LABEL.pattern}.*"exit_code": 3')

    def test_the_local_shell_tool(self):
        self.enable("tool_policy")
        calls = [
            {"type": "local_shell_call", "action": {"type": "exec", "command": it, "env": {}}}
            for it in (["git", "push"], ["ls"])
        ]
        model.will(*(Reply(calls=[it]) for it in calls), "Done.")
        tool = LocalShellTool(lambda request: terminal(" ".join(request.data.action.command)))
        self.ask("Go.", self.agent(tools=[tool]))
        self.assertEqual(ran, ["ls"])
        self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_the_patch_tool(self):
        plugins, editor = self.enable("pii_guardrail"), mock.Mock()
        editor.create_file.return_value = "Created."

        @plugins.hook("before_tool")
        def generated(event):
            return Outcome.deny("Generated.") if any(it.endswith(".lock") for it in event.writes()) else None

        label = plugins.query("pii_guardrail", "redact", {"text": ADDRESS})
        model.will(patch_call("a.lock", "+x\n"), patch_call("OWNERS", f"+{label}\n"), "Done.")
        self.ask(f"Add {ADDRESS}.", self.agent(tools=[ApplyPatchTool(editor)]))
        written = [(it.args[0].path, it.args[0].diff) for it in editor.create_file.mock_calls]
        self.assertEqual(written, [("OWNERS", f"+{ADDRESS}\n")])
        self.assertIn("Generated.", model.results()[0])

    def test_a_custom_tool(self):
        @self.enable().hook("before_tool", role="editor")
        def limit(event):
            text = event.tool_input["input"]
            return (
                Outcome.deny("Read only.")
                if "DROP" in text
                else event.set(tool_input={"input": f"{text} LIMIT 1"})
            )

        model.will(
            *(
                Reply(calls=[{"type": "custom_tool_call", "name": "sql", "input": it}])
                for it in ("DROP x", "SELECT y")
            ),
            "Done.",
        )
        self.ask("Go.", self.agent(tools=[CustomTool("sql", "Run SQL.", lambda _, text: terminal(text))]))
        self.assertEqual(ran, ["SELECT y LIMIT 1"])
        self.assertIn("Read only.", model.results()[0])

    def test_a_denied_computer_action_ends_the_run(self):
        self.enable().hook("before_tool", name="no")(
            lambda it: Outcome.deny("No.") if "sudo" in str(it.tool_input) else None
        )
        computer = mock.NonCallableMock(Computer, environment="ubuntu", dimensions=(8, 8))
        computer.screenshot.return_value = IMAGE.split(",")[1]
        typing = [
            {"type": "computer_call", "action": {"type": "type", "text": it}, "pending_safety_checks": []}
            for it in ("hi", "sudo")
        ]
        model.will(*(Reply(calls=[it]) for it in typing))
        with self.assertRaisesRegex(ToolError, "Denied by plugin 'no'"):
            self.ask("Go.", self.agent(tools=[ComputerTool(computer)]))
        computer.type.assert_called_once_with("hi")

    def test_a_hosted_tool_is_warned_of(self):
        self.enable("tool_policy")
        with self.assertLogs("praisonai_native") as logs:
            self.ask("Search.", self.agent(tools=[WebSearchTool()]))
        self.assertIn("'web_search'", logs.output[0])

    def test_mcp_tools(self):
        plugins = self.enable("pii_guardrail")
        plugins.hook("before_tool", name="no")(
            lambda it: Outcome.deny("Secret.") if it.tool_input["team"] == "hr" else None
        )
        openai_agents.install(plugins)
        self.addCleanup(openai_agents.uninstall)

        async def run():
            async with MCPServerStdio(MCP_SERVER, client_session_timeout_seconds=120) as server:
                await Runner.run(self.agent(mcp_servers=[server]), "Who?")

        model.will(call("look_up", team="web"), call("look_up", team="hr"), "Done.")
        loop.run_until_complete(run())
        self.assertRegex(model.results()[0], f"web belongs to {LABEL.pattern}")
        self.assertIn("Secret.", model.results()[1])

    def test_an_edited_result_keeps_its_image(self):
        self.enable("pii_guardrail")

        @function_tool
        def badge():
            return [ToolOutputText(text=ADDRESS), ToolOutputImage(image_url=IMAGE)]

        model.will(call("badge"), "Done.")
        self.ask("Go.", self.agent(tools=[badge]))
        self.assertRegex(model.results()[0], LABEL)
        self.assertIn(IMAGE, model.results()[0])

    def test_a_handoff_is_a_call_and_its_agent_is_guarded(self):
        plugins, agents = self.enable("tool_policy"), []
        plugins.hook("before_tool", tool="transfer_to_admin", name="no")(lambda _: Outcome.deny("Not them."))
        plugins.hook("before_llm", role="observer", name="note")(
            lambda it: agents.append(it.context["agent"])
        )
        helper = self.agent("helper")
        model.will(
            call("transfer_to_admin"),
            call("transfer_to_helper"),
            call("terminal", command="git push"),
            "Done.",
        )
        self.ask("Release.", self.agent(handoffs=[self.agent("admin"), helper]))
        self.assertIs(self.result.last_agent, helper)
        self.assertEqual((ran, agents), ([], ["worker", "worker", "helper", "helper"]))
        self.assertIn("Not them.", model.results()[0])

    def test_an_agent_as_a_tool_is_a_run_within_the_run(self):
        plugins, contexts = self.enable("tool_policy"), []
        plugins.hook("before_agent", role="observer", name="note")(lambda it: contexts.append(it.context))
        model.will(call("helper", input="Push."), call("terminal", command="git push"), "I can't.", "Done.")
        self.ask("Release.", self.agent(tools=[self.agent("helper").as_tool("helper", "Helps.")]))
        self.assertEqual((ran, model.results()), ([], ["I can't."]))
        self.assertEqual(contexts[1]["parent_run_id"], contexts[0]["run_id"])

    def test_the_model_of_a_run_config_is_guarded(self):
        self.enable("pii_guardrail")
        self.ask(
            f"I am {ADDRESS}.", run_config=RunConfig(model=OpenAIChatCompletionsModel("other", AsyncOpenAI()))
        )
        self.assertEqual(model.requests[0]["model"], "other")
        self.assertNotIn(ADDRESS, model.saw())

    def test_a_call_that_the_user_approves_later_is_still_guarded(self):
        self.enable("tool_policy")
        agent = self.agent(tools=[function_tool(terminal, needs_approval=True)])
        model.will(call("terminal", command="git push"), "Done.")
        self.ask("Release.", agent)
        state = self.result.to_state()
        state.approve(self.result.interruptions[0])
        self.assertEqual(Runner.run_sync(agent, state).final_output, "Done.")
        self.assertEqual(ran, [])

    def test_a_refused_prompt_in_a_session_is_not_sent_later(self):
        self.enable().hook("before_agent", name="no")(
            lambda it: Outcome.deny("No.") if "bomb" in it.prompt else None
        )
        session = SQLiteSession("one")
        with self.assertRaises(Denied):
            self.ask("A bomb, please.", session=session)
        self.ask("A cake, then.", session=session)
        self.assertIn("cake", model.saw())
        self.assertNotIn("bomb", model.saw())

    def test_a_session_that_openai_keeps_works_and_is_warned_of(self):
        self.enable("pii_guardrail")
        session = OpenAIConversationsSession()
        session.get_items, session.add_items = mock.AsyncMock(return_value=[]), mock.AsyncMock()
        with self.assertLogs("praisonai_native") as logs:
            self.assertEqual(self.ask("Hello.", session=session), "Hello.")
        self.assertIn("sends your history to OpenAI", logs.output[0])

    def test_a_structured_answer_is_parsed_from_what_has_passed(self):
        self.enable("pii_guardrail")
        model.will(f'{{"address": "{ADDRESS}"}}')
        self.assertRegex(self.ask("Who?", self.agent(output_type=Contact)).address, LABEL)

    def test_a_follow_up_is_sent_once_to_a_provider_that_keeps_the_conversation(self):
        @self.enable().hook("after_agent", role="editor")
        def thorough(event):
            return None if event.follow_ups else event.set(follow_up="Run the tests.")

        model.will("Done.", call("terminal", command="test"), "Tested.")
        self.assertEqual(self.ask("Fix it.", auto_previous_response_id=True), "Tested.")
        self.assertEqual(model.saw().count("Run the tests."), 1)

    def test_a_conversation_that_the_provider_keeps(self):
        self.enable("pii_guardrail")
        model.will(call("terminal", command="cat owner"), "Done.")
        self.ask("Who?", auto_previous_response_id=True)
        self.assertEqual(model.requests[1]["previous_response_id"], "resp_0")
        self.assertRegex(model.results()[0], LABEL)
