"""Everything that a URL says, one part at a time."""

from typing import NamedTuple

from asusual.core.habits import Choice, Kind, Op, Spelling, Value, Via
from asusual.core.text import mentions
from asusual.memory.urls.address import PATHS, Address
from asusual.memory.urls.names import SORT, listed, name_of
from asusual.memory.urls.packing import Piece
from asusual.memory.urls.shapes import is_surely_order
from asusual.memory.urls.uses import Use, use_of
from asusual.memory.urls.values import is_neutral, readable, unindexed

KINDS: dict[Use, Kind] = {"sort": "sort", "filter": "filter", "mode": "mode", "location": "location"}
PATH = "path"
"""The `param` of a part that has no name of its own in a path."""
Parameter = tuple[str, str]
"""Its name in the address, and its key. One name may hold several keys: `fq=wood:oak;finish:oiled`."""


class Part(NamedTuple):
    use: Use
    key: str
    op: Op
    value: Value
    param: str
    raw: str
    cell: int
    """Its index in the address."""
    written: str
    neutral: bool = False
    joiner: str | None = None
    pointer: tuple[str, ...] | None = None
    position: int | None = None
    beside: tuple[tuple[str, str], ...] = ()

    def __hash__(self) -> int:
        # A range's value is a list.
        return hash((self.cell, self.written))

    @property
    def slot(self) -> tuple[Use, str, str]:
        """What its rivals share with it. A floor and a cap under one key are not rivals."""
        bounded_by_name = self.op in ("gte", "lte") and (self.pointer or name_of(self.param).op == self.op)
        return self.use, self.key, self.op if bounded_by_name or self.op == "not" else ""

    @property
    def parameter(self) -> Parameter:
        return unindexed(self.param), self.key

    @property
    def browsed(self) -> bool:
        """Whether it names a shelf of the site, such as a category or a tag."""
        return self.use == "filter" and not listed("filter.browsed").isdisjoint(self.key.split())


class Parsed(NamedTuple):
    address: Address
    parts: tuple[Part, ...]
    choices: tuple[Part, ...]
    search: Part | None
    page: tuple[str, ...]
    """The path without its choices."""

    def via(self, part: Part) -> Via:
        cells = self.address.cells
        place = cells[part.cell].place
        before = [index for index in range(part.cell) if place in PATHS and cells[index].place == place]
        spelling = Spelling(
            place=place,
            written=part.written,
            joiner=part.joiner,
            pointer=None if part.pointer is None else list(part.pointer),
            position=part.position,
            beside=dict(part.beside),
            after=[self.segment_name(index) for index in before if cells[index].value],
            multiple=sum(other.slot == part.slot for other in self.choices) > 1,
        )
        return Via(param=part.param, raw=part.raw, spelling=spelling)

    def choice(self, part: Part) -> Choice:
        kind = KINDS[part.use]
        return Choice(kind=kind, key=part.key, op=part.op, value=part.value, via=self.via(part), default=part.neutral)

    def segment_name(self, index: int) -> str:
        """A path segment by what it is for, or else as it stands."""
        return next((part.key for part in self.parts if part.cell == index), self.address.cells[index].value)


def part_of(
    piece: Piece, param: str, raw: str, cell: int, *, joiner: str | None = None, on_route: bool = False
) -> Part:
    use, key = use_of(piece.name, piece.value, on_route)
    op, value = readable(use if use in KINDS else "filter", key, name_of(piece.name), piece.value, piece.test)
    # "At most 0" asks for something, and so do a packed `stops=0` and a sort by the first column.
    zero_counts = op == "lte" or key in listed("filter.counted") or key == SORT
    neutral = is_neutral(piece.value) and not (piece.value == "0" and zero_counts)
    neutral = neutral or ("all" in piece.value.lower() and mentions(piece.value, f"all {key}"))
    return Part(use, key, op, value, param, raw, cell, piece.written, neutral, joiner, piece.pointer)


def is_bare_segment(part: Part) -> bool:
    """Whether it is a word alone in a path, such as `/top/`, which may as well be the name of a page."""
    return part.param == PATH and part.key in (SORT, "status", "place") and not is_surely_order(part.raw)


def as_filter(part: Part) -> Part:
    return part if part.use in KINDS or part.use == "search" else part._replace(use="filter")


def search_part(text: str, param: str, raw: str, cell: int, pointer: tuple[str, ...] | None = None) -> Part:
    return Part("search", "search", "eq", " ".join(text.split()), param, raw, cell, raw, pointer=pointer)
