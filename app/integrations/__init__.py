"""Offers the agent to other agents, as LangChain tools and as an MCP server.

`toolkit` defines the tools. `approvals` gets an approval from the person instead of the calling model. `mcp_server`
serves the tools over MCP, where `background_runs` keeps a run going between calls.
"""
