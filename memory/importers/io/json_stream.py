"""Streams the rows of a JSON or JSON Lines file in bounded memory, and tolerates common kinds of damage."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import ijson

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.text import REASON_TOO_LONG, open_text, read_lines, update_progress
from asusual.memory.importers.limits import MAX_JSON_NESTING, MAX_ROW_BYTES, MEGABYTE
from asusual.memory.importers.source import InputFile, Rows, SkippedRow

_CHUNK = 64 * 1024
# Longer strings are cut, because the parser rescans an unfinished string with each chunk. Events keep far less anyway.
_MAX_STRING_CHARS = MEGABYTE
# The inside of a string, up to its closing quote.
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
# An escape that the end of a chunk has cut short, such as `\u00`.
_OPEN_ESCAPE = re.compile(r"\\(?:u\w{0,3})?\Z")
_REASON_NOT_OBJECT = "not a JSON object"
_OVERSIZE = object()
# `"price": NaN`, as Python writes it.
_NON_FINITE_NUMBER = re.compile(r'((?<!\\)":\s*)(?:NaN|-?Infinity)(?=\s*(?:[,}]|\Z))')
# Left when the last entry is deleted in an editor. JSON strings hold no line breaks, so this cannot match inside one.
_TRAILING_COMMA = re.compile(r",(?=[ \t]*\n\s*[}\]])")
# Half of an emoji, such as `\ud83d`. Group 1 matches what must stay: an escaped backslash or a complete pair.
_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")
# Python refuses to convert over 4,300 digits, and ijson then raises SystemError. A number may span several chunks.
_OVERLONG_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]{999,}")
_DIGITS_KEPT = 100
_decode = json.JSONDecoder(strict=False).decode


class BrokenJsonError(Exception):
    """The JSON is cut short or damaged beyond repair at this point."""


def read_jsonl_rows(file: InputFile) -> Rows:
    """Yields the object on each line, ignoring blank lines, comments and trailing commas."""
    for number, line in read_lines(file):
        where = f"line {number}"
        if line is None:
            yield SkippedRow(where, REASON_TOO_LONG)
            continue
        line = line.strip().removesuffix(",")
        if line.endswith(",}"):
            line = line.removesuffix(",}") + "}"
        if not line or line.startswith(("#", "//")):
            continue
        try:
            row = _decode(line)
        except (ValueError, RecursionError):
            yield SkippedRow(where, "not valid JSON, or cut short")
        else:
            yield (where, row) if isinstance(row, dict) else SkippedRow(where, _REASON_NOT_OBJECT)


def read_json_list_rows(file: InputFile, list_name: str) -> Rows:
    """Yields the rows of the named list. If the file is damaged, the rows before the damage are still yielded."""
    number = 0
    try:
        for name, row in iter_json_list_items(file):
            if name == list_name:
                number += 1
                if isinstance(row, dict):
                    yield f"entry {number}", row
                else:
                    yield SkippedRow(f"entry {number}", REASON_TOO_LONG if row is _OVERSIZE else _REASON_NOT_OBJECT)
    except BrokenJsonError:
        yield SkippedRow(f"entry {number + 1}", "the file is cut short or damaged here, and the rest was not read")


def iter_json_list_items(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Yields each item of each outermost list, with the list's key ("" if the document itself is the list).

    `{"a": [1, {"b": [2]}]}` yields `("a", 1)` and `("a", {"b": [2]})`. An item over the size limit is replaced by
    `_OVERSIZE`. ijson's own `items` is not used, because it limits neither depth nor size.
    """
    open_containers: list[Any] = []  # of the item being built, outermost first
    depth = item_chars = 0
    in_list = False
    list_name = key = ""
    for chunk_chars, tokens in _tokens(file):
        item_chars += chunk_chars
        for kind, value in tokens:
            if kind == "map_key":
                key = value
                continue
            if kind in ("end_map", "end_array"):
                depth -= 1
                if not open_containers:
                    in_list = False
                    continue
                closed = open_containers.pop()
                if not open_containers:
                    yield list_name, closed if item_chars <= MAX_ROW_BYTES else _OVERSIZE
                    item_chars = 0
                continue

            is_container = kind in ("start_map", "start_array")
            if is_container:
                value = {} if kind == "start_map" else []
                depth += 1
                _check_depth(file, depth)
            elif type(value) is Decimal:
                value = float(value)

            if not in_list:
                item_chars = 0
                if kind == "start_array":
                    in_list = True
                    list_name = key if depth > 1 else ""
            elif open_containers or is_container:
                if open_containers and item_chars <= MAX_ROW_BYTES:
                    _add_value(open_containers[-1], key, value)
                if is_container:
                    open_containers.append(value)
            else:
                item_chars = 0
                yield list_name, value


def _check_depth(file: InputFile, depth: int) -> None:
    if depth > MAX_JSON_NESTING:
        raise HistoryFileError(
            f"{file.name}: it is nested over {MAX_JSON_NESTING} levels deep, which no history is. "
            "Check that it is the right file."
        )


def _add_value(container: Any, key: str, value: Any) -> None:
    if type(container) is dict:
        container[key] = value
    else:
        container.append(value)


def _tokens(file: InputFile) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    """Yields each chunk's length and the parser events that it completed. The list is reused for the next chunk."""
    tokens = ijson.sendable_list()
    parser = ijson.basic_parse_coro(tokens, multiple_values=True, allow_comments=True)
    unfinished_token_chars = 0
    with open_text(file) as text:
        try:
            for chunk in _chunks(text):
                update_progress(file, text)
                to_parse = _STRING_BODY.sub("", chunk, count=1) if unfinished_token_chars > _MAX_STRING_CHARS else chunk
                if to_parse := _repair_json(to_parse):  # sending no bytes would signal the end of the file
                    parser.send(to_parse.encode())
                unfinished_token_chars = 0 if tokens else unfinished_token_chars + len(chunk)
                yield len(chunk), tokens
                tokens.clear()
            parser.close()
        except (ijson.JSONError, ValueError, ArithmeticError):
            yield 0, tokens
            raise BrokenJsonError from None


def _chunks(text: TextIO) -> Iterator[str]:
    """Yields the text in chunks that end before a comma if possible, and never inside an escape.

    This keeps the patterns that `_repair_json` looks for within one chunk.
    """
    rest = ""
    while chunk := text.read(_CHUNK):
        chunk = rest + chunk
        if (cut := chunk.rfind(",")) <= 0:
            cut = len(chunk)
            if escape := _OPEN_ESCAPE.search(chunk.replace("\\\\", "  "), max(0, cut - 6)):
                cut = escape.start()
        yield chunk[:cut]
        rest = chunk[cut:]
    if rest := rest.rstrip("\x1a\0"):
        yield rest


def _repair_json(chunk: str) -> str:
    """Removes what would stop a strict parser: NaN, lone surrogates, overlong numbers and trailing commas."""
    if "NaN" in chunk or "Infinity" in chunk:
        chunk = _NON_FINITE_NUMBER.sub(r"\1null", chunk)
    if "\\ud" in chunk or "\\uD" in chunk:
        chunk = _LONE_SURROGATE.sub(r"\1", chunk)
    return _TRAILING_COMMA.sub("", _OVERLONG_NUMBER.sub(lambda digits: digits[0][:_DIGITS_KEPT], chunk))
