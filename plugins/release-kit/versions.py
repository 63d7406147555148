"""An MCP server with one tool, which needs nothing but Python."""

import json
import sys
from typing import Any

Json = dict[str, Any]

PARTS = ["major", "minor", "patch"]
TOOL = {
    "name": "next_version",
    "description": "The version that follows another.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "version": {"type": "string", "pattern": r"^[0-9]+\.[0-9]+\.[0-9]+$"},
            "part": {"type": "string", "enum": PARTS},
        },
        "required": ["version", "part"],
    },
}


def next_version(version: str, part: str) -> str:
    numbers, at = [int(number) for number in version.split(".")], PARTS.index(part)
    return ".".join(map(str, [*numbers[:at], numbers[at] + 1, 0, 0][:3]))


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"name": "versions", "version": "1.0.0"}
        offer = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        return {"result": {**offer, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": f"There is no method {method}."}}
    try:
        text = next_version(**params["arguments"])
    except (IndexError, KeyError, TypeError, ValueError) as error:
        return {"error": {"code": -32602, "message": f"Bad arguments: {error}"}}
    return {"result": {"content": [{"type": "text", "text": text}]}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
