"""Extracts the values for a skill's slots from a request. Each `take` function consumes the text that it matches."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import find_phrase, singularise
from asusual.memory.recall.time_expressions import parse_time_expression
from asusual.nodes.extractor.offline.skills.lexicon import MIN_SYNONYM_SIMILARITY, SkillLexicon
from asusual.nodes.parsing.scanner import NUMBER, WORD, TextScanner, compile_pattern, contains_pattern, matches_pattern

# The limit for a name in lower case. One that is quoted or capitalised may be longer.
MAX_NAME_WORDS = 4
_QUOTED = r"[\"“]([^\"“”]+)[\"”]|(?<!\w)'([^']+)'(?!\w)"
# "12" or "$4.50", but not the digits in "#12" or "A-4".
_NUMERAL = r"(?P<sign>[$€£¥])?(?<![\w.#-])(?P<figure>\d[\d.,]*\d|\d)(?![\w-])"
# "Garden Tools", "Lord of the Rings", "web-client"
_PROPER_NAME = r"(?-i:(?:[A-Z][\w'-]*|\w+(?:-\w+)+)(?: (?:(?:of|the|and) )*(?:[A-Z][\w'-]*))*)"

TextSpan = tuple[int, int]


@dataclass
class SkillSlotValues:
    skill: Skill
    lexicon: SkillLexicon
    filled: dict[str, str] = field(default_factory=dict)
    known_count: float = 0.0
    """How many of the filled values the user has used with this skill before."""

    @property
    def unfilled(self) -> list[SkillSlot]:
        return [slot for slot in self.skill.slots if slot.default is None and slot.name not in self.filled]

    def fill_remaining(self, scanner: TextScanner, commands: list[TextSpan], ignorable: str) -> bool:
        """Fills the last open slot with a proper name, or else with the one run of words that nothing else explains.

        Returns whether every slot then has a value. `commands` are the clauses in which to look for such a run, and
        `ignorable` is a pattern for the words that cannot be part of it.
        """
        unfilled = self.unfilled
        if not unfilled:
            return True
        slot = unfilled[0]
        if len(unfilled) > 1 or slot.kind not in ("name", "text"):
            return False
        names = self._names(scanner)
        phrases = self._phrases(scanner, commands, ignorable) if slot.kind == "name" else []
        extended_names = []
        if not self.skill.changes_site:
            # A name may continue in lower case. That guess is too risky for a skill that makes a change.
            extended_names = [
                (start, end)
                for start, end in phrases
                for name_start, name_end in names
                if start == name_start and end > name_end
            ]
        spans = extended_names or names or phrases
        if len(spans) != 1:
            return False
        start, end = spans[0]
        self.filled[slot.name] = scanner.text[start:end]
        scanner.take(start, end)
        return True

    def _names(self, scanner: TextScanner) -> list[TextSpan]:
        """Returns the spans of capitalised or hyphenated names."""
        names = []
        for match in compile_pattern(_PROPER_NAME).finditer(scanner.rest):
            start, end = match.span()
            if not scanner.text[:start].strip() or contains_pattern(scanner.text[:start], r"[.!?]\s+$"):
                # A sentence's first word is always capitalised. It counts only as a subject or the "The" of a title.
                first_word = match[0].split()[0]
                precedes_verb = contains_pattern(scanner.rest[end:], r"^ (?:@auxiliaries|\w+s\b)")
                is_subject = precedes_verb and not matches_pattern(first_word, "@grammar|@verbs")
                is_title = first_word.lower() == "the" and " " in match[0]
                if not (is_subject or is_title):
                    start += len(first_word) + 1
            name = scanner.text[start:end]
            if name and not matches_pattern(name, "@grammar") and not (self.lexicon.has(name) and " " not in name):
                names.append((start, end))
        return names

    def _names_page(self, word: re.Match[str]) -> bool:
        """Returns whether the word refers to the skill's page, as "costs" in "pet costs" does to a page of expenses."""
        follows_word = bool(re.search(r"\w $", word.string[: word.start()]))
        return self.lexicon.has(word[0]) or (
            follows_word and self.lexicon.similarity(word[0]) >= MIN_SYNONYM_SIMILARITY
        )

    def _phrases(self, scanner: TextScanner, commands: list[TextSpan], ignorable: str) -> list[TextSpan]:
        """Returns the spans of the short runs of words that are neither ignorable nor about the skill's page."""

        def blank(match: re.Match[str]) -> str:
            return "|" * len(match[0])

        # A particle that belongs to a name, as in "eating out", is not ignorable.
        text = compile_pattern(rf"(?!(?<=ing )(?:out|up|off)\b)(?:{ignorable})").sub(blank, scanner.rest)
        text = compile_pattern(WORD).sub(lambda word: blank(word) if self._names_page(word) else word[0], text)
        runs = [run for span in commands for run in compile_pattern(rf"{WORD}(?: {WORD})*").finditer(text, *span)]
        # A run that comes before "it" or "them", or that begins a later clause, is a verb.
        clause_starts = {start + 1 for start, _ in commands if start}
        runs = [run for run in runs if not contains_pattern(scanner.rest[run.end() :], r"^ (?:it|them)\b")]
        runs = [run for run in runs if run.start() not in clause_starts] or runs
        runs = [run for run in runs if not contains_pattern(run[0], rf"{NUMBER}|^(?:@other_verbs|@keep_verbs)")]
        return [run.span() for run in runs if len(run[0].split()) <= MAX_NAME_WORDS]


def take_slot_values(scanner: TextScanner, skill: Skill, now: datetime, lexicon: SkillLexicon) -> SkillSlotValues:
    """Takes the values that can be recognised by form: quotations, dates, numbers, and values used before."""
    values = SkillSlotValues(skill, lexicon)
    quotations = list(scanner.find_all(_QUOTED))
    for quotation in quotations:
        scanner.take(*quotation.span())
    _take_date(scanner, values, now)
    _take_known_values(scanner, values)
    _take_numbers(scanner, values)
    for quotation in quotations:
        text = quotation[1] or quotation[2]
        known = [candidate for candidate in skill.slots if candidate.find_known_value(text)]
        # A quotation goes to the open slot whose past values are longest: a title, rather than its project.
        longest_first = sorted(values.unfilled, key=lambda candidate: -max(map(len, candidate.values), default=0))
        if slot := next(
            (candidate for candidate in (*known, *longest_first) if candidate.kind in ("name", "text", "choice")), None
        ):
            values.filled[slot.name] = text
        else:
            # No slot takes it, so put the text back.
            scanner.rewrite(*quotation.span(), scanner.text[slice(*quotation.span())])
    return values


def _take_date(scanner: TextScanner, values: SkillSlotValues, now: datetime) -> None:
    slots = [slot for slot in values.skill.slots if slot.kind == "date"]
    if len(slots) != 1:
        return
    if relative_day := scanner.take_first(r"(?:\b(?:for|on) )?\b(today|tomorrow)\b"):
        days_ahead = 1 if relative_day[1].lower() == "tomorrow" else 0
        values.filled[slots[0].name] = (now + timedelta(days=days_ahead)).date().isoformat()
        return
    # Hide amounts such as 4.10, which look like dates, and "for", after which the time parser would ignore a day.
    text = re.sub(r"(?<![\d.])\d+[.,]\d\d\b(?![.,]\d)|\bfor\b", " ", scanner.rest)
    when = parse_time_expression(text, now)
    if when and slots[0].is_ahead and not contains_pattern(when.phrase, r"\byesterday|\blast\b|\bago\b"):
        # The parser looks into the past. Parsing from a year or a week ahead gives the next such date or weekday.
        when = parse_time_expression(text, now + timedelta(360 if re.search(r"\d", when.phrase) else 7))
    span = when.interpretations[0][0] if when and len(when.interpretations[0]) == 1 else None
    mention = find_phrase(scanner.rest, when.phrase) if when else None
    if span and mention and span.end - span.start <= timedelta(hours=25):  # one day, even if the clocks change
        values.filled[slots[0].name] = span.start.date().isoformat()
        scanner.take(*mention.span())


def _take_known_values(scanner: TextScanner, values: SkillSlotValues) -> None:
    seen = [
        (value, slot) for slot in values.skill.slots if slot.kind not in ("number", "date") for value in slot.values
    ]
    for value, slot in sorted(seen, key=lambda pair: -len(pair[0])):
        match = find_phrase(scanner.rest, value) or find_phrase(scanner.rest, singularise(value))
        if not match or slot.name in values.filled:
            continue
        # "Garden" in "Garden Tools" is part of another name.
        before, after = scanner.rest[: match.start()], scanner.rest[match.end() :]
        if not (re.search(r"\w-$", before) or re.match(r"-\w| [A-Z][a-z]", after)):
            values.filled[slot.name] = value
            values.known_count += 1
            scanner.take(*match.span())


def _take_numbers(scanner: TextScanner, values: SkillSlotValues) -> None:
    """Gives each number to the one open number slot, or else to the one slot whose default has the same format."""
    for match in scanner.find_all(_NUMERAL):
        free = [slot for slot in values.skill.slots if slot.name not in values.filled]
        shape = re.sub(r"\d", "0", match["figure"])
        same_shape = [slot for slot in free if slot.kind != "date" and re.sub(r"\d", "0", slot.default or "") == shape]
        slots = [slot for slot in values.unfilled if slot.kind == "number"] or same_shape
        if len(slots) == 1:
            values.filled[slots[0].name] = match["figure"]
            scanner.take(*match.span())
