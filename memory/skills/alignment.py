"""Lines up several doings of one job. What recurs stays, and what varies becomes a slot.

Every list here has one entry for each doing, newest first, with None where that doing lacks the thing.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from typing import Literal, TypeVar

from asusual.core.skills import SkillSlot, SkillStep
from asusual.core.text.matching import find_phrase, singular_words
from asusual.core.text.templates import slot_placeholder
from asusual.memory.episodes.event_text import topic_terms
from asusual.memory.skills.page_visits import RecordedAction

HashableT = TypeVar("HashableT", bound=Hashable)

# Each doing counts this much of the next newer one, so a habit changes after two or three that differ.
RECENCY_DECAY = 0.75
MAX_OCCURRENCES = 12
MIN_TEXTS_FOR_AFFIXES = 3  # two texts may start alike by chance
_NUMBER = re.compile(r"(?P<before>\D{0,4}?)(?P<number>-?\d[\d.,]*)(?P<after>\D{0,12})")
_DATE_FORMATS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")


def recent_majority(values: Sequence[HashableT]) -> HashableT | None:
    """The value of most of the recent doings, if there is one."""
    weights: dict[HashableT, float] = defaultdict(float)
    for age, value in enumerate(values):
        weights[value] += RECENCY_DECAY**age
    leader = max(weights, key=weights.__getitem__, default=None)
    if leader is None or values.count(leader) < min(2, len(values)):
        return None
    return leader if 2 * weights[leader] > sum(weights.values()) else None


def split_common_affixes(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """The start and the end that all share, in whole words, and what each has in between."""
    rows = [re.findall(r"[^\W_]+|[\W_]+", text) for text in texts]
    shortest = min(map(len, rows)) - 1

    def shared(sides: list[list[str]], most: int) -> int:
        return next((at for at in range(max(most, 0)) if len({side[at] for side in sides}) > 1), max(most, 0))

    start = shared(rows, shortest)
    end = shared([row[::-1] for row in rows], shortest - start)
    middles = ["".join(row[start : len(row) - end]) for row in rows]
    return "".join(rows[0][:start]), middles, "".join(rows[0][len(rows[0]) - end :])


class SlotCollector:
    """The slots of one skill. A value that turns up in several steps, the same each time, is one slot."""

    def __init__(self) -> None:
        self._found: list[tuple[SkillSlot, Sequence[str | None]]] = []

    @property
    def all(self) -> list[SkillSlot]:
        return [each for each, _ in self._found]

    def add(
        self,
        name: str,
        kind: Literal["name", "text", "choice", "number", "date"],
        values: Sequence[str | None],
        spellings: Sequence[str | None] | None = None,
    ) -> SkillSlot:
        found = next((each for each, known in self._found if _vary_together(known, values)), None)
        if found is None:
            given = [value for value in values if value]
            default = None if kind == "name" else recent_majority(given)
            why = f"{given.count(default)} of your last {len(given)} times" if default else ""
            found = SkillSlot(name=unique_slot_name(name, self.all), kind=kind, default=default, why=why)
            self._found.append((found, values))
        for value, spelling in zip(values, spellings or values, strict=True):
            if value and spelling and (spellings or not found.find_known_value(value)):
                found.values[found.find_known_value(value) or value] = spelling
        return found

    def template_for(self, texts: Sequence[str | None]) -> str | None:
        """The texts' template, if they differ only by the value of a slot that is known already."""
        for each, values in self._found:
            found = [(text, find_phrase(text, value or "")) for text, value in zip(texts, values, strict=True) if text]
            masked = [
                text[: at.start()] + slot_placeholder(each.name) + text[at.end() :] if at else None
                for text, at in found
            ]
            if len({text for text, _ in found}) > 1 and (template := recent_majority(masked)):
                return template
        return None


def unique_slot_name(label: str, slots: Iterable[SkillSlot]) -> str:
    """A name for a slot, after its control's label, that none of these has."""
    name = " ".join(re.findall(r"[^\W_]+", label.lower())[:3]) or "value"
    taken = {each.name for each in slots}
    return next(each for each in (name, *(f"{name} {n}" for n in range(2, len(taken) + 2))) if each not in taken)


def align_actions(doings: Sequence[Sequence[RecordedAction]], slots: SlotCollector) -> list[SkillStep]:
    """The moves that most doings share, in their usual order."""
    keyed = [{move.key: move for move in moves} for moves in doings]
    keys = [
        key
        for key in dict.fromkeys(key for each in keyed for key in each)
        if recent_majority([key in k for k in keyed])
    ]

    def mean_position(key: tuple[str, str, int]) -> float:
        places = [(list(each).index(key) + 1) / len(each) for each in keyed if key in each]
        return sum(places) / len(places)

    return [_build_step([each.get(key) for each in keyed], slots) for key in sorted(keys, key=mean_position)]


def _build_step(moves: list[RecordedAction | None], slots: SlotCollector) -> SkillStep:
    made = [move for move in moves if move]
    first, groups = made[0], [move.group if move else None for move in moves]
    step = SkillStep(kind=first.kind, role=first.role, name=first.name, place=first.place)
    step.submit = bool(recent_majority([move.submit for move in made]))
    step.group = recent_majority([move.group for move in made])
    if len({*filter(None, groups)}) > 1 and all(move.group for move in made) and not step.group:
        # The same button under another heading each time: the heading is the row's.
        step.words = [slots.template_for(groups) or slot_placeholder(slots.add("name", "name", groups).name)]
    if first.kind == "select":
        step.value = slot_placeholder(
            _choice_slot(first.name, [move.value if move else None for move in moves], slots).name
        )
    elif first.kind == "type":
        step.value = _typed_value_template(first.name, moves, slots)
    return step


def _choice_slot(label: str, values: list[str | None], slots: SlotCollector) -> SkillSlot:
    found = slots.add(label, "choice", values)
    found.kind = "name" if found.default is None else found.kind  # the page may offer more than were ever chosen
    return found


def _typed_value_template(label: str, moves: list[RecordedAction | None], slots: SlotCollector) -> str:
    values = [move.value if move else None for move in moves]
    given = [(move.value, move.event.time) for move in moves if move and move.value]
    if not given:
        return ""
    if dated := _infer_date_format(given):
        found, (format, days_ahead) = slots.add(label, "date", values), dated
        found.format, found.is_ahead, found.values = format, min(days_ahead) >= 0 < max(days_ahead), {}
        found.default = "today" if recent_majority(days_ahead) == 0 else None
        return slot_placeholder(found.name)
    figures = [value and _NUMBER.fullmatch(value) for value in values]
    affixes = {(each["before"], each["after"]) if each else None for each, value in zip(figures, values) if value}  # noqa: B905
    if len(affixes) == 1 and (affix := affixes.pop()):
        found = slots.add(label, "number", [each["number"] if each else None for each in figures])
        found.default = found.default if len(found.values) == 1 else None  # a sum that has differed is asked for
        return affix[0] + slot_placeholder(found.name) + affix[1]
    return (
        slots.template_for(values)
        or _template_with_affixes(label, values, slots)
        or slot_placeholder(slots.add(label, "text", values).name)
    )


def _template_with_affixes(label: str, values: list[str | None], slots: SlotCollector) -> str | None:
    """For texts that differ but for words which the user always puts around them, as in "[bug] ⟨title⟩"."""
    texts = [value for value in values if value]
    start, middles, end = split_common_affixes(texts)
    if recent_majority(texts) or len(set(texts)) < MIN_TEXTS_FOR_AFFIXES or not all(map(str.strip, middles)):
        return None
    # Part of one word, such as an address's host, is no frame. Nor is a figure, such as a dialling code.
    start, end = start[: start.rfind(" ") + 1], end[end.find(" ") :] if " " in end else ""
    if not topic_terms(f"{start} {end}") or re.search(r"\d", start + end):
        return None
    inner = [value[len(start) : len(value) - len(end)] if value else None for value in values]
    return start + slot_placeholder(slots.add(label, "text", inner).name) + end


def _infer_date_format(given: list[tuple[str, datetime]]) -> tuple[str, list[int]] | None:
    """The format that reads them all, nearest to the days on which they were typed, and how far ahead each was."""
    readings = []
    for format in _DATE_FORMATS if any(letter.isdigit() for letter in given[0][0]) else ():
        try:
            ahead = [(datetime.strptime(text, format).date() - time.date()).days for text, time in given]  # noqa: DTZ007
        except ValueError:
            continue
        readings.append((format, ahead))
    return min(readings, key=lambda reading: sum(map(abs, reading[1])), default=None)


def _vary_together(ones: Sequence[str | None], others: Sequence[str | None]) -> bool:
    pairs = [
        (singular_words(one), singular_words(other)) for one, other in zip(ones, others, strict=True) if one and other
    ]
    return len({one for one, _ in pairs}) > 1 and all(one == other for one, other in pairs)
