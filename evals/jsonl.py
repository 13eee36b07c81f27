"""Parses the JSON Lines files that users write for an eval."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from asusual.core.errors import InputError, format_validation_error

Row = TypeVar("Row", bound=BaseModel)


def parse_jsonl(text: str, model: type[Row], path: Path) -> Iterator[tuple[int, str, Row]]:
    """Yields the number, text and parsed row of each line that is not blank. `path` names the file in errors."""
    # `splitlines` would also split at characters that a JSON string may hold, such as U+2028.
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = model.model_validate_json(line)
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {format_validation_error(error)}.") from None
        yield number, line, row
