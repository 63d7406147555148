import asyncio
import os
import threading
import time
import unittest

from support import Case


class Processes(Case):
    def hazard(self, **options):
        self.install("hazard")
        self.configure(enabled=["hazard"], hazard=options)

    def test_other_threads_run_while_a_plugin_does(self):
        self.hazard()
        hold, file = next(tool for tool in self.manager().tools() if tool.name == "hold"), self.root / "held"
        thread = threading.Thread(target=hold, kwargs={"file": file})
        thread.start()
        while not file.exists():
            time.sleep(0.01)
        file.unlink()
        thread.join()

    async def test_the_loop_runs_while_many_calls_wait(self):
        self.hazard()
        hold = next(tool for tool in self.manager().tools() if tool.name == "hold")
        files = [self.root / str(number) for number in range(40)]
        calls = asyncio.gather(*(hold.acall(file=file) for file in files))
        while not all(file.exists() for file in files):
            await asyncio.sleep(0.01)
        for file in files:
            file.unlink()
        self.assertEqual(await calls, [os.getpid()] * 40)

    async def test_a_call_that_is_cancelled_in_a_hook_still_ends(self):
        plugins, entered = self.manager(), asyncio.Event()
        ends = self.observe(plugins, "after_tool")

        @plugins.hook("before_tool")
        async def waits(_):
            entered.set()
            await asyncio.Future()

        task = asyncio.create_task(plugins.aadmit_tool("own", {}))
        await entered.wait()
        task.cancel()
        while not ends:
            await asyncio.sleep(0.01)
        self.assertIsNotNone(ends[0].ending)

    def test_a_forked_process_has_workers_and_ids_of_its_own(self):
        self.hazard(isolation="process")
        self.install("ledger")
        self.script("""
            import asyncio, multiprocessing, os, sys
            from praisonai_native import *

            plugins, ids = PluginManager(), []
            plugins.enable("ledger")
            tools = {tool.name: tool for tool in plugins.tools()}

            @plugins.hook("before_tool", once=True)
            def refuse(event):
                ids.append(event.call_id)
                return Outcome.deny("no") if event.tool_name == "refused" else None

            def work(_):
                try:
                    plugins.admit_tool("refused", {})
                except Denied:
                    tools["add"](key="n", amount=1)
                    return asyncio.run(tools["act"].acall()), ids[-1]

            worker, _ = work(0)
            with multiprocessing.get_context("fork").Pool(3) as pool:
                workers, call_ids = zip(*pool.map(work, range(9), 1))
            assert worker not in workers and len(set(call_ids)) == 9, (worker, workers, call_ids)

            call = plugins.admit_tool("own", {})
            if not os.fork():
                try:
                    call.finish("")
                except Error as error:
                    sys.exit(0 if "fork" in str(error) else 1)
                sys.exit(1)
            assert os.wait()[1] == 0
            assert (call.finish("mine").output, tools["act"](), tools["get"](key="n")) == ("mine", worker, [10])
        """)

    def test_plugins_shut_down_when_python_ends_even_with_a_busy_thread(self):
        self.hazard(isolation="process", will=str(self.root / "will"))
        ran = self.script("""
            from praisonai_native import *
            plugins = PluginManager()
            plugins.hook("on_shutdown", role="observer", name="last")(lambda event: print(event.plugin_name))
            plugins.load()
        """)
        self.assertEqual(
            (ran.stdout, ran.stderr, (self.root / "will").read_text()), ("last\n", "", "dropped")
        )
        ran = self.script("""
            import contextlib, threading
            from praisonai_native import *
            plugins, busy = PluginManager(), threading.Event()
            plugins.hook("before_tool", name="python")(lambda event: busy.set())

            def spin():
                while True:
                    with contextlib.suppress(Denied):
                        plugins.admit_tool("own", {})

            threading.Thread(target=spin, daemon=True).start()
            busy.wait()
        """)
        self.assertEqual(ran.stderr, "")


unittest.main()
