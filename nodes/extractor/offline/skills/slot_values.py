"""Takes the values for a skill's slots out of a request."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import find_phrase, singularise
from asusual.memory.recall.time_expressions import parse_time_expression
from asusual.nodes.extractor.offline.skills.lexicon import MIN_SYNONYM_SIMILARITY, SkillLexicon
from asusual.nodes.parsing.scanner import NUMBER, WORD, TextScanner, compile_pattern, contains_pattern, matches_pattern

MAX_NAME_WORDS = 4  # words, unless it is quoted or written as a title
_QUOTED = r"[\"“]([^\"“”]+)[\"”]|(?<!\w)'([^']+)'(?!\w)"
_NUMERAL = r"(?P<sign>[$€£¥])?(?<![\w.#-])(?P<figure>\d[\d.,]*\d|\d)(?![\w-])"
_PROPER_NAME = r"(?-i:(?:[A-Z][\w'-]*|\w+(?:-\w+)+)(?: (?:(?:of|the|and) )*(?:[A-Z][\w'-]*))*)"


@dataclass
class SkillSlotValues:
    skill: Skill
    own: SkillLexicon
    given: dict[str, str] = field(default_factory=dict)
    known_count: float = 0.0
    """How many of them the user has given the skill before."""

    @property
    def unfilled(self) -> list[SkillSlot]:
        return [each for each in self.skill.slots if each.default is None and each.name not in self.given]

    def fill_remaining(self, sentence: TextScanner, orders: list[tuple[int, int]], inert: str) -> bool:
        """Fills what is still open with a name, or else with the one run of words that nothing else explains."""
        for slot in self.unfilled:
            names, phrases = (
                self._names(sentence),
                self._phrases(sentence, orders, inert) if slot.kind == "name" else [],
            )
            # A name may go on in small letters. Before a change, though, a further word is not taken on trust.
            longer = [run for run in phrases for name in names if run[0] == name[0] and run[1] > name[1]]
            found = (longer if not self.skill.changes_site else []) or names or phrases
            if slot.kind not in ("name", "text") or len(self.unfilled) > 1 or len(found) != 1:
                return False
            self.given[slot.name] = sentence.text[slice(*found[0])]
            sentence.take(*found[0])
        return True

    def _names(self, sentence: TextScanner) -> list[tuple[int, int]]:
        """Capitalised or hyphenated. The first word of a sentence is capitalised anyway, so more must speak for it."""
        names = []
        for found in compile_pattern(_PROPER_NAME).finditer(sentence.rest):
            start, first = found.start(), found[0].split()[0]
            if not sentence.text[:start].strip() or contains_pattern(sentence.text[:start], r"[.!?]\s+$"):
                is_subject = contains_pattern(
                    sentence.rest[found.end() :], r"^ (?:@auxiliaries|\w+s\b)"
                ) and not matches_pattern(first, "@grammar|@verbs")
                is_title = first.lower() == "the" and " " in found[0]
                start += 0 if is_subject or is_title else len(first) + 1
            name = sentence.text[start : found.end()]
            if name and not matches_pattern(name, "@grammar") and not (self.own.has(name) and " " not in name):
                names.append((start, found.end()))
        return names

    def _names_page(self, word: re.Match[str]) -> bool:
        """As "costs" does in "pet costs", where the page is that of an expense."""
        follows_word = bool(re.search(r"\w $", word.string[: word.start()]))
        return self.own.has(word[0]) or (follows_word and self.own.similarity(word[0]) >= MIN_SYNONYM_SIMILARITY)

    def _phrases(self, sentence: TextScanner, orders: list[tuple[int, int]], inert: str) -> list[tuple[int, int]]:
        # A name's own particle, as in "eating out", stays with it.
        blanked = compile_pattern(rf"(?!(?<=ing )(?:out|up|off)\b)(?:{inert})").sub(
            lambda it: "|" * len(it[0]), sentence.rest
        )
        blanked = compile_pattern(WORD).sub(lambda it: "|" * len(it[0]) if self._names_page(it) else it[0], blanked)
        runs = [found for span in orders for found in compile_pattern(rf"{WORD}(?: {WORD})*").finditer(blanked, *span)]
        # One that begins a later clause, or stands before "it" or "them", is a verb.
        starts = {start + 1 for start, _ in orders if start}
        runs = [each for each in runs if not contains_pattern(sentence.rest[each.end() :], r"^ (?:it|them)\b")]
        runs = [each for each in runs if each.start() not in starts] or runs
        runs = [each for each in runs if not contains_pattern(each[0], rf"{NUMBER}|^(?:@other_verbs|@keep_verbs)")]
        return [each.span() for each in runs if len(each[0].split()) <= MAX_NAME_WORDS]


def take_slot_values(sentence: TextScanner, skill: Skill, now: datetime, own: SkillLexicon) -> SkillSlotValues:
    """Those that their form gives away: quotations, days, figures, and values that were seen before."""
    values = SkillSlotValues(skill, own)
    quotations = list(sentence.find_all(_QUOTED))
    for found in quotations:
        sentence.take(*found.span())
    _take_date(sentence, values, now)
    _take_known_values(sentence, values)
    _take_numbers(sentence, values)
    for found in quotations:
        text = found[1] or found[2]
        known = [each for each in skill.slots if each.find_known_value(text)]
        # Of two open slots, a quotation is the wordier one's: a title, rather than its project.
        wordy = sorted(values.unfilled, key=lambda each: -max(map(len, each.values), default=0))
        if slot := next((each for each in (*known, *wordy) if each.kind in ("name", "text", "choice")), None):
            values.given[slot.name] = text
        else:
            sentence.rewrite(*found.span(), sentence.text[slice(*found.span())])
    return values


def _take_date(sentence: TextScanner, values: SkillSlotValues, now: datetime) -> None:
    slots = [each for each in values.skill.slots if each.kind == "date"]
    if len(slots) != 1:
        return
    if found := sentence.take_first(r"(?:\b(?:for|on) )?\b(today|tomorrow)\b"):
        values.given[slots[0].name] = (now + timedelta(found[1].lower() == "tomorrow")).date().isoformat()
        return
    # Days are read as past ones. Seen from a week or a year on, that is the next such day.
    # 4.10 is a sum, and the reader of past times passes over a day that something is "for".
    text = re.sub(r"(?<![\d.])\d+[.,]\d\d\b(?![.,]\d)|\bfor\b", " ", sentence.rest)
    when = parse_time_expression(text, now)
    if when and slots[0].is_ahead and not contains_pattern(when.phrase, r"\byesterday|\blast\b|\bago\b"):
        when = parse_time_expression(text, now + timedelta(360 if re.search(r"\d", when.phrase) else 7))
    span = when.interpretations[0][0] if when and len(when.interpretations[0]) == 1 else None
    said = when and find_phrase(sentence.rest, when.phrase)
    if span and said and span.end - span.start <= timedelta(hours=25):
        values.given[slots[0].name] = span.start.date().isoformat()
        sentence.take(*said.span())


def _take_known_values(sentence: TextScanner, values: SkillSlotValues) -> None:
    seen = [
        (value, slot) for slot in values.skill.slots if slot.kind not in ("number", "date") for value in slot.values
    ]
    for value, slot in sorted(seen, key=lambda pair: -len(pair[0])):
        found = find_phrase(sentence.rest, value) or find_phrase(sentence.rest, singularise(value))
        if not found or slot.name in values.given:
            continue
        # "Garden" in "Garden Tools" is part of another name.
        before, after = sentence.rest[: found.start()], sentence.rest[found.end() :]
        if not (re.search(r"\w-$", before) or re.match(r"-\w| [A-Z][a-z]", after)):
            values.given[slot.name], values.known_count = value, values.known_count + 1
            sentence.take(*found.span())


def _take_numbers(sentence: TextScanner, values: SkillSlotValues) -> None:
    """A figure fills the one slot that is open for it, or replaces a usual value that is written the same way."""
    for found in sentence.find_all(_NUMERAL):
        free = [each for each in values.skill.slots if each.name not in values.given]
        shape = re.sub(r"\d", "0", found["figure"])
        alike = [each for each in free if each.kind != "date" and re.sub(r"\d", "0", each.default or "") == shape]
        slots = [each for each in values.unfilled if each.kind == "number"] or alike
        if len(slots) == 1:
            values.given[slots[0].name] = found["figure"]
            sentence.take(*found.span())
