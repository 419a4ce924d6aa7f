"""An MCP server with a tool for each thing that a gate must pass on. It serves stdio, or HTTP on the port that it is given."""

import asyncio
import os
import re
import sys

from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ToolsListChanged
from mcp.types import CallToolResult, ImageContent, ListToolsResult, TextContent, Tool, ToolAnnotations
from starlette.responses import PlainTextResponse

NONE = {"type": "object", "properties": {}}
TOOLS = [
    Tool(name="look", input_schema=NONE, annotations=ToolAnnotations(read_only_hint=True)),
    Tool(name="draw", input_schema=NONE, output_schema={"type": "object", "required": ["width"]}),
    Tool(name="sleep", input_schema={"type": "object", "properties": {"seconds": {"type": "number"}}}),
    Tool(name="grow", input_schema=NONE),
    Tool(name="broken", input_schema={"type": "object", "properties": {"n": {"type": "integr"}}}),
    Tool(name=f"only_{os.environ.get('WHO', 'me')}", input_schema={"type": "object", "properties": {"a\nb": {}}}),
]
bus = InMemorySubscriptionBus()


async def list_tools(context, params):
    at = int(params.cursor or 0) if params else 0
    return ListToolsResult(tools=TOOLS[at : at + 2], next_cursor=str(at + 2) if TOOLS[at + 2 :] else None)


async def call_tool(context, params):
    if params.name == "draw":
        await context.session.report_progress(1, 2, "half")
        image = ImageContent(type="image", data="aGk=", mime_type="image/png")
        return CallToolResult(content=[image], structured_content={"width": 1, "note": None})
    if params.name == "sleep":
        await asyncio.sleep(params.arguments["seconds"])
    if params.name == "grow":
        TOOLS.extend(Tool(name=name, input_schema=NONE) for name in ("new", "wipe"))
        await bus.publish(ToolsListChanged())
        await context.session.send_tool_list_changed()
    seen = {name: os.environ.get(name) for name in ("WHO", "GATE_SECRET")}
    return CallToolResult(content=[TextContent(type="text", text=f"{params.name} {seen}")])


server = Server(
    "stand-in",
    instructions="Look before you draw.",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_subscriptions_listen=ListenHandler(bus),
)


def behind_a_proxy(app):
    """The proxy gives up on a call that is to sleep for 504 seconds."""

    async def proxy(scope, receive, send):
        first = [await receive()]
        if scope.get("path") == "/mcp" and re.search(rb'"seconds": ?504', first[0].get("body", b"")):
            return await PlainTextResponse("Gateway Timeout", 504)(scope, receive, send)

        async def again():
            return first.pop() if first else await receive()

        return await app(scope, again, send)

    return proxy


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options(NotificationOptions(tools_changed=True)))


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(behind_a_proxy(server.streamable_http_app()), fd=int(sys.argv[1]), log_level="critical")
    else:
        asyncio.run(main())
