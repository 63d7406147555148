import collections
import dataclasses
import datetime
import decimal
import enum
import json
import unittest
from pathlib import Path

from praisonai_native import Denied, LimitError
from support import Case


class Colour(enum.Enum):
    RED = "old"
    BLUE = "new"


@dataclasses.dataclass(frozen=True)
class Order:
    file: Path
    client: object


class Row:
    def __repr__(self):
        return "Row(owner='ann')"


Pair = collections.namedtuple("Pair", "left right")


class Objects(Case):
    def setUp(self):
        super().setUp()
        self.plugins = self.manager()
        self.calls = self.observe(self.plugins, "before_tool")
        self.echo = self.plugins.guarded(lambda value: value, name="echo")

    def replace_old(self):
        @self.plugins.hook("before_tool", role="editor")
        def replace(event):
            return event.set(tool_input=json.loads(json.dumps(event.tool_input).replace("old", "new")))

    def test_guards_read_them_and_they_pass_untouched(self):
        self.observe(self.plugins, "after_tool")
        cycle = ["x"]
        cycle.append(cycle)
        for value, shown in [
            (Path("/a/b"), "/a/b"),
            ("é".encode(), "é"),
            (b"\xff/", "ÿ/"),
            (Colour.RED, "old"),
            (Order(Path("f"), object()), {"file": "f", "client": "<object>"}),
            ({1: {"a"}, None: (2.5, True)}, {"1": ["a"], "null": [2.5, True]}),
            (datetime.date(2020, 1, 2), "2020-01-02"),
            (decimal.Decimal("1.10"), "1.10"),
            ([Row(), iter([1])], ["Row(owner='ann')", "<list_iterator>"]),
            (-(10**40), -(10**40)),
            ([float("nan"), float("-inf")], ["NaN", "-Infinity"]),
            ("a\ud83db", "a\ufffdb"),
            (cycle, ["x", "<cycle>"]),
        ]:
            with self.subTest(shown):
                self.assertIs(self.echo(value), value)
                self.assertEqual(self.calls[-1].tool_input, {"value": shown})

    def test_an_edit_keeps_the_type_and_all_that_it_left_alone(self):
        self.replace_old()
        client = object()
        for value, edited in [
            (Path("/old"), Path("/new")),
            (b"\xffold\x80", b"\xffnew\x80"),
            (Colour.RED, Colour.BLUE),
            (Order(Path("old"), client), Order(Path("new"), client)),
            (Pair("old", client), Pair("new", client)),
            (collections.OrderedDict({1: "old", 2: client}), collections.OrderedDict({1: "new", 2: client})),
            (frozenset(["old"]), frozenset(["new"])),
            (["old", "\ud83d", 10**40], ["new", "\ud83d", 10**40]),
        ]:
            with self.subTest(value):
                before = repr(value)
                result = self.echo(value)
                self.assertEqual((result, type(result), repr(value)), (edited, type(edited), before))

    def test_a_rule_on_files_holds_for_a_path_and_for_bytes(self):
        self.configure(enabled=["tool_policy"], tool_policy={"default": "allow", "deny": [{"read": ".env"}]})
        read_file = self.manager().guarded(lambda path: "text", name="read_file")
        self.assertEqual(read_file(Path("notes.txt")), "text")
        for path in [Path(".env"), b".env"]:
            self.assertRaises(Denied, read_file, path)

    def test_what_no_guard_could_read_in_full_is_refused(self):
        deep, wide = [], ["x" * 1000]
        for _ in range(100_000):
            deep = [deep]
        for _ in range(60):
            wide = [wide, wide]
        for value, fault in [
            (deep, "deeper than 100"),
            (wide, "larger than 256 MiB"),
            ([None] * 5_000_000, "parts"),
            (10**5000, "digits"),
            ({1: "a", "1": "b"}, "two keys"),
        ]:
            self.assertRaisesRegex(LimitError, fault, self.echo, value)
        self.assertEqual(self.calls, [])


unittest.main()
