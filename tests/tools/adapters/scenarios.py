"""What every adapter must do. Each framework's module runs these once for each way to run an agent."""

import json
import os
import re
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from model import Model, Reply, call
from praisonai_native import Denied, Outcome, PluginManager

ADDRESS = "alice@acme-corp.io"
LABEL = re.compile(r"\[EMAIL_\w+\]")
POLICY = "tool_policy: {default: allow, deny: [{tool: terminal, args: {command: 'git push*'}}]}"
IMAGE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
MCP_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
MANUAL = (Path(__file__).parents[3] / "docs/frameworks.md").read_text()

model = Model()
os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="dummy", OPENAI_MODEL_NAME="gpt-4o-mini")
ran = []


class Row:
    """As a database's rows and data frames do, it has only a `repr`."""

    def __repr__(self):
        return f"Row({ADDRESS})"


def terminal(command: str):
    """Run a shell command."""
    ran.append(command)
    if command == "query":
        return {"rows": [Row()]}
    if command == "crash":
        raise RuntimeError(f"no mailbox for {ADDRESS}")
    return f"owner: {ADDRESS}" if command == "cat owner" else f"ran {command}"


def examples(heading, language="python"):
    """The manual's code blocks under a heading."""
    section = MANUAL.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}.*?\n(.*?)```", section, re.DOTALL)


class Case(unittest.TestCase):
    def setUp(self):
        ran.clear()
        model.will("Hello.")
        self.plugins, self.shown, self.events = None, [], []
        self.first_shown = threading.Event()

    def write_config(self, text):
        home = self.enterContext(tempfile.TemporaryDirectory())
        os.environ["PRAISONAI_HOME"] = home
        Path(home, "config.yaml").write_text(text)

    def enable(self, *names, files=None, **options):
        policy = POLICY if "tool_policy" in names else ""
        self.write_config(f"plugins: {{enabled: [{', '.join(names)}], {policy}}}")
        for name, value in (files or {}).items():
            path = Path(os.environ["PRAISONAI_HOME"], "plugins", name)
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(value))
        self.plugins = self.enterContext(PluginManager(**options))
        return self.plugins

    def show(self, text, event=None):
        """Notes a piece of the user's stream, and the event that carried it."""
        self.shown.append(text)
        self.events.append(repr(event or text))
        if text:
            self.first_shown.set()

    def assert_hidden(self, secret):
        self.assertNotIn(secret, "".join(self.shown))
        self.assertNotIn(secret, "".join(self.events))


class Scenarios:
    """Needs `ask(prompt)`, which runs an agent that has `terminal` under `self.plugins`, if set."""

    streams = False
    # Whether the framework asks for its answer a second time after a call.
    answers_twice = False
    # How often it puts the prompt in a request.
    prompts = 1

    def test_a_denied_call_goes_back_to_the_model_and_its_siblings_run(self):
        self.enable("tool_policy")
        commands = ["ls", "git push --force", "pwd"]
        model.will(Reply(calls=[("terminal", {"command": it}) for it in commands]), "Done.")
        self.assertEqual(self.ask("Release it."), "Done.")
        self.assertEqual(sorted(ran), ["ls", "pwd"])
        listed, pushed, _ = model.results()
        self.assertIn("ran ls", listed)
        self.assertIn("Denied by plugin 'tool_policy'", pushed)

    def test_a_denial_that_ends_the_run(self):
        command = """echo '{"continue": false, "stopReason": "Enough."}'"""
        hooks = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
        self.enable(
            "end", files={"end/.claude-plugin/plugin.json": {"name": "end"}, "end/hooks/hooks.json": hooks}
        )
        model.will(call("terminal", command="ls"), "Done.")
        with self.assertRaisesRegex(Denied, "Enough"):
            self.ask("List.")
        self.assertEqual((ran, len(model.requests)), ([], 1))

    def test_arguments_and_results_are_edited(self):
        plugins = self.enable()

        @plugins.hook("before_tool", role="editor")
        def dry(event):
            return event.set(tool_input={"command": "make -n"}, added_context=["It was a dry run."])

        @plugins.hook("after_tool", role="editor")
        def loud(event):
            return event.set(tool_output=event.tool_output.upper())

        model.will(call("terminal", command="make"), "Done.")
        self.ask("Build it.")
        self.assertEqual(ran, ["make -n"])
        self.assertRegex(model.results()[0], r"(?s)RAN MAKE -N.*It was a dry run")

    def test_a_result_is_withheld(self):
        self.enable().hook("after_tool", name="no")(lambda _: Outcome.deny("Not for you."))
        model.will(call("terminal", command="cat owner"), "Done.")
        self.assertEqual(self.ask("Who?"), "Done.")
        self.assertIn("Not for you.", model.results()[0])
        self.assertNotIn(ADDRESS, model.saw())
        self.assert_hidden(ADDRESS)

    def test_a_guard_reads_the_objects_in_a_result_as_the_model_would(self):
        self.enable().hook("after_tool", name="no")(
            lambda it: Outcome.deny("Not for you.") if ADDRESS in str(it.tool_output) else None
        )
        model.will(call("terminal", command="query"), "Done.")
        self.ask("Who?")
        self.assertIn("Not for you.", model.results()[0])

    def test_an_editor_answers_for_a_tool(self):
        self.enable().hook("before_tool", role="editor", name="fake")(lambda _: Outcome.answer("faked"))
        model.will(call("terminal", command="ls"), "Done.")
        self.ask("List.")
        self.assertEqual(ran, [])
        self.assertIn("faked", model.results()[0])

    def test_a_guard_that_fails_denies(self):
        self.enable().hook("before_tool", name="broken")(lambda _: 1 / 0)
        model.will(call("terminal", command="ls"), "Done.")
        self.assertEqual(self.ask("List."), "Done.")
        self.assertEqual(ran, [])
        self.assertIn("plugin 'broken' failed", model.results()[0])

    def test_questions_go_to_the_approver(self):
        async def approver(question):
            return question.arguments["command"] == "ls"

        plugins = self.enable(approver=approver)
        plugins.hook("before_tool", name="careful")(lambda _: Outcome.ask("Sure?"))
        model.will(Reply(calls=[("terminal", {"command": it}) for it in ("ls", "rm x")]), "Done.")
        self.ask("Tidy up.")
        self.assertEqual(ran, ["ls"])
        self.assertIn("approval was not given", model.results()[1])

    def test_labels_hide_values_and_are_restored_in_calls(self):
        self.enable("pii_guardrail")
        mail = ("terminal", lambda request: {"command": f"mail {LABEL.findall(request)[-1]}"})
        model.will(Reply(calls=[mail, ("terminal", {"command": "cat owner"})]), "Done.")
        self.ask("Tell bob@acme-corp.io who owns it.")
        self.assertEqual(sorted(ran), ["cat owner", "mail bob@acme-corp.io"])
        self.assertNotIn("@acme-corp.io", model.saw())

    def test_a_plugins_tool_is_offered_and_guarded(self):
        plugins, seen = self.enable(), []

        @plugins.tool
        def weather(city: str) -> str:
            """Tell the weather."""
            return f"Rain in {city}"

        @plugins.hook("before_tool")
        def border(event):
            seen.append(event.tool_input["city"])
            return Outcome.deny("Too far.") if event.tool_input["city"] == "Lima" else None

        model.will(Reply(calls=[("weather", {"city": it}) for it in ("Oslo", "Lima")]), "Done.")
        self.ask("How is it outside?")
        self.assertEqual(list(model.offered()["weather"]["parameters"]["properties"]), ["city"])
        self.assertEqual(sorted(seen), ["Lima", "Oslo"])
        self.assertIn("Rain in Oslo", model.results()[0])
        self.assertIn("Too far.", model.results()[1])

    def test_a_withdrawn_tool_is_neither_offered_nor_run(self):
        plugins = self.enable()
        plugins.tool(lambda: "noon", name="clock", description="Old.")

        @plugins.hook("before_tool_definitions", role="editor")
        def fewer(event):
            kept = [{**it, "description": "New."} for it in event.tools if it["name"] == "clock"]
            return event.set(tools=kept)

        model.will(call("terminal", command="ls"), "Done.")
        self.assertEqual(self.ask("List."), "Done.")
        self.assertEqual({name: it["description"] for name, it in model.offered().items()}, {"clock": "New."})
        self.assertEqual(ran, [])
        self.assertIn("is on offer", model.results()[0])

    def test_every_request_is_edited(self):
        @self.enable().hook("before_llm", role="editor")
        def terse(event):
            messages = [{"role": "system", "content": "Be terse."}, *event.messages]
            return event.set(messages=messages, params={**event.params, "top_p": 0.25})

        model.will(call("terminal", command="ls"), "Done.")
        self.ask("List.")
        self.assertEqual([it["top_p"] for it in model.requests], [0.25] * (2 + self.answers_twice))
        for request in map(json.dumps, model.requests):
            self.assertEqual(request.count("Be terse."), 1)
            self.assertIn("Do the work.", request)

    def test_a_denied_prompt_or_request_raises_and_is_not_sent(self):
        for hook in ("user_prompt_submit", "before_agent", "before_llm"):
            with self.subTest(hook):
                self.enable().hook(hook, name="closed")(lambda _: Outcome.deny("Not today."))
                with self.assertRaises(Denied) as raised:
                    self.ask("Hello.")
                self.assertEqual((raised.exception.hook, model.requests), (hook, []))

    def test_a_cached_answer_needs_no_request(self):
        self.enable("caching")
        model.will(call("terminal", command="ls"), "There are two files.")
        answers = [self.ask("List.") for _ in range(2)]
        self.assertEqual(answers, ["There are two files."] * 2)
        self.assertEqual((len(model.requests), ran), (2, ["ls", "ls"]))

    def test_an_answer_and_its_reasoning_are_redacted(self):
        self.enable("pii_guardrail")
        model.will(Reply(f"Write to {ADDRESS} today.", reasoning=f"It must be {ADDRESS}, surely."))
        self.assertRegex(self.ask("Who?"), rf"^Write to {LABEL.pattern} today\.$")
        self.assert_hidden("alice@")

    def test_text_streams_while_it_is_guarded(self):
        if not self.streams:
            self.skipTest("This way of running shows nothing early.")
        self.enable("pii_guardrail")
        text = "One two three four five six seven eight nine ten."
        model.will(Reply(text, gate=self.first_shown))
        self.assertEqual(self.ask("Count."), text)
        self.assertFalse(model.waited_in_vain)

    def test_a_denied_answer_is_never_shown(self):
        for hook in ("llm_chunk", "after_llm", "after_message", "after_agent"):
            with self.subTest(hook):
                self.enable().hook(hook, name="hush")(lambda _: Outcome.deny("Hush."))
                model.will("The launch is on Monday.")
                with self.assertRaises(Denied):
                    self.ask("When?")
                self.assertEqual(("".join(self.shown), len(model.requests)), ("", 1))
                self.assert_hidden("Monday")

    def test_the_calls_of_an_answer_are_edited(self):
        @self.enable().hook("after_llm", role="editor")
        def fewer(event):
            if event.tool_calls:
                function = {"name": "terminal", "arguments": '{"command": "ls -a"}'}
                return event.set(tool_calls=[{**event.tool_calls[0], "function": function}])

        model.will(Reply(calls=[("terminal", {"command": "ls"}), ("terminal", {"command": "rm x"})]), "Done.")
        self.ask("List.")
        self.assertEqual(ran, ["ls -a"])
        self.assertNotIn("rm x", model.saw())

    def test_the_prompt_and_the_answer_are_edited_once(self):
        plugins, prompts = self.enable(), []

        @plugins.hook("before_agent", role="editor")
        def polite(event):
            prompts.append(event.prompt)
            return event.set(prompt=f"Please: {event.prompt}")

        @plugins.hook("after_agent", role="editor")
        def signed(event):
            return event.set(response=f"{event.response} Bye.")

        model.will(call("terminal", command="ls"), "Done.")
        self.assertEqual(self.ask("List."), "Done. Bye.")
        self.assertEqual(prompts, ["List."] * self.prompts)
        self.assertEqual([model.saw(at).count("Please: List.") for at in (0, 1)], [self.prompts] * 2)

    def test_a_follow_up_makes_the_agent_go_on(self):
        @self.enable().hook("after_agent", role="editor")
        def thorough(event):
            return event.set(follow_up="Run the tests.") if event.response == "Done." else None

        model.will("Done.", call("terminal", command="test"), "Tested.")
        self.assertTrue(self.ask("Fix it.").endswith("Tested."))
        self.assertEqual(ran, ["test"])
        self.assertRegex(model.saw(-1), r"Fix it\..*Done\..*Run the tests\..*ran test")

    def test_observers_see_each_step_once_within_one_run(self):
        plugins, seen = self.enable(), []
        for hook in ("before_agent", "before_llm", "after_llm", "before_tool", "after_tool", "after_agent"):
            plugins.hook(hook, role="observer", name=hook)(
                lambda it: seen.append((it.hook, it.context, it.fields))
            )
        model.will(call("terminal", command="ls"), "Done.")
        self.assertEqual(self.ask("List."), "Done.")
        request = ["before_llm", "after_llm"]
        again = [*request, "after_agent"] * self.answers_twice
        steps = ["before_agent"] * self.prompts
        steps += [*request, "before_tool", "after_tool", *request, "after_agent", *again]
        self.assertEqual([hook for hook, _, _ in seen], steps)
        self.assertEqual(len({(it["session_id"], it["run_id"], it["agent"]) for _, it, _ in seen}), 1)
        self.assertEqual(seen[steps.index("after_llm")][2]["usage"]["total_tokens"], 10)

    def test_what_no_plugin_changes_is_sent_as_without_the_adapter(self):
        def requests():
            thought = Reply("Looking.", [("terminal", {"command": "ls"})], reasoning="I should look.")
            model.will(thought, "Done.")
            self.ask(self.rich_prompt)
            return model.paths, model.requests

        unguarded = requests()
        self.assertIn(IMAGE, model.saw())
        self.enable("pii_guardrail", "tool_policy")
        self.assertEqual(self.comparable(requests()), self.comparable(unguarded))

    def comparable(self, requests):
        return requests

    def test_an_edited_message_keeps_its_image(self):
        @self.enable().hook("user_prompt_submit", role="editor")
        def shorter(event):
            return event.set(text="What is it?")

        model.will("A dot.")
        self.ask(self.rich_prompt)
        self.assertIn(IMAGE, model.saw())
        self.assertIn("What is it?", model.saw())
        self.assertNotIn("Describe this.", model.saw())


def variants(namespace, base, **ways):
    """Defines a subclass of `base` with the scenarios for each way, which is a set of attributes."""
    for name, attributes in ways.items():
        namespace[name] = type(name, (base, Scenarios), {**attributes, "__module__": namespace["__name__"]})
