"""The result of parsing a URL: its parts, and how each is written."""

from typing import NamedTuple

from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, SiteChoice, UrlSpelling, Via
from asusual.core.text.matching import contains_phrase
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_set
from asusual.memory.urls.packed_values import PackedField
from asusual.memory.urls.param_names import SORT_KEY, parse_param_name
from asusual.memory.urls.param_uses import ParamUse, classify_param
from asusual.memory.urls.readable_values import is_neutral_value, strip_param_index, to_readable_value
from asusual.memory.urls.splitting import PATH_PLACES, SplitUrl
from asusual.memory.urls.value_shapes import is_explicit_sort_order

CHOICE_KIND_BY_USE: dict[ParamUse, ConstraintKind] = {
    "sort": "sort",
    "filter": "filter",
    "mode": "mode",
    "location": "location",
}
PATH_PARAM = "path"
"""The `param` of a part that has no name of its own in a path."""
ParamId = tuple[str, str]
"""A parameter's name in the URL, and its key. One name may hold several keys: `fq=wood:oak;finish:oiled`."""


class UrlPart(NamedTuple):
    """One thing that a URL says, such as a filter.

    `key`, `op` and `value` are its meaning; `param` and `raw` are the site's own name and value. `written`, `joiner`,
    `pointer`, `position` and `beside` say how it is written, as in `UrlSpelling`.
    """

    use: ParamUse
    key: str
    op: ConstraintOp
    value: ConstraintValue
    param: str
    raw: str
    cell: int
    """The index of its cell in the split URL."""
    written: str
    neutral: bool = False
    """Whether the value asks for nothing, like `all`."""
    joiner: str | None = None
    pointer: tuple[str, ...] | None = None
    position: int | None = None
    beside: tuple[tuple[str, str], ...] = ()

    def __hash__(self) -> int:
        # The default hash would fail on a range, whose value is a list.
        return hash((self.cell, self.written))

    @property
    def choice_group(self) -> tuple[ParamUse, str, str]:
        """The use, key and bound that it shares with its rivals. A lower and an upper bound are not rivals."""
        bounded_by_name = self.op in ("gte", "lte") and (self.pointer or parse_param_name(self.param).op == self.op)
        return self.use, self.key, self.op if bounded_by_name or self.op == "not" else ""

    @property
    def param_id(self) -> ParamId:
        return strip_param_index(self.param), self.key

    @property
    def is_later_page(self) -> bool:
        """Whether it is a paging parameter with a value other than the first page's."""
        return self.use == "paging" and self.raw not in ("0", "1")

    @property
    def is_category(self) -> bool:
        """Whether it names a section of the site, such as a category or a tag."""
        return self.use == "filter" and not word_set("url.filter.categories").isdisjoint(self.key.split())


class ParsedUrl(NamedTuple):
    split_url: SplitUrl
    parts: tuple[UrlPart, ...]
    choices: tuple[UrlPart, ...]
    search: UrlPart | None
    page_path: tuple[str, ...]
    """The path without its choices."""

    def via_for(self, part: UrlPart) -> Via:
        """Returns what is needed to write the part into another URL."""
        cells = self.split_url.cells
        place = cells[part.cell].place
        before = [index for index in range(part.cell) if place in PATH_PLACES and cells[index].place == place]
        spelling = UrlSpelling(
            place=place,
            written=part.written,
            joiner=part.joiner,
            pointer=None if part.pointer is None else list(part.pointer),
            position=part.position,
            beside=dict(part.beside),
            after=[self.segment_name(index) for index in before if cells[index].value],
            multiple=sum(other.choice_group == part.choice_group for other in self.choices) > 1,
        )
        return Via(param=part.param, raw=part.raw, spelling=spelling)

    def choice_for(self, part: UrlPart) -> SiteChoice:
        kind = CHOICE_KIND_BY_USE[part.use]
        return SiteChoice(
            kind=kind, key=part.key, op=part.op, value=part.value, via=self.via_for(part), default=part.neutral
        )

    def segment_name(self, index: int) -> str:
        """Returns the key of the part in that path segment, or else the segment's text."""
        return next((part.key for part in self.parts if part.cell == index), self.split_url.cells[index].value)


def build_url_part(
    field: PackedField, param: str, raw: str, cell: int, *, joiner: str | None = None, on_route: bool = False
) -> UrlPart:
    use, key = classify_param(field.name, field.value, on_route)
    op, value = to_readable_value(
        use if use in CHOICE_KIND_BY_USE else "filter", key, parse_param_name(field.name), field.value, field.operator
    )
    # Zero is usually neutral, but not in "at most 0", a count such as `stops=0`, or a sort by column 0.
    zero_counts = op == "lte" or key in word_set("url.filter.counts") or key == SORT_KEY
    neutral = is_neutral_value(field.value) and not (field.value == "0" and zero_counts)
    neutral = neutral or ("all" in field.value.lower() and contains_phrase(field.value, f"all {key}"))
    return UrlPart(use, key, op, value, param, raw, cell, field.written, neutral, joiner, field.pointer)


def is_bare_segment(part: UrlPart) -> bool:
    """Returns whether the part is a lone word in a path, such as `/top/`, which could also be the name of a page."""
    return (
        part.param == PATH_PARAM and part.key in (SORT_KEY, "status", "place") and not is_explicit_sort_order(part.raw)
    )


def as_filter(part: UrlPart) -> UrlPart:
    """Returns the part as a filter, unless it is already a choice or the search."""
    return part if part.use in CHOICE_KIND_BY_USE or part.use == "search" else part._replace(use="filter")


def build_search_part(text: str, param: str, raw: str, cell: int, pointer: tuple[str, ...] | None = None) -> UrlPart:
    return UrlPart("search", "search", "eq", collapse_whitespace(text), param, raw, cell, raw, pointer=pointer)
