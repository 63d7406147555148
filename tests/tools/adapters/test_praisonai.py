"""The adapter in PraisonAI's agents."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import openai
from model import Reply, call
from praisonai_native import Denied, Outcome, ToolError
from praisonai_native import praisonai as adapter
from praisonaiagents import Agent, AgentTeam, Task, tool
from praisonaiagents.context.fast.fast_context_agent import FastContextAgent
from praisonaiagents.lite import LiteAgent
from praisonaiagents.mcp import MCP
from praisonaiagents.tools import tool_proxy
from praisonaiagents.tools.registry import ToolRegistry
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

loop = asyncio.new_event_loop()
# The name of a model chooses the client and the API.
MODELS = {
    "openai_chat": "gpt-4o-mini",
    "openai_responses": "gpt-4o-mini",
    "litellm_chat": "openai/gpt-3.5-turbo",
    "litellm_responses": "openai/gpt-4o-mini",
}


class Praison(Case):
    api, way = "openai_chat", "chat"
    rich_prompt = (
        {"type": "text", "text": "Describe this."},
        {"type": "image_url", "image_url": {"url": IMAGE}},
    )

    @property
    def answers_twice(self):
        return (self.api, self.way) == ("litellm_chat", "achat")

    @property
    def prompts(self):
        return 2 if self.api.startswith("litellm") else 1

    def agent(self, name="worker", **options):
        if self.plugins:
            adapter.install(self.plugins)
            self.addCleanup(adapter.uninstall)
        agent = Agent(
            name=name, instructions="Do the work.", llm=MODELS[self.api], **{"tools": [terminal], **options}
        )
        if self.api.startswith("openai"):
            # It takes the Responses API only with no base URL of its own. OpenAI's client then
            # reads ours from the environment.
            agent._openai_client.base_url = None if self.api == "openai_responses" else model.url
        return agent

    def ask(self, prompt, agent=None):
        self.shown.clear()
        agent, prompt = agent or self.agent(), prompt if isinstance(prompt, str) else list(prompt)
        options = {"stream": True} if self.way.endswith("chat_stream") else {}
        if self.way == "iter_stream":
            for piece in agent.iter_stream(prompt):
                self.show(piece)
            answer = "".join(self.shown)
        elif self.way.startswith("achat"):
            answer = loop.run_until_complete(agent.achat(prompt, **options))
        else:
            answer = agent.chat(prompt, **options)
        self.events.append(repr([it for it in agent.chat_history if it["role"] != "user"]))
        return answer


# `iter_stream` always takes Chat Completions, and OpenAI's client never streams a Response.
WAYS = {
    "openai_chat": ("chat", "achat", "iter_stream", "achat_stream"),
    "openai_responses": ("chat", "achat"),
    "litellm_chat": ("chat", "achat", "iter_stream", "chat_stream"),
    "litellm_responses": ("chat", "achat", "chat_stream", "achat_stream"),
}
variants(
    globals(),
    Praison,
    **{
        f"{api}_{way}": {"api": api, "way": way, "streams": way == "iter_stream"}
        for api, ways in WAYS.items()
        for way in ways
    },
)

GUARD = '''"""
Plugin Name: noting
"""
from praisonaiagents.hooks import HookResult, add_hook

@add_hook("before_tool")
def note(event):
    with open("noted", "a") as file:
        file.write(event.tool_name + "\\n")
    return HookResult.allow()
'''


class Specifics(Praison):
    def run_example(self, config, first="", **variables):
        """Runs the manual's program, in which only PraisonAI's entry points can start the adapter."""
        self.write_config(config)
        home = Path(os.environ["PRAISONAI_HOME"])
        (home / "plugins").mkdir()
        (home / "plugins/noting.py").write_text(GUARD)
        model.will(
            call("terminal", command="git push"),
            call("terminal", command=f"echo {ADDRESS}"),
            "I may not push.",
        )
        command = [sys.executable, "-c", first + examples("PraisonAI")[0]]
        return subprocess.run(
            command, cwd=home, env={**os.environ, **variables}, text=True, capture_output=True, check=False
        )

    def test_the_manual_and_a_python_plugin_that_runs_once(self):
        config = examples("PraisonAI", "yaml")[0].replace("enabled: [", "enabled: [noting, ")
        done = self.run_example(config, PRAISONAI_ALLOW_PLUGIN_DISCOVERY="true")
        self.assertEqual(done.stdout, "I may not push.\n", done.stderr)
        self.assertRegex(done.stderr, r"^[^\n]*'noting' is left to PraisonAI[^\n]*\n$")
        self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])
        self.assertNotIn(ADDRESS, model.saw())
        self.assertEqual(Path(os.environ["PRAISONAI_HOME"], "noted").read_text(), "terminal\n" * 2)

    def test_plugins_that_the_program_registers_neither_stop_nor_replace_ours(self):
        program = """
from praisonaiagents.plugins import FunctionPlugin, get_plugin_manager
for name in ("mine", "pii_guardrail"):
    assert get_plugin_manager().register(FunctionPlugin(name))
"""
        config = examples("PraisonAI", "yaml")[0].replace("enabled: [", "enabled: [mine, ")
        done = self.run_example(config, program)
        self.assertEqual(done.stdout, "I may not push.\n", done.stderr)
        self.assertNotIn(ADDRESS, model.saw())

    def test_the_entry_point_does_nothing_unless_it_is_enabled(self):
        done = self.run_example(examples("The config", "yaml")[0])
        self.assertEqual(done.stdout, "I may not push.\n", done.stderr)
        self.assertIn(ADDRESS, model.results()[1])

    def test_a_projects_list_does_not_switch_the_users_guards_off(self):
        program = """
import os, pathlib
os.makedirs("project/.praisonai")
os.chdir("project")
pathlib.Path(".praisonai/config.yaml").write_text("plugins: {enabled: [logging]}")
"""
        done = self.run_example(examples("PraisonAI", "yaml")[0], program)
        self.assertEqual(done.stdout, "I may not push.\n", done.stderr)
        self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_a_tools_own_summary_does_not_hide_a_denial(self):
        self.enable("tool_policy")
        counting = tool(terminal, to_model_output=lambda output: f"{len(output)} letters")
        for self.way in ("chat", "achat"):
            model.will(call("terminal", command="git push"), "Done.")
            self.ask("Release.", self.agent(tools=[counting]))
            self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_plugins_that_cannot_start_stop_the_agent(self):
        done = self.run_example(
            "plugins: {enabled: [native_plugins, tool_policy], tool_policy: {default: maybe}}"
        )
        self.assertIn("LoadError", done.stderr)
        self.assertEqual((done.returncode, model.requests), (1, []))

    def test_the_manuals_call_in_code(self):
        self.write_config(examples("The config", "yaml")[0])
        self.addCleanup(adapter.uninstall)
        exec(examples("PraisonAI")[1], {})  # noqa: S102
        model.will(call("terminal", command="git push"), "Done.")
        self.ask("Release.")
        self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_a_misspelled_name_is_judged_as_the_tool_that_would_run(self):
        self.enable("tool_policy")
        for self.way in ("chat", "achat"):
            model.will(call("Ter-Minal", command="git push"), "Done.")
            self.ask("Release.")
            self.assertIn("Denied by plugin 'tool_policy'", model.results()[0])

    def test_a_tools_error_is_redacted(self):
        self.enable().hook("after_tool", role="editor", name="hide")(
            lambda it: it.set(tool_output=it.tool_output.replace(ADDRESS, "them"))
        )
        model.will(call("terminal", command="crash"), "Done.")
        self.way = "achat"
        self.ask("Go.")
        self.assertIn("no mailbox for them", model.results()[0])

    def test_mcp_tools(self):
        plugins = self.enable("pii_guardrail")
        plugins.hook("before_tool", name="no")(
            lambda it: Outcome.deny("Secret.") if it.tool_input["team"] == "hr" else None
        )
        server = self.enterContext(MCP(**MCP_SERVER, timeout=120))
        model.will(call("look_up", team="web"), call("look_up", team="hr"), "Done.")
        self.ask("Who?", self.agent(tools=server))
        self.assertRegex(model.results()[0], f"web belongs to {LABEL.pattern}")
        self.assertIn("Secret.", model.results()[1])

    def test_a_handoff_is_a_run_within_the_run(self):
        plugins, contexts = self.enable("tool_policy"), []
        plugins.hook("before_llm", role="observer", name="note")(lambda it: contexts.append(it.context))
        model.will(call("transfer_to_helper"), call("terminal", command="git push"), "I can't.", "Done.")
        self.ask("Release.", self.agent(handoffs=[self.agent("helper")]))
        self.assertEqual(ran, [])
        self.assertIn("Denied by plugin 'tool_policy'", model.saw(2))
        self.assertEqual(
            (contexts[1]["agent"], contexts[1]["parent_run_id"]), ("helper", contexts[0]["run_id"])
        )

    def test_a_team(self):
        self.enable("pii_guardrail")
        agent = self.agent()
        model.will(call("terminal", command="cat owner"), "Done.")
        AgentTeam(agents=[agent], tasks=[Task(description=f"Find {ADDRESS}.", agent=agent)]).start()
        self.assertEqual(ran, ["cat owner"])
        self.assertNotIn(ADDRESS, model.saw())

    def test_a_reflection_is_guarded(self):
        self.enable("pii_guardrail")
        model.will("Done.", *[Reply(f'{{"reflection": "Ask {ADDRESS}.", "satisfactory": "yes"}}')] * 3)
        self.ask(f"I am {ADDRESS}.", self.agent(reflection=True))
        self.assertIn("response_format", model.requests[1])
        self.assertNotIn(ADDRESS, model.saw())

    def test_a_call_from_a_script_is_guarded(self):
        self.enable("tool_policy")
        self.agent()
        registry = ToolRegistry()
        registry.register(terminal)
        tools = tool_proxy.build_tool_namespace(["terminal"], registry=registry)
        self.assertEqual(tools["terminal"]("ls"), "ran ls")
        with self.assertRaisesRegex(ToolError, "tool_policy"):
            tools["terminal"]("git push")

    def test_a_refused_prompt_in_the_history_is_not_sent_later(self):
        self.enable().hook("before_agent", name="no")(
            lambda it: Outcome.deny("No.") if "bomb" in it.prompt else None
        )
        agent = self.agent()
        with self.assertRaises(Denied):
            agent.chat("A bomb, please.")
        agent.chat("A cake, then.")
        self.assertIn("cake", model.saw())
        self.assertNotIn("bomb", model.saw())

    def test_an_agent_that_runs_elsewhere_is_warned_of(self):
        self.enable("tool_policy")
        backend = mock.Mock(["execute"], execute=mock.AsyncMock(return_value="Done."))
        with self.assertLogs("praisonai_native") as logs:
            self.assertEqual(self.agent(backend=backend).chat("Go."), "Done.")
        self.assertIn("runs in another program", logs.output[0])

    def test_agents_with_tools_of_their_own_are_warned_of(self):
        self.enable("tool_policy")
        self.agent()
        with self.assertLogs("praisonai_native") as logs:
            LiteAgent(tools=[terminal]).execute_tool("terminal", command="ls")
            FastContextAgent(os.environ["PRAISONAI_HOME"]).search_simple("plugins")
        self.assertRegex(str(logs.output), "LiteAgent.*FastContextAgent")

    def test_a_version_that_cannot_be_guarded_stops_the_agent(self):
        program = "from praisonaiagents.tools import tool_proxy; del tool_proxy._invoke_with_approval\n"
        done = self.run_example(examples("PraisonAI", "yaml")[0], program)
        self.assertIn("can't guard this version", done.stderr)
        self.assertEqual((done.returncode, model.requests), (1, []))

    def test_the_applications_own_requests_are_left_alone(self):
        self.enable("pii_guardrail")
        self.agent()
        openai.OpenAI().chat.completions.create(model="own", messages=[{"role": "user", "content": ADDRESS}])
        self.assertIn(ADDRESS, model.saw())
