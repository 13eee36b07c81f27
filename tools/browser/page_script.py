"""The scripts that run in pages. Blocking on first use."""

import json
import re
from functools import cache
from importlib.resources import files

from asusual.core.vocabulary import word_table

PAGE_API = "globalThis[Symbol.for('asusual')]"
_SCRIPT_ORDER = (
    *("hooks", "settle", "storing", "survey", "reach", "controls", "menus", "figures", "items", "toggles", "rows"),
    *("link_lists", "outline", "snapshot", "editing", "act"),
)
STORAGE_WRITE_BINDING = "asusualStored"
# It does not know code from text, so no string or pattern in a script may hold `word.word`. A test checks that.
_PROPERTY_ACCESS = re.compile(r"(?:(?<=[\w)\]])|(?<=(\?)))\.([A-Za-z_]\w*)")


def with_naming_helpers(script: str) -> str:
    """The body of a function in which the script can use `controlAt`, `roleOf`, `nameOf` and `groupOf`."""
    source = f"{_read_script('names')}\n{script}"
    names = sorted({name for _, name in _PROPERTY_ACCESS.findall(source)})
    # Variables, because a table of keys slows the reading of a long page by a fifth.
    keys = ",".join(f"${name}='{name}'" for name in names)
    cases = "".join(f"case '{name}':return ${name}=key;" for name in names)
    head = f"var {keys};\nfunction setKey(name, key) {{switch (name) {{{cases}}}}}"
    words = f"const WORDS = {json.dumps(word_table('markup'))};"
    return "\n".join([head, words, _read_script("clobbering"), rewrite_property_access(source)])


def rewrite_property_access(source: str) -> str:
    """Rewrites `node.name` as `node[$name]`. clobbering.js says why."""
    return _PROPERTY_ACCESS.sub(lambda found: f"{'.' if found[1] else ''}[${found[2]}]", source)


@cache
def build_page_script() -> str:
    """Runs in every frame before its own scripts, and leaves its functions at `PAGE_API`."""
    body = with_naming_helpers("\n".join(map(_read_script, _SCRIPT_ORDER)))
    return f"{PAGE_API} || (() => {{'use strict';\n{body}\n}})();"


def _read_script(name: str) -> str:
    return (files("asusual.tools.browser") / "js" / f"{name}.js").read_text(encoding="utf-8")
