"""A home and a project for each test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from praisonai_native import PluginManager, _command


class Case(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        self.home, self.project = self.root / "home/.praisonai", self.root / "project"
        (self.home / "plugins").mkdir(parents=True)
        self.project.mkdir()
        os.environ["HOME"] = str(self.home.parent)
        os.chdir(self.project)

    def configure(self, **plugins):
        (self.home / "config.yaml").write_text(json.dumps({"plugins": plugins}))

    def install(self, name):
        shutil.copy(next(Path(os.environ["LIBRARIES"]).glob(f"lib{name}.*")), self.home / "plugins")

    def manager(self, **options):
        plugins = PluginManager(**options)
        self.addCleanup(plugins.shutdown)
        return plugins

    def observe(self, plugins, hook):
        events = []
        plugins.hook(hook, role="observer", once=hook.endswith("_tool"), name=f"sees_{hook}")(events.append)
        return events

    def command(self, *arguments):
        return subprocess.run(
            [_command.find(), *arguments], check=True, capture_output=True, text=True
        ).stdout

    def script(self, source):
        ran = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(source)],
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran
