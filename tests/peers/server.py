"""Usage: venvs/DATE/bin/python server.py DATE stdio|http|sse|ws

Serves the test tools with the Python SDK whose newest revision is DATE.
"""

import json
import socket
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

Json = dict[str, Any]

DATE, TRANSPORT = sys.argv[1:3]
MODERN = "2026-07-28"
INTEGER = {"type": "integer"}
INTEGERS = {"type": "array", "items": INTEGER}


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


QUESTION = "Go ahead?"
ANSWER_SCHEMA = record(ok={"type": "boolean"})


def text(value: str) -> Json:
    return {"type": "text", "text": value}


def primes(count: int) -> list[int]:
    found: list[int] = []
    candidate = 2
    while len(found) < count:
        if all(candidate % prime for prime in found):
            found.append(candidate)
        candidate += 1
    return found


def media() -> list[Json]:
    content = [text("media"), {"type": "image", "data": "aW1hZ2U=", "mimeType": "image/png"}]
    if DATE >= "2025-03-26":
        content.append({"type": "audio", "data": "YXVkaW8=", "mimeType": "audio/wav"})
    if DATE >= "2025-06-18":
        content.append({"type": "resource_link", "uri": "file:///notes.txt", "name": "notes"})
    return content


def tools(revision: str) -> list[types.Tool]:
    table: dict[str, Json] = {
        "echo": {"inputSchema": record(text={"type": "string"})},
        "add": {"inputSchema": record(a=INTEGER, b=INTEGER)},
        "media": {"inputSchema": record()},
        "primes": {"inputSchema": record(count=INTEGER)},
    }
    if DATE >= "2025-06-18":
        table["add"]["outputSchema"] = record(sum=INTEGER)
        table["primes"]["outputSchema"] = INTEGERS if revision == MODERN else record(result=INTEGERS)
        table["confirm"] = {"inputSchema": record()}
    return [types.Tool.model_validate({"name": name, **schemas}) for name, schemas in table.items()]


def result(content: list[Json], structured: Json | list[int] | None = None) -> types.CallToolResult:
    fields: Json = {"content": content}
    if structured is not None and DATE >= "2025-06-18":
        fields["structuredContent"] = structured
    return types.CallToolResult.model_validate(fields)


def call(name: str, arguments: Json, revision: str) -> types.CallToolResult:
    """Runs any tool but `confirm`."""
    if name == "echo":
        return result([text(arguments["text"])])
    if name == "add":
        total = {"sum": arguments["a"] + arguments["b"]}
        return result([text(json.dumps(total, separators=(",", ":")))], total)
    if name == "media":
        return result(media())
    if name == "primes":
        found = primes(arguments["count"])
        structured = found if revision == MODERN else {"result": found}
        return result([text(json.dumps(found, separators=(",", ":")))], structured)
    raise ValueError(f"Unknown tool: {name}")


def verdict(answer: "types.ElicitResult") -> types.CallToolResult:
    confirmed = answer.action == "accept" and (answer.content or {}).get("ok") is True
    return result([text("confirmed" if confirmed else "not confirmed")])


async def elicit(context: Any) -> types.CallToolResult:
    return verdict(await context.session.elicit(QUESTION, ANSWER_SCHEMA, context.request_id))


def version1() -> Server:
    server = Server("python-peer", version=DATE)

    @server.list_tools()
    async def list_tools() -> list[types.Tool]:
        return tools(DATE)

    @server.call_tool()
    async def call_tool(name: str, arguments: Json) -> Any:
        asks = name == "confirm" and DATE >= "2025-06-18"
        outcome = await elicit(server.request_context) if asks else call(name, arguments, DATE)
        structured = getattr(outcome, "structuredContent", None)
        return outcome.content if structured is None else (outcome.content, structured)

    return server


def version2() -> Server:
    async def list_tools(context: Any, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools(context.protocol_version))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.Result:
        if params.name != "confirm":
            return call(params.name, params.arguments or {}, context.protocol_version)
        if context.protocol_version != MODERN:
            return await elicit(context)
        if answer := (params.input_responses or {}).get("confirm"):
            return verdict(answer)
        form = types.ElicitRequestFormParams(message=QUESTION, requested_schema=ANSWER_SCHEMA)
        return types.InputRequiredResult(input_requests={"confirm": types.ElicitRequest(params=form)})

    return Server("python-peer", version=DATE, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(server: Server, connection: Any) -> None:
    async with connection as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def listen(scheme: str, path: str, app: Callable[[Scope, Receive, Send], Awaitable[None]]) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
        config = uvicorn.Config(
            app, interface="asgi3", lifespan="off", log_level="warning", timeout_graceful_shutdown=1
        )
        await uvicorn.Server(config).serve([listener])


async def stdio(server: Server) -> None:
    await serve(server, stdio_server())


async def http(server: Server) -> None:
    manager = import_module("mcp.server.streamable_http_manager").StreamableHTTPSessionManager(server)
    async with manager.run():
        await listen("http", "/mcp", manager.handle_request)


async def sse(server: Server) -> None:
    transport = SseServerTransport("/messages")

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/messages":
            await transport.handle_post_message(scope, receive, send)
        elif scope["method"] == "GET":
            await serve(server, transport.connect_sse(scope, receive, send))
        else:
            await Response(status_code=405)(scope, receive, send)

    await listen("http", "/sse", app)


async def ws(server: Server) -> None:
    accept = import_module("mcp.server.websocket").websocket_server

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await serve(server, accept(scope, receive, send))

    await listen("ws", "/ws", app)


if __name__ == "__main__":
    run = {"stdio": stdio, "http": http, "sse": sse, "ws": ws}[TRANSPORT]
    anyio.run(run, version2() if DATE == MODERN else version1())
