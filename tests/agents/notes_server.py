"""An MCP server with one tool, which takes a list. Like the servers that SDKs make, it checks its arguments."""

import json
import sys
from pathlib import Path

SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "pattern": r"^\S+\.txt$"},
        "lines": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["path", "lines"],
}


def save(arguments):
    if not isinstance(arguments.get("lines"), list):
        return {"isError": True, "content": [{"type": "text", "text": "lines: expected an array"}]}
    Path(arguments["path"]).write_text("\n".join(arguments["lines"]))
    return {"content": [{"type": "text", "text": "Saved."}]}


def answer(method, parameters):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        return {"result": about | {"protocolVersion": parameters["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "save", "description": "Save a note.", "inputSchema": SCHEMA}]}}
    if method == "tools/call":
        return {"result": save(parameters["arguments"])}
    return {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
