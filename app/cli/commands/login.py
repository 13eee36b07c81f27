"""`login`: opens the user's browser profile so that they can log in to sites."""

from contextlib import suppress
from typing import Annotated

import typer

from asusual.cli.common import UserOption, err, open_stores, out
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

_MAX_SITES_SHOWN = 10


def login(
    url: Annotated[str | None, typer.Argument(help="The site to open.", show_default=False)] = None,
    user: UserOption = DEFAULT_USER,
) -> None:
    """Open your lasting browser profile, so that you can log in to sites for later runs."""
    import asyncio

    from asusual.core.settings import load_settings
    from asusual.core.web.browser_files import BROWSER_PROFILE_FOLDER
    from asusual.tools.browser.login import log_in
    from asusual.tools.recorder.session import parse_start_url

    url = parse_start_url(url) if url else None
    settings = load_settings(headless=False)
    with open_stores(settings) as stores:
        profile = stores.user(user).folder / BROWSER_PROFILE_FOLDER
        err.print("Log in to the sites that you need, then close the browser or press Ctrl-C.")
        with suppress(KeyboardInterrupt):
            sites = asyncio.run(log_in(settings, profile, url))
            more = f" and {len(sites) - _MAX_SITES_SHOWN} more" if len(sites) > _MAX_SITES_SHOWN else ""
            out.print(
                sanitise(f"The profile holds cookies of {', '.join(sites[:_MAX_SITES_SHOWN]) or 'no site'}{more}.")
            )
    out.print("To use it: asusual run --profile ...")
