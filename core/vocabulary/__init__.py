"""Word lists for the offline rules, read from the TOML files in this folder.

A list is named by its dotted path, such as `sort.controls`, whichever file holds it. An entry that starts with `@`
includes another list: `["@sort.controls", "rank"]`. The lists hold general web vocabulary and name no site.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from asusual.core.text.matching import contains_phrase

_INCLUDE_PREFIX = "@"


@cache
def word_list(name: str) -> tuple[str, ...]:
    """Returns the phrases of a list, in order."""
    return _expand_includes(_look_up(name))


@cache
def word_set(name: str) -> frozenset[str]:
    return frozenset(word_list(name))


@cache
def word_table(name: str) -> dict[str, tuple[str, ...]]:
    """Returns a table of lists, such as `sort.fields`, as each meaning with the phrases that express it."""
    return {meaning: _expand_includes(entries) for meaning, entries in _look_up(name).items()}


def contains_listed_phrase(text: str, name: str) -> bool:
    """Returns whether the text contains any phrase of the list."""
    return any(contains_phrase(text, phrase) for phrase in word_list(name))


def find_meaning(text: str, name: str) -> str | None:
    """Returns the meaning in the table whose phrase is the longest that the text contains."""
    matches = [
        (len(phrase), meaning)
        for meaning, phrases in word_table(name).items()
        for phrase in phrases
        if contains_phrase(text, phrase)
    ]
    return max(matches)[1] if matches else None


def _expand_includes(entries: list[str]) -> tuple[str, ...]:
    phrases: list[str] = []
    for entry in entries:
        if entry.startswith(_INCLUDE_PREFIX):
            phrases.extend(word_list(entry.removeprefix(_INCLUDE_PREFIX)))
        else:
            phrases.append(entry)
    return tuple(dict.fromkeys(phrases))


def _look_up(name: str) -> Any:
    entry: Any = _load_sections()
    for part in name.split("."):
        entry = entry[part]
    return entry


@cache
def _load_sections() -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for file in files(__name__).iterdir():
        if not file.name.endswith(".toml"):
            continue
        for section, table in tomllib.loads(file.read_text(encoding="utf-8")).items():
            if section in sections:
                raise ValueError(f"The vocabulary section [{section}] is in {file.name} and in another file.")
            sections[section] = table
    return sections
