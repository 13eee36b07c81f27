"""`asusual login`."""

from contextlib import suppress
from typing import Annotated

import typer

from asusual.cli.common import DEFAULT_USER, User, err, out, plain

_MOST_SITES_SHOWN = 10


def login(
    url: Annotated[str | None, typer.Argument(help="The site to open.", show_default=False)] = None,
    user: User = DEFAULT_USER,
) -> None:
    """Open your lasting browser profile, so that you can log in to sites for later runs."""
    import asyncio

    from asusual.core.settings import load_settings
    from asusual.memory.stores import Stores
    from asusual.tools.browser.login import log_in
    from asusual.tools.embedder import Embedder
    from asusual.tools.recorder.session import start_url

    url = start_url(url) if url else None
    settings = load_settings(headless=False)
    stores = Stores(settings, Embedder(settings.embedder))
    try:
        profile = stores.user(user).folder / "profile"
        err.print("Log in to the sites that you need, then close the browser or press Ctrl-C.")
        with suppress(KeyboardInterrupt):
            sites = asyncio.run(log_in(settings, profile, url))
            more = f" and {len(sites) - _MOST_SITES_SHOWN} more" * (len(sites) > _MOST_SITES_SHOWN)
            out.print(plain(f"The profile holds cookies of {', '.join(sites[:_MOST_SITES_SHOWN]) or 'no site'}{more}."))
    finally:
        stores.close()
    out.print("To use it: asusual run --profile ...")
