"""`mcp`: the agent as a Model Context Protocol server."""

from asusual.cli.common import DEFAULT_USER, User, open_agent

INSTRUCTIONS = (
    "Knows one person's browsing history and habits, and does things on the web their usual way. "
    "Use `resolve` to learn what a vague request means for them, and `run` to have it done."
)


def mcp(user: User = DEFAULT_USER) -> None:
    """Offer recall, resolve, run, resume and profile to an MCP client on stdio, for one user."""
    from importlib.metadata import version

    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    from asusual.toolkit import READ_ONLY, Toolkit

    with open_agent() as agent:
        agent.runs(user, limit=1)  # a memory that cannot be opened is reported now, not at the first call
        server = MCPServer("asusual", instructions=INSTRUCTIONS, version=version("asusual"), log_level="WARNING")
        for tool in Toolkit(agent, user).tools(ToolError):
            reads = tool.__name__ in READ_ONLY
            hints = ToolAnnotations(
                read_only_hint=reads, open_world_hint=not reads, destructive_hint=tool.__name__ == "resume"
            )
            server.add_tool(tool, annotations=hints)
        server.run("stdio")
