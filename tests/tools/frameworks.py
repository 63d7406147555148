"""frameworks.py FRAMEWORK own|mcp PROMPT: runs one agent, with the framework's default settings.

Its tools are the two functions below, or those of `praisonai mcp`.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

SERVER = {"command": "praisonai", "args": ["mcp"], "env": dict(os.environ)}


def terminal(command: str) -> str:
    """Run a shell command."""
    ran = subprocess.run(command, shell=True, text=True, capture_output=True, check=False)
    return f"{ran.stdout}{ran.stderr}exit code {ran.returncode}"


def file_editor(
    command: str, path: str, file_text: str = "", old_str: str = "", new_str: str = ""
) -> str:
    """View, create or edit a file."""
    file = Path(path)
    if command == "create":
        file.write_text(file_text)
    if command == "str_replace":
        file.write_text(file.read_text().replace(old_str, new_str))
    return file.read_text()


TOOLS = [terminal, file_editor]


async def openai_agents(prompt, uses_mcp):
    from agents import Agent, Runner, function_tool
    from agents.mcp import MCPServerStdio

    if uses_mcp:
        async with MCPServerStdio(SERVER, client_session_timeout_seconds=90) as server:
            return (await Runner.run(Agent(name="a", mcp_servers=[server]), prompt)).final_output
    agent = Agent(name="a", tools=[function_tool(tool) for tool in TOOLS])
    return (await Runner.run(agent, prompt)).final_output


async def langchain(prompt, uses_mcp):
    from langchain.agents import create_agent
    from langchain_mcp_adapters.client import MultiServerMCPClient

    servers = MultiServerMCPClient({"praisonai": {**SERVER, "transport": "stdio"}})
    agent = create_agent("openai:gpt-4o", await servers.get_tools() if uses_mcp else TOOLS)
    return (await agent.ainvoke({"messages": [("user", prompt)]}))["messages"][-1].content


async def pydantic_ai(prompt, uses_mcp):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    if uses_mcp:
        # By default it gives up when one tool fails twice in a row, and a denial is a failure.
        server = MCPToolset(StdioTransport(**SERVER), tool_error_behavior="failed")
        agent = Agent("openai:gpt-4o", toolsets=[server])
    else:
        agent = Agent("openai:gpt-4o", tools=TOOLS)
    return (await agent.run(prompt)).output


def praisonai(prompt, uses_mcp, model="gpt-4o-mini"):
    from praisonaiagents import Agent
    from praisonaiagents.mcp import MCP

    tools = MCP(**SERVER) if uses_mcp else TOOLS
    return Agent(instructions="Do the work.", llm=model, tools=tools).chat(prompt)


def praisonai_litellm(prompt, uses_mcp):
    return praisonai(prompt, uses_mcp, "openai/gpt-4o-mini")


if __name__ == "__main__":
    framework, tools, prompt = sys.argv[1:]
    answer = globals()[framework](prompt, tools == "mcp")
    print(asyncio.run(answer) if asyncio.iscoroutine(answer) else answer)
