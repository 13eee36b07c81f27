"""Chromium's cookie file in a user's lasting profile, which forgetting must reach."""

import sqlite3
from contextlib import closing
from pathlib import Path

from asusual.memory.ledger.sqlite import compact


def drop_cookies(path: Path, host: str) -> None:
    """Those of the host and its subdomains, and those that others set while embedded in its pages."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(
                "DELETE FROM cookies WHERE '.' || host_key LIKE '%.' || ?1 OR top_frame_site_key LIKE '%//' || ?1",
                (host,),
            )
            compact(connection, path)
    except sqlite3.Error:
        # The layout is Chromium's to change. Signing in again is better than keeping what should be gone.
        path.unlink()
