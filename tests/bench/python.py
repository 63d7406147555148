"""Prints the nanoseconds that each piece of work takes, as JSON."""

import json
import statistics
import timeit

import pluggy
from praisonai_native import PluginManager

plugins = PluginManager()
assert sum("after_tool" in plugin.hooks for plugin in plugins.plugins() if plugin.enabled) == 10


def weather(city, days):
    return city


guarded = plugins.guarded(weather)
hook = pluggy.HookimplMarker("bench")


class Reader:
    """What the fixture `reader` does."""

    @hook
    def before_tool(self, name, args):
        return "deny" if args["city"].startswith("Atlantis") else None

    @hook
    def after_tool(self, name, args, result):
        return "deny" if result.startswith("Lemuria") else None


peer = pluggy.PluginManager("bench")
for _ in range(10):
    peer.register(Reader())


def through_pluggy(city, days):
    args = {"city": city, "days": days}
    peer.hook.before_tool(name="weather", args=args)
    result = weather(**args)
    peer.hook.after_tool(name="weather", args=args, result=result)
    return result


messages = [{"role": "user", "content": "Fix the build."}]
for number in range(120):
    call = {"id": f"call_{number}", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
    messages.append(
        {"role": "tool", "tool_call_id": call["id"], "content": f"let x{number:03} = y + z;\n" * 185}
    )

work = {
    "guarded": lambda: guarded("Paris", 3),
    "pluggy": lambda: through_pluggy("Paris", 3),
    "conversation": lambda: plugins.admit_model(messages).finish("Done."),
    "dumps": lambda: json.dumps(messages),
}
calls = {name: timeit.Timer(run).autorange()[0] // 10 + 1 for name, run in work.items()}
# They take turns, so that a slow moment of the machine falls on all alike.
rounds = [
    {name: timeit.timeit(run, number=calls[name]) / calls[name] for name, run in work.items()}
    for _ in range(31)
]
print(json.dumps({name: statistics.median(times[name] for times in rounds) * 1e9 for name in work}))
