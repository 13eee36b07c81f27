"""Assembles the JavaScript that is injected into pages from the files in js/. Blocking on first use.

The files are not modules. They are concatenated into one scope, so a top-level name must be unique across them, and any
file can use any other's. Start reading at js/api.js, which lists what Python calls, and at js/snapshot.js.

The source is processed with regexes, which cannot tell code from text. So no string or regex in a script may contain
`word.word` (a test checks that), and no string may span lines.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from asusual.core.vocabulary import word_table

PAGE_API = "globalThis[Symbol.for('asusual')]"
STORAGE_WRITE_BINDING = "asusualStored"

# The files that the recorder uses too. They must not use any of the others.
_NAMING_FILES = ("dom", "accessible_names", "groups")
# In load order. A file must follow those whose constants it reads while loading, as opposed to inside a function.
_PAGE_FILES = (
    # Hooks and waiting. hooks.js saves the native timer functions before timers.js wraps them.
    *("hooks", "timers", "settle", "storage_writes"),
    # Controls.
    *("stylesheets", "find_controls", "visibility", "control_state", "hints", "tables", "menus", "toggle_state"),
    # Items.
    *("items", "item_scoring", "price_and_rating", "link_lists"),
    # The outline, and the rest of the snapshot.
    *("outline", "outline_reader", "outline_layout", "row_names", "dialogs", "page_text", "snapshot"),
    # Actions.
    *("actions", "editing", "scrolling", "api"),
)
# Matches `.name` and `?.name`, also at the start of an indented line of a method chain.
_PROPERTY_ACCESS = re.compile(r"(?:(?<=[\w)\]])|(?<=  )|(?<=(\?)))\.([A-Za-z_]\w*)")
_COMMENT_LINE_OR_INDENT = re.compile(r"^ *//.*\n|^ +", re.MULTILINE)


def with_naming_helpers(script: str) -> str:
    """Returns a function body in which the script can use `controlAt`, `roleOf`, `nameOf`, `groupOf` and js/dom.js."""
    source = f"{_read_files(_NAMING_FILES)}\n{script}"
    names = sorted({name for _, name in _PROPERTY_ACCESS.findall(source)})
    # Each key is a variable, because looking keys up in a table slows the reading of a long page by a fifth.
    keys = ",".join(f"${name}='{name}'" for name in names)
    cases = "".join(f"case '{name}':return ${name}=key;" for name in names)
    head = f"var {keys};\nfunction setKey(name, key) {{switch (name) {{{cases}}}}}"
    words = f"const WORDS = {json.dumps(word_table('markup'))};"
    body = "\n".join([head, words, _read_files(["clobbering"]), rewrite_property_access(source)])
    # Every frame parses the script, so it is sent without comment lines and indentation.
    return _COMMENT_LINE_OR_INDENT.sub("", body)


def rewrite_property_access(source: str) -> str:
    """Rewrites `node.name` as `node[$name]`, as a defence against DOM clobbering (see js/clobbering.js).

    Destructuring is not rewritten, so a script must not use it on a node that may be a form or the document.
    """
    return _PROPERTY_ACCESS.sub(lambda match: f"{'.' if match[1] else ''}[${match[2]}]", source)


@cache
def build_page_script() -> str:
    """Returns the script that runs in every frame before the page's own, and exposes its functions at `PAGE_API`."""
    body = with_naming_helpers(_read_files(_PAGE_FILES))
    return f"{PAGE_API} || (() => {{'use strict';\n{body}\n}})();"


def _read_files(names: Iterable[str]) -> str:
    folder = files("asusual.tools.browser") / "js"
    return "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in names)
