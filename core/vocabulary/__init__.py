"""General web vocabulary. It names no site: what is known of a site is learned or read from its pages."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from asusual.core.text.matching import contains_phrase

_TABLES: dict[str, Any] = {
    section: table
    for file in files(__name__).iterdir()
    if file.name.endswith(".toml")
    for section, table in tomllib.loads(file.read_text(encoding="utf-8")).items()
}


def _look_up(name: str) -> Any:
    entry: Any = _TABLES
    for part in name.split("."):
        entry = entry[part]
    return entry


@cache
def word_list(name: str) -> tuple[str, ...]:
    """The list at a dotted name, such as `sort.controls`."""
    return tuple(_look_up(name))


@cache
def word_table(name: str) -> dict[str, tuple[str, ...]]:
    """The table of lists at a dotted name: each meaning with the phrases that carry it."""
    return {meaning: tuple(phrases) for meaning, phrases in _look_up(name).items()}


def contains_listed_phrase(text: str, name: str) -> bool:
    """Whether the text holds a phrase of that list."""
    return any(contains_phrase(text, phrase) for phrase in word_list(name))


def find_meaning(text: str, name: str) -> str | None:
    """The meaning in that table whose longest phrase the text holds."""
    found = [
        (len(p), meaning) for meaning, phrases in word_table(name).items() for p in phrases if contains_phrase(text, p)
    ]
    return max(found)[1] if found else None
