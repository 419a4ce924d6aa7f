"""`conation mcp`: an agent as an MCP server."""
