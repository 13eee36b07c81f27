"""Keeps evals away from the user's own data."""

from pathlib import Path
from typing import Any


def isolated_storage(home: Path, database_url: str = "", chroma_url: str = "") -> dict[str, Any]:
    """Returns settings that replace the user's home folder, and any database and Chroma servers that they have set."""
    return {"home": home, "database_url": database_url, "chroma_url": chroma_url}
