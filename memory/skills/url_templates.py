"""The address that several doings of one job have in common."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from asusual.core.text.matching import find_phrase, split_words
from asusual.core.text.templates import ANY_SEGMENT, SLOT_PATTERN, path_segments, query_pairs, slot_placeholder
from asusual.memory.skills.alignment import SlotCollector, recent_majority, split_common_affixes
from asusual.memory.skills.page_visits import Transition
from asusual.memory.urls.splitting import PATH_PLACES, UrlCell, split_url
from asusual.memory.urls.value_shapes import is_generated_id

MATCH_PREFIX_LETTERS = 4  # "Label" sets `labels`, and "Weekly" sets `week`
_ID = re.compile(r"(?:^|[_-])\d+(?:\.\w+)?$|^\d+[_-]")


def is_id_segment(segment: str) -> bool:
    """Whether no request could spell it."""
    return bool(_ID.search(segment)) or is_generated_id(segment)


def infer_url_template(
    urls: Sequence[str],
    slots: SlotCollector,
    *,
    subjects: Sequence[str | None] | None = None,
    hops: Sequence[Sequence[Transition]] | None = None,
) -> str | None:
    """A template that can be opened, or None if the addresses differ by an id.

    `subjects` are the only values that may vary, if they are known. `hops` tell which controls set the parameters.
    """
    addresses = [split_url(url) for url in urls]
    rows = [[cell for cell in each.cells if cell.place in PATH_PLACES] for each in addresses]
    length = recent_majority(list(map(len, rows)))
    if length is None:
        return None
    model = next(at for at, row in enumerate(rows) if len(row) == length)
    cells = []
    for at, cell in enumerate(rows[model]):
        column = [row[at].value if len(row) == length else None for row in rows]
        if (value := _common_segment(column, subjects, slots, may_drift=hops is not None)) is None:
            return None
        cells.append(_template_cell(cell, value))
    pairs = [[cell for cell in each.cells if cell.place not in PATH_PLACES and cell.value] for each in addresses]
    for cell in {(cell.name, cell.value): cell for row in pairs for cell in row}.values():
        if (value := _common_parameter(cell, pairs, subjects, hops, slots)) and _template_cell(
            cell, value
        ) not in cells:
            cells.append(_template_cell(cell, value))
    return str(addresses[model]._replace(cells=tuple(cells)))


def infer_url_pattern(urls: Sequence[str], *, has_names: bool = False) -> str | None:
    """What a page's address must look like to be the one that these were.

    With `has_names`, any segment may be a value that these happen to share, so only their number counts.
    """
    rows = list(map(path_segments, urls))
    length = recent_majority(list(map(len, rows)))
    if length is None:
        return None
    columns = [[row[at] for row in rows if len(row) == length] for at in range(length)]
    # Only what has stayed the same of late is demanded.
    segments = [
        column[0] if recent_majority(column) == column[0] and not is_id_segment(column[0]) else ANY_SEGMENT
        for column in columns
    ]
    is_fixed = [len(set(column[:3])) == 1 and not has_names for column in columns]
    path = "/".join(each if fixed else ANY_SEGMENT for each, fixed in zip(segments, is_fixed, strict=True))
    return f"{split_url(urls[0]).origin}/{path}"


def _common_segment(
    column: list[str | None], subjects: Sequence[str | None] | None, slots: SlotCollector, *, may_drift: bool
) -> str | None:
    if subjects and (template := _template_with_subject(column, subjects, slots)):
        return template
    given = [value for value in column if value is not None]
    if len(set(given)) == 1 or subjects is not None:
        return recent_majority(given) if len(set(given)) == 1 or not any(map(is_id_segment, given)) else None
    if any(map(is_id_segment, given)):
        return None
    if template := slots.template_for(column) or (
        recent_majority(given) if may_drift and len(set(given)) < 4 else None
    ):
        return template
    start, middles, end = split_common_affixes(given)
    spellings = [None if value is None else middles[given.index(value)] for value in column]
    names = [each and each.replace("_", " ") for each in spellings]
    added = slots.add("name", "name", names, spellings)
    added.format = _infer_name_format([each for each in spellings if each], given, "-")
    return start + slot_placeholder(added.name) + end


def _template_with_subject(
    column: Sequence[str | None], subjects: Sequence[str | None], slots: SlotCollector, joiner: str = "-"
) -> str | None:
    found = [value and find_phrase(value, subject or "") for value, subject in zip(column, subjects, strict=True)]
    masked = [(at.string[: at.start()], at.string[at.end() :]) if at else None for at in found]
    if not (around := recent_majority(masked)) or any(is_id_segment(each) for each in around):
        return None
    added = slots.add("name", "name", subjects, [at[0] if at else None for at in found])
    added.format = _infer_name_format([at[0] for at in found if at], [each for each in column if each], joiner)
    return around[0] + slot_placeholder(added.name) + around[1]


def _infer_name_format(names: list[str], wholes: list[str], joiner: str) -> str:
    """How "a b" would be written. `joiner` stands between words unless these show another."""
    joiner = next((found[0] for each in (*names, *wholes) if (found := re.search(r"[ _+-]", each))), joiner)
    later = [word for each in names for word in each.split(joiner)[1:] if word[:1].isalpha()]
    if all(each == each.lower() for each in names):
        return f"a{joiner}b"
    return f"A{joiner}{'B' if later and all(word[0].isupper() for word in later) else 'b'}"


def _common_parameter(
    cell: UrlCell,
    pairs: list[list[UrlCell]],
    subjects: Sequence[str | None] | None,
    hops: Sequence[Sequence[Transition]] | None,
    slots: SlotCollector,
) -> str | None:
    """What to give the parameter, if this cell stands for its usual value."""
    values = [[each.value for each in row if each.name == cell.name] for row in pairs]
    column = [cell.value if cell.value in row else next(iter(row), None) for row in values]
    if template := _template_with_subject(column, subjects, slots, " ") if subjects else slots.template_for(column):
        return template
    if recent_majority(column) != cell.value:
        return None
    setters = [_find_setting_control(cell.name, value, its) for value, its in zip(column, hops or [], strict=False)]
    if not (own := next((each for each, value in zip(setters, column) if each and value == cell.value), None)):  # noqa: B905
        return cell.value
    label, is_typed = own[0], own[1] == cell.value
    added = slots.add(
        label if is_typed else cell.name, "text" if is_typed else "choice", [s and s[1] for s in setters], column
    )
    added.default = own[1]
    return slot_placeholder(added.name)


def _find_setting_control(name: str, value: str | None, hops: Sequence[Transition]) -> tuple[str, str] | None:
    """The label of the control that gave the parameter its value, and what was typed or chosen in it."""
    for hop in hops:
        new = set(query_pairs(hop.url_after or "")) - set(query_pairs(hop.url_before))
        entered = [move for move in hop.actions if move.value] if (name, value) in new else []
        for move in entered:
            # A site may write its defaults into the address along with the choice.
            is_alike = _word_prefixes(f"{name} {value}") & _word_prefixes(f"{move.name} {move.value}")
            if move.value == value or is_alike or len(new) == len(entered) == 1:
                return move.name, move.value or ""
    return None


def _word_prefixes(text: str) -> set[str]:
    """Prefixes rather than stems, since URLs abbreviate: `desc` for "Descending"."""
    return {word[:MATCH_PREFIX_LETTERS] for word in split_words(text)}


def _template_cell(like: UrlCell, value: str) -> UrlCell:
    """Slots are left unescaped, so that they can be filled."""
    cell = UrlCell.encode(like.place, like.name, value)
    if not SLOT_PATTERN.search(value):
        return cell
    return cell._replace(
        encoded=re.sub(r"%E2%9F%A8.*?%E2%9F%A9", lambda it: unquote(it[0]).replace("+", " "), cell.encoded)
    )
