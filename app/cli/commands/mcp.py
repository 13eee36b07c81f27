"""`mcp`: the agent as a Model Context Protocol server."""

from typing import Annotated

import typer

from asusual.cli.common import UserOption, open_agent
from asusual.core.users import DEFAULT_USER


def mcp(
    user: UserOption = DEFAULT_USER,
    no_model_approval: Annotated[
        bool, typer.Option("--no-model-approval", help="Take an approval only from the person, never from the model.")
    ] = False,
) -> None:
    """Offer one user's memory and runs as tools to an MCP client on stdio."""
    with open_agent() as agent:
        from asusual.integrations.mcp_server import build_mcp_server

        agent.runs(user, limit=1)  # fails at start-up if the memory cannot be opened
        build_mcp_server(agent, user, model_may_approve=not no_model_approval).run("stdio")
