"""Matches a request to a skill that was learned from the history, and so has no wording of its own.

Every word must be a slot's value, a word of the skill, a reference to habit, or a function word. For a skill that only
shows something, a word with a similar meaning is enough. A clause that gives no command may be set aside as a remark,
and an unknown verb may be taken to mean the skill's own. Both are assumptions, so the user is told about them, and is
asked before anything is changed.

In the patterns, "¦" is `CONSUMED_MARK`, which replaces the text that has already been consumed.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime

from asusual.core.skills import Skill
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.nodes.extractor.offline.skills.lexicon import MIN_RELATED_SIMILARITY, MIN_SYNONYM_SIMILARITY, SkillLexicon
from asusual.nodes.extractor.offline.skills.slot_values import TextSpan, take_slot_values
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

# Text up to punctuation, a dash, or "and", "then", "but" or "so". The marks inside "4.50" or "9:30" do not end it.
_CLAUSE = re.compile(r"(?:[^.,;:!?]|[.,:](?=\S))+?(?=[.,;:!?]+(?:\s|$)|\s[-–—]+\s|\s(?:and|then|but|so)\s|$)")
# "the way I do", "like I always file them"
_THE_WAY_I_DO = (
    r"\b(?:(?:in )?(?:the )?(?:same )?way|how|(?:same )?(?:like|as)|where(?:ver)?|what(?:ever)?) (?:that )?(?:i|we)"
    r"(?:(?:'d)?(?: @habitually)+|'d|(?= (?:like|prefer|do)\b)|(?<=way i)|(?<=way we))"
    r"(?P<doing>(?: (?!and\b|but\b)[a-z]+\b){0,4})"
)
# "as usual", "my usual project"
_MY_USUAL_X = rf"@as_usual|(?:\b(?:my|our|the) )?@usual(?: (?!@grammar)(?P<name>{WORD}))?"
# Words that say nothing about which skill is meant.
_IGNORABLE = (
    r"@grammar|@openers|@search_verbs|@open_verbs|@pick_verbs|@want_verbs|@containers|\b(?:new|same)\b"
    r"|@match_verbs(?= ¦)"
)
# Words that change a task, such as "not", "three" or "cheapest". A match fails if one is left over.
_AFFECTS_TASK = rf"(?!all\b|same\b)(?:{OPERATOR})|{NUMBER}|@degree_words|@superlatives|@excluding"
_LEAD_IN = r"[^\w¦]*(?:(?:and|then|so|@openers|@fillers) )*"
_KNOWN_ACTION_VERB = r"@other_verbs|@controls.remove|un\w"
# The start of a clause that narrates rather than commands: "I just paid", "had lunch", "finished the report".
_NARRATIVE_START = rf"\W*(?:@pronouns|@determiners|{CONSUMED_MARK}|(?:did|got|had|was)\b|\w+(?:ed|ing)\b)"
# "I want …" or "we'd like to save …", which are commands although they start with a pronoun.
_WISH_START = (
    rf"\W*(?:i|we)(?:'d)? (?:@want_verbs|like)(?: to (?:{_KNOWN_ACTION_VERB}|@keep_verbs|@search_verbs)|(?! to\b))"
)
_TIME_PHRASE = r"@dates|\byesterday\b"

# What a word of the skill adds to the score if it is also ignorable. Any other word of the skill adds 1.
IGNORABLE_WORD_SCORE = 0.3


@dataclass
class SkillMatch:
    skill: Skill
    values: dict[str, str]
    score: float
    """How strongly the request points to this skill, counted from the skill's known values and words."""
    alludes: bool = False
    """Whether the request refers to a habit ("as usual") or uses the skill's wording."""
    pick: int | None = None
    remarks: list[str] = field(default_factory=list)
    verb: str | None = None
    """The request's word for the job, where that is not the skill's own."""
    near_words: list[str] = field(default_factory=list)
    """Words that were matched to the page's title by meaning."""
    rest: str = ""
    """The request without its values, to tell apart skills that match equally well."""


def match_by_meaning(skill: Skill, text: str, now: datetime, embedder: Embedder) -> SkillMatch | None:
    return _MeaningMatcher(skill, text, now, embedder).match()


class _MeaningMatcher:
    def __init__(self, skill: Skill, text: str, now: datetime, embedder: Embedder) -> None:
        self._scanner = TextScanner(text)
        self._lexicon = SkillLexicon(skill, embedder)
        self._values = take_slot_values(self._scanner, skill, now, self._lexicon)
        self._match = SkillMatch(skill, self._values.filled, self._values.known_count)
        self._changes_site = skill.changes_site
        self._commands_change = False
        self._clauses = [clause.span() for clause in _CLAUSE.finditer(self._scanner.text) if clause[0].strip()]

    def match(self) -> SkillMatch | None:
        scanner, match = self._scanner, self._match
        if not self._take_references_to_habit():
            return None
        if not self._changes_site and contains_pattern(scanner.text, "@open_verbs"):
            match.pick = take_list_position(scanner) or (1 if scanner.take_first(r"\bfirst\b") else None)
        commands = [span for span in self._clauses if not self._is_narrative(span)]
        if not self._values.fill_remaining(scanner, commands, _IGNORABLE):
            return None
        if not all(self._covers(span) for span in self._clauses):
            return None
        match.rest = collapse_whitespace(scanner.rest.replace(CONSUMED_MARK, " "))
        if self._changes_site and not (self._commands_change and (match.values or match.score)):
            return None
        return match

    def _take_references_to_habit(self) -> bool:
        """Consumes phrases such as "as usual". Returns False if one names a habit that the skill does not cover."""
        for reference in [*self._scanner.find_all(_THE_WAY_I_DO), *self._scanner.find_all(_MY_USUAL_X)]:
            groups = reference.groupdict()
            name = groups.get("name")
            is_covered = (
                not name or value_type_of(name) in ("everything", "action", "sort", "site") or self._lexicon.has(name)
            )
            if contains_pattern(groups.get("doing") or "", _AFFECTS_TASK) or not is_covered:
                return False
            self._scanner.take(*reference.span())
            self._match.alludes = True
        return True

    def _is_narrative(self, span: TextSpan) -> bool:
        """Returns whether the clause only narrates, leaving the command to a later clause."""
        clause = self._scanner.rest[slice(*span)]
        is_command = contains_pattern(clause, rf"^{_WISH_START}|^\W*(?:let'?s|@pronouns @search_verbs|@search_verbs)")
        return span != self._clauses[-1] and contains_pattern(clause, f"^{_NARRATIVE_START}") and not is_command

    def _covers(self, span: TextSpan) -> bool:
        """Returns whether the skill explains every word of the clause. Updates the match's score and assumptions."""
        rest, lexicon = self._scanner.rest, self._lexicon
        if compile_pattern(_AFFECTS_TASK).search(rest, *span):
            return False
        self._match.score += self._score_known_words(span)

        blanked = compile_pattern(_IGNORABLE).sub(lambda ignorable: " " * len(ignorable[0]), rest)
        unknown = [word for word in compile_pattern(WORD).finditer(blanked, *span) if not lexicon.has(word[0])]
        are_synonyms = not self._changes_site and all(
            lexicon.similarity(word[0]) >= MIN_SYNONYM_SIMILARITY for word in unknown
        )
        if unknown and self._is_narrative(span) and not are_synonyms:
            self._match.remarks.append(self._scanner.text[slice(*span)].strip())
            return self._is_remark(span, unknown)

        start, end = span
        if lead_in := compile_pattern(_LEAD_IN).match(rest, start, end):
            start = lead_in.end()
        verb = self._unknown_verb(start, end, unknown)
        others = [word[0] for word in unknown if word not in verb]
        if self._changes_site:
            return not others and self._accept_change_command(start, end, verb)
        return self._accept_near_words(others, span) and self._is_view_command(start, end, verb)

    def _score_known_words(self, span: TextSpan) -> float:
        words = [word[0] for word in compile_pattern(WORD).finditer(self._scanner.rest, *span)]
        known = [word for word in words if not matches_pattern(word, "@grammar") and self._lexicon.has(word)]
        return sum(IGNORABLE_WORD_SCORE if matches_pattern(word, _IGNORABLE) else 1 for word in known)

    def _accept_near_words(self, words: list[str], span: TextSpan) -> bool:
        """Scores unknown words by their similarity to the skill's page, and returns whether all are close enough."""
        clause = self._scanner.rest[slice(*span)].replace(CONSUMED_MARK, "")
        similarities = [
            0.0 if contains_pattern(word, _TIME_PHRASE) else self._lexicon.similarity(word, clause) for word in words
        ]
        self._match.near_words += words
        self._match.score += sum(similarities)
        return all(similarity >= MIN_RELATED_SIMILARITY for similarity in similarities)

    def _is_remark(self, span: TextSpan, unknown: list[re.Match[str]]) -> bool:
        """Returns whether a narrative clause can be set aside without changing the task."""
        # A capitalised word inside the clause may be a value that no slot took.
        if any(word[0][0].isupper() and self._scanner.text[span[0] : word.start()].strip() for word in unknown):
            return False
        clause = " ".join(singular_words(self._scanner.rest[slice(*span)]))
        mentions_time = contains_pattern(clause, rf"{_TIME_PHRASE}|@amounts.units.duration")
        if not self._changes_site:
            # Only an occasion leaves a list unchanged. A remark such as "I'm vegan" narrows it.
            return mentions_time
        # A day that no slot took must not be ignored if the skill would enter a different one.
        has_date_slot = any(slot.kind == "date" for slot in self._match.skill.slots)
        return not (mentions_time and has_date_slot)

    def _unknown_verb(self, start: int, end: int, unknown: list[re.Match[str]]) -> list[re.Match[str]]:
        """Returns the unknown word that starts a command, with a second one if an object such as "it" follows."""
        if not unknown or unknown[0].start() != start:
            return []
        if len(unknown) > 1 and unknown[1].start() == unknown[0].end() + 1:
            following = self._scanner.rest[unknown[1].end() : end]
            if contains_pattern(following, r"^(?: @prepositions)? (?:it|them|¦)"):
                return unknown[:2]
        return unknown[:1]

    def _is_view_command(self, start: int, end: int, verb: list[re.Match[str]]) -> bool:
        """Returns whether the clause asks only to see something."""
        command = self._scanner.rest[start:end]
        if contains_pattern(command, r"^(?!@search_verbs|@sort_verbs)(?:@other_verbs|@keep_verbs|@keep.verbs*)"):
            return False
        # Directly before a reference to habit, as in "chop it up as usual", a verb only names what is usual.
        is_about_habit = (
            self._match.alludes
            and contains_pattern(command, r"^\w+(?: \w+){0,2} ¦+$")
            and contains_pattern(self._scanner.text[start:end], rf"(?:{_THE_WAY_I_DO}|{_MY_USUAL_X})$")
        )
        return not verb or is_about_habit or self._lexicon.similarity(verb[0][0]) >= MIN_RELATED_SIMILARITY

    def _accept_change_command(self, start: int, end: int, verb: list[re.Match[str]]) -> bool:
        """Returns whether the clause agrees with a skill that changes the site, and records whether it commands that.

        One unknown verb is accepted if the request also refers to habit, as the user's own word for the job.
        """
        command = self._scanner.text[start:end]
        words = [word[0] for word in compile_pattern(WORD).finditer(self._scanner.rest, start, end)]
        first_word = words[0] if words else ""
        if not verb:
            is_skill_verb = self._lexicon.is_action_word(first_word) and self._scanner.rest.startswith(
                first_word, start
            )
            if is_skill_verb or contains_pattern(command, r"^do\b(?! (?:i|we|you|they)\b)"):
                self._commands_change = True
            starts_like_query = contains_pattern(command, r"^(?:@search_verbs|@open_verbs|@auxiliaries|@conjunctions)")
            return is_skill_verb or not starts_like_query or contains_pattern(command, r"^do\b")

        # In "stop following", the unknown verb reverses the skill's own.
        precedes_skill_verb = len(words) > 1 and self._lexicon.is_action_word(words[1])
        is_other_action = contains_pattern(first_word, f"^(?:{_KNOWN_ACTION_VERB})") or precedes_skill_verb
        is_second_unknown_verb = bool(self._match.verb)
        self._match.verb = " ".join(word[0] for word in verb)
        self._commands_change = True
        return self._match.alludes and not (is_other_action or is_second_unknown_verb)
