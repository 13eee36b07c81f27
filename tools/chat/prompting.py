"""Writing prompts within a budget of characters."""

from collections.abc import Iterable
from pathlib import Path


def load_prompt(module_file: str, name: str) -> str:
    """The prompt file beside a role's module."""
    return Path(module_file).with_name(name).read_text(encoding="utf-8").strip()


def take_lines_within(lines: Iterable[str], room: float) -> list[str]:
    """The first lines that fit."""
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def format_section(heading: str, lines: Iterable[str]) -> str:
    """Nothing at all if there are no lines."""
    body = "\n".join(lines)
    return f"{heading}:\n{body}" if body else ""


def join_lines(*parts: object) -> str:
    """A line for each text. The rest are what `condition and text` gives when there is nothing to say."""
    return "\n".join(part for part in parts if isinstance(part, str) and part)
