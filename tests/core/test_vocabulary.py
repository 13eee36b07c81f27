import ast
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from asusual.core.vocabulary import word_list

ROOT = Path(__file__).parents[2]
# The page scripts get this whole section and look its lists up by key.
SCRIPT_SECTION = "markup"


def lists_in(table: dict, prefix: str = "") -> Iterator[tuple[str, list[str]]]:
    for key, entry in table.items():
        if isinstance(entry, dict):
            yield from lists_in(entry, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", entry


LISTS = {
    name: entries
    for file in (ROOT / "core/vocabulary").glob("*.toml")
    for name, entries in lists_in(tomllib.loads(file.read_text(encoding="utf-8")))
}
TABLES = {name.rpartition(".")[0] for name in LISTS}
SECTIONS = {name.partition(".")[0] for name in LISTS}


def string_literals(folder: str) -> Iterator[str]:
    for file in (ROOT / folder).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield node.value


@cache
def names_in_use() -> set[str]:
    names = {entry[1:] for entries in LISTS.values() for entry in entries if entry.startswith("@")}
    for folder in ("core", "tools", "memory", "nodes"):
        for text in string_literals(folder):
            if (
                text in TABLES - SECTIONS
                or text in ("site_genres", SCRIPT_SECTION)
                or (re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", text) and text.partition(".")[0] in SECTIONS)
            ):
                names.add(text)
            elif folder == "nodes":
                in_pattern = re.findall(r"@([a-z_]+(?:\.[a-z_]+)*)", text)
                names.update(name if "." in name else f"request.{name}" for name in in_pattern)
    return names


def test_every_name_in_the_source_exists():
    assert names_in_use() - LISTS.keys() - TABLES == set()


def test_every_list_is_used():
    used = names_in_use()
    assert [name for name in LISTS if name not in used and name.rpartition(".")[0] not in used] == []


def test_page_scripts_use_every_markup_list():
    scripts = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "tools").rglob("*.js"))
    keys = [name.partition(".")[2] for name in LISTS if name.startswith(f"{SCRIPT_SECTION}.")]
    assert [key for key in keys if not re.search(rf"'{key}'|\b[A-Z_]+\.{key}\b", scripts)] == []


def test_a_list_includes_other_lists():
    assert word_list("request.fillers") == word_list("request.courtesies") + word_list("request.adverbs")
