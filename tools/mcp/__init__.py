"""The tools of MCP servers. These are the user's own programs, and run outside the sandbox."""
