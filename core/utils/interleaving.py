"""Merges ranked lists."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleave(lists: Iterable[Iterable[T]]) -> list[T]:
    """Returns the first item of each list, then the second of each, and so on. Items that are None are dropped."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]
