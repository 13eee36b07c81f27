"""Assembles the JavaScript that is injected into pages from the files in js/. Blocking on first use."""

import json
import re
from functools import cache
from importlib.resources import files

from asusual.core.vocabulary import word_table

PAGE_API = "globalThis[Symbol.for('asusual')]"
# The files are concatenated into one scope, so each must follow those whose constants it uses while loading.
_SCRIPT_ORDER = (
    *("hooks", "settle", "storing", "survey", "reach", "controls", "menus", "figures", "items", "toggles", "rows"),
    *("link_lists", "outline", "snapshot", "editing", "act"),
)
STORAGE_WRITE_BINDING = "asusualStored"
# Matches `.name` and `?.name`. It cannot tell code from text, so no string or regex in a script may contain
# `word.word`. A test checks that.
_PROPERTY_ACCESS = re.compile(r"(?:(?<=[\w)\]])|(?<=(\?)))\.([A-Za-z_]\w*)")


def with_naming_helpers(script: str) -> str:
    """Returns a function body in which the script can use `controlAt`, `roleOf`, `nameOf` and `groupOf`."""
    source = f"{_read_script('names')}\n{script}"
    names = sorted({name for _, name in _PROPERTY_ACCESS.findall(source)})
    # Each key is a variable, because looking keys up in a table slows the reading of a long page by a fifth.
    keys = ",".join(f"${name}='{name}'" for name in names)
    cases = "".join(f"case '{name}':return ${name}=key;" for name in names)
    head = f"var {keys};\nfunction setKey(name, key) {{switch (name) {{{cases}}}}}"
    words = f"const WORDS = {json.dumps(word_table('markup'))};"
    return "\n".join([head, words, _read_script("clobbering"), rewrite_property_access(source)])


def rewrite_property_access(source: str) -> str:
    """Rewrites `node.name` as `node[$name]`, as a defence against DOM clobbering (see clobbering.js)."""
    return _PROPERTY_ACCESS.sub(lambda match: f"{'.' if match[1] else ''}[${match[2]}]", source)


@cache
def build_page_script() -> str:
    """Returns the script that runs in every frame before the page's own, and exposes its functions at `PAGE_API`."""
    body = with_naming_helpers("\n".join(map(_read_script, _SCRIPT_ORDER)))
    return f"{PAGE_API} || (() => {{'use strict';\n{body}\n}})();"


def _read_script(name: str) -> str:
    return (files("asusual.tools.browser") / "js" / f"{name}.js").read_text(encoding="utf-8")
