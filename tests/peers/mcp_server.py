"""The official Python MCP server, with as many tools as the argument says."""

import sys

from mcp.server import MCPServer


async def echo(text: str) -> str:
    """Return the text."""
    return text


server = MCPServer("peer", log_level="ERROR")
server.add_tool(echo, structured_output=False)
for number in range(1, int(sys.argv[1])):
    server.add_tool(echo, name=f"echo_{number}", structured_output=False)
server.run()
