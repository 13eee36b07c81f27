"""Merges ranked lists."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleave(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first of each list, then the second of each, and so on, so that no list crowds out another."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]
