"""Fits a request to a skill from the history, which has no wording of its own.

Every word must be a slot's value, a word of the skill, a reference to habit, or grammar. To only show something, a
word near in meaning will do. A clause that gives no order may be set aside, and a verb that is not the skill's own may
be taken to mean it. Both are assumptions, so the user is told of them, and asked before anything is changed.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime

from asusual.core.skills import Skill
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.nodes.extractor.offline.skills.lexicon import MIN_RELATED_SIMILARITY, MIN_SYNONYM_SIMILARITY, SkillLexicon
from asusual.nodes.extractor.offline.skills.slot_values import take_slot_values
from asusual.nodes.parsing.parts.slots import value_type_of
from asusual.nodes.parsing.parts.sorting import take_list_position
from asusual.nodes.parsing.scanner import (
    CONSUMED_MARK,
    NUMBER,
    OPERATOR,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)
from asusual.tools.embedder import Embedder

_CLAUSE = re.compile(r"(?:[^.,;:!?]|[.,:](?=\S))+?(?=[.,;:!?]+(?:\s|$)|\s[-–—]+\s|\s(?:and|then|but|so)\s|$)")
_THE_WAY_I_DO = (
    r"\b(?:(?:in )?(?:the )?(?:same )?way|how|(?:same )?(?:like|as)|where(?:ver)?|what(?:ever)?) (?:that )?(?:i|we)"
    r"(?:(?:'d)?(?: @habitually)+|'d|(?= (?:like|prefer|do)\b)|(?<=way i)|(?<=way we))"
    r"(?P<doing>(?: (?!and\b|but\b)[a-z]+\b){0,4})"
)
_MY_USUAL_X = rf"@as_usual|(?:\b(?:my|our|the) )?@usual(?: (?!@grammar)(?P<name>{WORD}))?"
_IGNORABLE = (
    r"@grammar|@openers|@search_verbs|@open_verbs|@pick_verbs|@want_verbs|@containers|\b(?:new|same)\b"
    r"|@match_verbs(?= ¦)"
)
_AFFECTS_TASK = rf"(?!all\b|same\b)(?:{OPERATOR})|{NUMBER}|@degree_words|@superlatives|@excluding"
_LEAD_IN = r"[^\w¦]*(?:(?:and|then|so|@openers|@fillers) )*"
_KNOWN_ACTION_VERB = r"@other_verbs|@controls.remove|un\w"
_NARRATIVE_START = rf"\W*(?:@pronouns|@determiners|{CONSUMED_MARK}|(?:did|got|had|was)\b|\w+(?:ed|ing)\b)"
_WISH_START = (
    rf"\W*(?:i|we)(?:'d)? (?:@want_verbs|like)(?: to (?:{_KNOWN_ACTION_VERB}|@keep_verbs|@search_verbs)|(?! to\b))"
)
_TIME_PHRASE = r"@dates|\byesterday\b"

TextSpan = tuple[int, int]


@dataclass
class SkillMatch:
    skill: Skill
    values: dict[str, str]
    score: float
    """How much of the request speaks for this skill rather than another: its known values and its own words."""
    alludes: bool = False
    pick: int | None = None
    remarks: list[str] = field(default_factory=list)
    verb: str | None = None
    """The request's word for the job, where that is not the skill's own."""
    near_words: list[str] = field(default_factory=list)
    """Words that were taken for the page's own by their meaning."""
    rest: str = ""
    """The request without its values, to tell apart skills that fit alike."""


def match_by_meaning(skill: Skill, text: str, now: datetime, embedder: Embedder) -> SkillMatch | None:
    return _MeaningMatcher(skill, text, now, embedder).fit()


class _MeaningMatcher:
    def __init__(self, skill: Skill, text: str, now: datetime, embedder: Embedder) -> None:
        self._sentence, self._own = TextScanner(text), SkillLexicon(skill, embedder)
        self._values = take_slot_values(self._sentence, skill, now, self._own)
        self._fit = SkillMatch(skill, self._values.given, self._values.known_count)
        self._changes, self._is_ordered = skill.changes_site, False
        self._clauses = [found.span() for found in _CLAUSE.finditer(self._sentence.text) if found[0].strip()]

    def fit(self) -> SkillMatch | None:
        sentence, fit = self._sentence, self._fit
        if not self._take_references_to_habit():
            return None
        if not self._changes and contains_pattern(sentence.text, "@open_verbs"):
            fit.pick = take_list_position(sentence) or (1 if sentence.take_first(r"\bfirst\b") else None)
        orders = [span for span in self._clauses if not self._only_tells(span)]
        if not self._values.fill_remaining(sentence, orders, _IGNORABLE) or not all(
            map(self._accounts_for, self._clauses)
        ):
            return None
        fit.rest = collapse_whitespace(sentence.rest.replace(CONSUMED_MARK, " "))
        return fit if not self._changes or (self._is_ordered and (fit.values or fit.score)) else None

    def _take_references_to_habit(self) -> bool:
        """False if one is to a habit that the skill does not hold, as "my usual size" may be."""
        for found in [*self._sentence.find_all(_THE_WAY_I_DO), *self._sentence.find_all(_MY_USUAL_X)]:
            doing, name = found.groupdict().get("doing") or "", found.groupdict().get("name")
            is_general = (
                not name or value_type_of(name) in ("everything", "action", "sort", "site") or self._own.has(name)
            )
            if contains_pattern(doing, _AFFECTS_TASK) or not is_general:
                return False
            self._sentence.take(*found.span())
            self._fit.alludes = True
        return True

    def _only_tells(self, span: TextSpan) -> bool:
        """It tells of something, and a later clause gives the order."""
        clause = self._sentence.rest[slice(*span)]
        is_order = contains_pattern(clause, rf"^{_WISH_START}|^\W*(?:let'?s|@pronouns @search_verbs|@search_verbs)")
        return span != self._clauses[-1] and contains_pattern(clause, f"^{_NARRATIVE_START}") and not is_order

    def _accounts_for(self, span: TextSpan) -> bool:
        rest, own = self._sentence.rest, self._own
        if compile_pattern(_AFFECTS_TASK).search(rest, *span):
            return False
        said = [
            each[0] for each in compile_pattern(WORD).finditer(rest, *span) if not matches_pattern(each[0], "@grammar")
        ]
        self._fit.score += sum(0.3 if matches_pattern(word, _IGNORABLE) else 1 for word in said if own.has(word))
        blanked = compile_pattern(_IGNORABLE).sub(lambda found: " " * len(found[0]), rest)
        left = [each for each in compile_pattern(WORD).finditer(blanked, *span) if not own.has(each[0])]
        is_synonym = not self._changes and all(own.similarity(each[0]) >= MIN_SYNONYM_SIMILARITY for each in left)
        if left and self._only_tells(span) and not is_synonym:
            self._fit.remarks.append(self._sentence.text[slice(*span)].strip())
            return self._is_remark(span, left)
        start = found.end() if (found := compile_pattern(_LEAD_IN).match(rest, *span)) else span[0]
        verb = self._verb(start, span[1], left)
        others = [each[0] for each in left if each not in verb]
        if self._changes:
            return not others and self._orders_change(start, span[1], verb)
        near = [
            0.0
            if contains_pattern(word, _TIME_PHRASE)
            else own.similarity(word, rest[slice(*span)].replace(CONSUMED_MARK, ""))
            for word in others
        ]
        self._fit.near_words += others
        self._fit.score += sum(near)
        return all(each >= MIN_RELATED_SIMILARITY for each in near) and self._orders_look(start, span[1], verb)

    def _is_remark(self, span: TextSpan, left: list[re.Match[str]]) -> bool:
        """A name that nothing took may be a value. Of a list, only an occasion says nothing: "I'm vegan" narrows it."""
        text = self._sentence.text
        if any(each[0][0].isupper() and text[span[0] : each.start()].strip() for each in left):
            return False
        is_occasion = contains_pattern(
            " ".join(singular_words(self._sentence.rest[slice(*span)])), rf"{_TIME_PHRASE}|@amounts.units.duration"
        )
        # A day that no slot took must not be passed over where the skill would write in another.
        is_dated = any(each.kind == "date" for each in self._fit.skill.slots)
        return not (is_occasion and is_dated) if self._changes else is_occasion

    def _verb(self, start: int, end: int, left: list[re.Match[str]]) -> list[re.Match[str]]:
        """The one or two words with which an order begins, if they are not known."""
        verb = [each for each in left[:1] if each.start() == start]
        goes_on = len(left) > 1 and verb and left[1].start() == verb[0].end() + 1
        if goes_on and contains_pattern(
            self._sentence.rest[left[1].end() : end], r"^(?: @prepositions)? (?:it|them|¦)"
        ):
            verb.append(left[1])
        return verb

    def _orders_look(self, start: int, end: int, verb: list[re.Match[str]]) -> bool:
        order = self._sentence.rest[start:end]
        if contains_pattern(order, r"^(?!@search_verbs|@sort_verbs)(?:@other_verbs|@keep_verbs|@keep.verbs*)"):
            return False
        # Beside a reference to habit, as in "chop it up as usual", a verb only names what is usual.
        is_about_habit = (
            self._fit.alludes and contains_pattern(order, r"^\w+(?: \w+){0,2} ¦+$") and self._ends_in_habit(start, end)
        )
        return not verb or is_about_habit or self._own.similarity(verb[0][0]) >= MIN_RELATED_SIMILARITY

    def _ends_in_habit(self, start: int, end: int) -> bool:
        return contains_pattern(self._sentence.text[start:end], rf"(?:{_THE_WAY_I_DO}|{_MY_USUAL_X})$")

    def _orders_change(self, start: int, end: int, verb: list[re.Match[str]]) -> bool:
        """A reference to habit says that the user does this often, so an unknown verb is their word for it."""
        order = self._sentence.text[start:end]
        first, *later = [*(each[0] for each in compile_pattern(WORD).finditer(self._sentence.rest, start, end)), ""]
        if not verb:
            is_own = self._own.is_action_word(first) and self._sentence.rest.startswith(first, start)
            self._is_ordered |= is_own or contains_pattern(order, r"^do\b(?! (?:i|we|you|they)\b)")
            only_asks = contains_pattern(
                order, r"^(?:@search_verbs|@open_verbs|@auxiliaries|@conjunctions)"
            ) and not contains_pattern(order, r"^do\b")
            return is_own or not only_asks
        # In "stop following", the unknown verb turns the skill's own round.
        is_other = contains_pattern(first, f"^(?:{_KNOWN_ACTION_VERB})") or any(
            map(self._own.is_action_word, later[:1])
        )
        is_second, self._fit.verb, self._is_ordered = self._fit.verb, " ".join(each[0] for each in verb), True
        return self._fit.alludes and not (is_other or is_second)
