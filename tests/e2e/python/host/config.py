import json
import os
import re
import sys
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from praisonai_native import Denied, LoadError, ToolError
from support import Case


class Objector(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"decision": "block", "reason": f"no {event['tool_name']}"}).encode())


class Config(Case):
    def test_the_plugins_are_those_that_the_command_lists(self):
        self.install("reader")
        self.configure(enabled=["reader"])
        found = {plugin.name: plugin for plugin in self.manager().plugins()}
        listed = json.loads(self.command("plugins", "list", "--json"))
        self.assertEqual(set(found), {plugin["name"] for plugin in listed})
        self.assertEqual((found["reader"].enabled, found["tool_policy"].enabled), (True, False))
        self.assertIn("before_tool", found["reader"].hooks)

    def test_the_manual_runs(self):
        page = (Path(__file__).parents[4] / "docs/python.md").read_text()
        (self.home / "config.yaml").write_text(re.findall(r"```yaml.*?\n(.*?)```", page, re.DOTALL)[0])
        printed = self.script("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))).stdout
        self.assertRegex(printed, r"^tool_policy .*git push.*\nLet me look.\n$")

    def test_the_readme_runs(self):
        page = (Path(__file__).parents[4] / "README.md").read_text()
        (self.home / "config.yaml").write_text(re.findall(r"```yaml.*?\n(.*?)```", page, re.DOTALL)[0])
        printed = self.script(*re.findall(r"```python\n(.*?)```", page, re.DOTALL)).stdout
        self.assertEqual(printed, "ran git status\ndenied by tool_policy\n")

    def test_a_missing_guard_refuses_the_start_and_denies_every_call(self):
        self.configure(enabled=["absent"])
        plugins = self.manager()
        self.assertRaisesRegex(Denied, "absent", plugins.guarded(self.fail))
        self.assertRaisesRegex(Denied, "absent", plugins.tools)
        self.assertRaisesRegex(LoadError, "absent", plugins.load)

    def test_an_untrusted_project_loads_nothing(self):
        (self.project / ".praisonai").mkdir()
        (self.project / ".praisonai/config.yaml").write_text("plugins: {enabled: [workspace]}")
        with self.assertLogs("praisonai_native", "WARNING") as logs:
            self.assertEqual(self.manager().tools(), [])
        self.assertIn("`praisonai-native plugins trust`", logs.output[0])
        self.command("plugins", "trust")
        self.assertIn("terminal", [tool.name for tool in self.manager().tools()])

    def test_the_administrators_guard_stays_on(self):
        policy = self.root / "managed.yaml"
        policy.write_text("plugins: {enabled: [tool_policy], tool_policy: {default: deny}}")
        with mock.patch.dict(os.environ, PRAISONAI_MANAGED_CONFIG=str(policy)):
            plugins = self.manager(config=False, pure=True)
        self.assertRaisesRegex(LoadError, "administrator", plugins.disable, "tool_policy")
        self.assertRaises(Denied, plugins.guarded(self.fail))

    def test_an_agent_can_not_remove_the_package(self):
        self.configure(enabled=["tool_policy"], tool_policy={"default": "allow"})
        terminal = self.manager().guarded(lambda command: "ran", name="terminal")
        self.assertEqual(terminal("pip uninstall requests"), "ran")
        for command in [
            "praisonai-native plugins disable tool_policy",
            "pip uninstall -y praisonai-native",
            "pip3 uninstall requests praisonai-native",
            "python3 -m pip uninstall praisonai_native",
            "uv pip uninstall praisonai-native",
            "rm .venv/bin/praisonai-native",
            "echo > .venv/lib/python3.12/site-packages/praisonai_native/_manager.py",
        ]:
            with self.subTest(command):
                self.assertRaisesRegex(Denied, "guards", terminal, command)

    def test_an_isolated_plugin_can_crash(self):
        self.install("hazard")
        self.configure(enabled=["hazard"], hazard={"isolation": "process"})
        act = next(tool for tool in self.manager().tools() if tool.name == "act")
        self.assertRaisesRegex(Denied, "hazard", act, role="guard", mishap="segfault")
        self.assertRaises(ToolError, act, role="tool", mishap="abort")
        self.assertNotEqual(act(), os.getpid())

    def test_a_plugins_panic_is_an_exception(self):
        self.install("meddler")
        self.configure(enabled=["meddler"], meddler={"allow_conversation": True})
        terminal = self.manager().guarded(lambda command: "ran", name="terminal")
        self.assertRaisesRegex(Denied, "told to panic", terminal, "panic")
        self.assertEqual(terminal("ls"), "ran")

    def test_a_bundles_http_and_mcp_tool_handlers_judge(self):
        server = HTTPServer(("127.0.0.1", 0), Objector)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        judge = {
            "command": sys.executable,
            "args": [str(Path(__file__).parents[3] / "fixtures/mcp/judge.py")],
        }
        self.configure(enabled=["kit"])
        for handler in [
            {"type": "http", "url": f"http://127.0.0.1:{server.server_port}"},
            {"type": "mcp_tool", "server": "judge", "tool": "object", "input": {"reason": "no ${tool_name}"}},
        ]:
            for name, content in {
                ".claude-plugin/plugin.json": {"name": "kit"},
                ".mcp.json": {"mcpServers": {"judge": judge}},
                "hooks/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [handler]}]}},
            }.items():
                file = self.home / "plugins/kit" / name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(content))
            with self.manager() as plugins:
                self.assertRaisesRegex(Denied, "no erase", plugins.admit_tool, "erase", {})

    def test_it_follows_the_commands_request_to_reload(self):
        plugins = self.manager()
        self.assertEqual(plugins.tools(), [])
        self.configure(enabled=["workspace"])
        self.command("plugins", "reload")
        for _ in range(1200):
            if plugins.tools():
                break
            time.sleep(0.05)
        self.assertNotEqual(plugins.tools(), [])

    def test_after_a_shutdown_every_call_is_denied(self):
        with self.manager() as plugins:
            work = plugins.guarded(lambda: "ran", name="work")
            self.assertEqual(work(), "ran")
        self.assertRaisesRegex(Denied, "shut down", work)


unittest.main()
