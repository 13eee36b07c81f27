"""Extracts statements with a model, and keeps only those that are grounded in the user's own words."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from asusual.core.constraints import Resolution
from asusual.core.habits import Habit
from asusual.core.text.matching import contains_all_words, split_words
from asusual.core.web.sites import site_of
from asusual.memory.profile.statements import new_statement
from asusual.nodes.common.habits import constraint_from_habit
from asusual.nodes.extractor.model.grounding import constraint_from_proposal, contains_host
from asusual.nodes.extractor.model.reply import MAX_STATEMENTS, ProposedConstraint, ShortText, Statement
from asusual.nodes.parsing.amounts import find_amounts
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt, take_lines_within

STATEMENTS_PROMPT = load_prompt(__file__, "statements.md")
SYSTEM_PROMPT = (
    "The user asks a web agent to remember a message. Reply in JSON.\n"
    f"{STATEMENTS_PROMPT}\n"
    "Values are short; bounds are bare numbers with lte or gte; `not` is for what is avoided, one statement each.\n"
    "not_understood: the parts of the message that are no such statement, courtesies apart."
)
MAX_EARLIER_STATEMENTS_CHARS = 3_000

# Text in quotation marks, or a line quoted with ">".
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|^>.*', re.MULTILINE)


class Statements(BaseModel):
    statements: list[Statement] = Field(default_factory=list, max_length=MAX_STATEMENTS)
    not_understood: list[ShortText] = Field(default_factory=list, max_length=4)


async def extract_statements(chat: Chat, text: str, habits: Sequence[Habit]) -> tuple[list[Habit], list[str]] | None:
    """Returns the statements in a message and the parts that were not understood, or None if the model gives no reply.

    The model sees the user's earlier statements, but no history.
    """
    earlier = [
        f"{constraint_from_habit(habit, hard=True).describe()} (topics: {', '.join(habit.topics) or 'none'})"
        for habit in reversed(habits)
        if habit.said and habit.enabled
    ]

    def build_prompt(share: float) -> str:
        return join_lines(
            format_section("Earlier statements", take_lines_within(earlier, MAX_EARLIER_STATEMENTS_CHARS * share)),
            f"Message: {text}",
        )

    if (reply := await chat.try_ask(SYSTEM_PROMPT, build_prompt, Statements)) is None:
        return None
    statements, suspect = _ground_statements(reply.statements, text)
    return statements, [*filter(str.strip, reply.not_understood), *suspect]


def add_grounded_statements(resolution: Resolution, statements: Sequence[Statement], message: str) -> Resolution:
    """Sets `resolution.statements` to the grounded statements, and adds a notice for each suspect one."""
    if resolution.intent.goal != "none":
        # A weak model fills in every field, and may offer the task's subject as a statement.
        statements = [
            statement
            for statement in statements
            if not {*split_words(statement.words)} <= {*split_words(resolution.intent.subject)}
        ]
    resolution.statements, suspect = _ground_statements(statements, message)
    resolution.notices += [f"I did not understand “{quote}” well enough to remember it." for quote in suspect]
    if statements and resolution.intent.goal == "none":
        # The model's own answer would promise to remember.
        resolution.answer = None
        if not resolution.statements:
            resolution.intent.not_understood += suspect or [message]
    return resolution


def _ground_statements(statements: Sequence[Statement], message: str) -> tuple[list[Habit], list[str]]:
    """Returns the grounded statements, and the suspect quotations: those in the message that lack the model's value.

    A statement whose words are not in the message is dropped. This keeps page text, which the model sees in the trails
    and in the last answer, from being saved as a preference.
    """
    habits, suspect = [], []
    for statement in statements:
        quote = _find_quote(statement.words, message)
        if quote and (habit := _habit_from_statement(statement, quote, message)):
            habits.append(habit)
        elif quote:
            suspect.append(quote)
    return habits, suspect


def _find_quote(quote: str, message: str) -> str | None:
    """Finds the quotation in the message, ignoring case and punctuation, and returns it as the user wrote it.

    A statement that lies wholly inside quotation marks is somebody else's, so it does not count.
    """
    words = re.findall(r"\w+", quote)
    if not words:
        return None
    quoted_spans = [match.span() for match in _QUOTED.finditer(message) if match[0] != message.strip()]
    pattern = r"\W*".join(map(re.escape, words)) + r"[\"”»)%€£$+]*"
    for match in re.finditer(pattern, message, re.IGNORECASE):
        if not any(start <= match.start() and match.end() <= end for start, end in quoted_spans):
            return match[0]
    return None


def _habit_from_statement(statement: Statement, quote: str, message: str) -> Habit | None:
    """Returns the statement as a habit, or None if its values are not in `quote` or its site is not in the message."""
    kind = statement.kind
    fields = statement.model_dump(include={"key", "op", "values", "unit"})
    constraint = constraint_from_proposal(ProposedConstraint(kind="attribute" if kind == "site" else kind, **fields))
    site = site_of(statement.site) if statement.site.strip() else None
    if constraint is None or (site and not contains_host(message, site)):
        return None
    numbers = {f"{number:.10g}" for amount in find_amounts(quote) for number in (amount.low, amount.high)}
    if not all(text in numbers or contains_all_words(quote, text) for text in constraint.texts):
        return None
    if kind == "site":
        if "." not in constraint.texts[0] or not (host := site_of(constraint.texts[0])):
            return None
        constraint, site = constraint.model_copy(update={"kind": kind, "key": kind, "value": host}), None
    topics = [topic.strip() for topic in statement.topics if split_words(topic)]
    return new_statement(
        quote,
        constraint.key,
        constraint.value,
        kind=constraint.kind,
        op=constraint.op,
        unit=constraint.unit,
        topics=topics,
        site=site,
        required=statement.strict and bool(topics),
        enabled=not statement.ended,
    )
