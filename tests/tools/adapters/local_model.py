"""local_model.py URL: a real model calls a tool in LangChain, is denied, and still answers."""

import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from praisonai_native import Outcome, PluginManager
from praisonai_native.langchain import PluginMiddleware

plugins = PluginManager()


@plugins.hook("before_tool")
def offline(event):
    return Outcome.deny("The weather service is closed today.")


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    raise AssertionError("a denied tool ran")


model = ChatOpenAI(model="local", base_url=sys.argv[1], max_tokens=60)
agent = create_agent(model, [get_weather], middleware=[PluginMiddleware(plugins)])
state = {"messages": [("user", "What is the weather in Paris?")]}
results, after = [], ""
for message, _ in agent.stream(state, {"recursion_limit": 8}, stream_mode="messages"):
    if message.type == "tool":
        results.append(message.text)
    elif results:
        after += message.text
print(f"The model read: {results}\nThen it said: {after}")
assert "The weather service is closed today." in results[0]
assert after.strip()
