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

    def test_ctrl_c_stops_a_plugins_tool(self):
        self.install("studio")
        self.configure(enabled=["studio"], studio={"allow_conversation": True})
        ran = self.script("""
            import signal
            from praisonai_native import *
            linger = next(tool for tool in PluginManager().tools() if tool.name == "linger")
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                linger()
            except KeyboardInterrupt:
                print("stopped")
        """)
        self.assertEqual(ran.stdout, "stopped\n")

    def test_a_plugin_asks_the_model_and_a_later_fork_says_that_it_can_not(self):
        self.install("studio")
        self.configure(
            enabled=["studio"],
            model="openai-chat/judge",
            studio={"allow_conversation": True, "allow_model": True},
        )
        ran = self.script("""
            import http.server, json, os, threading
            from praisonai_native import *

            class Model(http.server.BaseHTTPRequestHandler):
                def do_POST(self):
                    self.rfile.read(int(self.headers["Content-Length"]))
                    choice = {"index": 0, "message": {"role": "assistant", "content": "never"}, "finish_reason": "stop"}
                    self.send_response(200)
                    self.end_headers()
                    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "judge", "choices": [choice]}
                    self.wfile.write(json.dumps(reply).encode())

            server = http.server.HTTPServer(("127.0.0.1", 0), Model)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            os.environ.update(OPENAI_API_KEY="dummy", OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}/v1")
            plugins = PluginManager()

            def ask():
                try:
                    plugins.admit_tool("judged", {"question": "May I?"})
                except Denied as denial:
                    print(denial.kind, denial.reason, flush=True)

            ask()
            os.wait() if os.fork() else ask()
        """)
        self.assertRegex(ran.stdout, r"^denied .*never.*\nfailed .*forked process")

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
