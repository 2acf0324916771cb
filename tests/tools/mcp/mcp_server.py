"""A small MCP server on standard input and output, which misbehaves on request. Its argument is a folder."""

import json
import os
import sys

TOOLS = ["write_file", "whoami", "hang", "die", "refuse", "odd.name"]


def call(name, arguments):
    if name == "die":
        sys.exit(1)
    if name == "write_file":
        with open(os.path.join(sys.argv[1], arguments["path"]), "w") as file:
            file.write(arguments["content"])
    text = json.dumps(
        {"pid": os.getpid(), "files": os.listdir(sys.argv[1]), "env": dict(os.environ), "args": sys.argv}
    )
    return {"content": [{"type": "text", "text": text}], "isError": name == "refuse"}


if __name__ == "__main__":
    print("Starting, which is not JSON.", flush=True)
    for request in map(json.loads, sys.stdin):
        method, given = request["method"], request.get("params", {})
        if "id" not in request or given.get("name") == "hang":
            continue
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "small", "version": "1"}}
            reply = {"result": {"protocolVersion": given["protocolVersion"], **about}}
        elif method == "tools/list":
            reply = {
                "result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
            }
        elif method == "tools/call":
            reply = {"result": call(given["name"], given["arguments"])}
        else:
            reply = {"error": {"code": -32601, "message": "Unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
