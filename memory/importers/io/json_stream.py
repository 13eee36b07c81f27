"""The rows of a JSON file or of JSON Lines, one at a time."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import ijson

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.text import REASON_TOO_LONG, open_text, read_lines, update_progress
from asusual.memory.importers.limits import MAX_JSON_NESTING, MAX_ROW_BYTES, MEGABYTE
from asusual.memory.importers.source import InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import Rows

_CHUNK = 64 * 1024
# The parser reads an unfinished string from its start with each chunk. Far less than this is kept of any field.
_MAX_STRING_CHARS = MEGABYTE
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_OPEN_ESCAPE = re.compile(r"\\(?:u\w{0,3})?\Z")
_REASON_NOT_OBJECT = "not a JSON object"
_OVERSIZE = object()
_NON_FINITE_NUMBER = re.compile(r'((?<!\\)":\s*)(?:NaN|-?Infinity)(?=\s*(?:[,}]|\Z))')
# Left by deleting the last entry in an editor. No string holds a line break, so this is never inside one.
_TRAILING_COMMA = re.compile(r",(?=[ \t]*\n\s*[}\]])")
_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")
# Python refuses to convert over 4,300 digits, and ijson then raises SystemError. A number may span several chunks.
_OVERLONG_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]{999,}")
_DIGITS_KEPT = 100
_decode = json.JSONDecoder(strict=False).decode


class BrokenJsonError(Exception):
    """The JSON stops making sense here."""


def read_jsonl_rows(file: InputFile) -> Rows:
    for number, line in read_lines(file):
        if line is None:
            yield SkippedRow(f"line {number}", REASON_TOO_LONG)
            continue
        line = line.strip().removesuffix(",")
        line = f"{line[:-2]}}}" if line.endswith(",}") else line
        if not line or line.startswith(("#", "//")):
            continue
        try:
            row = _decode(line)
        except (ValueError, RecursionError):
            yield SkippedRow(f"line {number}", "not valid JSON, or cut short")
        else:
            yield (f"line {number}", row) if isinstance(row, dict) else SkippedRow(f"line {number}", _REASON_NOT_OBJECT)


def read_json_list_rows(file: InputFile, wanted: str) -> Rows:
    """The rows of the list with this name. What comes before any damage is kept."""
    number = 0
    try:
        for name, row in iter_json_list_items(file):
            if name == wanted:
                number += 1
                if isinstance(row, dict):
                    yield f"entry {number}", row
                else:
                    yield SkippedRow(f"entry {number}", REASON_TOO_LONG if row is _OVERSIZE else _REASON_NOT_OBJECT)
    except BrokenJsonError:
        yield SkippedRow(f"entry {number + 1}", "the file is cut short or damaged here, and the rest was not read")


def iter_json_list_items(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Each item of each outermost list, with the list's key. ijson's own `items` would bound neither depth nor size."""
    building: list[Any] = []
    depth, list_depth, name, key, held = 0, None, "", "", 0
    for size, tokens in _tokens(file):
        held += size
        for kind, value in tokens:
            if kind == "map_key":
                key = value
                continue
            if kind in ("end_map", "end_array"):
                depth -= 1
                if not building:
                    list_depth = None
                elif (finished := building.pop()) is not None and not building:
                    yield name, finished if held <= MAX_ROW_BYTES else _OVERSIZE
                    held = 0
                continue
            opens = kind in ("start_map", "start_array")
            if opens:
                value = {} if kind == "start_map" else []
                if (depth := depth + 1) > MAX_JSON_NESTING:
                    raise HistoryFileError(
                        f"{file.name}: it is nested over {MAX_JSON_NESTING} levels deep, which no history is. "
                        "Check that it is the right file."
                    )
            elif type(value) is Decimal:
                value = float(value)
            if building:
                if held > MAX_ROW_BYTES:
                    pass
                elif type(parent := building[-1]) is dict:
                    parent[key] = value
                else:
                    parent.append(value)
            elif list_depth is None:
                held = 0
                if kind == "start_array":
                    list_depth, name = depth, key if depth > 1 else ""
                continue
            elif not opens:
                held = 0
                yield name, value
            if opens:
                building.append(value)


def _tokens(file: InputFile) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    tokens = ijson.sendable_list()
    parser = ijson.basic_parse_coro(tokens, multiple_values=True, allow_comments=True)
    in_one_token = 0
    with open_text(file) as text:
        try:
            for chunk in _chunks(text):
                update_progress(file, text)
                kept = _STRING_BODY.sub("", chunk, count=1) if in_one_token > _MAX_STRING_CHARS else chunk
                if kept := _repair_json(kept):  # the parser takes no bytes for the end of the file
                    parser.send(kept.encode())
                in_one_token = 0 if tokens else in_one_token + len(chunk)
                yield len(chunk), tokens
                tokens.clear()
            parser.close()
        except (ijson.JSONError, ValueError, ArithmeticError):
            yield 0, tokens
            raise BrokenJsonError from None


def _chunks(text: TextIO) -> Iterator[str]:
    """Cut before a comma where there is one, so that what needs mending is not split, and never inside an escape."""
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
    """Python writes NaN, JavaScript half an emoji, and people a last comma. A strict parser would stop at each."""
    if "NaN" in chunk or "Infinity" in chunk:
        chunk = _NON_FINITE_NUMBER.sub(r"\1null", chunk)
    if "\\ud" in chunk or "\\uD" in chunk:
        chunk = _LONE_SURROGATE.sub(r"\1", chunk)
    return _TRAILING_COMMA.sub("", _OVERLONG_NUMBER.sub(lambda found: found[0][:_DIGITS_KEPT], chunk))
