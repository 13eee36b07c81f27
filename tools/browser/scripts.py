"""The scripts that run in pages. Blocking on first use."""

import json
from functools import cache
from importlib.resources import files

from asusual.core.vocabulary import senses

HANDLE = "globalThis[Symbol.for('asusual')]"
_PARTS = (
    *("hooks", "settle", "storing", "survey", "reach", "controls", "menus", "figures", "items", "toggles", "rows"),
    *("link_lists", "outline", "snapshot", "editing", "act"),
)
STORED_BINDING = "asusualStored"


@cache
def naming_script() -> str:
    """Declarations, to be put inside a function, of `controlAt`, `roleOf`, `nameOf` and `groupOf`."""
    return f"const WORDS = {json.dumps(senses('markup'))};\n{_source('names')}"


@cache
def page_script() -> str:
    """Runs in every frame before its own scripts, and leaves its functions at `HANDLE`."""
    body = "\n".join([naming_script(), *map(_source, _PARTS)])
    return f"{HANDLE} || (() => {{'use strict';\n{body}\n}})();"


def _source(name: str) -> str:
    return (files("asusual.tools.browser") / "js" / f"{name}.js").read_text(encoding="utf-8")
