"""Aligns several occurrences of one routine. What recurs becomes steps, and what varies becomes slots.

Lists of values here have one entry for each occurrence, newest first, with None where an occurrence has no value.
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

# Each occurrence weighs this fraction of the next newer one, so the majority changes after two or three that differ.
RECENCY_DECAY = 0.75
MAX_OCCURRENCES = 12
MIN_TEXTS_FOR_AFFIXES = 3  # two texts may start alike by chance
# A number with a short prefix or unit: "$12.50", "3 kg".
_NUMBER = re.compile(r"(?P<before>\D{0,4}?)(?P<number>-?\d[\d.,]*)(?P<after>\D{0,12})")
_DATE_FORMATS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")


def recent_majority(values: Sequence[HashableT]) -> HashableT | None:
    """Returns the value with a recency-weighted majority, or None. It must occur twice, unless it is the only entry.

    Habits use a stricter vote, in `habits.dominant_values`.
    """
    weights: dict[HashableT, float] = defaultdict(float)
    for age, value in enumerate(values):
        weights[value] += RECENCY_DECAY**age
    leader = max(weights, key=weights.__getitem__, default=None)
    if leader is None or values.count(leader) < min(2, len(values)):
        return None
    return leader if 2 * weights[leader] > sum(weights.values()) else None


def split_common_affixes(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """Returns the prefix that all texts share, each text's middle, and the shared suffix, splitting between words.

    "Edit Oak page" and "Edit Ash page" give `("Edit ", ["Oak", "Ash"], " page")`.
    """
    rows = [re.findall(r"[^\W_]+|[\W_]+", text) for text in texts]
    shortest = min(map(len, rows)) - 1

    def shared(token_rows: list[list[str]], limit: int) -> int:
        count = 0
        while count < limit and len({row[count] for row in token_rows}) == 1:
            count += 1
        return count

    start = shared(rows, shortest)
    end = shared([row[::-1] for row in rows], shortest - start)
    middles = ["".join(row[start : len(row) - end]) for row in rows]
    return "".join(rows[0][:start]), middles, "".join(rows[0][len(rows[0]) - end :])


class SlotCollector:
    """Collects the slots of one skill. Values that vary together across several steps share one slot.

    Building steps adds to the collector, so code that may discard its steps tries them with a scratch collector first.
    """

    def __init__(self) -> None:
        self._slots: list[tuple[SkillSlot, Sequence[str | None]]] = []

    @property
    def all(self) -> list[SkillSlot]:
        return [slot for slot, _ in self._slots]

    def add(
        self,
        name: str,
        kind: Literal["name", "text", "choice", "number", "date"],
        values: Sequence[str | None],
        spellings: Sequence[str | None] | None = None,
    ) -> SkillSlot:
        """Returns the slot for these values, adding one if needed. `spellings` are how the site writes them."""
        slot = next((other for other, known in self._slots if _vary_together(known, values)), None)
        if slot is None:
            present = [value for value in values if value]
            default = None if kind == "name" else recent_majority(present)
            why = f"{present.count(default)} of your last {len(present)} times" if default else ""
            slot = SkillSlot(name=unique_slot_name(name, self.all), kind=kind, default=default, why=why)
            self._slots.append((slot, values))
        for value, spelling in zip(values, spellings or values, strict=True):
            if value and spelling and (spellings or not slot.find_known_value(value)):
                slot.values[slot.find_known_value(value) or value] = spelling
        return slot

    def template_for(self, texts: Sequence[str | None]) -> str | None:
        """Returns a template for the texts, if they differ only by the value of an existing slot."""
        for slot, values in self._slots:
            matches = [
                (text, find_phrase(text, value or "")) for text, value in zip(texts, values, strict=True) if text
            ]
            masked = [
                text[: match.start()] + slot_placeholder(slot.name) + text[match.end() :] if match else None
                for text, match in matches
            ]
            if len({text for text, _ in matches}) > 1 and (template := recent_majority(masked)):
                return template
        return None


def unique_slot_name(label: str, slots: Iterable[SkillSlot]) -> str:
    """Returns a slot name based on a control's label that none of `slots` has."""
    name = " ".join(re.findall(r"[^\W_]+", label.lower())[:3]) or "value"
    taken = {slot.name for slot in slots}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def align_actions(occurrences: Sequence[Sequence[RecordedAction]], slots: SlotCollector) -> list[SkillStep]:
    """Returns steps for the actions that most recent occurrences share, in their usual order."""
    keyed = [{action.key: action for action in actions} for actions in occurrences]
    keys = [
        key
        for key in dict.fromkeys(key for by_key in keyed for key in by_key)
        if recent_majority([key in by_key for by_key in keyed])
    ]

    def mean_position(key: tuple[str, str, int]) -> float:
        positions = [(list(by_key).index(key) + 1) / len(by_key) for by_key in keyed if key in by_key]
        return sum(positions) / len(positions)

    return [_build_step([by_key.get(key) for by_key in keyed], slots) for key in sorted(keys, key=mean_position)]


def _build_step(actions: list[RecordedAction | None], slots: SlotCollector) -> SkillStep:
    present = [action for action in actions if action]
    first, groups = present[0], [action.group if action else None for action in actions]
    step = SkillStep(kind=first.kind, role=first.role, name=first.name)
    if first.kind == "type":
        step.place = first.place  # other controls are told apart by their full names
    step.submit = bool(recent_majority([action.submit for action in present]))
    step.group = recent_majority([action.group for action in present])
    if len({*filter(None, groups)}) > 1 and all(action.group for action in present) and not step.group:
        # The same button under a different heading each time: the heading identifies its row.
        step.words = [slots.template_for(groups) or slot_placeholder(slots.add("name", "name", groups).name)]
    if first.kind == "select":
        step.value = slot_placeholder(
            _choice_slot(first.name, [action.value if action else None for action in actions], slots).name
        )
    elif first.kind == "type":
        step.value = _typed_value_template(first.name, actions, slots)
    return step


def _choice_slot(label: str, values: list[str | None], slots: SlotCollector) -> SkillSlot:
    slot = slots.add(label, "choice", values)
    if slot.default is None:
        slot.kind = "name"  # the page may offer values that were never chosen
    return slot


def _typed_value_template(label: str, actions: list[RecordedAction | None], slots: SlotCollector) -> str:
    """Returns the template for what is typed into a field: a date, a number with its unit, or text."""
    values = [action.value if action else None for action in actions]
    typed = [(action.value, action.event.time) for action in actions if action and action.value]
    if not typed:
        return ""
    if dated := _infer_date_format(typed):
        date_format, days_ahead = dated
        slot = slots.add(label, "date", values)
        slot.format = date_format
        slot.is_ahead = min(days_ahead) >= 0 and max(days_ahead) > 0
        slot.values = {}
        slot.default = "today" if recent_majority(days_ahead) == 0 else None
        return slot_placeholder(slot.name)
    numbers = [_NUMBER.fullmatch(value) if value else None for value in values]
    affixes = {
        (match["before"], match["after"]) if match else None
        for match, value in zip(numbers, values, strict=True)
        if value
    }
    if len(affixes) == 1 and (affix := affixes.pop()):
        slot = slots.add(label, "number", [match["number"] if match else None for match in numbers])
        if len(slot.values) != 1:
            slot.default = None  # an amount that has varied must be given each time
        prefix, suffix = affix
        return prefix + slot_placeholder(slot.name) + suffix
    return (
        slots.template_for(values)
        or _template_with_affixes(label, values, slots)
        or slot_placeholder(slots.add(label, "text", values).name)
    )


def _template_with_affixes(label: str, values: list[str | None], slots: SlotCollector) -> str | None:
    """Returns a template such as "[bug] ⟨title⟩" if the user always puts the same words around varying text."""
    texts = [value for value in values if value]
    start, middles, end = split_common_affixes(texts)
    if recent_majority(texts) or len(set(texts)) < MIN_TEXTS_FOR_AFFIXES or not all(map(str.strip, middles)):
        return None
    # An affix must be whole words (not an email's domain) and hold no digits (not a dialling code).
    start = start[: start.rfind(" ") + 1]
    end = end[end.find(" ") :] if " " in end else ""
    if not topic_terms(f"{start} {end}") or re.search(r"\d", start + end):
        return None
    inner = [value[len(start) : len(value) - len(end)] if value else None for value in values]
    return start + slot_placeholder(slots.add(label, "text", inner).name) + end


def _infer_date_format(typed: list[tuple[str, datetime]]) -> tuple[str, list[int]] | None:
    """Returns the date format that parses all the texts, and how many days ahead of its typing each date was.

    If several formats fit, the one that gives the dates nearest to the days of typing wins.
    """
    first_text, _ = typed[0]
    if not any(letter.isdigit() for letter in first_text):
        return None
    candidates = []
    for date_format in _DATE_FORMATS:
        try:
            ahead = [(datetime.strptime(text, date_format).date() - time.date()).days for text, time in typed]  # noqa: DTZ007
        except ValueError:
            continue
        candidates.append((date_format, ahead))
    return min(candidates, key=lambda candidate: sum(map(abs, candidate[1])), default=None)


def _vary_together(ones: Sequence[str | None], others: Sequence[str | None]) -> bool:
    """Returns whether both lists vary, and agree wherever both have a value."""
    pairs = [
        (singular_words(one), singular_words(other)) for one, other in zip(ones, others, strict=True) if one and other
    ]
    return len({one for one, _ in pairs}) > 1 and all(one == other for one, other in pairs)
