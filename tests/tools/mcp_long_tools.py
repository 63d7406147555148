"""Calls the tools of the fixture `studio` with the official client, and prints what it saw as JSON.

Usage: mcp_long_tools.py MODE PRAISONAI [URL], as for mcp_client.py.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def progress(client: Client) -> list[Any]:
    reports: list[Any] = []

    async def hear(done: float, total: float | None, message: str | None) -> None:
        reports.append([int(done), total and int(total), message])

    await client.call_tool("steps", {"message": "first"}, progress_callback=hear)
    return reports


async def cancellations(client: Client) -> str:
    started = asyncio.Event()

    async def hear(*_: Any) -> None:
        started.set()

    call = asyncio.create_task(client.call_tool("linger", {}, progress_callback=hear))
    await started.wait()
    call.cancel()
    count = "0"
    while count == "0":
        count = (await client.call_tool("cancellations", {})).content[0].model_dump()["text"]
    return count


async def main(mode: str, praisonai: str, url: str | None = None) -> None:
    stdio = StdioServerParameters(command=praisonai, args=["mcp"], env=dict(os.environ))
    async with Client(url or stdio, mode=mode) as client:
        image = (await client.call_tool("picture", {})).content[0]
        # The client checks this result against the tool's output schema.
        contact = await client.call_tool("contact", {"email": "a", "number": 7})
        seen = {
            "image": [type(image).__name__, image.model_dump()["mime_type"]],
            "contact": contact.structured_content,
            "progress": await progress(client),
            "cancellations": await cancellations(client),
        }
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), timeout=90))
