import asyncio
import inspect
import os
import pickle
import unittest

from praisonai_native import Denied, Outcome, Scope, ToolError
from support import Case


class Guarded(Case):
    def test_a_denial_names_its_plugin_and_the_function_does_not_run(self):
        self.configure(
            enabled=["tool_policy"], tool_policy={"default": "allow", "deny": [{"run": "git push"}]}
        )
        plugins, ran = self.manager(), []

        @plugins.guarded
        def terminal(command: str) -> str:
            """Runs it."""
            ran.append(command)
            return "done"

        self.assertEqual(terminal("git status"), "done")
        with self.assertRaises(Denied) as caught:
            terminal(command="cd x && git push")
        denial = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((denial.plugin, denial.hook, denial.kind), ("tool_policy", "before_tool", "denied"))
        self.assertIn(denial.reason, str(denial))
        self.assertEqual(ran, ["git status"])
        self.assertEqual(
            (terminal.__doc__, list(inspect.signature(terminal).parameters)), ("Runs it.", ["command"])
        )
        record = self.command("log", "--json")
        self.assertIn('"front":"python"', record)
        self.assertIn(denial.record, record)

    def test_guards_see_every_argument_by_name(self):
        plugins = self.manager()
        calls = self.observe(plugins, "before_tool")

        class Box:
            @plugins.guarded
            def method(self, a, /, b=2, *rest, c=3, **more):
                return a, b, rest, c, more

            @plugins.guarded(name="renamed")
            @classmethod
            def of_class(cls, a):
                return cls

        self.assertEqual(Box().method(1), (1, 2, (), 3, {}))
        self.assertEqual(Box().method(1, 5, 6, 7, d=8), (1, 5, (6, 7), 3, {"d": 8}))
        self.assertIs(Box.of_class(a=1), Box)
        self.assertEqual(
            [(call.tool_name, call.tool_input) for call in calls],
            [
                ("method", {"a": 1, "b": 2, "rest": [], "c": 3}),
                ("method", {"a": 1, "b": 5, "rest": [6, 7], "c": 3, "d": 8}),
                ("renamed", {"a": 1}),
            ],
        )
        # Python would take this, and a guard would see only one of the two.
        self.assertRaisesRegex(TypeError, "two values for 'a'", Box().method, 1, a=2)
        self.assertRaisesRegex(TypeError, "takes 2 by position", Box.of_class, 1, 2)

    async def test_edits_to_the_arguments_and_the_result_apply(self):
        plugins = self.manager()

        @plugins.hook("before_tool", role="editor")
        def change(event):
            kept = {name: value for name, value in event.tool_input.items() if name != "b"}
            return event.set(tool_input={**kept, "a": "A", "rest": [*kept["rest"], 9], "new": 1})

        @plugins.hook("after_tool", role="editor")
        def append(event):
            return event.set(tool_output=[*event.tool_output, "checked"])

        class Box:
            @plugins.guarded
            def plain(self, a, /, b="default", *rest, **more):
                return a, b, rest, more

            @plugins.guarded
            async def coroutine(self, a, /, b="default", *rest, **more):
                return a, b, rest, more

            @plugins.guarded
            def wrapper(self, a, /, b="default", *rest, **more):
                return asyncio.sleep(0, (a, b, rest, more))

        edited = ("A", "default", (8, 9), {"new": 1}, "checked")
        self.assertEqual(Box().plain("a", "b", 8), edited)
        self.assertEqual(await Box().coroutine("a", "b", 8), edited)
        self.assertEqual(await Box().wrapper("a", "b", 8), edited)
        self.assertTrue(inspect.iscoroutinefunction(Box().coroutine))

    async def test_an_editor_answers_and_a_guard_withholds(self):
        plugins = self.manager()
        plugins.hook("before_tool", role="editor", tool="cached", name="a")(
            lambda _: Outcome.answer({"n": 1})
        )
        plugins.hook("after_tool", tool="secret", name="b")(lambda _: Outcome.deny("no", retry_after=1.5))

        async def never():
            self.fail("it ran")

        self.assertEqual(plugins.guarded(self.fail, name="cached")(), {"n": 1})
        self.assertEqual(await plugins.guarded(never, name="cached")(), {"n": 1})
        with self.assertRaises(Denied) as caught:
            plugins.guarded(lambda: "x", name="secret")()
        self.assertEqual((caught.exception.withheld, caught.exception.retry_after), (True, 1.5))

    async def test_exceptions_and_cancellation_reach_observers(self):
        plugins, started = self.manager(), asyncio.Event()
        ends = self.observe(plugins, "after_tool")

        @plugins.guarded
        def plain(kind):
            raise kind("oops")

        @plugins.guarded
        async def coroutine(kind):
            if kind:
                raise kind("oops")
            started.set()
            await asyncio.Future()

        self.assertRaises(ValueError, plain, ValueError)
        self.assertRaises(KeyboardInterrupt, plain, KeyboardInterrupt)
        with self.assertRaises(ValueError):
            await coroutine(ValueError)
        task = asyncio.create_task(coroutine(None))
        await started.wait()
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        seen = [end.ending or (end.is_error, end.tool_output) for end in ends]
        self.assertEqual(seen, [(True, "ValueError: oops"), "cancelled"] * 2)

    def test_private_data_is_hidden_in_results_and_errors_and_restored_in_arguments(self):
        self.configure(enabled=["pii_guardrail"])
        plugins, sent = self.manager(), []
        label = plugins.guarded(lambda: "ann@example.com", name="look_up")()
        self.assertRegex(label, r"^\[EMAIL_\w+\]$")

        @plugins.guarded
        def send(to):
            sent.append(to)
            raise OSError(f"{to} is unknown")

        with self.assertRaises(ToolError) as caught:
            send(label)
        self.assertEqual((sent, str(caught.exception)), (["ann@example.com"], f"OSError: {label} is unknown"))

    async def test_only_true_from_an_approver_approves(self):
        plugins, questions = self.manager(), []
        plugins.hook("before_tool", name="asker")(lambda _: Outcome.ask("Sure?"))
        plain = plugins.guarded(lambda path: "ran", name="erase")

        @plugins.guarded
        async def erase(path):
            return "ran"

        async def agree(question):
            questions.append((question.tool, question.arguments, asyncio.get_running_loop()))
            return True

        with Scope(approver=agree):
            self.assertEqual((await erase("x"), plain("x")), ("ran", "ran"))
        self.assertEqual(questions[0], ("erase", {"path": "x"}, asyncio.get_running_loop()))
        for approver in [None, lambda _: False, lambda _: "no", lambda _: 1 / 0]:
            with Scope(approver=approver), self.assertRaises(Denied) as caught:
                plain("x")
            self.assertEqual(caught.exception.kind, "unapproved")

    async def test_each_task_has_its_own_scope_and_the_folder_follows_chdir(self):
        plugins = self.manager()
        calls = self.observe(plugins, "before_tool")

        @plugins.guarded
        async def work(name):
            pass

        async def serve(name):
            with Scope(sender=name), Scope(session_id=7):
                await work(name)

        await asyncio.gather(serve("ann"), serve("bob"))
        seen = {(it.tool_input["name"], it.context["sender"], it.context["session_id"]) for it in calls}
        self.assertEqual(seen, {("ann", "ann", "7"), ("bob", "bob", "7")})
        os.chdir(self.root)
        await work("")
        self.assertEqual([it.context["working_dir"] for it in calls[1:]], [str(self.project), str(self.root)])
        self.assertRaisesRegex(TypeError, "only the host", Scope, managed=False)

    def test_a_generator_is_refused(self):
        self.assertRaisesRegex(TypeError, "generator", self.manager().guarded, lambda: (yield), name="lines")

    async def test_an_iterator_is_refused_as_a_result_that_a_guard_must_read(self):
        plugins = self.manager()
        plain = plugins.guarded(lambda: (line for line in ["secret"]), name="lines")

        @plugins.guarded
        async def coroutine():
            return iter(["secret"])

        self.observe(plugins, "after_tool")
        self.assertEqual([*plain(), *await coroutine()], ["secret"] * 2)
        plugins.hook("after_tool", name="reads")(lambda _: None)
        self.assertRaisesRegex(TypeError, "Return a list", plain)
        with self.assertRaisesRegex(TypeError, "Return a list"):
            await coroutine()


unittest.main()
