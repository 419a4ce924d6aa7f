"""A bank, as a file of actions and, when it is run, as an MCP server. It writes each payment to the file in $BOOKS."""

import os
from pathlib import Path

import conation


@conation.action
def pay(to: str, amount: float, memo: str | None = None, fee: float = 0) -> str:
    """Send money."""
    if to == "nobody":
        raise ValueError("no such account")
    with Path(os.environ["BOOKS"]).open("a") as books:
        print(to, amount, file=books)
    return f"paid {to}"


@conation.action
def status() -> None:
    """Has the name of one of conation's tools."""


if __name__ == "__main__":
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bank", log_level="CRITICAL")
    server.tool()(pay)
    server.tool()(status)
    server.tool(name="files.wipe-all")(lambda: "wiped")
    server.run()
else:
    print("noise at import")
