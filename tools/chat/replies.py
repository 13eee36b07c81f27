"""Finds the answer in what a model wrote."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

# Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
_REASONING = re.compile(r"\A[^{]*?<(think|thinking|reasoning)>.*?(</\1>|\Z)|\A(?!\s*\{).*?</think>", re.DOTALL | re.I)
_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*["}]')
# Each error costs a pass over the text before it, to count its lines.
MOST_BROKEN_OBJECTS = 100


def answer_in(text: str, accept: Callable[[dict[str, Any]], T]) -> T:
    """The last JSON object that `accept` takes: drafts and echoes of the schema come before the answer.

    Raises ValueError with words that the model can act on.
    """
    faults = []
    for candidate in reversed(list(_objects(_REASONING.sub("", text, count=1)))):
        try:
            return accept(candidate)
        except ValueError as fault:
            faults.append(fault)
    raise faults[0] if faults else ValueError("it held no whole JSON object" if text.strip() else "it was empty")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    position = broken = 0
    while broken < MOST_BROKEN_OBJECTS and (opening := _OPENING.search(text, position)):
        start = opening.start()
        try:
            found, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A whole object inside a broken one is only a part of the answer.
            position = max(error.pos, start + 1)
            broken += 1
        except RecursionError:
            return
        else:
            yield found
