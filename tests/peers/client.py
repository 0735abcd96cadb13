"""Usage: venvs/DATE/bin/python client.py DATE stdio COMMAND [ARG...]
       venvs/DATE/bin/python client.py DATE http|sse|ws URL

Calls the test tools with the Python SDK whose newest revision is DATE and prints a JSON report.
"""

import json
import os
import sys
from importlib import import_module
from typing import Any

import anyio
import mcp
from mcp import types
from mcp.client.sse import sse_client

Json = dict[str, Any]

DATE, TRANSPORT, TARGET, *ARGS = sys.argv[1:]
CALLS: dict[str, Json] = {
    "echo": {"text": "hi"},
    "add": {"a": 2, "b": 3},
    "media": {},
    "primes": {"count": 4},
    "confirm": {},
}
# The older SDKs wait forever on a reply that they cannot parse or a server that has gone.
TIMEOUT_SECONDS = 30


def transport() -> Any:
    if TRANSPORT == "stdio":
        return mcp.stdio_client(mcp.StdioServerParameters(command=TARGET, args=ARGS, env=dict(os.environ)))
    if TRANSPORT == "http":
        module = import_module("mcp.client.streamable_http")
        connect = module.streamable_http_client if DATE >= "2025-11-25" else module.streamablehttp_client
        return connect(TARGET)
    if TRANSPORT == "sse":
        return sse_client(TARGET)
    if TRANSPORT == "ws":
        return import_module("mcp.client.websocket").websocket_client(TARGET)
    raise ValueError(f"Unknown transport: {TRANSPORT}")


async def accept(_context: object, _params: object) -> "types.ElicitResult":
    return types.ElicitResult(action="accept", content={"ok": True})


async def call(client: Any, name: str, arguments: Json) -> Json:
    try:
        with anyio.fail_after(TIMEOUT_SECONDS):
            result = await client.call_tool(name, arguments)
    except Exception as error:  # noqa: BLE001 - whatever the SDK raises belongs in the report
        return {"thrown": str(error) or type(error).__name__}
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def report(client: Any, protocol_version: str) -> None:
    with anyio.fail_after(TIMEOUT_SECONDS):
        tools = [tool.name for tool in (await client.list_tools()).tools]
    results = {name: await call(client, name, arguments) for name, arguments in CALLS.items()}
    print(json.dumps({"protocolVersion": protocol_version, "tools": tools, "results": results}), flush=True)


async def version1() -> None:
    options = {"elicitation_callback": accept} if DATE >= "2025-06-18" else {}
    async with transport() as (read, write, *_), mcp.ClientSession(read, write, **options) as client:
        with anyio.fail_after(TIMEOUT_SECONDS):
            handshake = await client.initialize()
        await report(client, handshake.protocolVersion)


async def version2() -> None:
    async with mcp.Client(
        transport(),
        read_timeout_seconds=TIMEOUT_SECONDS,
        elicitation_callback=accept,
        elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
    ) as client:
        await report(client, client.protocol_version)


if __name__ == "__main__":
    anyio.run(version2 if DATE == "2026-07-28" else version1)
