"""An MCP server with one tool."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("directory", log_level="ERROR")


@server.tool()
def look_up(team: str) -> str:
    """Find a team's owner."""
    return f"{team} belongs to alice@acme-corp.io"


server.run()
