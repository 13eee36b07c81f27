"""Parses the lasting preferences that a message states: "my shoe size is 43", "never Acme again".

A clause counts as a statement only if the whole of it matches one of the forms in `statement_forms`.
"""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import Habit
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.sites import site_of
from asusual.memory.profile.statements import new_statement
from asusual.nodes.parsing.scanner import compile_pattern, contains_pattern, matches_pattern
from asusual.nodes.parsing.statement_forms import match_clause_forms, parse_site_choice, split_list
from asusual.nodes.parsing.statement_patterns import (
    CLAUSE_SEPARATOR,
    FOR_TOPIC,
    LASTING,
    LEAD_IN,
    MAYBE_ONE_OFF,
    NEGATION,
    QUOTATION_START,
    SIGN_OFF,
    SITE,
    TASK_START,
)

# A longer clause is prose, and trying every way to split it would be slow.
MAX_CLAUSE_CHARS = 200


class ParsedMessage(NamedTuple):
    statements: list[Habit]
    rest: str
    """The message without the clauses that state them."""


@lru_cache(maxsize=256)
def parse_statements(text: str, *, to_remember: bool = False) -> ParsedMessage:
    """Splits a message into its statements and the remaining text. The result is cached, so do not change it.

    A clause that may apply to one task only ("my budget is 30") counts as a statement only with `to_remember`.
    """
    statements: list[Habit] = []
    rest: list[str] = []
    for sentence in re.split(r"(?<=[.;!?])\s+|\s*\n\s*", text.strip()):
        is_users_own = not any(contains_pattern(part, QUOTATION_START) for part in rest)
        parsed = _parse_sentence(collapse_whitespace(sentence), to_remember) if is_users_own else None
        if parsed:
            statements += parsed.statements
        if remainder := parsed.rest if parsed else sentence:
            rest.append(remainder)
    if not statements:
        return ParsedMessage([], text)
    return ParsedMessage(
        statements, " ".join(part for part in rest if not matches_pattern(part, r"(?:@courtesies|\W)+"))
    )


def _parse_sentence(sentence: str, to_remember: bool) -> ParsedMessage | None:
    """Parses a sentence made of statements, with an optional task before or after them. Returns None for any other."""
    if len(sentence) > 2 * MAX_CLAUSE_CHARS:
        return None
    if whole := _parse_clause(sentence, to_remember):
        return ParsedMessage(whole, "")
    for separator in compile_pattern(CLAUSE_SEPARATOR).finditer(sentence):
        before, after = sentence[: separator.start()], sentence[separator.end() :]
        if first := _parse_clause(before, to_remember):
            if others := _parse_sentence(after, to_remember):
                return ParsedMessage([*first, *others.statements], others.rest)
            if contains_pattern(after, TASK_START):
                return ParsedMessage(first, after)
        is_task = contains_pattern(before, TASK_START) and not contains_pattern(before, rf"{QUOTATION_START}|\bthat\b")
        if is_task and (last := _parse_clause(after, to_remember)):
            return ParsedMessage(last, before)
    return None


def _parse_clause(clause: str, to_remember: bool) -> list[Habit]:
    """Returns the statements of one clause, or an empty list if any part of it is not a statement."""
    if len(clause) > MAX_CLAUSE_CHARS or "?" in clause:
        return []
    body = compile_pattern(SIGN_OFF).sub(
        "", compile_pattern(rf"^(?:{LEAD_IN})+").sub("", clause.replace("’", "'")), count=1
    )
    site = None
    topics: tuple[str, ...] = ()
    if match := compile_pattern(SITE).search(body):
        site, body = site_of(match[0].split()[-1].rstrip(",")), collapse_whitespace(body.replace(match[0], " "))
    for template in FOR_TOPIC:
        if match := compile_pattern(template).search(body):
            topics, body = split_list(match["topic"]), body.replace(match[0], "", 1)
    is_lasting = to_remember or contains_pattern(clause, LASTING)
    if not is_lasting and contains_pattern(body, MAYBE_ONE_OFF):
        return []
    if site and (chosen := parse_site_choice(body, site)):
        preferences, site = [chosen], None
    else:
        preferences = list(match_clause_forms(body, clause, bool(topics or site)))
    habits = []
    for preference in preferences:
        fields = replace(preference, topics=preference.topics or topics)
        if fields.key == "price" and not (fields.topics or is_lasting or contains_pattern(body, "@usual|@habitually")):
            return []
        is_required = bool(fields.topics) and contains_pattern(body, rf"^(?:{NEGATION}|i only)\b")
        habits.append(new_statement(clause.strip(" ,;"), **vars(fields), site=site, required=is_required))
    return habits
