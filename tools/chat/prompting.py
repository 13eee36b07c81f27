"""Text helpers for building prompts within a character budget."""

from collections.abc import Iterable
from pathlib import Path


def load_prompt(module_file: str, name: str) -> str:
    """Reads the prompt file `name` from the folder of `module_file`, which is the caller's `__file__`."""
    return Path(module_file).with_name(name).read_text(encoding="utf-8").strip()


def take_lines_within(lines: Iterable[str], room: float) -> list[str]:
    """Returns the leading lines that fit in `room` characters, counting newlines."""
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def format_section(heading: str, lines: Iterable[str]) -> str:
    """Returns the lines under a heading, or an empty string if there are none."""
    body = "\n".join(lines)
    return f"{heading}:\n{body}" if body else ""


def join_lines(*parts: object) -> str:
    """Joins the non-empty strings with newlines. Other values are skipped, so `condition and text` can be passed."""
    return "\n".join(part for part in parts if isinstance(part, str) and part)
