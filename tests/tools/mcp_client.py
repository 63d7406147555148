"""Drives our MCP server with the official client, and prints what it saw as JSON.

Usage: mcp_client.py MODE PRAISONAI [URL]

Without a URL, it starts `PRAISONAI mcp`. MODE is `auto` or `legacy`.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, **arguments: Any) -> list[Any]:
    result = await client.call_tool(tool, arguments)
    return [result.is_error, result.content[0].model_dump()["text"]]


async def tool_names(client: Client) -> list[str]:
    return [tool.name for tool in (await client.list_tools()).tools]


async def disable_desk(praisonai: str) -> None:
    for command in (["disable", "desk", "--global"], ["reload"]):
        process = await asyncio.create_subprocess_exec(
            praisonai, "plugins", *command, stdout=sys.stderr
        )
        if await process.wait():
            sys.exit(f"plugins {command[0]} failed")


async def main(mode: str, praisonai: str, url: str | None = None) -> None:
    changed = asyncio.Event()

    async def hear(message: Any) -> None:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    stdio = StdioServerParameters(command=praisonai, args=["mcp"], env=dict(os.environ))
    async with Client(url or stdio, mode=mode, message_handler=hear) as client:
        prompt = await client.get_prompt("kit:review", {"arguments": "a.rs"})
        seen = {
            "version": client.protocol_version,
            "before": await tool_names(client),
            "edited": await call(client, "echo", text="editor:rewrite"),
            "denied": await call(client, "echo", text="guard:deny"),
            "large": await call(client, "increment", number=2**100),
            "chatter": await call(client, "chatter"),
            "prompts": [it.name for it in (await client.list_prompts()).prompts],
            "prompt": prompt.messages[0].content.model_dump()["text"],
        }
        if mode == "legacy":
            await disable_desk(praisonai)
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as events:
                await disable_desk(praisonai)
                await anext(aiter(events))
        seen["after"] = await tool_names(client)
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), timeout=90))
