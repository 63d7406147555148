import asyncio
import dataclasses
import sys
import unittest
from pathlib import Path
from typing import Annotated, Literal

from praisonai_native import Denied, Error, LoadError, Outcome, Scope, ToolError
from support import Case


@dataclasses.dataclass
class Place:
    folder: Path


class Functions(Case):
    async def test_a_guard_that_does_anything_unexpected_denies(self):
        async def leaves(_):
            sys.exit(3)

        for guard, cause in [
            (lambda _: 1 / 0, "ZeroDivisionError"),
            (lambda _: sys.exit(0), "SystemExit"),
            (leaves, "exit(3)"),
            (lambda _: False, "not bool"),
            (lambda event: event.set(tool_input={}), "role='editor'"),
            (lambda event: event.tool_nmae, "It has tool_name"),
        ]:
            plugins = self.manager()
            plugins.hook("before_tool", name="odd")(guard)
            with self.assertRaises(Denied) as caught:
                await plugins.aadmit_tool("anything", {})
            self.assertEqual((caught.exception.plugin, caught.exception.kind), ("odd", "failed"))
            self.assertIn(cause, caught.exception.reason)

    def test_ctrl_c_in_a_hook_reaches_the_caller(self):
        plugins = self.manager()

        @plugins.hook("before_tool")
        def interrupted(_):
            raise KeyboardInterrupt

        self.assertRaises(KeyboardInterrupt, plugins.admit_tool, "anything", {})

    async def test_a_hook_reads_what_a_call_would_do_until_it_returns(self):
        plugins, seen = self.manager(), []

        @plugins.hook("before_tool", once=True)
        async def effects(event):
            seen.append((event, event.commands(), event.reads(), event.writes(), event.is_opaque()))

        (await plugins.aadmit_tool("Bash", {"command": "cat a > b"})).cancel()
        event, *found = seen[0]
        self.assertEqual(found, [[["cat", "a"]], [f"{self.project}/a"], [f"{self.project}/b"], False])
        self.assertRaisesRegex(Error, "has returned", event.reads)

    def test_mistakes_are_refused_at_once(self):
        plugins = self.manager()
        self.assertRaisesRegex(ValueError, "Did you mean 'before_tool'", plugins.hook("befor_tool"), print)
        self.assertRaisesRegex(ValueError, "role", plugins.hook("before_tool", role="judge"), print)
        plugins.hook("before_tool")(print)
        self.assertRaisesRegex(LoadError, "already registered", plugins.hook("after_tool"), print)
        self.assertRaisesRegex(ValueError, "no field 'promt'", plugins.emit, "before_agent", {"promt": ""})

    async def test_any_event_can_be_fired(self):
        plugins = self.manager(events=["app.deploy"])
        plugins.hook("app.deploy", role="editor", name="a")(
            lambda it: it.set(target="test") & Outcome.answer(1)
        )
        client = object()
        passed = await plugins.aemit("app.deploy", {"target": "live", "client": client})
        self.assertEqual((passed.fields, passed.answer), ({"target": "test", "client": client}, 1))
        self.assertEqual((plugins.is_guarded("app.deploy"), plugins.has_hooks("before_llm")), (True, False))
        plugins.unregister("a")
        self.assertFalse(plugins.emit("app.deploy").edited)

    async def test_a_tool_has_a_schema_and_gets_what_its_annotations_name(self):
        plugins = self.manager()

        @plugins.tool
        async def find(place: Place, name: Annotated[str, "Its name"], mode: Literal["a", "b"] | None = None):
            """Finds a file."""
            await asyncio.sleep(0)
            return place.folder / name[0]

        (tool,) = plugins.tools()
        self.assertEqual((tool.name, tool.description), ("find", "Finds a file."))
        self.assertEqual(tool.parameters["required"], ["place", "name"])
        self.assertEqual(tool.parameters["properties"]["name"], {"type": "string", "description": "Its name"})
        self.assertEqual(tool(place={"folder": "/a"}, name="b"), "/a/b")
        self.assertEqual(await tool.acall(place=Place(Path("/a")), name="b", mode="a"), "/a/b")
        self.assertRaisesRegex(ToolError, "don't fit", tool, place={"folder": "/a"}, name="b", mode="c")
        self.assertRaisesRegex(ToolError, "IndexError", tool, place={"folder": "/a"}, name="")

    def test_the_bracket_ends_once_however_it_is_left(self):
        plugins = self.manager()
        ends = self.observe(plugins, "after_tool")
        plugins.hook("before_tool", role="editor", name="note")(lambda it: it.set(added_context=["Mind."]))
        with plugins.admit_tool("own", {}) as call:
            self.assertEqual(call.finish({"n": 1}).text, '{"n":1}\n\nMind.')
            self.assertRaisesRegex(Error, "has ended", call.finish, 2)
        with plugins.admit_tool("own", {}):
            pass
        plugins.admit_tool("own", {})
        self.assertEqual([end.ending for end in ends], [None, "cancelled", "cancelled"])
        self.assertRaisesRegex(ToolError, "on offer", plugins.admit_tool, "own", {}, scope=Scope(offer=[]))


unittest.main()
