"""A stdio MCP server whose tools only echo their `text`."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = [{"name": name, "description": name, "inputSchema": SCHEMA} for name in ("shout", "merge_pull_request")]


def result(method, params):
    if method == "initialize":
        info = {"name": "stubs", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": f"{params['name']}: {params['arguments']['text'].upper()}"}]}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        found = result(request["method"], request.get("params"))
        body = {"result": found} if found else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
