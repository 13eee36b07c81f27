"""Generalises a skill's URLs, from one run with known slot values or from several occurrences of a routine.

A *template* has slots and can be filled and opened. A *pattern* has wildcards and checks where a step ended up.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from asusual.core.text.matching import find_phrase, split_words
from asusual.core.text.templates import (
    ANY_SEGMENT,
    SLOT_PATTERN,
    insert_slots,
    path_segments,
    query_pairs,
    slot_placeholder,
)
from asusual.memory.skills.alignment import SlotCollector, recent_majority, split_common_affixes
from asusual.memory.skills.page_visits import Transition
from asusual.memory.urls.splitting import PATH_PLACES, UrlCell, split_url
from asusual.memory.urls.value_shapes import is_generated_id

MATCH_PREFIX_LETTERS = 4  # "Label" sets `labels`, and "Weekly" sets `week`
# A pattern requires a segment only if this many of the latest URLs agree on it.
RECENT_URLS = 3
# A segment with more distinct values than this is a slot, not a setting that the user has changed.
MAX_DRIFTING_VALUES = 3
# "123", "item-123.html" or "123-oak-table".
_ID = re.compile(r"(?:^|[_-])\d+(?:\.\w+)?$|^\d+[_-]")


class _Setter(NamedTuple):
    """The label of a control that set a parameter, and what was typed or chosen in it."""

    label: str
    entered: str


def is_id_segment(segment: str) -> bool:
    """Returns whether a path segment is an id, which a request could not be expected to give."""
    return bool(_ID.search(segment)) or is_generated_id(segment)


def url_template_from_values(url: str, values: dict[str, str]) -> str:
    """Returns the URL with a slot for each parameter whose whole value is a slot's value."""
    split, names = split_url(url), {value: name for name, value in values.items()}
    cells = [
        cell._replace(encoded=f"{cell.encoded.partition('=')[0]}={slot_placeholder(names[cell.value])}")
        if cell.name and cell.value in names
        else cell
        for cell in split.cells
    ]
    return str(split._replace(cells=tuple(cells)))


def url_pattern_from_values(url: str, values: dict[str, str]) -> str:
    """Returns the URL's origin and path, with a wildcard for each segment that may differ on a replay."""

    def varies(segment: str) -> bool:
        return (
            is_id_segment(segment)
            or any(letter.isdigit() for letter in segment)
            or insert_slots(segment, values) != segment
        )

    segments = [ANY_SEGMENT if varies(segment) else segment for segment in path_segments(url)]
    return f"{split_url(url).origin}/{'/'.join(segments)}"


def infer_url_template(
    urls: Sequence[str],
    slots: SlotCollector,
    *,
    subjects: Sequence[str | None] | None = None,
    transitions: Sequence[Sequence[Transition]] | None = None,
) -> str | None:
    """Returns a template for the URLs, or None if they differ by an id.

    `subjects`, if known, are the only values that may vary. `transitions` show which controls set the parameters.
    """
    splits = [split_url(url) for url in urls]
    rows = [[cell for cell in split.cells if cell.place in PATH_PLACES] for split in splits]
    length = recent_majority(list(map(len, rows)))
    if length is None:
        return None
    example = next(index for index, row in enumerate(rows) if len(row) == length)
    cells = []
    for index, cell in enumerate(rows[example]):
        column = [row[index].value if len(row) == length else None for row in rows]
        if (value := _common_segment(column, subjects, slots, may_drift=transitions is not None)) is None:
            return None
        cells.append(_template_cell(cell, value))
    pairs = [[cell for cell in split.cells if cell.place not in PATH_PLACES and cell.value] for split in splits]
    for cell in {(cell.name, cell.value): cell for row in pairs for cell in row}.values():
        value = _common_parameter(cell, pairs, subjects, transitions, slots)
        if value and _template_cell(cell, value) not in cells:
            cells.append(_template_cell(cell, value))
    return str(splits[example]._replace(cells=tuple(cells)))


def infer_url_pattern(urls: Sequence[str], *, has_names: bool = False) -> str | None:
    """Returns a pattern that the URL of the same kind of page must match, or None if the paths have no usual depth.

    With `has_names`, any segment may be a slot's value that these URLs happen to share, so only the depth is required.
    """
    rows = list(map(path_segments, urls))
    length = recent_majority(list(map(len, rows)))
    if length is None:
        return None
    columns = [[row[at] for row in rows if len(row) == length] for at in range(length)]
    path = "/".join(column[0] if not has_names and _is_stable(column) else ANY_SEGMENT for column in columns)
    return f"{split_url(urls[0]).origin}/{path}"


def _is_stable(column: list[str]) -> bool:
    latest = column[0]
    return len(set(column[:RECENT_URLS])) == 1 and recent_majority(column) == latest and not is_id_segment(latest)


def _common_segment(
    column: list[str | None], subjects: Sequence[str | None] | None, slots: SlotCollector, *, may_drift: bool
) -> str | None:
    """Returns the text or template for one path segment, or None if it cannot be predicted.

    With `may_drift`, a segment with few distinct values takes its recent majority instead of becoming a slot.
    """
    if subjects and (template := _template_with_subject(column, subjects, slots)):
        return template
    values = [value for value in column if value is not None]
    if len(set(values)) == 1:
        return recent_majority(values)
    if any(map(is_id_segment, values)):
        return None
    if subjects is not None:
        return recent_majority(values)
    if template := slots.template_for(column):
        return template
    if may_drift and len(set(values)) <= MAX_DRIFTING_VALUES and (usual := recent_majority(values)):
        return usual
    start, middles, end = split_common_affixes(values)
    spellings = [None if value is None else middles[values.index(value)] for value in column]
    names = [spelling and spelling.replace("_", " ") for spelling in spellings]
    added = slots.add("name", "name", names, spellings)
    added.format = _infer_name_format([spelling for spelling in spellings if spelling], values, "-")
    return start + slot_placeholder(added.name) + end


def _template_with_subject(
    column: Sequence[str | None], subjects: Sequence[str | None], slots: SlotCollector, joiner: str = "-"
) -> str | None:
    """Returns a template if the values mostly hold their occurrence's subject within the same surrounding text."""
    matches = [value and find_phrase(value, subject or "") for value, subject in zip(column, subjects, strict=True)]
    masked = [(match.string[: match.start()], match.string[match.end() :]) if match else None for match in matches]
    if not (around := recent_majority(masked)) or any(is_id_segment(text) for text in around):
        return None
    added = slots.add("name", "name", subjects, [match[0] if match else None for match in matches])
    added.format = _infer_name_format(
        [match[0] for match in matches if match], [text for text in column if text], joiner
    )
    return around[0] + slot_placeholder(added.name) + around[1]


def _infer_name_format(names: list[str], segments: list[str], joiner: str) -> str:
    """Returns how the site would write the name "a b", such as `a-b` or `A_B`. `joiner` is the fallback separator."""
    joiner = next((match[0] for text in (*names, *segments) if (match := re.search(r"[ _+-]", text))), joiner)
    later = [word for text in names for word in text.split(joiner)[1:] if word[:1].isalpha()]
    if all(text == text.lower() for text in names):
        return f"a{joiner}b"
    return f"A{joiner}{'B' if later and all(word[0].isupper() for word in later) else 'b'}"


def _common_parameter(
    cell: UrlCell,
    pairs: list[list[UrlCell]],
    subjects: Sequence[str | None] | None,
    transitions: Sequence[Sequence[Transition]] | None,
    slots: SlotCollector,
) -> str | None:
    """Returns the text or template for a parameter, or None if this cell does not hold its usual value."""
    values = [[other.value for other in row if other.name == cell.name] for row in pairs]
    column = [cell.value if cell.value in row else next(iter(row), None) for row in values]
    template = _template_with_subject(column, subjects, slots, " ") if subjects else slots.template_for(column)
    if template:
        return template
    if recent_majority(column) != cell.value:
        return None
    setters = [
        _find_setting_control(cell.name, value, visit_transitions)
        for value, visit_transitions in zip(column, transitions or [], strict=False)
    ]
    usual = next(
        (setter for setter, value in zip(setters, column, strict=False) if setter and value == cell.value), None
    )
    if usual is None:
        return cell.value
    entered = [setter.entered if setter else None for setter in setters]
    if usual.entered == cell.value:
        added = slots.add(usual.label, "text", entered, column)
    else:
        added = slots.add(cell.name, "choice", entered, column)
    added.default = usual.entered
    return slot_placeholder(added.name)


def _find_setting_control(name: str, value: str | None, transitions: Sequence[Transition]) -> _Setter | None:
    """Returns the control that gave the parameter this value, if the transitions show one."""
    for transition in transitions:
        new = set(query_pairs(transition.url_after or "")) - set(query_pairs(transition.url_before))
        entered = [action for action in transition.actions if action.value] if (name, value) in new else []
        for action in entered:
            # A site may add its defaults to the URL along with the choice, so a new parameter alone proves nothing.
            is_alike = _word_prefixes(f"{name} {value}") & _word_prefixes(f"{action.name} {action.value}")
            if action.value == value or is_alike or len(new) == len(entered) == 1:
                return _Setter(action.name, action.value or "")
    return None


def _word_prefixes(text: str) -> set[str]:
    """Returns the words' prefixes, which match better than stems as URLs abbreviate: `desc` for "Descending"."""
    return {word[:MATCH_PREFIX_LETTERS] for word in split_words(text)}


def _template_cell(like: UrlCell, value: str) -> UrlCell:
    """Returns a cell like `like` with this value. Slots are left unescaped, so that they can be filled."""
    cell = UrlCell.encode(like.place, like.name, value)
    if not SLOT_PATTERN.search(value):
        return cell
    # The escapes are those of "⟨" and "⟩".
    return cell._replace(
        encoded=re.sub(r"%E2%9F%A8.*?%E2%9F%A9", lambda match: unquote(match[0]).replace("+", " "), cell.encoded)
    )
