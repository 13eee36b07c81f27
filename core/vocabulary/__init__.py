"""General web vocabulary. It names no site: what is known of a site is learned or read from its pages."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from asusual.core.text import mentions

_TABLES: dict[str, Any] = {
    section: table
    for file in files(__name__).iterdir()
    if file.name.endswith(".toml")
    for section, table in tomllib.loads(file.read_text(encoding="utf-8")).items()
}


def _entry(name: str) -> Any:
    entry: Any = _TABLES
    for part in name.split("."):
        entry = entry[part]
    return entry


@cache
def terms(name: str) -> tuple[str, ...]:
    """The list at a dotted name, such as `sort.controls`."""
    return tuple(_entry(name))


@cache
def senses(name: str) -> dict[str, tuple[str, ...]]:
    """The table of lists at a dotted name: each meaning with the phrases that carry it."""
    return {meaning: tuple(phrases) for meaning, phrases in _entry(name).items()}


def says(text: str, name: str) -> bool:
    """Whether the text holds a phrase of that list."""
    return any(mentions(text, phrase) for phrase in terms(name))


def sense(text: str, name: str) -> str | None:
    """The meaning in that table whose longest phrase the text holds."""
    found = [(len(p), meaning) for meaning, phrases in senses(name).items() for p in phrases if mentions(text, p)]
    return max(found)[1] if found else None
