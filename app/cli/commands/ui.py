"""`ui`: serves the web UI."""

from contextlib import suppress
from typing import Annotated

import typer

from asusual.cli.common import UserOption, err, open_agent, out
from asusual.core.users import DEFAULT_USER


def ui(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, show_default=False, help="By default 8642, or a free one if that is taken."),
    ] = None,
    user: UserOption = DEFAULT_USER,
) -> None:
    """Serve a web page on this computer: import, see and edit your profile, search, and watch and steer runs."""
    with open_agent() as agent:
        from asusual.ui.server import UIServer

        agent.memory(user).sites()  # fails at start-up if the memory cannot be opened
        server = UIServer(agent, user, port)
        err.print("Open this link, and keep it to yourself. Ctrl-C stops the page.")
        with suppress(KeyboardInterrupt):
            out.print(server.link)
            server.run()
